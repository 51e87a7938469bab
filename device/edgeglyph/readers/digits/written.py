"""Numbers on paper: digits that stand close together, with their decimal points and signs."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Box, Floats, Pixels, Quad
from edgeglyph.readers.classifier import Classifier
from edgeglyph.readers.digits.views import cut_view, frame
from edgeglyph.readers.paper.characters import Character, Script, read_rows
from edgeglyph.readers.paper.ink import find_ink, stroke_width_px
from edgeglyph.readers.paper.rows import Page, enclosing

_SCRIPT = Script(widest=1.6, usual_gap=0.0, gap_weight=14, may_touch=True)
_THINNEST_STROKE = 0.09


@dataclass
class Number:
    text: str
    chances: list[float]
    """One for each digit."""
    outline: Quad
    height_px: float


def written_numbers(picture: Pixels, classifier: Classifier) -> tuple[list[Number], float]:
    """The numbers in reading order, and the share of all the ink that they account for."""
    ink = find_ink(picture)
    page = Page(ink)
    numbers, explained = [], 0
    rows = read_rows(page, _SCRIPT, lambda strokes: classifier.chances([ink_view(strokes)])[0])
    for row, characters in zip(page.rows, rows, strict=True):
        for word in _words(characters, row.height_px):
            for part, text in _spelt(word, row.height_px, ink.stroke_px):
                outline = ink.outline(enclosing(found.piece.box for found in part))
                chances = [found.chance for found in part if found.label is not None]
                numbers.append(Number(text, chances, outline, row.height_px * float(np.hypot(*ink.to_picture[0, :2]))))
                explained += sum(found.piece.area for found in part)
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
    # A 1 takes as much room as the others, however thin it is.
    spans = [_widened(found.piece.box, 0.4 * height_px if found.label == 1 else 0) for found in characters]
    gaps: Floats = np.array([after[0] - before[1] for before, after in itertools.pairwise(spans)]) / height_px
    narrow = np.quantile(gaps, 0.3) if len(gaps) else 0
    space = min(1.0, max(0.6, 1.8 * narrow))
    words = [characters[:1]]
    for found, gap in zip(characters[1:], gaps, strict=True):
        if gap > space:
            words.append([])
        words[-1].append(found)
    return words


def _widened(box: Box, width_px: float) -> tuple[float, float]:
    spare = max(0, width_px - (box[2] - box[0])) / 2
    return box[0] - spare, box[2] + spare


def _spelt(word: list[Character], height_px: float, stroke_px: float) -> list[tuple[list[Character], str]]:
    """A word's numbers. Something else between digits parts them, and a word that is mostly letters has none."""
    digits = [found for found in word if found.label is not None]
    others = [found for found in word if found.label is None and _height(found) > 0.45 * height_px]
    if len(digits) < max(1, len(others) + (len(others) > 1)):
        return []
    runs: list[list[tuple[Character, str]]] = [[]]
    for found in word:
        if found.label is not None:
            runs[-1].append((found, str(found.label)))
        elif any(found is other for other in others):
            runs.append([])
        else:
            beside = min(digits, key=lambda digit: abs(digit.piece.box[0] - found.piece.box[0]))
            if sign := _sign(found, beside.piece.box, stroke_px):
                runs[-1].append((found, sign))
    numbers = []
    for run in runs:
        while run and run[-1][0].label is None:
            run.pop()
        while len(run) > 1 and run[0][0].label is None and (run[0][1] == "," or run[1][0].label is None):
            run.pop(0)
        if run:
            numbers.append(([found for found, _ in run], "".join(text for _, text in run)))
    return numbers


def _sign(found: Character, digit: Box, stroke_px: float) -> str:
    """What a small mark is by its shape and place, or "" for a speck."""
    left, top, right, bottom = found.piece.box
    width, height, digit_px = right - left, bottom - top, digit[3] - digit[1]
    level = ((top + bottom) / 2 - digit[1]) / digit_px
    if found.piece.area < 0.5 * stroke_px**2:
        return ""
    if 0.25 < level < 0.75 and width > max(1.6 * height, 0.2 * digit_px):
        return "-"
    if 0.75 <= level < 1.25 and width < 0.35 * digit_px:
        return "," if height > max(1.5 * width, 0.2 * digit_px) else "."
    return ""


def _height(found: Character) -> int:
    return found.piece.box[3] - found.piece.box[1]
