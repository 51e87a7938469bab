"""Where one character of a row ends and the next begins: by the gaps, and by what the network makes of each choice."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.paper.rows import Page, Piece, Row, joined

_MOST_PIECES = 6
_SMALLEST_SHARE = 0.35
_SKIP_COST = 3.5


@dataclass(frozen=True)
class Script:
    """How a script is laid out. Lengths are shares of the row's height."""

    widest: float
    usual_gap: float
    """Pieces this far apart are as likely to be two characters as one."""
    gap_weight: float
    """The change in the log odds of that, for each row's height more."""
    may_touch: bool


@dataclass(frozen=True)
class Character:
    piece: Piece
    label: int | None
    """None for ink that is no character."""
    chance: float


Classify = Callable[[Pixels], Floats]
"""From a character's tight ink to the chance of each class, the last for "no character"."""


def read_rows(page: Page, script: Script, classify: Classify) -> list[list[Character]]:
    """All the ink of each row, with the characters that stand clear on their ground labelled."""
    clear = _Surroundings(page)
    rows = [_split(page, row, script, classify, clear) for row in page.rows]
    clear.forget([character.piece for row in rows for character in row if character.label is not None])
    return [
        [found if clear.around(found.piece, row.height_px) else Character(found.piece, None, 0) for found in characters]
        for row, characters in zip(page.rows, rows, strict=True)
    ]


class _Surroundings:
    """Writing has thin strokes on a plain ground. A scene's specks and edges have more of the same around them."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._other_ink = page.ink.strength.copy()

    def might_be_writing(self, piece: Piece, height_px: float) -> bool:
        ink = self._page.ink
        own, around = self._regions(piece, height_px)
        strength = cv2.mean(ink.strength[own], self._page.mask(piece))[0]
        haze = cv2.mean(ink.strength[around], 1 - ink.mask[around])[0]
        ground, unevenness = (value.item() for value in cv2.meanStdDev(ink.ground[around]))
        return haze < 0.14 * strength and unevenness < 0.45 * strength * max(ground, 128) / 255

    def forget(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            self._other_ink[self._regions(piece, 0)[0]] = 0

    def around(self, piece: Piece, height_px: float) -> bool:
        own, around = self._regions(piece, height_px)
        others = self._other_ink[around] * self._page.ink.mask[around]
        return bool(others.sum() < 1.2 * self._page.ink.strength[own].sum())

    @staticmethod
    def _regions(piece: Piece, height_px: float) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        left, top, right, bottom = piece.box
        margin = round(height_px / 2)
        around = np.s_[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin]
        return np.s_[top:bottom, left:right], around


def _split(page: Page, row: Row, script: Script, classify: Classify, clear: _Surroundings) -> list[Character]:
    """The likeliest way to join neighbouring pieces, by dynamic programming."""
    height_px = row.height_px
    pieces = [
        part for piece in row.pieces for part in (_slices(page, piece, height_px) if script.may_touch else [piece])
    ]
    usable = [clear.might_be_writing(piece, height_px) for piece in pieces]
    rights = np.maximum.accumulate([piece.box[2] for piece in pieces]).tolist()
    apart = [0.0]  # The log odds that a character begins with each piece.
    for before, piece, right in zip(pieces, pieces[1:], rights, strict=False):
        gap = max(-0.1, (piece.box[0] - right) / height_px)
        apart.append(-2.5 if piece.labels == before.labels else script.gap_weight * (gap - script.usual_gap))
    usual_area = max(np.median([piece.area for piece in row.pieces]), height_px * page.ink.stroke_px)

    best: list[tuple[float, int, Character | None]] = [(0, 0, None)]
    for end in range(1, len(pieces) + 1):
        last = pieces[end - 1]
        skipping = _SKIP_COST * min(1, 0.3 + 2 * last.area / usual_area)
        options = [(best[end - 1][0] - skipping + _log_sigmoid(apart[end - 1]), end - 1, Character(last, None, 0))]
        inside = 0.0
        for start in range(end - 1, max(-1, end - 1 - _MOST_PIECES), -1):
            piece = joined(pieces[start:end])
            left, top, right, bottom = piece.box
            if right - left > script.widest * max(height_px, bottom - top) or inside < -6:
                break
            share = (bottom - top) / height_px
            if share >= _SMALLEST_SHARE and any(usable[start:end]):
                chances = classify(page.cut(piece))
                label = int(chances[:-1].argmax())
                fit = math.log(max(1e-9, chances[label])) - 8 * max(0, 0.6 - share)
                found = Character(piece, label if chances[-1] < 0.6 else None, float(chances[label]))
                options.append((best[start][0] + fit + inside + _log_sigmoid(apart[start]), start, found))
            inside += _log_sigmoid(-apart[start])
        best.append(max(options, key=lambda option: option[0]))

    characters, end = [], len(pieces)
    while (chosen := best[end][2]) is not None:
        characters.append(chosen)
        end = best[end][1]
    return characters[::-1]


def _slices(page: Page, piece: Piece, height_px: float) -> list[Piece]:
    """A piece that is wide enough to be characters which touch, cut where it is thinnest."""
    left, top, right, bottom = piece.box
    if not 0.85 * height_px < right - left < 12 * height_px or bottom - top < 0.6 * height_px:
        return [piece]
    mask = page.mask(piece)
    reach = max(2, round(0.2 * height_px))
    thickness = cv2.GaussianBlur(mask.sum(axis=0, dtype=np.float32)[None], (0, 0), reach / 5)[0]
    cuts = [0, right - left]
    for column in np.argsort(thickness).tolist():
        if thickness[column] < 0.45 * height_px and all(abs(column - cut) >= reach for cut in cuts):
            cuts.append(column)
    cuts.sort()
    slices = []
    for start, end in itertools.pairwise(cuts):
        x, y, width, height = cv2.boundingRect(part := mask[:, start:end])
        if width:
            box = left + start + x, top + y, left + start + x + width, top + y + height
            slices.append(Piece(box, piece.labels, cv2.countNonZero(part)))
    return slices


def _log_sigmoid(log_odds: float) -> float:
    return min(0, log_odds) - math.log1p(math.exp(-abs(log_odds)))
