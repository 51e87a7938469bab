"""Numbers on paper: digits that stand close together, with their decimal points and signs."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.classifier import Classifier
from edgeglyph.readers.digits.views import cut_view, frame
from edgeglyph.readers.paper.characters import Character, Script, read_rows
from edgeglyph.readers.paper.ink import Ink, find_ink, stroke_width_px
from edgeglyph.readers.paper.rows import Page, Piece, enclosing

_SCRIPT = Script(widest=1.6, usual_gap=0.0, gap_weight=14, whole_weight=3, may_touch=True, has_signs=True)
_THINNEST_STROKE = 0.09
_UNREAD = "?"
_NUMBER = re.compile(r"-?\.?\d+([-.,:]\d+)*")

Spelt = list[tuple[Character, str]]


@dataclass(frozen=True)
class Number:
    text: str
    chances: list[float]
    """One for each digit."""
    outline: Quad
    height_px: float
    whole: bool = True
    """False if something unread stands right beside it, which may be one of its digits."""


def written_numbers(picture: Pixels, classifier: Classifier) -> tuple[list[Number], float]:
    """The numbers in reading order, and the share of all the ink that they account for."""
    ink = find_ink(picture)
    numbers, explained, scale = [], 0, float(np.hypot(*ink.to_picture[0, :2]))
    for row, characters in read_rows(Page(ink), _SCRIPT, lambda strokes: classifier.chances([ink_view(strokes)])[0]):
        for word in _words(characters, row.height_px):
            for spelt, whole in _numbers_in(word, row.height_px, ink):
                outline = ink.outline(enclosing(found.piece.box for found, _ in spelt))
                chances = [found.chance for found, text in spelt if text.isdigit()]
                numbers.append(
                    Number("".join(text for _, text in spelt), chances, outline, row.height_px * scale, whole)
                )
                explained += sum(found.piece.area for found, _ in spelt)
    return numbers, explained / max(1, cv2.countNonZero(ink.mask))


def ink_view(ink: Pixels) -> Pixels:
    """The network's input for a digit's tight ink. A fine pen is thickened, or it would fade when shrunk."""
    height, width = ink.shape
    margin = max(height, width) // 2 + 1
    padded = cv2.copyMakeBorder(ink, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=0)
    if (lacking_px := round(_THINNEST_STROKE * height - stroke_width_px((ink > 80).view(np.uint8)))) > 0:
        padded = cv2.dilate(padded, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (lacking_px + 1, lacking_px + 1)))
    return cut_view(padded, frame((margin, margin, margin + width, margin + height)))


def _words(characters: list[Character], height_px: float) -> list[list[Character]]:
    """Split at spaces: gaps that are wide, and clearly wider than the row's narrow ones."""
    boxes = np.array([found.piece.box for found in characters]) / height_px
    # A 1 takes as much room as the others, however thin it is.
    ones = np.array([found.label == 1 for found in characters])
    spare = ones * (0.4 - (boxes[:, 2] - boxes[:, 0])).clip(0) / 2
    gaps = (boxes[:, 0] - spare)[1:] - (boxes[:, 2] + spare)[:-1]
    if not len(gaps):
        return [characters]
    pitches = np.diff(boxes[:, 2])
    # On a display, it stands at the right of that room.
    in_step = ones[1:] & (pitches < min(1.3, 1.1 * np.median(pitches))) & (len(pitches) > 2)
    spaces = (gaps > min(1.0, max(0.6, 1.8 * np.quantile(gaps, 0.3)))) & ~in_step
    ends = [0, *(np.flatnonzero(spaces) + 1).tolist(), len(characters)]
    return [characters[start:end] for start, end in itertools.pairwise(ends)]


def _numbers_in(word: list[Character], height_px: float, ink: Ink) -> Iterator[tuple[Spelt, bool]]:
    """Each with whether it is whole. Something else between digits parts them, and a word of letters has none."""
    clear = [index for index, found in enumerate(word) if found.label is not None and not found.doubtful]
    if not clear:
        return
    spelt = []
    for index, found in enumerate(word):
        beside = word[min(clear, key=lambda other: abs(other - index))].piece
        if index in clear:
            spelt.append((found, str(found.label)))
        elif sign := _sign(found.piece, beside, ink):
            spelt.append((found, sign))
        elif found.label is not None and (clear[0] < index < clear[-1] or found.chance > 0.1):
            spelt.append((found, str(found.label)))
        elif max(found.piece.width_px, found.piece.height_px) > 0.45 * height_px:
            spelt.append((found, _UNREAD))
    unread = sum(text == _UNREAD for _, text in spelt)
    if sum(word[index].chance for index in clear) < max(0.5 * len(clear), 0.9 * unread + (unread > 1)):
        return
    for match in _NUMBER.finditer("".join(text for _, text in spelt)):
        yield spelt[match.start() : match.end()], not unread


def _sign(mark: Piece, digit: Piece, ink: Ink) -> str:
    """What a small mark is by its shape and its place beside a digit, or "" if it is no sign."""
    width, height = mark.width_px / digit.height_px, mark.height_px / digit.height_px
    level = (mark.box[1] - digit.box[1]) / digit.height_px + height / 2
    own, usual = (ink.strength[top:bottom, left:right].max() for left, top, right, bottom in (mark.box, digit.box))
    if mark.area < 0.5 * ink.stroke_px**2 or own < 0.6 * usual:
        return ""
    if height > 0.45:
        return ":" if len(mark.labels) == 2 and width < 0.3 and mark.area < 0.5 * mark.width_px * mark.height_px else ""
    if 0.25 < level < 0.75 and width > max(1.6 * height, 0.2) and len(mark.labels) == 1:
        return "-"
    if 0.75 <= level < 1.25 and width < 0.35:
        return "," if height > 1.3 * width and mark.box[3] > digit.box[3] else "."
    return ""
