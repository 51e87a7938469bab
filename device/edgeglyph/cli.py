"""The `edgeglyph` command."""

import argparse
import importlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgeglyph.arrays import Pixels
from edgeglyph.batch import Batch, add_input_options, read_inputs
from edgeglyph.commands import (
    add_kannada_options,
    add_model_options,
    add_plate_options,
    add_text_options,
    digit_reader_from,
    kannada_reader_from,
    maths_reader_from,
    plate_reader_from,
    printable,
    run_command,
    text_reader_from,
)
from edgeglyph.errors import needs_extra
from edgeglyph.output.openalpr import as_openalpr
from edgeglyph.output.report import Report
from edgeglyph.readers.plates.reader import PlateReading
from edgeglyph.readers.plates.regions import load_regions
from edgeglyph.readers.reading import Reading
from edgeglyph.station import commands as station_commands

if TYPE_CHECKING:
    from edgeglyph import MathsReading


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edgeglyph", description="OCR for microcontrollers and small boards.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    plates = commands.add_parser("plates", help="read licence plates in photos")
    plates.set_defaults(run=_plates)
    add_input_options(plates, "plate", "openalpr")
    plates.add_argument(
        "--explain", action="store_true", help="show rejected reads too, and the rule that decided each"
    )
    add_plate_options(plates)

    text = commands.add_parser("text", help="find and read the words in photos")
    text.set_defaults(run=_text)
    add_input_options(text, "word or line")
    text.add_argument("--explain", action="store_true", help="show the words that were too unsure, too")
    add_text_options(text)
    add_model_options(text)

    page = commands.add_parser("page", help="read PDFs, TIFFs and pictures of printed pages")
    page.set_defaults(run=_page)
    add_input_options(page, "line", "hocr", "pdf")
    page.set_defaults(format=None)
    add = page.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="write here; .txt, .json, .hocr or .pdf sets the format")
    add("--pages", metavar="RANGES", help="such as 1,3-5,9- (default: all)")
    add("--password", help="for a locked PDF; - asks for it, which keeps it out of the shell's history")
    add("--force-ocr", action="store_true", help="ignore the text that a PDF already holds")
    add_model_options(page)

    digits = commands.add_parser("digits", help="read numbers on paper or in a meter's window")
    digits.set_defaults(run=_digits)
    add_input_options(digits, "digit")
    add_model_options(digits)

    kannada = commands.add_parser("kannada", help="read handwritten Kannada letters and numerals that stand apart")
    kannada.set_defaults(run=_kannada)
    add_input_options(kannada, "character")
    add_kannada_options(kannada)
    add_model_options(kannada)

    maths = commands.add_parser("maths", help="write handwritten mathematics as LaTeX or MathML")
    maths.set_defaults(run=_maths)
    add_input_options(maths, "expression")
    maths.add_argument("--mathml", action="store_true", help="give MathML in place of LaTeX")
    add_model_options(maths)

    regions = commands.add_parser("regions", help="list the regions and their plate formats")
    regions.set_defaults(run=_regions)
    regions.add_argument("--region-file", type=Path, metavar="FILE", help="your own formats, in TOML")
    station_commands.add_commands(commands)
    return run_command(parser, argv)


def _plates(arguments: argparse.Namespace) -> int:
    batch = Batch(arguments)
    reader = plate_reader_from(batch.arguments)

    def read(picture: Pixels) -> tuple[list[PlateReading], list[PlateReading]]:
        plates = reader.examine(picture, cropped=arguments.cropped)
        rejected = [plate for plate in plates if arguments.explain and not plate.verdict.accepted]
        return [plate for plate in plates if plate.verdict.accepted], rejected

    def as_alpr(report: Report[PlateReading]) -> str:
        return json.dumps(as_openalpr(report))

    return read_inputs(batch, read, "plate", as_alpr if arguments.format == "openalpr" else None)


def _text(arguments: argparse.Namespace) -> int:
    batch = Batch(arguments)
    reader = text_reader_from(batch.arguments)

    def read(picture: Pixels) -> tuple[list[Reading], list[Reading]]:
        words, unsure = reader.examine(picture, cropped=arguments.cropped)
        return words, unsure if arguments.explain else []

    return read_inputs(batch, read, "text")


def _page(arguments: argparse.Namespace) -> int:
    from edgeglyph.page_command import read_pages

    return read_pages(arguments)


def _digits(arguments: argparse.Namespace) -> int:
    batch = Batch(arguments)
    reader = digit_reader_from(batch.arguments)
    return read_inputs(batch, lambda picture: (reader.read(picture, cropped=arguments.cropped), []), "number")


def _kannada(arguments: argparse.Namespace) -> int:
    batch = Batch(arguments)
    reader = kannada_reader_from(batch.arguments)
    return read_inputs(batch, lambda picture: (reader.read(picture, cropped=arguments.cropped), []), "character")


def _maths(arguments: argparse.Namespace) -> int:
    from edgeglyph.output.typeset import typeset_beside

    if arguments.annotate:
        with needs_extra("maths"):
            importlib.import_module("matplotlib")
    batch = Batch(arguments)
    reader = maths_reader_from(batch.arguments)

    def read(picture: Pixels) -> tuple[list["MathsReading"], list["MathsReading"]]:
        found = reader.read(picture, cropped=arguments.cropped)
        return [replace(each, text=each.mathml) for each in found] if arguments.mathml else found, []

    return read_inputs(batch, read, "expression", draw=typeset_beside)


def _regions(arguments: argparse.Namespace) -> int:
    for code, region in sorted(load_regions(arguments.region_file).items()):
        columns = code, region.name, ", ".join(region.include + region.formats + region.rare)
        print("\t".join(map(printable, columns)))
    return 0
