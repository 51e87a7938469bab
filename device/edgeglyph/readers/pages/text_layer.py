"""Whether the text that a PDF holds for a page is what the page shows."""

import difflib
import unicodedata
from collections.abc import Sequence

import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.readers.frames import scaled
from edgeglyph.readers.pages.layers import inside_any
from edgeglyph.readers.pages.layout import Layout
from edgeglyph.readers.pages.lines import Cut
from edgeglyph.readers.pages.print import LineReader
from edgeglyph.readers.quads import bounds
from edgeglyph.readers.reading import Reading
from edgeglyph.readers.text.ribbons import Ribbon

_MOST_UNKNOWN = 0.05
_CHECKED_WORDS = 6
_LEAST_LIKENESS = 0.5
_LONG_PIECE = 8
_MOST_UNCOVERED = 0.2
_SCALE = 0.5


def is_sound(words: Sequence[Reading], grey: Pixels, reader: LineReader) -> bool:
    """Fonts may map to the wrong letters, and a scan may carry no more text than a stamp."""
    letters = "".join(word.text for word in words)
    unknown = sum(letter == "\ufffd" or unicodedata.category(letter) == "Co" for letter in letters)
    return unknown < _MOST_UNKNOWN * len(letters) and _is_spelt_as_shown(words, grey, reader) and _covers(words, grey)


def _is_spelt_as_shown(words: Sequence[Reading], grey: Pixels, reader: LineReader) -> bool:
    """Words of a script that the reader does not know have to be taken on trust."""
    latin = [word for word in words if len(word.text) > 2 and max(word.text) < "\u0100"]
    if len(latin) < 0.2 * sum(len(word.text) > 2 for word in words) or not latin:
        return True
    likenesses = []
    for word in latin[:: 1 + len(latin) // _CHECKED_WORDS]:
        ribbon = Ribbon(word.quad[:2], word.quad[:1:-1])
        spans = reader.spans(grey, Cut(ribbon.grown(0.1, 0.05), 2 * len(word.text))) if ribbon.aspect < 200 else []
        shown = "".join(span.text for span in spans)
        likenesses.append(difflib.SequenceMatcher(None, shown.lower(), word.text.lower()).ratio())
    return bool(np.mean(likenesses) > _LEAST_LIKENESS)


def _covers(words: Sequence[Reading], grey: Pixels) -> bool:
    layout = Layout.of(scaled(grey, _SCALE))
    long = [piece.letters for piece in layout.pieces if len(piece.letters) >= _LONG_PIECE]
    if not long:
        return True
    letters = layout.on_page(np.concatenate(long)[::3].reshape(-1, 2)).reshape(-1, 4) / _SCALE
    return bool(inside_any(letters, np.array([bounds(word.quad) for word in words])).mean() > 1 - _MOST_UNCOVERED)
