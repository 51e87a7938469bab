"""`host run`."""

import argparse
import json
from pathlib import Path

import numpy as np

from edgeglyph.commands import printable
from edgeglyph.errors import needs_extra
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.errors import DataError
from edgeglyph_host.fpga.options import add_board_option

HELP = "run a model on an FPGA board, or in its simulator"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a .tflite file, a model's folder or a shipped model's name")
    add_board_option(parser)
    add("--port", default="sim", metavar="sim|DEVICE", help="default: sim")
    add(
        "--input",
        action="append",
        default=[],
        type=Path,
        metavar="IN.npy",
        help="may repeat (default: zeros, for timing)",
    )
    add("--output", action="append", default=[], type=Path, metavar="OUT.npy", help="may repeat")
    add("--json", action="store_true")


def _run(arguments: argparse.Namespace) -> int:
    with needs_extra("fpga"):
        from edgeglyph_host.fpga.models import compile_models
        from edgeglyph_host.fpga.running import connected, read_input, run_program

    program, *others = compile_models(BOARDS[arguments.board], [arguments.model])
    if others:
        raise DataError(f"{arguments.model} holds several models; name one of them")
    ends = {"input": program.lowered.inputs, "output": program.lowered.outputs}
    for option, wanted in ends.items():
        if len(getattr(arguments, option)) not in (0, len(wanted)):
            raise DataError(f"give --{option} once for each of the model's {option}s; it has {len(wanted)}")
    in_use = [path.resolve() for path in (*arguments.input, Path(arguments.model))]
    for path in arguments.output:
        if path.resolve() in in_use or not path.parent.is_dir():
            raise DataError(f"--output {path} must be a file of its own, in a folder that exists")
        in_use.append(path.resolve())
    if arguments.output and not arguments.input:
        raise DataError("--output needs --input")
    inputs = [read_input(path, end) for path, end in zip(arguments.input, ends["input"], strict=False)]
    inputs = inputs or [np.zeros(end.counts.shape) for end in ends["input"]]

    with connected(program, arguments.port) as client:
        outputs, report = run_program(client, program, inputs)
    for path, values in zip(arguments.output, outputs, strict=False):
        with path.open("wb") as file:
            np.save(file, values)
    where = f"{'simulated ' if report['simulated'] else ''}{report['board']}"
    timing = f"{report['cycles']} cycles at {report['clock_hz'] / 1e6:g} MHz, {report['elapsed_ms']:g} ms"
    print(json.dumps(report) if arguments.json else f"{printable(program.name)} on the {where}: {timing}")
    return 0
