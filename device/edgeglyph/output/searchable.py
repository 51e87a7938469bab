"""A PDF that looks as its pages did, with what was read laid over them invisibly."""

import contextlib
import ctypes
import json
import tempfile
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.errors import EdgeglyphError
from edgeglyph.readers.pages.layers import inside_any
from edgeglyph.readers.pages.page import Page
from edgeglyph.readers.quads import bounds
from edgeglyph.sources.pdf import IN_USE, lines_of, open_pdf, shown_size, to_points

_PAGES_BETWEEN_SAVES = 16
_JPEG_QUALITY = 92
_BASELINE_SHARE, _SIZE_SHARE = 0.22, 0.95
"""Of a word's height."""
# What the built-in font lacks.
_STAND_INS = str.maketrans({"≤": "<=", "≥": ">=", "\N{GREEK SMALL LETTER ALPHA}": "a", "β": "ß"})


class SearchablePdf:
    """Pages wait on disk, since PDFium holds all that it has changed until it saves."""

    def __init__(self, folder: Path) -> None:
        """`folder` is for work files."""
        self._pictures, self._words = folder / "pictures.pdf", folder / "words.jsonl"
        self._folder, self._picture_count = folder, 0

    def add_picture(self, picture: Pixels, dpi: float) -> int:
        """Returns the index of the new page. Black and white stays exact, and all else becomes a fine JPEG."""
        image = Image.fromarray(picture)
        if (picture == picture[..., :1]).all():
            is_black_and_white = not cv2.countNonZero(cv2.inRange(picture[..., 0], np.array(1), np.array(254)))
            image = image.convert("1" if is_black_and_white else "L", dither=Image.Dither.NONE)
        quality = {} if image.mode == "1" else {"quality": _JPEG_QUALITY}
        image.save(self._pictures, "PDF", append=self._picture_count > 0, resolution=dpi, title=None, **quality)
        self._picture_count += 1
        return self._picture_count - 1

    def add_words(self, index: int, page: Page) -> None:
        if not page.from_text_layer:
            words = [(word.text, (word.quad / (page.width, page.height)).tolist()) for word in page.words]
            with self._words.open("a") as file:
                print(json.dumps([index, words]), file=file)

    def save(self, target: BinaryIO, original: Path | None, password: str | None) -> None:
        """Without an `original`, the pages are the pictures. A PDF keeps its password."""
        self._words.touch()
        try:
            with IN_USE, self._words.open() as records:
                document, between = open_pdf(original or self._pictures, password), None
                for count, (index, words) in enumerate(map(json.loads, records), 1):
                    with contextlib.closing(document[index]) as page:
                        _lay_over(document, page, words)
                    if count % _PAGES_BETWEEN_SAVES == 0:
                        earlier, between = between, Path(tempfile.mkdtemp(dir=self._folder), "part.pdf")
                        with contextlib.closing(document):
                            document.save(between)
                        document = open_pdf(between, password)
                        if earlier:
                            earlier.unlink()
                with contextlib.closing(document):
                    document.save(target)
        except pdfium.PdfiumError as error:
            raise EdgeglyphError(f"the PDF could not be written: {error}") from error


def _lay_over(document: pdfium.PdfDocument, page: pdfium.PdfPage, words: list[tuple[str, list[list[float]]]]) -> None:
    for old in list(page.get_objects([raw.FPDF_PAGEOBJ_TEXT], max_depth=1)):
        if raw.FPDFTextObj_GetTextRenderMode(old) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:  # An earlier OCR's.
            page.remove_obj(old)
            old.close()
    held: dict[str, list[tuple[float, ...]]] = {}
    for word in (word for line in lines_of(page) for word in line):
        held.setdefault(word.text, []).append(bounds(word.quad))
    matrix, font = to_points(page)[:2], raw.FPDFText_LoadStandardFont(document, b"Helvetica")
    for text, shares in words:
        corners = np.multiply(shares, shown_size(page))
        if not inside_any(np.array([bounds(corners)]), np.array(held.get(text, []))).any():
            raw.FPDFPage_InsertObject(page, _invisible(document, font, text, corners @ matrix[:, :2].T + matrix[:, 2]))
    raw.FPDFFont_Close(font)
    page.gen_content()


def _invisible(document: pdfium.PdfDocument, font: object, text: str, corners: Floats) -> object:
    """With a space after it, so that viewers need not guess where words end."""
    item = raw.FPDFPageObj_CreateTextObj(document, font, 1)
    letters = text.translate(_STAND_INS)
    encoded = ctypes.create_string_buffer((letters + " \0").encode("utf-16-le"))
    raw.FPDFText_SetText(item, ctypes.cast(encoded, raw.FPDF_WIDESTRING))
    raw.FPDFTextObj_SetTextRenderMode(item, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    advance, width = ctypes.c_float(), 0.0
    for letter in letters:
        raw.FPDFFont_GetGlyphWidth(font, ord(letter), 1, advance)
        width += advance.value
    along, upwards = (corners[2] - corners[3]) / max(0.2, width), corners[0] - corners[3]
    raw.FPDFPageObj_Transform(item, *along, *(upwards * _SIZE_SHARE), *(corners[3] + upwards * _BASELINE_SHARE))
    return item
