"""Pages with their true text: scans with a .txt beside them, and PDFs that hold their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgeglyph.arrays import Pixels
from edgeglyph.errors import PictureError
from edgeglyph.readers.pages.page import Page
from edgeglyph.sources.documents import open_document
from edgeglyph.sources.files import expand_inputs
from edgeglyph.sources.pictures import SUFFIXES
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import read_text


@dataclass(frozen=True)
class TruePage:
    file: Path
    number: int
    grey: Pixels
    text: str
    held: Page | None
    """A PDF's own text, with its places."""


def labelled_files(path: Path) -> list[Path]:
    files = (Path(name) for name in expand_inputs([str(path)], suffixes=SUFFIXES | {".pdf"}))
    labelled = [file for file in files if file.is_file() and (_is_pdf(file) or file.with_suffix(".txt").is_file())]
    if not labelled:
        raise DataError(f"{path}: found no PDFs, and no scans with a .txt of the same name")
    return labelled


def true_pages(file: Path) -> Iterator[TruePage]:
    try:
        with open_document(file) as document:
            if not _is_pdf(file):
                yield TruePage(file, 1, document.grey(0), read_text(file.with_suffix(".txt")), None)
                return
            for index in range(len(document)):
                grey = document.grey(index)
                held = Page(index + 1, grey.shape[1], len(grey), tuple(document.text_layer(index)))
                yield TruePage(file, index + 1, grey, held.text, held)
    except PictureError as error:
        raise DataError(f"{file}: {error}") from error


def _is_pdf(file: Path) -> bool:
    return file.suffix.lower() == ".pdf"
