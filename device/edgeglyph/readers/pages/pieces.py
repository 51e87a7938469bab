"""Letters into pieces: runs along a line that no gap as wide as a column's interrupts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from edgeglyph.arrays import Floats

_CELLS_A_LETTER = 6
_LONGEST_SATELLITE = 4
_FEWEST_STACKED, _MOST_TANGLED = 3, 8
_LARGEST_CANVAS_PX = 2000


@dataclass(frozen=True, eq=False)
class Piece:
    letters: Floats
    """Rows of left, top, right and bottom."""

    @classmethod
    def joining(cls, pieces: Sequence[Self]) -> Self:
        return cls(np.concatenate([piece.letters for piece in pieces]))

    @cached_property
    def box(self) -> tuple[float, float, float, float]:
        (left, top), (right, bottom) = (
            self.letters[:, :2].min(axis=0).tolist(),
            self.letters[:, 2:].max(axis=0).tolist(),
        )
        return left, top, right, bottom

    @cached_property
    def letter_px(self) -> float:
        return _middle(self.letters[:, 3] - self.letters[:, 1])

    @cached_property
    def middle_px(self) -> float:
        return _middle(self.letters[:, 1] + self.letters[:, 3]) / 2


def find_pieces(letters: Floats, letter_px: float) -> list[Piece]:
    pieces = []
    for piece in _runs(letters, letter_px):
        heights = piece.letters[:, 3] - piece.letters[:, 1]
        # An initial, or letters of two lines that touch, would make one run of those lines.
        tall = heights > 2.3 * piece.letter_px
        if tall.any() and len(parts := _runs(piece.letters[~tall], letter_px)) > 1 and _are_stacked(parts):
            initials = piece.letters[tall & (piece.letters[:, 0] < piece.box[0] + letter_px)]
            pieces += parts + [Piece(initial[None]) for initial in initials if _is_squarish(initial)]
        else:
            pieces.append(piece)
    return _with_satellites([line for piece in pieces for line in _untangled(piece)])


def _untangled(piece: Piece) -> list[Piece]:
    """A blot can make one run of two lines. Each letter then follows the line that it is most nearly level with."""
    letters = piece.letters[piece.letters[:, 0].argsort()]
    middles = (letters[:, 1] + letters[:, 3]) / 2
    above_another = (letters[1:, 0] < letters[:-1, 2]) & (abs(np.diff(middles)) > 1.2 * piece.letter_px)
    if above_another.sum() < _FEWEST_STACKED:
        return [piece]
    lines: list[list[int]] = []
    levels: list[float] = []
    for index, middle in enumerate(middles.tolist()):
        offset, nearest = min(((abs(level - middle), at) for at, level in enumerate(levels)), default=(np.inf, 0))
        if offset > 0.8 * piece.letter_px:
            lines.append([index])
            levels.append(middle)
            if len(lines) > _MOST_TANGLED:  # A drawing's hatching.
                return [piece]
        else:
            lines[nearest].append(index)
            levels[nearest] += (middle - levels[nearest]) / min(6, len(lines[nearest]))
    return [run for line in lines for run in _runs(letters[line], piece.letter_px)]


def _with_satellites(pieces: list[Piece]) -> list[Piece]:
    """Superscripts, and the dots and accents of large type, join the piece that they belong to."""
    if not pieces:
        return []
    lefts, _, rights, _ = np.array([piece.box for piece in pieces]).T
    middles, sizes, counts = np.array([(piece.middle_px, piece.letter_px, len(piece.letters)) for piece in pieces]).T
    groups = {index: [piece] for index, piece in enumerate(pieces)}
    for index in sorted(np.flatnonzero(counts <= _LONGEST_SATELLITE).tolist(), key=sizes.__getitem__):
        rise = (middles - middles[index]) / sizes
        beside = (lefts - 0.5 * sizes < rights[index]) & (lefts[index] < rights + 0.7 * sizes)
        hosts = beside & (rise > -0.75) & (rise < 1.15) & (sizes[index] < 0.95 * sizes) & (counts >= 2)
        if hosts.any() and (host := int(np.where(hosts, abs(rise), np.inf).argmin())) in groups:
            groups[host] += groups.pop(index)
    return [Piece.joining(group) if len(group) > 1 else group[0] for group in groups.values()]


def _runs(letters: Floats, letter_px: float) -> list[Piece]:
    """Each letter paints a band through its middle that reaches out to both sides, and bands that meet are a run."""
    if not len(letters):
        return []
    heights = letters[:, 3] - letters[:, 1]
    reach = np.where(heights > 2.3 * letter_px, 0.5 * heights, np.minimum(0.78 * letter_px, 0.8 * heights))
    bands = letters + np.stack([-reach, 0.27 * heights, reach, -0.27 * heights], axis=1)
    bands -= np.tile(bands[:, :2].min(axis=0), 2)
    cells = (bands * min(_CELLS_A_LETTER / letter_px, _LARGEST_CANVAS_PX / bands.max())).astype(int)
    canvas = np.zeros((cells[:, 3].max() + 1, cells[:, 2].max() + 1), np.uint8)
    for left, top, right, bottom in cells.tolist():
        canvas[top : bottom + 1, left : right + 1] = 1
    runs = np.asarray(cv2.connectedComponents(canvas, connectivity=4)[1])[cells[:, 1], cells[:, 0]]
    order = np.argsort(runs, kind="stable")
    return [Piece(part) for part in np.split(letters[order], np.flatnonzero(np.diff(runs[order])) + 1)]


def _are_stacked(pieces: Sequence[Piece]) -> bool:
    middles = [piece.middle_px for piece in pieces if len(piece.letters) > 2]
    return bool(middles) and max(middles) - min(middles) > 1.5 * max(piece.letter_px for piece in pieces)


def _is_squarish(box: Floats) -> bool:
    return bool(0.4 < (box[2] - box[0]) / (box[3] - box[1]) < 1.5)


def _middle(values: Floats) -> float:
    """Several times quicker than numpy's median on so few values."""
    return float(sorted(values.tolist())[len(values) // 2])
