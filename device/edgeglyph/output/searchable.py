"""A PDF that looks as its pages did, with what was read laid over them invisibly."""

import contextlib
import ctypes
import json
from pathlib import Path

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
from edgeglyph.sources.pdf import lines_of, open_pdf, pdfium_in_use, shown_size, to_points

_PAGES_BETWEEN_SAVES, _MOST_SAVES = 16, 32
_INVISIBLE = raw.FPDF_TEXTRENDERMODE_INVISIBLE
_JPEG_QUALITY = 92
_BASELINE_SHARE, _SIZE_SHARE = 0.22, 0.95
"""Of a word's height."""
# What the built-in font lacks.
_STAND_INS = str.maketrans({"≤": "<=", "≥": ">=", "\N{GREEK SMALL LETTER ALPHA}": "a", "β": "ß"})


class SearchablePdf:
    """Pages wait on disk, since PDFium holds all that it has changed until it saves."""

    def __init__(self, folder: Path) -> None:
        """`folder` is for work files."""
        self._folder, self._words, self._count = folder, folder / "words.jsonl", 0
        self._words.touch()

    def add_picture(self, picture: Pixels, dpi: tuple[float, float], page: Page) -> None:
        """Black and white stays exact, and all else becomes a fine JPEG."""
        image = Image.fromarray(picture)
        if (picture == picture[..., :1]).all():
            is_black_and_white = not cv2.countNonZero(cv2.inRange(picture[..., 0], np.array(1), np.array(254)))
            image = image.convert("1" if is_black_and_white else "L", dither=Image.Dither.NONE)
        image.save(
            self._folder / f"{self._count}.pdf",
            "PDF",
            dpi=dpi,
            **{} if image.mode == "1" else {"quality": _JPEG_QUALITY},
        )
        self.add_words(self._count, page)

    def add_words(self, index: int, page: Page) -> None:
        if not page.from_text_layer:
            words = [(word.text, (word.quad / (page.width, page.height)).tolist()) for word in page.words]
            with self._words.open("a") as file:
                print(json.dumps([index, words]), file=file)
            self._count += 1

    def save(self, target: Path, original: Path | None, password: str | None) -> None:
        """Without an `original`, the pages are the pictures. A PDF keeps its password."""
        pages_a_save = max(_PAGES_BETWEEN_SAVES, self._count // _MOST_SAVES)
        try:
            with pdfium_in_use(), self._words.open() as records:
                document = open_pdf(original, password) if original else pdfium.PdfDocument.new()
                for count, (index, words) in enumerate(map(json.loads, records), 1):
                    if not original:
                        with contextlib.closing(open_pdf(self._folder / f"{index}.pdf", None)) as picture:
                            document.import_pages(picture)
                    with contextlib.closing(document[index]) as page:
                        _lay_over(document, page, words)
                    if count % pages_a_save == 0:
                        with contextlib.closing(document):
                            document.save(target)
                        document = open_pdf(target.replace(self._folder / "so-far.pdf"), password)
                with contextlib.closing(document):
                    document.save(target)
        except pdfium.PdfiumError as error:
            raise EdgeglyphError(f"the PDF could not be written: {error}") from error


def _remove_earlier_ocr(page: pdfium.PdfPage) -> None:
    """Only from a plain scan. PDFium then writes the page's contents anew, and would lose a drawing's colours."""

    def kinds(item: pdfium.PdfObject) -> set[object]:
        if item.type == raw.FPDF_PAGEOBJ_FORM:
            return set().union(*map(kinds, page.get_objects(max_depth=1, form=item)))
        is_text = item.type == raw.FPDF_PAGEOBJ_TEXT
        return {"hidden" if is_text and raw.FPDFTextObj_GetTextRenderMode(item) == _INVISIBLE else item.type}

    items = [(item, kinds(item)) for item in page.get_objects(max_depth=1)]
    if all(found <= {"hidden", raw.FPDF_PAGEOBJ_IMAGE} for _, found in items):
        for item, found in items:
            if found == {"hidden"}:
                page.remove_obj(item)
                item.close()


def _lay_over(document: pdfium.PdfDocument, page: pdfium.PdfPage, words: list[tuple[str, list[list[float]]]]) -> None:
    _remove_earlier_ocr(page)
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
    raw.FPDFTextObj_SetTextRenderMode(item, _INVISIBLE)
    advance, width = ctypes.c_float(), 0.0
    for letter in letters:
        raw.FPDFFont_GetGlyphWidth(font, ord(letter), 1, advance)
        width += advance.value
    along, upwards = (corners[2] - corners[3]) / max(0.2, width), corners[0] - corners[3]
    raw.FPDFPageObj_Transform(item, *along, *(upwards * _SIZE_SHARE), *(corners[3] + upwards * _BASELINE_SHARE))
    return item
