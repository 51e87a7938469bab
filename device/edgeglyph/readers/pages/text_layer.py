"""Whether the text that a PDF holds for a page is what the page shows, and all of it."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.readers.frames import scaled
from edgeglyph.readers.pages.layout import Layout
from edgeglyph.readers.pages.lines import Cut
from edgeglyph.readers.pages.ocr import read_page
from edgeglyph.readers.pages.page import Page, Paragraph
from edgeglyph.readers.pages.print import LineReader
from edgeglyph.readers.quads import bounds
from edgeglyph.readers.reading import Reading
from edgeglyph.readers.text.recogniser import mean_confidence
from edgeglyph.readers.text.ribbons import Ribbon

_MOST_UNKNOWN = 0.05
_CHECKED_WORDS = 6
_LEAST_LIKENESS = 0.5
_LONGEST_ASPECT = 200
_RUNNING_TEXT_LETTERS = 16
_SCALE = 0.6


def is_sound(words: Sequence[Reading], grey: Pixels, reader: LineReader) -> bool:
    """A font may map its shapes to the wrong letters, or to none."""
    letters = "".join(word.text for word in words)
    unknown = sum(letter == "\ufffd" or unicodedata.category(letter) == "Co" for letter in letters)
    long = [word for word in words if len(word.text) > 2 and _ribbon(word).aspect < _LONGEST_ASPECT]
    agreeing = [_is_as_shown(word, grey, reader) for word in long[:: 1 + len(long) // _CHECKED_WORDS]]
    return unknown < _MOST_UNKNOWN * len(letters) and 2 * sum(agreeing) >= len(agreeing)


def completed(held: Page, grey: Pixels, reader: LineReader) -> Page:
    """With what the page shows beyond its own text, which may be only a stamp, if that is more than labels."""
    rest = grey.copy()
    for word in held.words:
        cv2.fillConvexPoly(rest, _ribbon(word).grown(0.15, 0.12).polygon.astype(np.int32), (255,))
    lengths = [len(piece.letters) for piece in Layout.of(scaled(rest, _SCALE)).pieces]
    outweighs = sum(length for length in lengths if length > 2) > len(held.text)
    if max(lengths, default=0) < _RUNNING_TEXT_LETTERS and not outweighs:
        return held
    seen, paragraphs = read_page(reader, rest, held.number), list(held.paragraphs)
    for paragraph in seen.paragraphs:
        below = (
            index for index, other in enumerate(paragraphs) if other in held.paragraphs and _is_above(paragraph, other)
        )
        paragraphs.insert(next(below, len(paragraphs)), paragraph)
    return replace(seen, paragraphs=tuple(paragraphs)) if seen.paragraphs else held


def _is_as_shown(word: Reading, grey: Pixels, reader: LineReader) -> bool:
    """A word in another script is taken on trust, unless its pixels plainly spell a common word."""
    spans = reader.spans(grey, Cut(_ribbon(word).grown(0.1, 0.05), 2 * len(word.text)))
    shown = "".join(span.text for span in spans)
    if difflib.SequenceMatcher(None, shown.lower(), word.text.lower()).ratio() >= _LEAST_LIKENESS:
        return True
    return max(word.text) > "\xff" and not (mean_confidence(spans) > 0.9 and reader.knows(shown))


def _ribbon(word: Reading) -> Ribbon:
    return Ribbon(word.quad[:2], word.quad[:1:-1])


def _is_above(first: Paragraph, second: Paragraph) -> bool:
    (left, top, right, _), (other_left, other_top, other_right, _) = (
        bounds(np.concatenate([word.quad for line in each for word in line])) for each in (first, second)
    )
    return top < other_top and left < other_right and other_left < right
