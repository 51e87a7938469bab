"""The pages of a PDF, of a TIFF or of one picture, one at a time."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

import cv2
import numpy as np
from PIL import Image

from edgeglyph.arrays import Pixels
from edgeglyph.errors import EdgeglyphError, PictureError, needs_extra
from edgeglyph.readers.pages.page import Paragraph
from edgeglyph.sources.pictures import PictureSource, decoding, load_picture, open_image

USUAL_DPI = 300
MAX_PAGES = 100_000
_PDF_HEADER_WITHIN = 1024
_RANGE = re.compile(r"([1-9]\d{0,8})?(-?)([1-9]\d{0,8})?")

PageChoice = str | Iterable[int] | None


class Document(Protocol):
    def __len__(self) -> int: ...

    def grey(self, index: int) -> Pixels:
        """A page as it is shown."""

    def text_layer(self, index: int) -> list[Paragraph]:
        """The text that the file holds for a page, in the pixels of `grey`. It may be wrong."""


class Pictures:
    def __init__(self, source: Image.Image | Pixels, count: int = 1) -> None:
        self._source, self._count = source, count

    def __len__(self) -> int:
        return self._count

    def grey(self, index: int) -> Pixels:
        return cv2.cvtColor(self.colour(index), cv2.COLOR_RGB2GRAY)

    def text_layer(self, index: int) -> list[Paragraph]:
        return []

    def colour(self, index: int) -> Pixels:
        if isinstance(self._source, Image.Image) and self._count > 1:
            with decoding():
                self._source.seek(index)
        return load_picture(self._source)

    @property
    def dpi(self) -> tuple[float, float]:
        """Across and down, of the page loaded last. Cameras write 72 or nothing, which says nothing about the paper."""
        across, down = self._source.info.get("dpi", (0, 0)) if isinstance(self._source, Image.Image) else (0, 0)
        return (float(across), float(down)) if 90 <= across <= 2400 and 90 <= down <= 2400 else (USUAL_DPI, USUAL_DPI)


@contextlib.contextmanager
def open_document(source: PictureSource, password: str | None = None) -> Iterator[Document]:
    """Raises PictureError if it cannot be opened."""
    if isinstance(source, np.ndarray | Image.Image):
        yield Pictures(source)
        return
    with _as_file(source) as file:
        is_pdf = b"%PDF-" in file.read(_PDF_HEADER_WITHIN)
        file.seek(0)
        if is_pdf:
            with needs_extra("pdf"):
                from edgeglyph.sources.pdf import Pdf
            with contextlib.closing(Pdf(file, password)) as pdf:
                yield pdf
        else:
            with decoding("PDF, "):
                image = open_image(file)
                count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            yield Pictures(image, count)


def page_ranges(text: str) -> list[range]:
    """The page numbers of a text such as "1,3-5,9-"."""
    ranges = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-\N{EN DASH}]\s*", "-", text).strip(",; ")):
        match = _RANGE.fullmatch(part)
        first, dash, last = match.groups() if match else (None, "", None)
        if not (first or last) or (last and not dash) or (last and int(last) < int(first or 1)):
            raise EdgeglyphError(f"pages are given like 1,3-5,9- and count from 1; cannot use {part[:20]!r}")
        ranges.append(range(int(first or 1), int(last or (sys.maxsize - 1 if dash else first or 1)) + 1))
    return ranges


def chosen_pages(choice: PageChoice, count: int) -> list[int]:
    """Page numbers in the document's order. A range may run past its end, but not start there."""
    if count > MAX_PAGES:
        raise PictureError(f"more than the limit of {MAX_PAGES} pages")
    if choice is None:
        return list(range(1, count + 1))
    ranges = page_ranges(choice) if isinstance(choice, str) else [range(number, number + 1) for number in choice]
    for each in ranges:
        if not 1 <= each.start <= count:
            raise PictureError(f"there is no page {each.start}; the last is {count}")
    return sorted({number for each in ranges for number in each[: count - each.start + 1]})


def _as_file(source: str | os.PathLike[str] | bytes | BinaryIO) -> BinaryIO:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        return io.BytesIO(source.read())
    try:
        file = Path(source).open("rb")  # noqa: SIM115 (the caller closes it)
    except OSError as error:
        raise PictureError((error.strerror or str(error)).lower()) from error
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read())
