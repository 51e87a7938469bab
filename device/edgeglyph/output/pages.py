"""Pages as text, JSON lines or hOCR, written as they come."""

import html
import json
from collections.abc import Iterable
from typing import TextIO

from edgeglyph.commands import printable
from edgeglyph.output.report import Report, as_json
from edgeglyph.readers.pages.page import Page
from edgeglyph.readers.reading import Reading

_HOCR_START = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title></title>
<meta http-equiv="Content-Type" content="text/html;charset=utf-8"/>
<meta name="ocr-system" content="edgeglyph"/>
<meta name="ocr-capabilities" content="ocr_page ocr_photo ocr_par ocr_line ocrx_word ocrp_wconf"/>
</head>
<body>
"""


class TextWriter:
    """Pages are separated by a form feed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._pages, self._skipped = stream, 0, 0

    def add(self, source: str, page: Page, elapsed_ms: float) -> None:
        self._stream.write(self._shown(source, page, elapsed_ms))
        self._stream.flush()
        self._pages, self._skipped = self._pages + 1, 0

    def skip(self) -> None:
        """A page that could not be read still counts."""
        self._skipped += 1

    def finish(self) -> None:
        """Nothing follows the last page."""

    def _shown(self, source: str, page: Page, elapsed_ms: float) -> str:
        return "\f" * (bool(self._pages) + self._skipped) + page.text + "\n"


class JsonWriter(TextWriter):
    def _shown(self, source: str, page: Page, elapsed_ms: float) -> str:
        record = as_json(Report(source, page.width, page.height, elapsed_ms, page.words, []))
        more = {"page": page.number, "text": page.text, "text_layer": page.from_text_layer}
        return json.dumps(record | more | {"rotation_degrees": page.rotation_degrees, "figures": page.figures}) + "\n"


class HocrWriter(TextWriter):
    def finish(self) -> None:
        if self._pages:
            self._stream.write("</body>\n</html>\n")

    def _shown(self, source: str, page: Page, elapsed_ms: float) -> str:
        name = html.escape(printable(source).replace('"', "%22").replace(";", "%3B"))
        title = f"image &quot;{name}&quot;; bbox 0 0 {page.width} {page.height}; ppageno {page.number - 1}"
        rows = [f'<div class="ocr_page" id="page_{self._pages + 1}" title="{title}">']
        rows += [f'<div class="ocr_photo" title="{_bbox(figure)}"></div>' for figure in page.figures]
        for paragraph in page.paragraphs:
            rows.append(f'<p class="ocr_par" title="{_around(word for line in paragraph for word in line)}">')
            rows += [
                f'<span class="ocr_line" title="{_around(line)}">{" ".join(map(_word, line))}</span>'
                for line in paragraph
            ]
            rows.append("</p>")
        return _HOCR_START * (not self._pages) + "\n".join([*rows, "</div>\n"])


def _word(word: Reading) -> str:
    title = f"{_bbox(word.polygon)}; x_wconf {int(100 * word.confidence)}"
    return f'<span class="ocrx_word" title="{title}">{html.escape(word.text)}</span>'


def _around(words: Iterable[Reading]) -> str:
    return _bbox(corner for word in words for corner in word.polygon)


def _bbox(corners: Iterable[tuple[int, int]]) -> str:
    xs, ys = zip(*corners, strict=True)
    return f"bbox {min(xs)} {min(ys)} {max(xs)} {max(ys)}"
