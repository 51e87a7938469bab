"""The boards, and how the SoC is sized for each. Importing this needs no toolchain."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgeglyph.engines.fpga import protocol

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Board:
    name: str
    family: Literal["ice40", "ecp5"]
    device: str
    clock_hz: int
    width: int
    """Bytes in a word. Each cycle the array multiplies one word by a square matrix of this width."""
    passes: int
    """Cycles that a requantiser lane takes for one result. Two passes need half the multipliers."""
    array_dsps: int
    """DSP blocks left for the array. Its other multipliers are built from logic."""
    memory_bytes: int
    """On the chip, for activations and for as much of the program as fits."""
    matrices: int
    """How many weight matrices the array's own memory holds."""
    cpu: Literal["serv", "vexriscv"]
    cpu_memory_bytes: int
    sdram_bytes: int = 0
    flash_bytes: int = 16 * MIB
    image_offset: int = 256 * KIB
    """Where the models' image starts in the flash, after the bitstream."""

    @property
    def lanes(self) -> int:
        """Requantisers. A word holds one 32-bit value for each."""
        return self.width // 4

    @property
    def pairs_products(self) -> bool:
        """Whether the array uses Winograd's inner product, which needs 9-bit multipliers but only half as many."""
        return self.family == "ecp5"

    @property
    def single_port(self) -> bool:
        """Whether a write to the on-chip memory takes a cycle from reading it."""
        return self.family == "ice40"

    @property
    def flash_lines(self) -> int:
        """The ULX3S comes with several flash chips, which enable four lines in different ways."""
        return 4 if self.family == "ice40" else 2

    @property
    def flash_clock_divider(self) -> int:
        return 1 if self.family == "ice40" else 2

    def cycles_per_bit(self, *, simulated: bool = False) -> int:
        """On the serial link. Simulating the larger boards at its real speed would take minutes a picture."""
        return 2 if simulated and self.sdram_bytes else round(self.clock_hz / protocol.BAUD)

    @property
    def design(self) -> int:
        """Names this board's bitstream: it changes with any change of the gateware or the firmware."""
        return int.from_bytes(hashlib.sha256(self.name.encode() + _sources_digest()).digest()[:4], "little")


@functools.cache
def _sources_digest() -> bytes:
    root = Path(__file__).parent
    tools = {"bitstream.py", "cache.py", "simulator"}
    sources = [path for path in sorted(root.rglob("*")) if path.suffix in (".py", ".c", ".h", ".ld")]
    sources = [path for path in sources if not tools & set(path.relative_to(root).parts)] + [Path(protocol.__file__)]
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in sources).encode()).digest()


def _ulx3s(size: str, clock_hz: int, *, width: int, passes: int, array_dsps: int, memory_bytes: int) -> Board:
    return Board(
        f"ulx3s-{size}",
        "ecp5",
        f"LFE5U-{size.upper()}",
        clock_hz,
        width,
        passes,
        array_dsps,
        memory_bytes,
        matrices=512,
        cpu="vexriscv",
        cpu_memory_bytes=8 * KIB,
        sdram_bytes=32 * MIB,
        image_offset=4 * MIB,
    )


BOARDS = {
    board.name: board
    for board in (
        Board(
            "icebreaker",
            "ice40",
            "up5k",
            30_000_000,
            width=4,
            passes=2,
            array_dsps=6,
            memory_bytes=128 * KIB,
            matrices=256,
            cpu="serv",
            cpu_memory_bytes=5 * KIB,
        ),
        _ulx3s("25f", 75_000_000, width=8, passes=2, array_dsps=22, memory_bytes=64 * KIB),
        _ulx3s("85f", 75_000_000, width=16, passes=1, array_dsps=136, memory_bytes=256 * KIB),
    )
}
DEFAULT_BOARD = "icebreaker"
