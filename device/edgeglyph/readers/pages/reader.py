"""The page reader's public face."""

from collections.abc import Iterable, Iterator

from edgeglyph.arrays import Pixels
from edgeglyph.cards import ModelSource
from edgeglyph.readers.pages.ocr import read_line, read_page
from edgeglyph.readers.pages.page import Page, Paragraph
from edgeglyph.readers.pages.print import LineReader
from edgeglyph.readers.pages.text_layer import completed, is_sound
from edgeglyph.readers.text.parts import open_parts
from edgeglyph.sources.documents import PageChoice, chosen_pages, open_document
from edgeglyph.sources.pictures import PictureSource

__all__ = ["Page", "PageReader"]


class PageReader:
    """Reads printed pages. Create it once and use it for many documents; threads may share it.

    `force_ocr` ignores the text that a PDF already holds. `models` are folders from `host export`.
    """

    def __init__(
        self,
        *,
        force_ocr: bool = False,
        models: ModelSource | Iterable[ModelSource] = (),
        threads: int = 1,
        engine: str = "litert",
    ) -> None:
        self._force_ocr = force_ocr
        self._print = LineReader(open_parts(models, engine, threads)[1])

    def read(
        self, source: PictureSource, *, pages: PageChoice = None, password: str | None = None, cropped: bool = False
    ) -> Iterator[Page]:
        """The pages of a PDF, a TIFF or a picture, one at a time. It is a path, bytes, a PIL image or an RGB array.

        `pages` are numbers from 1, or a text such as "1,3-5". `cropped` says that the picture is one line.
        Raises PictureError if the file or a page cannot be decoded.
        """
        with open_document(source, password) as document:
            for number in chosen_pages(pages, len(document)):
                grey = document.grey(number - 1)
                yield self.read_page(grey, document.text_layer(number - 1), number, cropped=cropped)

    def read_page(self, grey: Pixels, text_layer: list[Paragraph], number: int, *, cropped: bool = False) -> Page:
        """One step of `read`."""
        held = Page(number, grey.shape[1], len(grey), tuple(text_layer), from_text_layer=True)
        if text_layer and not self._force_ocr and is_sound(held.words, grey, self._print):
            return completed(held, grey, self._print)
        return (read_line if cropped else read_page)(self._print, grey, number)
