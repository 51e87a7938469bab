"""`host eval`."""

import argparse
import json
import string
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeglyph.cards import load_cards
from edgeglyph.commands import (
    add_kannada_options,
    add_plate_options,
    add_text_options,
    digit_reader_from,
    kannada_reader_from,
    maths_reader_from,
    page_reader_from,
    plate_reader_from,
    text_reader_from,
)
from edgeglyph.errors import EdgeglyphError, needs_extra
from edgeglyph.readers.kannada.script import ALPHABET
from edgeglyph_host.evaluation.conditions import CONDITIONS

if TYPE_CHECKING:
    from edgeglyph_host.evaluation.contact_sheet import Miss

HELP = "score the int8 path on labelled pictures"

# For each reader: its own options, and its conditions.
_READERS = {
    "plates": (("half", "region", "region_file"), tuple(CONDITIONS)),
    "text": (("detail",), ("plain",)),
    "page": ((), ("plain",)),
    "digits": (("groups",), ("plain", "sheets", "windows")),
    "kannada": (("groups", "only"), ("plain", "sheets")),
    "maths": ((), ("plain", "sheets")),
}

Scores = Iterator[tuple[dict[str, Any], str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_eval)
    add = parser.add_argument
    conditions = dict.fromkeys(name for _, names in _READERS.values() for name in names)
    add(
        "subject",
        metavar="MODEL",
        help="plates, text, page, maths, a shipped model's name, or an exported model's folder",
    )
    add("--data", action="append", required=True, type=Path, metavar="PATH", help="labelled pictures; may repeat")
    add("--condition", choices=conditions, default="plain", help="spoil each picture first, or put them together")
    add("--half", choices=("even", "odd"), help="score only these lines of the plate labels, counted from 0")
    add("--groups", action="append", metavar="PATTERN", help="score only these writers or meters; may repeat")
    add("--out", type=Path, default=Path("misses"), metavar="DIR", help="for the contact sheets (default: misses)")
    add("--json", action="store_true", help="print one JSON line for each data set")
    add_kannada_options(parser)
    add_text_options(parser)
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
        score = {"plates": _plates, "text": _text, "page": _pages, "maths": _maths}.get(reader, _characters)
        for summary, text in score(arguments, reader):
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


def _reported(
    arguments: argparse.Namespace, name: str, scores: dict[str, Any], misses: Iterable["Miss"]
) -> dict[str, Any]:
    from edgeglyph_host.evaluation.contact_sheet import write_contact_sheet

    sheet = write_contact_sheet(misses, arguments.out, f"{name.removesuffix(Path(name).suffix)}-{arguments.condition}")
    return {"data": name, "condition": arguments.condition, **scores, "contact_sheet": sheet and str(sheet)}


def _plates(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import plate_misses
    from edgeglyph_host.evaluation.plates import describe, evaluate, summarise
    from edgeglyph_host.labels import load_dataset

    reader = plate_reader_from(arguments)
    for path in arguments.data:
        dataset = load_dataset(path)
        print(dataset.describe(), file=sys.stderr)
        outcomes = evaluate(reader, dataset, arguments.condition, arguments.half)
        summary = _reported(arguments, dataset.name, summarise(outcomes, reader), plate_misses(outcomes))
        yield summary, describe(summary)


def _text(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import word_misses
    from edgeglyph_host.evaluation.words import describe, evaluate, summarise
    from edgeglyph_host.labels.words import load_words

    reader = text_reader_from(arguments)
    for dataset in load_words(arguments.data, "scoring"):
        outcomes = evaluate(reader, dataset)
        summary = _reported(arguments, dataset.name, summarise(outcomes), word_misses(outcomes))
        yield summary, describe(summary)


def _pages(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.pages import describe, evaluate

    reader = page_reader_from(arguments)
    for path in arguments.data:
        summary = {"data": path.resolve().name, **evaluate(reader, path)}
        yield summary, describe(summary)


def _characters(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import glyph_misses
    from edgeglyph_host.evaluation.glyphs import describe, evaluate, summarise
    from edgeglyph_host.labels.glyphs import check_patterns, load_glyphs

    reader = digit_reader_from(arguments) if name == "digits" else kannada_reader_from(arguments)
    sets = load_glyphs(arguments.data, string.digits if name == "digits" else ALPHABET, "scoring")
    check_patterns(sets, arguments.groups or ())
    for found in sets:
        if glyphs := found.where(arguments.groups or ["*"]).glyphs:
            outcomes = evaluate(reader, glyphs, arguments.condition)
            summary = _reported(arguments, found.name, summarise(outcomes), glyph_misses(outcomes))
            yield summary, describe(summary)


def _maths(arguments: argparse.Namespace, name: str) -> Scores:
    from edgeglyph_host.evaluation.contact_sheet import maths_misses
    from edgeglyph_host.evaluation.maths import describe, evaluate, summarise
    from edgeglyph_host.labels.maths import load_maths

    reader = maths_reader_from(arguments)
    for found in (found for path in arguments.data for found in load_maths(path, "scoring")):
        outcomes = evaluate(reader, found.expressions, arguments.condition)
        summary = _reported(arguments, found.name, summarise(outcomes), maths_misses(outcomes))
        yield summary, describe(summary)
