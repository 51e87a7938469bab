"""What every reading command does: load each input, read it, print the result and carry on past a bad one."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import TypeVar

import cv2
from PIL import Image

from edgeglyph.arrays import Pixels
from edgeglyph.commands import EXIT_BAD_INPUT, printable, say
from edgeglyph.errors import EdgeglyphError, PictureError
from edgeglyph.native import native_messages_hidden
from edgeglyph.output.annotate import annotate, save_new
from edgeglyph.output.report import Report, Result, as_json, as_lines
from edgeglyph.sources.files import STANDARD_INPUT, expand_inputs
from edgeglyph.sources.pictures import SUFFIXES, load_picture

Item = TypeVar("Item")


def add_input_options(parser: argparse.ArgumentParser, one: str, *other_formats: str) -> None:
    """`one` names what a cropped input holds."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a picture, a folder of pictures, or - for standard input")
    add("--format", choices=("text", "json", *other_formats), default="text", help="default: text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--cropped", action="store_true", help=f"each input is already one {one}")
    add("--annotate", type=Path, metavar="DIR", help="save each picture there with its readings drawn in")


def read_inputs(
    arguments: argparse.Namespace,
    read: Callable[[Pixels], tuple[list[Result], list[Result]]],
    sought: str,
    show: Callable[[Report[Result]], str] | None = None,
    draw: Callable[[Pixels, list[Result], list[Result]], Image.Image] = annotate,
) -> int:
    """Returns the exit status.

    `read` gives the accepted readings, and any rejected ones that are to be shown. `sought` is for "no ... found".
    `show` replaces the usual text or JSON, and `draw` the usual annotation.
    """
    status = 0
    for name in with_progress(input_names(arguments), "picture"):
        try:
            with native_messages_hidden():
                picture = load_picture(source_named(name))
            started = time.perf_counter()
            accepted, rejected = read(picture)
        except PictureError as error:
            status = EXIT_BAD_INPUT
            if arguments.format == "json":
                say(json.dumps({"source": name, "error": str(error)}))
            else:
                say(f"edgeglyph: {printable(name)}: {error}", to_errors=True)
            continue
        elapsed_ms = 1000 * (time.perf_counter() - started)
        report = Report(name, picture.shape[1], picture.shape[0], elapsed_ms, accepted, rejected)
        if shown := show(report) if show else _plainly(report, arguments):
            say(shown)
        else:
            say(f"{printable(name)}: no {sought} found", to_errors=True)
        if arguments.annotate:
            stem = "stdin" if name == STANDARD_INPUT else Path(name).stem
            save_new(draw(picture, accepted, rejected), arguments.annotate, stem)
    return status


def _plainly(report: Report[Result], arguments: argparse.Namespace) -> str:
    explain = getattr(arguments, "explain", False)
    if arguments.format == "json":
        return json.dumps(as_json(report, explain=explain))
    return "\n".join(as_lines(report, explain=explain))


def input_names(arguments: argparse.Namespace, suffixes: Container[str] = SUFFIXES) -> list[str]:
    """The files to read. This also makes ready for reading them: threads, and the folder of --annotate."""
    cv2.setNumThreads(arguments.threads)
    names = expand_inputs(arguments.inputs, arguments.annotate, suffixes)
    if arguments.annotate:
        if os.path.realpath(arguments.annotate) in map(os.path.realpath, arguments.inputs):
            raise EdgeglyphError("--annotate needs a folder of its own, or its pictures become inputs next time")
        arguments.annotate.mkdir(parents=True, exist_ok=True)
    return names


def source_named(name: str) -> str | bytes:
    if name == STANDARD_INPUT:
        return sys.stdin.buffer.read()
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir can raise)
        raise PictureError("no pictures in this folder" if os.access(name, os.R_OK) else "permission denied")
    return name


def with_progress(items: list[Item], unit: str) -> Iterator[Item]:
    if len(items) > 1 and sys.stderr.isatty():
        from tqdm import tqdm  # Imported late: a single photo should not wait for it.

        yield from tqdm(items, unit=unit, leave=False, mininterval=0, miniters=1)
    else:
        yield from items
