"""Where a row of pieces is to be cut out for reading."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from edgeglyph.arrays import Floats
from edgeglyph.readers.pages.columns import Row
from edgeglyph.readers.pages.layers import Layers
from edgeglyph.readers.pages.pieces import Piece
from edgeglyph.readers.text.recogniser import STEP_PX
from edgeglyph.readers.text.ribbons import Ribbon

# In heights of the tall letters.
_ABOVE, _BELOW, _BEYOND = 1.3, 0.42, 0.35
_WIDEST_SPACE = 3.5
_TALL_TO_SMALL = 1.45

_NARROWEST, _WIDEST = 19, 33
"""The view's pixels for a stretch of the line that is as long as the view is high."""
_PX_A_LETTER = 9.6


@dataclass(frozen=True)
class Cut:
    ribbon: Ribbon
    letters: int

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
    return [_cut(Piece.joining(stretch), layers) for stretch in stretches]


def _cut(piece: Piece, layers: Layers) -> Cut:
    left, _, right, _ = piece.box
    centre, reach = (left + right) / 2, max(1, (right - left) / 2)
    xs = ((piece.letters[:, 0] + piece.letters[:, 2]) / 2 - centre) / reach
    baseline = _baseline(xs, piece)
    heights = np.sort(polynomial.polyval(xs, baseline) - piece.letters[:, 1])
    tall_px = max(float(heights[int(0.88 * len(heights))]), 0.7 * piece.letter_px)
    if 0.85 < tall_px / layers.letter_px < 1.15 and len(heights) < 15:  # Small letters alone, as in "was".
        tall_px *= _TALL_TO_SMALL

    marks = layers.small_marks
    depths = (marks[:, 1] + marks[:, 3]) / 2 - polynomial.polyval(
        ((marks[:, 0] - centre) / reach).clip(-1, 1), baseline
    )
    marks = marks[(depths > -1.05 * tall_px) & (depths < 0.25 * tall_px)]
    for _ in range(3):  # Punctuation comes up to three marks deep.
        near = marks[(marks[:, 2] > left - 0.75 * tall_px) & (marks[:, 0] < right + 0.65 * tall_px)]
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
