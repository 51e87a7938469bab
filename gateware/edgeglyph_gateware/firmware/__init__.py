"""Builds the soft CPU's firmware. Its constants and records are generated from their Python definitions."""

import ctypes
import struct
import sys
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from types import ModuleType

from litedram.init import get_sdram_phy_init_sequence

from edgeglyph.engines.fpga import protocol
from edgeglyph_gateware import isa
from edgeglyph_gateware.cache import run_tool
from edgeglyph_gateware.soc import MEMORY_ORIGIN, SoC

STACK_BYTES = 256
_SOURCES = Path(__file__).parent
_C_TYPES = {"B": "uint8_t", "c": "char", "I": "uint32_t", "i": "int32_t", "f": "float"}


def compile_firmware(soc: SoC, folder: Path) -> list[int]:
    """The CPU memory's words."""
    (folder / "generated.h").write_text("\n".join(_header(soc)) + "\n")
    limits = f"STACK_TOP = {soc.board.cpu_memory_bytes}; STACK_BYTES = {STACK_BYTES};\n"
    (folder / "link.ld").write_text(limits + (_SOURCES / "link.ld").read_text())
    zig = [sys.executable, "-m", "ziglang"]
    flags = "-target riscv32-freestanding-none -mcpu=generic_rv32 -Os -ffreestanding -fomit-frame-pointer -Wall -Werror"
    sources = map(str, sorted(_SOURCES.glob("*.c")))
    # Whole paths: with relative ones Zig's cache hands back what it built from another folder's header.
    places = f"-I{folder.resolve()}", "-T", str(folder.resolve() / "link.ld")
    run_tool("cc", [*zig, "cc", *flags.split(), *places, *sources, "-o", "firmware.elf"], folder)
    run_tool("objcopy", [*zig, "objcopy", "-O", "binary", "firmware.elf", "firmware.bin"], folder)
    code = (folder / "firmware.bin").read_bytes().ljust(soc.board.cpu_memory_bytes, b"\0")
    return [word for (word,) in struct.iter_unpack("<I", code)]


def _header(soc: SoC) -> Iterator[str]:
    board = soc.board
    yield "#include <stdint.h>"
    yield from _definitions(protocol)
    yield from _definitions(isa)
    constants = {
        "BOARD_NAME": f'"{board.name}"',
        "DESIGN": f"{board.design}u",
        "CLOCK_HZ": board.clock_hz,
        "WORD_BYTES": board.width,
        "HAS_SDRAM": int(board.sdram_bytes > 0),
        "FLASH_LINES": board.flash_lines,
        "IMAGE_IN_FLASH": isa.address(isa.Space.FLASH, board.image_offset // board.width),
        "UPLOAD_START": isa.upload_addresses(board).start,
        "UPLOAD_END": isa.upload_addresses(board).stop,
        "MORE_WORDS_SHIFT": isa.TRANSFER.offsets["more_words"],
        "MEMORY": f"((volatile uint8_t *){MEMORY_ORIGIN:#x}u)",
    }
    for name, value in constants.items():
        yield f"#define {name} {value}"
    for bank, region in soc.csr.regions.items():
        for index, register in enumerate(region.obj):
            yield f"#define {bank.upper()}_{register.name.upper()} (*(volatile uint32_t *){region.origin + 4 * index}u)"
    if board.sdram_bytes:
        yield from _sdram_steps(soc)


def _definitions(module: ModuleType) -> Iterator[str]:
    for name, value in vars(module).items():
        if type(value) is int and not name.startswith("_"):
            yield f"#define {name} {value}u"
        elif isinstance(value, type) and value.__module__ == module.__name__:
            if issubclass(value, IntEnum):
                yield f"enum {name} {{ {', '.join(f'{name.upper()}_{item.name} = {item.value}' for item in value)} }};"
            elif issubclass(value, ctypes.LittleEndianStructure):
                yield f"typedef struct {{ {' '.join(_member(*field[:2]) for field in value._fields_)} }} {name};"


def _member(name: str, kind: type) -> str:
    if issubclass(kind, ctypes.Array):
        return _member(f"{name}[{kind._length_}]", kind._type_)  # type: ignore[arg-type]
    return f"{_C_TYPES.get(getattr(kind, '_type_', ''), kind.__name__)} {name};"


def _sdram_steps(soc: SoC) -> Iterator[str]:
    """LiteDRAM's start-up sequence, as {is for the control register, its bits, address, bank}."""
    registers = {"CONTROL": soc.sdram.dfii._control, "COMMAND": soc.sdram.dfii.pi0._command}
    for kind, register in registers.items():
        for field in register.fields.fields:
            yield f"#define DFII_{kind}_{field.name.upper()} {1 << field.offset}"
    steps, _ = get_sdram_phy_init_sequence(soc.sdram_phy.settings, soc.sdram_timing)
    rows = (f"{{{int('CONTROL' in bits)}, {bits}, {address}, {bank}}}" for _, address, bank, bits, _ in steps)
    yield f"#define SDRAM_STEPS {{{', '.join(rows)}}}"
