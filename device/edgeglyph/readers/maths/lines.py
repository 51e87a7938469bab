"""Which symbols of a page make up each expression. Boxes are in symbol heights."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Floats
from edgeglyph.readers.maths.cells import Indices
from edgeglyph.readers.maths.expression import FRACTION, WITH_LIMITS

_FURTHEST_PART, _FURTHEST_SCRIPT = 2.5, 1.2


def lines_of(tokens: Sequence[str], boxes: Floats) -> list[Indices]:
    """From the top. Blank rows cut the page into bands, and those that belong together join, the closest first."""
    shrink = 0.12 * np.minimum(boxes[:, 3] - boxes[:, 1], 2)  # Tails of neighbouring lines may interlock.
    order = np.argsort(boxes[:, 1] + shrink)
    reached = np.maximum.accumulate((boxes[:, 3] - shrink)[order])
    bands = np.split(order, 1 + np.flatnonzero((boxes[:, 1] + shrink)[order[1:]] > reached[:-1]))
    names, flipped = np.array(tokens), boxes[:, [0, 3, 2, 1]] * (1, -1, 1, -1)
    while True:
        pairs = list(itertools.pairwise(bands))
        for index in np.argsort([_gap(boxes, lower, upper) for upper, lower in pairs]):
            upper, lower = pairs[index]
            if _hangs_from(names, boxes, lower, upper) or _hangs_from(names, flipped, upper, lower):
                bands[index : index + 2] = [np.concatenate([upper, lower])]
                break
        else:
            return bands


def _gap(boxes: Floats, band: Indices, above: Indices) -> float:
    return float(boxes[band, 1].min() - boxes[above, 3].max())


def _hangs_from(tokens: NDArray[np.str_], boxes: Floats, band: Indices, above: Indices) -> bool:
    """Whether the band is a denominator, a limit or a script of the one above."""
    left, top, right, bottom = boxes.T
    gap, middles, widths = _gap(boxes, band, above), (left + right) / 2, right - left
    if gap > _FURTHEST_PART:
        return False
    for bar in above[(tokens[above] == FRACTION) | ((tokens[above] == "-") & (widths[above] > 1.5))]:
        under = (middles > left[bar] - 0.2) & (middles < right[bar] + 0.2) & (top > (top[bar] + bottom[bar]) / 2 - 0.3)
        under[bar] = False
        if under[band].any() and not under[above].any():
            return True
    if gap > _FURTHEST_SCRIPT:
        return False
    holders = above[np.isin(tokens[above], WITH_LIMITS) & (bottom[above] > bottom[above].max() - 0.7)]
    if (abs(middles[band, None] - middles[holders]) < widths[holders] / 2 + 1.5).any(axis=1).mean() > 0.8:
        return True
    # Scripts are few, and have room beside their base.
    shared = np.minimum(right[band, None], right[above]) - np.maximum(left[band, None], left[above])
    covered = (shared.clip(0).sum(axis=1) / widths[band]).clip(0, 1).mean()
    return bool(covered < 0.4 and (gap < 0.5 or len(band) <= 3)) or (gap < 0.4 and len(band) <= 2)
