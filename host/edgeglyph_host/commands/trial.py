"""`host trial`."""

import argparse
import importlib
import json
from pathlib import Path

from edgeglyph.commands import positive
from edgeglyph.errors import needs_extra

HELP = "put the standalone reader through a long trial"

# For each trial: its module and function, its default count, and what it does.
_TRIALS = {
    "drive-bys": ("traffic.drive_bys", 1000, "events, delay and gate openings, for cars cut from labelled photos"),
    "no-plates": (
        "traffic.no_plates",
        1000,
        "events from pans over photos without plates, and from a camera's caption",
    ),
    "parked": ("traffic.parked", 3600, "events from a car that stays for COUNT seconds while others pass"),
    "cpu": ("load.cpu", 40, "CPU time at 1080p and 30 frames a second, for COUNT cars"),
    "memory": ("load.memory", 500_000, "memory over COUNT frames"),
    "search": ("load.search", 1_000_000, "search times among COUNT visits"),
    "kills": ("faults.kills", 100, "visits lost or damaged by COUNT kills"),
    "full-disk": ("faults.full_disk", 1000, "visits lost among COUNT on a full disk; --data is a small file system"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_trial)
    trials = parser.add_subparsers(required=True, metavar="TRIAL")
    for name, (function, count, purpose) in _TRIALS.items():
        trial = trials.add_parser(name, help=purpose, description=purpose)
        trial.set_defaults(function=function)
        add = trial.add_argument
        add("--count", type=positive(int), default=count, help=f"default: {count}")
        if name not in ("memory", "search", "kills"):
            add("--data", type=Path, action="append", required=True, metavar="PATH", help="may repeat")
        if name == "drive-bys":
            add("--half", choices=("even", "odd"), help="only these lines of each set")


def _trial(arguments: argparse.Namespace) -> int:
    module, function = arguments.function.split(".")
    options = {key: value for key, value in vars(arguments).items() if key in ("count", "data", "half")}
    with needs_extra("host,station"):
        report = getattr(importlib.import_module(f"edgeglyph_host.trials.{module}"), function)(**options)
    print(json.dumps(report, indent=1))
    return 0
