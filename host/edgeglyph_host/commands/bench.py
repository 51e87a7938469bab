"""`host bench`."""

import argparse
import json
from pathlib import Path

from edgeglyph.commands import add_plate_options, plate_reader_from, positive
from edgeglyph.errors import needs_extra

HELP = "time edgeglyph beside its peers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_bench)
    add = parser.add_argument
    add("--data", type=Path, metavar="PATH", help="labelled photos, whose 720p ones are timed (default: drawn ones)")
    add("--rounds", type=positive(int), default=5, help="passes over the frames (default: 5)")
    add("--json", action="store_true")
    add_plate_options(parser)


def _bench(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.bench.plates import describe, run_bench

    report = run_bench(plate_reader_from(arguments), arguments.data, arguments.rounds, arguments.threads)
    print(json.dumps(report) if arguments.json else describe(report))
    return 0
