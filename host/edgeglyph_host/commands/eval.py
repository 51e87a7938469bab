"""`host eval`."""

import argparse
import json
import sys
from pathlib import Path

from edgeglyph.commands import add_plate_options, plate_reader_from
from edgeglyph_host.errors import needs_extra
from edgeglyph_host.evaluation.conditions import CONDITIONS

HELP = "score the int8 path on labelled pictures"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_eval)
    add = parser.add_argument
    add("subject", metavar="MODEL", help="plates for the shipped models, or an exported model's folder")
    add("--data", action="append", required=True, type=Path, metavar="PATH", help="labelled pictures; may repeat")
    add("--condition", choices=CONDITIONS, default="plain", help="spoil each picture first")
    add("--half", choices=("even", "odd"), help="score only these lines of the labels, counted from 0")
    add("--out", type=Path, default=Path("misses"), metavar="DIR", help="for the contact sheets (default: misses)")
    add("--json", action="store_true", help="print one JSON line for each data set")
    add_plate_options(parser)


def _eval(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.evaluation.contact_sheet import write_contact_sheet
        from edgeglyph_host.evaluation.plates import describe, evaluate, summarise
        from edgeglyph_host.labels import load_dataset

    if arguments.subject != "plates":
        arguments.model.append(arguments.subject)
    reader = plate_reader_from(arguments)
    for path in arguments.data:
        dataset = load_dataset(path)
        print(dataset.describe(), file=sys.stderr)
        outcomes = evaluate(reader, dataset, arguments.condition, arguments.half)
        summary = {"data": dataset.name, "condition": arguments.condition, **summarise(outcomes, reader)}
        sheet = write_contact_sheet(outcomes, arguments.out, f"{Path(dataset.name).stem}-{arguments.condition}")
        summary["contact_sheet"] = sheet and str(sheet)
        print(json.dumps(summary) if arguments.json else describe(summary), flush=True)
    return 0
