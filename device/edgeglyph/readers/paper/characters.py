"""Where one character of a row ends and the next begins: by the gaps, and by what the network makes of each choice."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.paper.rows import Page, Piece, Row, joined

_MOST_PIECES = 6
_SMALLEST_SHARE = 0.35
_SKIP_COST = 4.5
_SURE = 0.6
# What may lie around writing, as shares of its own strength.
_MOST_HAZE, _MOST_UNEVENNESS, _MOST_CLUTTER = 0.14, 0.45, 1.2


@dataclass(frozen=True)
class Script:
    """How a script is laid out. Lengths are shares of the row's height."""

    widest: float
    usual_gap: float
    """Pieces this far apart are as likely to be two characters as one."""
    gap_weight: float
    """The change in the log odds of that, for each row's height more."""
    whole_weight: float
    """The change in them where both pieces are single strokes of full height."""
    may_touch: bool
    has_signs: bool
    """Whether small marks such as points and dashes stand on their own."""


@dataclass(frozen=True)
class Character:
    piece: Piece
    label: int | None
    """None for ink that is no character."""
    chance: float
    doubtful: bool = False
    """More likely no character than one."""

    def unread(self) -> "Character":
        return Character(self.piece, None, 0)


Classify = Callable[[Pixels], Floats]
"""From a character's tight ink to the chance of each class, the last for "no character"."""


def read_rows(page: Page, script: Script, classify: Classify) -> list[tuple[Row, list[Character]]]:
    """The rows that are writing, each with all its ink.

    Writing has thin strokes on a plain ground, where a scene's specks and edges have more of the same around them.
    Whole rows are judged, so that a shadow's edge cannot take one digit out of a number.
    """
    rows = [row for row in page.rows if _mostly(_on_plain_ground(page, piece, row) for piece in row.pieces)]
    split = [_split(page, row, script, classify) for row in rows]
    pieces = [[found.piece for found in characters if found.label is not None] for characters in split]
    other_ink = page.ink.strength * page.ink.mask
    for piece in itertools.chain(*pieces):
        other_ink[_region(piece)] = 0

    def stands_clear(piece: Piece, row: Row) -> bool:
        return bool(
            other_ink[_region(piece, row.height_px)].sum() < _MOST_CLUTTER * page.ink.strength[_region(piece)].sum()
        )

    # In a picture that is mostly something else, a few shapes resemble characters by chance.
    sure = [[found.piece for found in characters if found.chance > _SURE] for characters in split]
    mostly_writing = sum(piece.area for piece in itertools.chain(*sure)) > 0.3 * page.area
    return [
        (row, characters)
        for row, characters, own, sure_ones in zip(rows, split, pieces, sure, strict=True)
        if _mostly(stands_clear(piece, row) for piece in own)
        and len(sure_ones) >= (len(own) > 3 if mostly_writing else max(2, len(own) / 2))
    ]


def _on_plain_ground(page: Page, piece: Piece, row: Row) -> bool:
    ink, around = page.ink, _region(piece, row.height_px / 2)
    strength = cv2.mean(ink.strength[_region(piece)], page.mask(piece))[0]
    haze = cv2.mean(ink.strength[around], 1 - ink.mask[around])[0]
    ground, unevenness = (value.item() for value in cv2.meanStdDev(ink.ground[around]))
    return bool(haze < _MOST_HAZE * strength and unevenness < _MOST_UNEVENNESS * strength * max(ground, 128) / 255)


def _region(piece: Piece, margin_px: float = 0) -> tuple[slice, slice]:
    left, top, right, bottom = piece.box
    margin = round(margin_px)
    return np.s_[max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin]


def _mostly(flags: Iterable[bool]) -> bool:
    votes = list(flags)
    return bool(votes) and 2 * sum(votes) >= len(votes)


def _split(page: Page, row: Row, script: Script, classify: Classify) -> list[Character]:
    """The likeliest way to join neighbouring pieces, by dynamic programming."""

    @functools.cache
    def named(piece: Piece) -> Character:
        chances = classify(page.cut(piece))
        label = int(chances[:-1].argmax())
        return Character(piece, label, float(chances[label]), doubtful=bool(chances[-1] > 0.5))

    height_px = row.height_px
    pieces: list[Piece] = []
    begins = {}  # Where each of the row's own pieces begins among these, by where it ends.
    for piece in row.pieces:
        wide = script.may_touch and 0.85 < piece.width_px / height_px < 12 and piece.height_px > 0.6 * height_px
        parts = _slices(page, piece, height_px) if wide and named(piece).chance < 0.95 else [piece]
        begins[len(pieces) + len(parts)] = len(pieces), piece
        pieces += parts
    apart = _odds_of_beginning(pieces, height_px, script)
    usual_area = max(np.median([piece.area for piece in row.pieces]), height_px * page.ink.stroke_px)

    best: list[tuple[float, int, Character | None]] = [(0, 0, None)]
    for end, last in enumerate(pieces, 1):
        first, skipped = begins.get(end, (end - 1, last))
        skipping = _SKIP_COST * min(max(1, skipped.width_px / height_px), 0.3 + 2 * skipped.area / usual_area)
        slight = skipped.height_px < 0.45 * height_px or (len(skipped.labels) == 2 and skipped.area < 0.3 * usual_area)
        if script.has_signs and end in begins and slight:
            skipping = 0.3
        choice = best[first][0] - skipping + _log_sigmoid(apart[first]), first, Character(skipped, None, 0)
        inside = 0.0
        for start in reversed(range(max(0, end - _MOST_PIECES), end)):
            piece = joined(pieces[start:end])
            if piece.width_px > script.widest * max(height_px, piece.height_px):
                break
            share = piece.height_px / height_px
            at_best = best[start][0] + inside + _log_sigmoid(apart[start]) - 8 * max(0, 0.6 - share)
            if piece.width_px < 0.4 * height_px and (end not in begins or start > first):
                at_best -= 2.5  # Any letter can be cut into strokes that look like ones.
            if share >= _SMALLEST_SHARE and at_best > choice[0]:
                found = named(piece)
                choice = max(choice, (at_best + math.log(found.chance + 1e-9), start, found), key=lambda one: one[0])
            inside += _log_sigmoid(-apart[start])
        best.append(choice)

    characters, end = [], len(pieces)
    while (chosen := best[end][2]) is not None:
        characters.append(chosen)
        end = best[end][1]
    # Among clear characters, an odd one is worth a guess: its low chance says so, where a gap would not.
    keep_odd = 3 * sum(found.doubtful for found in characters) < sum(found.label is not None for found in characters)
    return [found if keep_odd or not found.doubtful else found.unread() for found in reversed(characters)]


def _odds_of_beginning(pieces: list[Piece], height_px: float, script: Script) -> list[float]:
    """The log odds that a character begins with each piece, from the layout alone."""
    odds, right = [0.0], 0
    for before, piece in itertools.pairwise(pieces):
        right = max(right, before.box[2])
        gap = max(-0.1, (piece.box[0] - right) / height_px)
        whole = all(len(one.labels) == 1 and one.height_px > 0.7 * height_px for one in (before, piece))
        by_gap = script.gap_weight * (gap - script.usual_gap) + script.whole_weight * whole
        odds.append(-2.5 if piece.labels == before.labels else by_gap)
    return odds


def _slices(page: Page, piece: Piece, height_px: float) -> list[Piece]:
    """Characters that touch, cut where it is thinnest."""
    left, top, right, _ = piece.box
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
