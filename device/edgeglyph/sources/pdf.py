"""A PDF's pages as pixels, and the text that it holds for them."""

import contextlib
import itertools
import math
import re
import signal
import statistics
import threading
import unicodedata
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.errors import PictureError
from edgeglyph.readers.pages.page import Line, Paragraph
from edgeglyph.readers.quads import bounds, box_quad
from edgeglyph.readers.reading import Reading
from edgeglyph.sources.documents import USUAL_DPI

POINTS_AN_INCH = 72

_BUSY = threading.RLock()
_MOST_PIXELS, _LONGEST_SIDE_PX = 36_000_000, 30_000
_PAGES_BETWEEN_REOPENINGS = 4
_LINE_END_HYPHENS = "\x02\ufffe"
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_CAUSES = {
    raw.FPDF_ERR_PASSWORD: "this PDF needs its password",
    raw.FPDF_ERR_SECURITY: "this PDF is locked in a way that cannot be opened here",
}


@contextlib.contextmanager
def pdfium_in_use() -> Iterator[None]:
    """PDFium serves one thread at a time, whatever the document.

    A request to stop has to wait. Inside PDFium's calls for the file's bytes, it would be lost, and so would they.
    """
    asked: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: handler for number in stops if callable(handler := signal.getsignal(number))}
    try:
        for number in handlers:
            signal.signal(number, lambda received, _: asked.append(received))
        with _BUSY:
            yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if asked:
            signal.raise_signal(asked[0])


def open_pdf(file: Any, password: str | None) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file, password)
    except pdfium.PdfiumError as error:
        is_wrong = password and error.err_code == raw.FPDF_ERR_PASSWORD
        cause = "wrong password" if is_wrong else _CAUSES.get(error.err_code, "truncated or damaged PDF")
        raise PictureError(cause) from error


def shown_size(page: pdfium.PdfPage) -> tuple[int, int]:
    """In the pixels that the page is read at. A poster gets fewer to the inch."""
    width, height = page.get_size()
    scale = min(
        USUAL_DPI / POINTS_AN_INCH, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE_PX / max(width, height)
    )
    return max(1, round(width * scale)), max(1, round(height * scale))


def to_points(page: pdfium.PdfPage) -> Floats:
    """The (3, 3) matrix from those pixels to the page's own space, whatever its rotation and crop."""
    width, height = shown_size(page)
    converter = pdfium.PdfPosConv(page, (0, 0, width, height, 0))
    origin, across, down = (np.array(converter.to_page(x, y)) for x, y in ((0, 0), (width, 0), (0, height)))
    return np.vstack([np.column_stack([(across - origin) / width, (down - origin) / height, origin]), [0, 0, 1]])


