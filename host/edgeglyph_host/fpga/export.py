"""`host export --target fpga`: a bitstream, a flash image, tables and a report."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgeglyph.engines.fpga.protocol import BAUD
from edgeglyph_gateware.bitstream import build_bitstream
from edgeglyph_gateware.boards import Board
from edgeglyph_host.compiler.program import Program, flash_image
from edgeglyph_host.fpga import say
from edgeglyph_host.fpga.models import compile_models
from edgeglyph_host.fpga.tables import identifier, table_files

IMAGE_FILE = "models.bin"
REPORT_FILE = "report.json"


def export_for_fpga(board: Board, sources: Sequence[str], out: Path) -> dict[str, Any]:
    """Returns the report. Models are compiled first, so that a bad one is refused before any synthesis."""
    programs = compile_models(board, sources)
    image = flash_image(board, programs)
    out.mkdir(parents=True, exist_ok=True)
    bitstream = build_bitstream(board, say)
    binaries = {bitstream.path.name: bitstream.path.read_bytes(), IMAGE_FILE: image}
    report = {
        "board": board.name,
        "design": board.design,
        "clock_hz": board.clock_hz,
        "fmax_hz": bitstream.fmax_hz,
        "baud": BAUD,
        "resources": bitstream.resources,
        "bitstream": bitstream.path.name,
        "image": IMAGE_FILE,
        "image_offset": board.image_offset,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in binaries.items()},
        "cycles_method": "the compiler's estimate; host run measures them",
        "models": [_describe(program) for program in programs],
    }
    (out / REPORT_FILE).unlink(missing_ok=True)  # It is written last, so a folder that has one is whole.
    for name, content in binaries.items():
        (out / name).write_bytes(content)
    names = [identifier(program.name) for program in programs]
    for program, name in zip(programs, names, strict=True):
        for path, text in table_files(program, f"{name}_{program.sha256[:4].hex()}" if names.count(name) > 1 else name):
            (out / "tables" / path).parent.mkdir(parents=True, exist_ok=True)
            (out / "tables" / path).write_text(text)
    (out / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n")
    return report


def _describe(program: Program) -> dict[str, Any]:
    cycles = sum(program.layer_cycles.values())
    return {
        "name": program.name,
        "sha256": program.sha256.hex(),
        "cycles": cycles,
        "elapsed_ms": round(1000 * cycles / program.board.clock_hz, 3),
        "layers": [{"name": name, "cycles": count} for name, count in program.layer_cycles.items()],
    }
