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

from edgeglyph.arrays import Pixels
from edgeglyph.batch import Batch, source_named, stem_of, with_progress
from edgeglyph.commands import EXIT_BAD_INPUT, page_reader_from, printable, say
from edgeglyph.errors import EdgeglyphError, PictureError, needs_extra
from edgeglyph.output.annotate import annotate_page, save_new
from edgeglyph.output.files import put_in_place, work_folder_for
from edgeglyph.output.pages import HocrWriter, JsonWriter, TextWriter
from edgeglyph.readers.frames import to_grey
from edgeglyph.readers.pages.page import Page, Paragraph
from edgeglyph.sources.documents import Document, Pictures, chosen_pages, open_document, page_ranges
from edgeglyph.sources.files import STANDARD_INPUT

_DOCUMENTS = frozenset({".pdf", ".tif", ".tiff"})
_WRITERS = {"text": TextWriter, "json": JsonWriter, "hocr": HocrWriter}
_FORMATS_BY_SUFFIX = {".pdf": "pdf", ".json": "json", ".jsonl": "json", ".hocr": "hocr", ".html": "hocr"}


@dataclass(frozen=True)
class _Sheet:
    source: str
    number: int
    grey: Pixels
    text_layer: list[Paragraph]
    scan: tuple[Pixels, tuple[float, float]] | None
    """For a searchable PDF, the colours and dpi of a page that is a picture."""


@dataclass(frozen=True)
class _Fault:
    place: dict[str, object]
    error: PictureError


@dataclass(frozen=True)
class _Read:
    sheet: _Sheet
    page: Page
    elapsed_ms: float


class _Job:
    def __init__(self, arguments: argparse.Namespace, *, keeps_scans: bool) -> None:
        if arguments.pages is not None:
            page_ranges(arguments.pages)
        self._batch = Batch(arguments, _DOCUMENTS)
        self._arguments, self._reader = arguments, page_reader_from(self._batch.arguments)
        self._keeps_scans = keeps_scans
        self.names = self._batch.names
        self.password = getpass.getpass("PDF password: ") if arguments.password == "-" else arguments.password
        self.status = 0
        self.on_lost_page: Callable[[], None] = lambda: None

    def pages(self, errors: TextIO | None = None, standard_input: Path | None = None) -> Iterator[_Read]:
        """`errors` takes the faults as JSON lines."""
        for _, outcome in self._batch.outcomes(self._read, self._sheets(standard_input)):
            if isinstance(read := outcome(), _Fault):
                self._report(read, errors)
                continue
            if folder := self._arguments.annotate:
                drawn = annotate_page(read.sheet.grey, read.page.words)
                save_new(drawn, folder, f"{stem_of(read.sheet.source)}-page-{read.page.number}")
            yield read

    def _sheets(self, standard_input: Path | None) -> Iterator[_Sheet | _Fault]:
        for name in with_progress(self.names, "file"):
            try:
                source = standard_input if standard_input and name == STANDARD_INPUT else source_named(name)
                with open_document(source, self.password) as document:
                    for number in with_progress(chosen_pages(self._arguments.pages, len(document)), "page"):
                        yield self._sheet(name, document, number)
            except PictureError as error:
                yield _Fault({"source": name}, error)

    def _sheet(self, name: str, document: Document, number: int) -> _Sheet | _Fault:
        try:
            if self._keeps_scans and isinstance(document, Pictures):
                colour = document.colour(number - 1)
                return _Sheet(name, number, to_grey(colour), [], (colour, document.dpi))
            grey = document.grey(number - 1)
            text_layer = [] if self._arguments.force_ocr else document.text_layer(number - 1)
            return _Sheet(name, number, grey, text_layer, None)
        except PictureError as error:
            return _Fault({"source": name, "page": number}, error)

    def _read(self, sheet: _Sheet | _Fault) -> _Read | _Fault:
        if isinstance(sheet, _Fault):
            return sheet
        started = time.perf_counter()
        try:
            page = self._reader.read_page(sheet.grey, sheet.text_layer, sheet.number, cropped=self._arguments.cropped)
        except PictureError as error:
            return _Fault({"source": sheet.source, "page": sheet.number}, error)
        return _Read(sheet, page, 1000 * (time.perf_counter() - started))

    def _report(self, fault: _Fault, errors: TextIO | None) -> None:
        self.status = EXIT_BAD_INPUT
        if "page" in fault.place:
            self.on_lost_page()
        if errors:
            print(json.dumps(fault.place | {"error": str(fault.error)}), file=errors, flush=True)
        if errors is not sys.stdout:
            place = ", page ".join(map(str, fault.place.values()))
            say(f"edgeglyph: {printable(place)}: {fault.error}", to_errors=True)


def read_pages(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    style = arguments.format or _FORMATS_BY_SUFFIX.get(output.suffix.lower() if output else "", "text")
    if style == "pdf" and not output:
        raise EdgeglyphError("a searchable PDF needs --output FILE")
    job = _Job(arguments, keeps_scans=style == "pdf")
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
        writer.add(read.sheet.source, read.page, read.elapsed_ms)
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
        if read.sheet.scan:
            pdf.add_picture(*read.sheet.scan, read.page)
        elif len(job.names) > 1:
            raise EdgeglyphError("a searchable PDF is made from one PDF, or from pictures; run this once for each PDF")
        else:
            original = standard_input if read.sheet.source == STANDARD_INPUT else Path(read.sheet.source)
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