def lines_of(page: pdfium.PdfPage) -> list[Line]:
    """In the file's own order, which is mostly that of reading."""
    to_pixels, size, rotation = np.linalg.inv(to_points(page))[:2], shown_size(page), page.get_rotation()
    lines: list[list[Reading]] = [[]]
    with _upright_text(page) as text:
        codes = [raw.FPDFText_GetUnicode(text, index) for index in range(text.count_chars())]
        letters = "".join(chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes)
        for match in re.finditer(rf"[^ \t\r\n\xa0{_LINE_END_HYPHENS}]+[{_LINE_END_HYPHENS}]?|\n", letters):
            if match[0] != "\n":
                ends = [text.get_charbox(index, loose=True) for index in (match.start(), match.end() - 1)]
                corners = np.reshape(ends, (4, 2)) @ to_pixels[:, :2].T + to_pixels[:, 2]
                polygon = box_quad(*bounds(corners)).round().clip(0, size).astype(int).tolist()
                first = (rotation // 90 + _quarter_turns(text, match.start())) % 4
                if (corners.max(axis=0) > 0).all() and (corners.min(axis=0) < size).all():  # Not cropped away.
                    corners_in_turn = tuple(map(tuple, polygon[first:] + polygon[:first]))
                    lines[-1].append(Reading(_spelt_out(match[0]), 1, corners_in_turn))
            if match[0][-1] in _LINE_END_HYPHENS or match[0] == "\n":
                lines.append([])
    return [tuple(line) for line in lines if line]


@contextlib.contextmanager
def _upright_text(page: pdfium.PdfPage) -> Iterator[pdfium.PdfTextPage]:
    """PDFium sorts lines as they are shown, which reverses those of a page that is shown on its side."""
    text, rotation = page.get_textpage(), page.get_rotation()
    turns = [_quarter_turns(text, index) for index in range(0, text.count_chars(), 7)]
    if turns and (upright := -90 * statistics.mode(turns) % 360) != rotation:
        text.close()
        page.set_rotation(upright)
        text = page.get_textpage()
        page.set_rotation(rotation)
    with contextlib.closing(text):
        yield text


def _quarter_turns(text: pdfium.PdfTextPage, index: int) -> int:
    """Clockwise, of one character in the page's own space."""
    return int(round(raw.FPDFText_GetCharAngle(text, index) / (math.pi / 2)) % 4)


class Pdf:
    def __init__(self, file: BinaryIO, password: str | None) -> None:
        self._file, self._password = file, password
        with pdfium_in_use():
            self._document = self._opened()
            self._count, self._pages_read = len(self._document), 0

    def __len__(self) -> int:
        return self._count

    def close(self) -> None:
        with pdfium_in_use():
            self._document.close()

    def grey(self, index: int) -> Pixels:
        self._pages_read += 1
        with pdfium_in_use():
            if self._pages_read % _PAGES_BETWEEN_REOPENINGS == 0:  # PDFium keeps all that it has parsed.
                self._document.close()
                self._document = self._opened()
        with self._page(index) as page:
            width, height = shown_size(page)
            with contextlib.closing(pdfium.PdfBitmap.new_native(width, height, raw.FPDFBitmap_Gray)) as bitmap:
                bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
                raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, raw.FPDF_ANNOT)
                return np.array(bitmap.to_numpy()).reshape(height, width)

    def text_layer(self, index: int) -> list[Paragraph]:
        with self._page(index) as page:
            return _paragraphs(lines_of(page))

    def _opened(self) -> pdfium.PdfDocument:
        document = open_pdf(self._file, self._password)
        document.init_forms()
        return document

    @contextlib.contextmanager
    def _page(self, index: int) -> Iterator[pdfium.PdfPage]:
        """With its form fields and typed notes as a part of it. The file stays as it is."""
        try:
            with pdfium_in_use():
                page = self._document[index]
                if _has_written_annotations(page) and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY):
                    page.close()
                    page = self._document[index]
                with contextlib.closing(page):
                    yield page
        except pdfium.PdfiumError as error:
            raise PictureError("this page is damaged") from error


def _has_written_annotations(page: pdfium.PdfPage) -> bool:
    kinds = set()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kinds.add(raw.FPDFAnnot_GetSubtype(annotation))
        raw.FPDFPage_CloseAnnot(annotation)
    return bool(kinds & {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT})


def _spelt_out(word: str) -> str:
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    word = word[:-1] + "-" if word[-1] in _LINE_END_HYPHENS else word
    word = "".join("\ufffd" if unicodedata.category(letter) == "Cc" else letter for letter in word)
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), word)


def _paragraphs(lines: list[Line]) -> list[Paragraph]:
    paragraphs = [[line] for line in lines[:1]]
    for above, line in itertools.pairwise(lines):
        top, _, _, bottom = above[0].quad
        downwards = bottom - top
        if not -1 < (line[0].quad[0] - top) @ downwards / max(1, downwards @ downwards) < 1.8:
            paragraphs.append([])
        paragraphs[-1].append(line)
    return list(map(tuple, paragraphs))
