"""What every reading command does: load each input, read it, print the result and carry on past a bad one."""

import argparse
import functools
import json
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Set
from pathlib import Path
from typing import TypeVar

import cv2
from PIL import Image

from edgeglyph.arrays import Pixels
from edgeglyph.commands import EXIT_BAD_INPUT, printable, say
from edgeglyph.engines import check_threads
from edgeglyph.errors import EdgeglyphError, PictureError
from edgeglyph.output.annotate import annotate, save_new
from edgeglyph.output.report import Report, Result, as_json, as_lines
from edgeglyph.sources.files import STANDARD_INPUT, expand_inputs
from edgeglyph.sources.pictures import SUFFIXES, load_picture

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def add_input_options(parser: argparse.ArgumentParser, one: str, *other_formats: str) -> None:
    """`one` names what a cropped input holds."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a picture, a folder of pictures, or - for standard input")
    add("--format", choices=("text", "json", *other_formats), default="text", help="default: text")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--cropped", action="store_true", help=f"each input is already one {one}")
    add("--annotate", type=Path, metavar="DIR", help="save each picture there with its readings drawn in")


class Batch:
    """The inputs of one command. Several are read side by side, which gains far more than splitting a small network."""

    def __init__(self, arguments: argparse.Namespace, documents: Set[str] = frozenset()) -> None:
        """`documents` are the suffixes of files that may hold many pages."""
        check_threads(arguments.threads)
        self.names = expand_inputs(arguments.inputs, arguments.annotate, SUFFIXES | documents)
        is_many = len(self.names) > 1 or any(Path(name).suffix.lower() in documents for name in self.names)
        self._workers = arguments.threads if is_many else 1
        self.arguments = argparse.Namespace(**vars(arguments) | {"threads": arguments.threads // self._workers})
        """With the threads that are left for each input."""
        cv2.setNumThreads(self.arguments.threads)
        if arguments.annotate:
            if os.path.realpath(arguments.annotate) in map(os.path.realpath, arguments.inputs):
                raise EdgeglyphError("--annotate needs a folder of its own, or its pictures become inputs next time")
            arguments.annotate.mkdir(parents=True, exist_ok=True)

    def outcomes(
        self, work: Callable[[Item], Outcome], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Callable[[], Outcome]]]:
        """Each item in its turn, with a call that gives its outcome or raises its fault."""
        if self._workers == 1:
            yield from ((item, functools.partial(work, item)) for item in items)
            return
        from concurrent.futures import ThreadPoolExecutor  # Imported late: a single photo should not wait for it.

        with ThreadPoolExecutor(self._workers) as pool:
            begun: deque[tuple[Item, Callable[[], Outcome]]] = deque()
            for item in items:
                begun.append((item, pool.submit(work, item).result))
                if len(begun) > self._workers:
                    yield begun.popleft()
            yield from begun


def read_inputs(
    batch: Batch,
    read: Callable[[Pixels], tuple[list[Result], list[Result]]],
    sought: str,
    show: Callable[[Report[Result]], str] | None = None,
    draw: Callable[[Pixels, list[Result], list[Result]], Image.Image] = annotate,
) -> int:
    """Returns the exit status.

    `read` gives the accepted readings, and any rejected ones that are to be shown. `sought` is for "no ... found".
    `show` replaces the usual text or JSON, and `draw` the usual annotation.
    """
    arguments, status = batch.arguments, 0

    def work(name: str) -> tuple[Report[Result], Pixels | None]:
        picture = load_picture(source_named(name))
        started = time.perf_counter()
        accepted, rejected = read(picture)
        elapsed_ms = 1000 * (time.perf_counter() - started)
        report = Report(name, picture.shape[1], picture.shape[0], elapsed_ms, accepted, rejected)
        return report, picture if arguments.annotate else None

    for name, outcome in batch.outcomes(work, with_progress(batch.names, "picture")):
        try:
            report, picture = outcome()
        except PictureError as error:
            status = EXIT_BAD_INPUT
            if arguments.format == "json":
                say(json.dumps({"source": name, "error": str(error)}))
            else:
                say(f"edgeglyph: {printable(name)}: {error}", to_errors=True)
            continue
        if shown := show(report) if show else _plainly(report, arguments):
            say(shown)
        else:
            say(f"{printable(name)}: no {sought} found", to_errors=True)
        if picture is not None:
            save_new(draw(picture, report.accepted, report.rejected), arguments.annotate, stem_of(name))
    return status


def _plainly(report: Report[Result], arguments: argparse.Namespace) -> str:
    explain = getattr(arguments, "explain", False)
    if arguments.format == "json":
        return json.dumps(as_json(report, explain=explain))
    return "\n".join(as_lines(report, explain=explain))


def stem_of(name: str) -> str:
    return "stdin" if name == STANDARD_INPUT else Path(name).stem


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
