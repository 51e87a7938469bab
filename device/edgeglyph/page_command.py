"""`edgeglyph page`: read each page of each input, write it out, and carry on past a bad one."""

import argparse
import contextlib
import getpass
import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import cv2

from edgeglyph.batch import input_names, source_named, with_progress
from edgeglyph.commands import EXIT_BAD_INPUT, page_reader_from, printable, say
from edgeglyph.errors import EdgeglyphError, PictureError, needs_extra
from edgeglyph.native import native_messages_hidden
from edgeglyph.output.annotate import annotate, save_new
from edgeglyph.output.files import put_in_place, work_folder_for
from edgeglyph.output.pages import HocrWriter, JsonWriter, TextWriter
from edgeglyph.readers.pages.page import Page
from edgeglyph.sources.documents import Document, Pictures, chosen_pages, open_document, page_ranges
from edgeglyph.sources.files import STANDARD_INPUT
from edgeglyph.sources.pictures import SUFFIXES

_WRITERS = {"text": TextWriter, "json": JsonWriter, "hocr": HocrWriter}
_FORMATS_BY_SUFFIX = {".pdf": "pdf", ".json": "json", ".jsonl": "json", ".hocr": "hocr", ".html": "hocr"}


@dataclass(frozen=True)
class _Read:
    source: str
    document: Document
    page: Page
    elapsed_ms: float


class _Job:
    def __init__(self, arguments: argparse.Namespace) -> None:
        if arguments.pages is not None:
            page_ranges(arguments.pages)
        self._arguments, self._reader = arguments, page_reader_from(arguments)
        self.names = input_names(arguments, SUFFIXES | {".pdf"})
        self.password = getpass.getpass("PDF password: ") if arguments.password == "-" else arguments.password
        self.status = 0
        self.on_lost_page: Callable[[], None] = lambda: None

    def pages(self, errors: TextIO | None = None, standard_input: Path | None = None) -> Iterator[_Read]:
        """`errors` takes the faults as JSON lines."""
        for name in with_progress(self.names, "file"):
            with self._reported({"source": name}, errors):
                source = standard_input if standard_input and name == STANDARD_INPUT else source_named(name)
                with open_document(source, self.password) as document:
                    for number in with_progress(chosen_pages(self._arguments.pages, len(document)), "page"):
                        with self._reported({"source": name, "page": number}, errors):
                            yield self._read(name, document, number)

    def _read(self, name: str, document: Document, number: int) -> _Read:
        with native_messages_hidden():
            grey = document.grey(number - 1)
        started = time.perf_counter()
        text_layer = [] if self._arguments.force_ocr else document.text_layer(number - 1)
        page = self._reader.read_page(grey, text_layer, number, cropped=self._arguments.cropped)
        elapsed_ms = 1000 * (time.perf_counter() - started)
        if self._arguments.annotate:
            drawn = annotate(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), page.words)
            save_new(
                drawn,
                self._arguments.annotate,
                f"{'stdin' if name == STANDARD_INPUT else Path(name).stem}-page-{number}",
            )
        return _Read(name, document, page, elapsed_ms)

    @contextlib.contextmanager
    def _reported(self, place: dict[str, object], errors: TextIO | None) -> Iterator[None]:
        try:
            yield
        except PictureError as error:
            self.status = EXIT_BAD_INPUT
            if "page" in place:
                self.on_lost_page()
            if errors:
                print(json.dumps(place | {"error": str(error)}), file=errors, flush=True)
            if errors is not sys.stdout:
                say(f"edgeglyph: {printable(', page '.join(map(str, place.values())))}: {error}", to_errors=True)


def read_pages(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    style = arguments.format or _FORMATS_BY_SUFFIX.get(output.suffix.lower() if output else "", "text")
    if style == "pdf" and not output:
        raise EdgeglyphError("a searchable PDF needs --output FILE")
    job = _Job(arguments)
    if not output:
        _write_text(job, style, sys.stdout)
        return job.status
    with (
        _stopping_tidily(),
        work_folder_for(output, ["/dev/stdin" if name == STANDARD_INPUT else name for name in job.names]) as folder,
    ):
        finished = folder / "finished"
        if style == "pdf":
            count = _write_pdf(job, finished)
        else:
            with finished.open("w", encoding="utf-8") as stream:
                count = _write_text(job, style, stream)
        if count:
            put_in_place(finished, output)
    return job.status


def _write_text(job: _Job, style: str, stream: TextIO) -> int:
    writer, count = _WRITERS[style](stream), 0
    job.on_lost_page = writer.skip
    for read in job.pages(stream if style == "json" else None):
        if stream.isatty():
            say("", to_errors=True, end="")
        writer.add(read.source, read.page, read.elapsed_ms)
        count += 1
    writer.finish()
    return count


def _write_pdf(job: _Job, finished: Path) -> int:
    with needs_extra("pdf"):
        from edgeglyph.output.searchable import SearchablePdf

    pdf, original, count = SearchablePdf(finished.parent), None, 0
    standard_input = finished.with_name("input")
    if STANDARD_INPUT in job.names:
        standard_input.write_bytes(sys.stdin.buffer.read())
    for read in job.pages(standard_input=standard_input):
        if isinstance(read.document, Pictures):
            pdf.add_picture(read.document.colour(read.page.number - 1), read.document.dpi, read.page)
        elif len(job.names) > 1:
            raise EdgeglyphError("a searchable PDF is made from one PDF, or from pictures; run this once for each PDF")
        else:
            original = standard_input if read.source == STANDARD_INPUT else Path(read.source)
            pdf.add_words(read.page.number - 1, read.page)
        count += 1
    if count and job.status and not original:
        say(
            "edgeglyph: no PDF was written, since it would lack pages; leave those out, as with --pages", to_errors=True
        )
        return 0
    if count:
        pdf.save(finished, original, job.password)
    return count


@contextlib.contextmanager
def _stopping_tidily() -> Iterator[None]:
    """A request to stop then unwinds as Ctrl-C does, which removes the work files."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
