"""The `edgeglyph` command."""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2

from edgeglyph.arrays import Pixels
from edgeglyph.commands import EXIT_BAD_INPUT, add_plate_options, plate_reader_from, printable, run_command
from edgeglyph.errors import EdgeglyphError, PictureError
from edgeglyph.native import native_messages_hidden
from edgeglyph.output.annotate import annotate, save_new
from edgeglyph.output.openalpr import as_openalpr
from edgeglyph.output.report import Report, as_json, as_lines
from edgeglyph.readers.plates.reader import PlateReader
from edgeglyph.readers.plates.regions import load_regions
from edgeglyph.sources.files import STANDARD_INPUT, expand_inputs
from edgeglyph.sources.pictures import load_picture


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("edgeglyph", description="OCR for microcontrollers and small boards.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    plates = commands.add_parser("plates", help="read licence plates in photos")
    plates.set_defaults(run=_plates)
    add = plates.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a picture, a folder of pictures, or - for standard input")
    add("--format", choices=("text", "json", "openalpr"), default="text", help="default: text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--cropped", action="store_true", help="each input is already one plate")
    add("--explain", action="store_true", help="show rejected reads too, and the rule that decided each")
    add("--annotate", type=Path, metavar="DIR", help="save each picture there with its plates drawn in")
    add_plate_options(plates)

    regions = commands.add_parser("regions", help="list the regions and their plate formats")
    regions.set_defaults(run=_regions)
    regions.add_argument("--region-file", type=Path, metavar="FILE", help="your own formats, in TOML")
    return run_command(parser, argv)


def _plates(arguments: argparse.Namespace) -> int:
    reader = plate_reader_from(arguments)
    cv2.setNumThreads(arguments.threads)
    names = expand_inputs(arguments.inputs, skip=arguments.annotate)
    if arguments.annotate:
        if os.path.realpath(arguments.annotate) in map(os.path.realpath, arguments.inputs):
            raise EdgeglyphError("--annotate needs a folder of its own, or its pictures become inputs next time")
        arguments.annotate.mkdir(parents=True, exist_ok=True)
    status = 0
    for name in _with_progress(names):
        try:
            with native_messages_hidden():
                picture = _load(name)
        except PictureError as error:
            status = EXIT_BAD_INPUT
            if arguments.format == "json":
                _say(json.dumps({"source": name, "error": str(error)}))
            else:
                _say(f"edgeglyph: {printable(name)}: {error}", to_errors=True)
            continue
        report = _read(reader, name, picture, cropped=arguments.cropped)
        _print(report, arguments.format, explain=arguments.explain)
        if arguments.annotate:
            image = annotate(picture, report.accepted, report.rejected if arguments.explain else ())
            save_new(image, arguments.annotate, "stdin" if name == STANDARD_INPUT else Path(name).stem)
    return status


def _regions(arguments: argparse.Namespace) -> int:
    for code, region in sorted(load_regions(arguments.region_file).items()):
        columns = code, region.name, ", ".join(region.include + region.formats + region.rare)
        print("\t".join(map(printable, columns)))
    return 0


def _load(name: str) -> Pixels:
    if name == STANDARD_INPUT:
        return load_picture(sys.stdin.buffer.read())
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir can raise)
        raise PictureError("no pictures in this folder" if os.access(name, os.R_OK) else "permission denied")
    return load_picture(name)


def _read(reader: PlateReader, name: str, picture: Pixels, *, cropped: bool) -> Report:
    started = time.perf_counter()
    plates = reader.examine(picture, cropped=cropped)
    elapsed_ms = 1000 * (time.perf_counter() - started)
    accepted = [plate for plate in plates if plate.verdict.accepted]
    rejected = [plate for plate in plates if not plate.verdict.accepted]
    return Report(name, picture.shape[1], picture.shape[0], elapsed_ms, accepted, rejected)


def _print(report: Report, style: str, *, explain: bool) -> None:
    if style == "openalpr":
        _say(json.dumps(as_openalpr(report)))
    elif style == "json":
        _say(json.dumps(as_json(report, explain=explain)))
    elif lines := as_lines(report, explain=explain):
        _say("\n".join(lines))
    else:
        _say(f"{printable(report.source)}: no plate found", to_errors=True)


def _with_progress(names: list[str]) -> Iterator[str]:
    if len(names) > 1 and sys.stderr.isatty():
        from tqdm import tqdm  # Imported late: a single photo should not wait for it.

        yield from tqdm(names, unit="picture", leave=False, mininterval=0, miniters=1)
    else:
        yield from names


def _say(line: str, *, to_errors: bool = False) -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)  # Clears the progress bar, which then redraws itself.
    print(line, file=sys.stderr if to_errors else sys.stdout, flush=True)
