"""`host run`: one model, on arrays from files, on a board or in the simulator."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.client import BoardClient
from edgeglyph.engines.fpga.link import BoardError
from edgeglyph.engines.fpga.protocol import ModelEntry
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.compiler.layer import aligned
from edgeglyph_host.compiler.lowering import End, offsets
from edgeglyph_host.compiler.program import Program, flash_image
from edgeglyph_host.errors import DataError
from edgeglyph_host.fpga import say

SIMULATOR = "sim"
Array = NDArray[np.generic]


def read_input(path: Path, end: End) -> Array:
    try:
        values: Array = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise DataError(f"{path} is not an array saved by numpy.save: {error}") from error
    if values.squeeze().shape != tuple(size for size in end.counts.shape if size != 1):
        raise DataError(f"{path} has the shape {values.shape}, but the model takes {end.counts.shape}")
    if values.dtype.kind not in ("fiu" if end.dtype == "float32" else "iu"):
        raise DataError(f"{path} holds {values.dtype}, but the model takes {end.dtype}")
    if np.isnan(values).any() or (end.dtype != "float32" and not np.array_equal(values.astype(end.dtype), values)):
        raise DataError(f"{path} holds values that the model's {end.dtype} input cannot take")
    return values


@contextlib.contextmanager
def connected(program: Program, port: str) -> Iterator[BoardClient]:
    with contextlib.ExitStack() as stack:
        if port == SIMULATOR:
            image = flash_image(program.board, [program])
            port = stack.enter_context(SimulatedBoard(program.board, image, progress=say)).port
        yield stack.enter_context(BoardClient(port))


def run_program(client: BoardClient, program: Program, inputs: Sequence[Array]) -> tuple[list[Array], dict[str, Any]]:
    """The outputs, and what they took."""
    entry, lowered, clock_hz = _entry(client, program), program.lowered, client.identity.clock_hz
    data = b"".join(
        end.to_bytes(values).ljust(aligned(end.counts.size)) for end, values in zip(lowered.inputs, inputs, strict=True)
    )
    result = client.run(entry, data[: entry.input.size_bytes])
    places = zip(lowered.outputs, offsets(lowered.outputs), strict=True)
    outputs = [end.from_bytes(result.output[start : start + end.counts.size]) for end, start in places]
    return outputs, {
        "model": program.name,
        "board": program.board.name,
        "simulated": bool(client.identity.simulated),
        "cycles": result.cycles,
        "clock_hz": clock_hz,
        "elapsed_ms": round(1000 * result.cycles / clock_hz, 4),
        "load_cycles": client.hello().load_cycles,
        "line_ms": round(1000 * line_s(entry), 3),
    }


def line_s(entry: ModelEntry) -> float:
    """How long one input and its output keep the serial line busy, at its real speed."""
    sizes = entry.input.size_bytes, entry.output.size_bytes
    frames = 2 * (sum(-(-size // protocol.CHUNK_BYTES) for size in sizes) - 1)
    escapes = 1 + 2 / 256
    return (sum(sizes) + frames * len(protocol.encode(protocol.Header()))) * escapes * 10 / protocol.BAUD


def _entry(client: BoardClient, program: Program) -> ModelEntry:
    board, found = program.board.name, client.identity.board.decode(errors="replace")
    if found != board:
        raise BoardError(f"the board at {client.link.port} is a {found}, not a {board}; use --board {found}")
    upload = program.upload()
    for entry in client.models():
        if bytes(entry.sha256) == program.sha256:
            if upload:
                client.keep_spare(*upload)
            return entry
    if upload:
        return client.upload(*upload)
    raise BoardError(f"{program.name} only fits the {board}'s flash; run host export --target fpga and host flash fpga")
