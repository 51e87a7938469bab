"""Where a row of pieces is to be cut out for reading."""

import bisect
import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from edgeglyph.arrays import Floats
from edgeglyph.readers.pages.columns import Row
from edgeglyph.readers.pages.layers import Layers
from edgeglyph.readers.pages.pieces import Piece
from edgeglyph.readers.text.recogniser import STEP_PX
from edgeglyph.readers.text.ribbons import Ribbon

# In heights of the tall letters.
_ABOVE, _BELOW, _BEYOND = 1.3, 0.42, 0.35
_WIDEST_SPACE = 3.5

_NARROWEST, _WIDEST = 22, 33
"""The view's pixels for a stretch of the line that is as long as the view is high."""
_PX_A_LETTER = 11


@dataclass(frozen=True)
class Cut:
    ribbon: Ribbon
    letters: int
    dash: str = ""
    """A lone dash is known by its shape. The reader would have nothing to judge its size by."""

    @property
    def view_width(self) -> int:
        """Print needs far fewer columns than its shape suggests, and time goes with their number."""
        width = min(max(_PX_A_LETTER * self.letters, _NARROWEST * self.ribbon.aspect), _WIDEST * self.ribbon.aspect)
        return STEP_PX * max(6, math.ceil(width / STEP_PX))


def cuts_of(row: Row, layers: Layers) -> list[Cut]:
    """One for each stretch of the row that has no wide gap and one size of type."""
    stretches = [[row[0]]]
    for piece in row[1:]:
        before = stretches[-1]
        smaller, larger = sorted((piece.letter_px, max(before, key=lambda each: len(each.letters)).letter_px))
        gap_px = piece.box[0] - max(each.box[2] for each in before)
        if gap_px < _WIDEST_SPACE * larger and (larger < 2.2 * smaller or gap_px < 0):
            before.append(piece)
        else:
            stretches.append([piece])
    cuts = [_cut(Piece.joining(stretch), layers) for stretch in stretches]
    return cuts[:1] + [cut for pair in itertools.pairwise(cuts) for cut in (*_dashes_between(*pair, layers), pair[1])]


def _dashes_between(before: Cut, after: Cut, layers: Layers) -> list[Cut]:
    """A table's empty cells. A row of many is a leader, or a rule."""
    (start, top), (_, bottom), end = before.ribbon.top[-1], before.ribbon.bottom[-1], after.ribbon.top[0, 0]
    marks, tall_px = (
        _small_marks_between(layers, 0.6 * top + 0.4 * bottom, 0.3 * top + 0.7 * bottom),
        (bottom - top) / (_ABOVE + _BELOW),
    )
    dashes = marks[_are_dashes(marks, tall_px) & (marks[:, 0] > start) & (marks[:, 2] < end)]
    if (np.diff(np.sort(dashes[:, 0])) < 2 * tall_px).any():
        return []
    boxes = (Ribbon.of_box(left, top, right, bottom) for left, _, right, _ in sorted(dashes.tolist()))
    return [Cut(box, 1, "–" if box.length_px > 0.62 * tall_px else "-") for box in boxes]


def _small_marks_between(layers: Layers, highest_top: float, lowest_top: float) -> Floats:
    first, last = (bisect.bisect(layers.small_marks[:, 1], top) for top in (highest_top, lowest_top))
    return layers.small_marks[first:last]


def _are_dashes(marks: Floats, tall_px: float) -> NDArray[np.bool_]:
    widths, heights = (marks[:, 2:] - marks[:, :2]).T
    return np.asarray((widths > 2 * heights) & (widths > 0.25 * tall_px) & (widths < 1.7 * tall_px))


def _cut(piece: Piece, layers: Layers) -> Cut:
    left, _, right, _ = piece.box
    centre, reach = (left + right) / 2, max(1, (right - left) / 2)
    xs = ((piece.letters[:, 0] + piece.letters[:, 2]) / 2 - centre) / reach
    baseline = _baseline(xs, piece)
    heights = np.sort(polynomial.polyval(xs, baseline) - piece.letters[:, 1])
    tall_px = max(float(heights[int(0.88 * len(heights))]), 0.7 * piece.letter_px)
    if 0.85 < tall_px / layers.letter_px < 1.15 and len(heights) < 15:  # Small letters alone, as in "was".
        tall_px = max(tall_px, layers.tall_letter_px)

    marks = _small_marks_between(layers, piece.box[1] - tall_px, piece.box[3])
    feet = polynomial.polyval(((marks[:, 0] - centre) / reach).clip(-1, 1), baseline)
    depths = ((marks[:, 1] + marks[:, 3]) / 2 - feet) / tall_px
    is_level = (depths > -1.05) & (depths < 0.25)
    # A minus sign or a list's dash may stand a space away, and other punctuation comes up to three marks deep.
    gaps_px = tall_px * np.where(_are_dashes(marks, tall_px) & (abs(depths + 0.4) < 0.25), 1.15, 0.7)
    for _ in range(3):
        near = marks[is_level & (marks[:, 2] > left - gaps_px) & (marks[:, 0] < right + gaps_px)]
        left, right = near[:, 0].min(initial=left), near[:, 2].max(initial=right)

    places = np.linspace(left - _BEYOND * tall_px, right + _BEYOND * tall_px, 7 if len(baseline) > 2 else 2)
    levels = polynomial.polyval((places - centre) / reach, baseline)
    edges = (np.stack([places, levels + share * tall_px], axis=1) for share in (-_ABOVE, _BELOW))
    return Cut(Ribbon(*edges), len(heights) + len(near) // 2)


def _baseline(xs: Floats, piece: Piece) -> Floats:
    """A polynomial through the letters' feet that ignores their tails."""
    feet, span = piece.letters[:, 3], (piece.box[2] - piece.box[0]) / piece.letter_px
    if len(feet) < 8 or span < 10:
        is_full = feet - piece.letters[:, 1] >= 0.8 * piece.letter_px
        return np.sort(feet[is_full])[[int(0.3 * is_full.sum())]].astype(float)
    degree = 1 if len(feet) < 25 else 2
    terms = polynomial.polyvander(xs.astype(float), degree)
    weights = np.ones(len(feet))
    for tolerance in 0.3, 0.12, 0.08, 0.08:
        weighted = terms.T * weights
        fit = np.linalg.solve(weighted @ terms + 1e-3 * np.diag([0, 1, 50][: degree + 1]), weighted @ feet)
        weights = 1 / (1 + ((feet - terms @ fit) / (tolerance * piece.letter_px)) ** 2) ** 2
    return np.asarray(fit)
