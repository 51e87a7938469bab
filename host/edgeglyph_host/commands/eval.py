"""`host eval`."""

import argparse
import json
import string
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgeglyph.cards import load_cards
from edgeglyph.commands import (
    add_kannada_options,
    add_plate_options,
    digit_reader_from,
    kannada_reader_from,
    maths_reader_from,
    plate_reader_from,
)
from edgeglyph.errors import EdgeglyphError, needs_extra
from edgeglyph.readers.kannada.script import ALPHABET
from edgeglyph_host.evaluation.conditions import CONDITIONS

HELP = "score the int8 path on labelled pictures"

# For each reader: its own options, and its conditions.
_READERS = {
    "plates": (("half", "region", "region_file"), tuple(CONDITIONS)),
    "digits": (("groups",), ("plain", "sheets", "windows")),
    "kannada": (("groups", "only"), ("plain", "sheets")),
    "maths": ((), ("plain", "sheets")),
}

Scores = Iterator[tuple[dict[str, Any], str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_eval)
    add = parser.add_argument
    conditions = dict.fromkeys(name for _, names in _READERS.values() for name in names)
    add("subject", metavar="MODEL", help="plates, maths, a shipped model's name, or an exported model's folder")
    add("--data", action="append", required=True, type=Path, metavar="PATH", help="labelled pictures; may repeat")
    add("--condition", choices=conditions, default="plain", help="spoil each picture first, or put them together")
    add("--half", choices=("even", "odd"), help="score only these lines of the plate labels, counted from 0")
    add("--groups", action="append", metavar="PATTERN", help="score only these writers or meters; may repeat")
    add("--out", type=Path, default=Path("misses"), metavar="DIR", help="for the contact sheets (default: misses)")
    add("--json", action="store_true", help="print one JSON line for each data set")
    add_kannada_options(parser)
    add_plate_options(parser)


def _eval(arguments: argparse.Namespace) -> int:
    reader = arguments.subject
    if reader not in _READERS:
        reader = _reader_of(arguments.subject)
        arguments.model.append(arguments.subject)
    own_options, conditions = _READERS[reader]
    for option in {option for options, _ in _READERS.values() for option in options}.difference(own_options):
        if getattr(arguments, option):
            raise EdgeglyphError(f"--{option.replace('_', '-')} does not apply to {reader}")
    if arguments.condition not in conditions:
        raise EdgeglyphError(f"for {reader}, --condition is one of {', '.join(conditions)}")
    with needs_extra("host"):
        for summary, text in {"plates": _plates, "maths": _maths}.get(reader, _characters)(arguments, reader):
            print(json.dumps(summary) if arguments.json else text, flush=True)
    return 0


def _reader_of(model: str) -> str:
    """A folder with several readers' models stands for its plate models."""
    kinds = {card.task.partition("_")[0] for card in load_cards(model)}
    if "plate" in kinds:
        return "plates"
    if len(readers := kinds & _READERS.keys()) != 1:
        raise EdgeglyphError(f"{model}: name the folder of one model for {', '.join(_READERS)}")
    return readers.pop()


def _plates(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import plate_misses, write_contact_sheet
    from edgeglyph_host.evaluation.plates import describe, evaluate, summarise
    from edgeglyph_host.labels import load_dataset

    reader = plate_reader_from(arguments)
    for path in arguments.data:
        dataset = load_dataset(path)
        print(dataset.describe(), file=sys.stderr)
        outcomes = evaluate(reader, dataset, arguments.condition, arguments.half)
        summary = {"data": dataset.name, "condition": arguments.condition, **summarise(outcomes, reader)}
        stem = f"{Path(dataset.name).stem}-{arguments.condition}"
        sheet = write_contact_sheet(plate_misses(outcomes), arguments.out, stem)
        summary["contact_sheet"] = sheet and str(sheet)
        yield summary, describe(summary)


def _characters(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import glyph_misses, write_contact_sheet
    from edgeglyph_host.evaluation.glyphs import describe, evaluate, summarise
    from edgeglyph_host.labels.glyphs import check_patterns, load_glyphs

    reader = digit_reader_from(arguments) if name == "digits" else kannada_reader_from(arguments)
    sets = load_glyphs(arguments.data, string.digits if name == "digits" else ALPHABET, "scoring")
    check_patterns(sets, arguments.groups or ())
    for found in sets:
        if glyphs := found.where(arguments.groups or ["*"]).glyphs:
            outcomes = evaluate(reader, glyphs, arguments.condition)
            summary = {"data": found.name, "condition": arguments.condition, **summarise(outcomes)}
            sheet = write_contact_sheet(glyph_misses(outcomes), arguments.out, f"{found.name}-{arguments.condition}")
            summary["contact_sheet"] = sheet and str(sheet)
            yield summary, describe(summary)


def _maths(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import maths_misses, write_contact_sheet
    from edgeglyph_host.evaluation.maths import describe, evaluate, summarise
    from edgeglyph_host.labels.maths import load_maths

    reader = maths_reader_from(arguments)
    for found in (found for path in arguments.data for found in load_maths(path, "scoring")):
        outcomes = evaluate(reader, found.expressions, arguments.condition)
        summary = {"data": found.name, "condition": arguments.condition, **summarise(outcomes)}
        sheet = write_contact_sheet(maths_misses(outcomes), arguments.out, f"{found.name}-{arguments.condition}")
        summary["contact_sheet"] = sheet and str(sheet)
        yield summary, describe(summary)
