"""The PDF paper's four sets of features, of one character's mask. The paper names the sets but not their members."""

import numpy as np
from scipy import ndimage
from skimage import measure, transform
from skimage.morphology import thin

from edgeglyph.arrays import Floats

_SIDE_PX = 32
_BOX_SIDES_PX = (2, 4, 8, 16)
_DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))


def features_of(mask: Floats, letter_px: float) -> dict[str, Floats]:
    """`mask` is boolean and cut tight. `letter_px` is the height of the page's usual letter."""
    square = transform.resize_local_mean(mask.astype(float), (_SIDE_PX, _SIDE_PX))
    skeleton = thin(np.pad(square > 0.5, 1))[1:-1, 1:-1]
    return {
        "basic": _basic(mask, square, letter_px),
        "geometric": _geometric(skeleton),
        "shape": _shape(mask, square > 0.5),
        "fractal": _fractal(square),
    }


def _zones(values: Floats, count: int) -> Floats:
    return np.asarray(transform.resize_local_mean(values.astype(float), (count, count)).ravel())


def _basic(mask: Floats, square: Floats, letter_px: float) -> Floats:
    """Height, width, their ratio, and the ink in all and in each of 4x4 zones."""
    height, width = np.divide(mask.shape, letter_px)
    return np.array([height, width, np.log(width / height), mask.mean(), *_zones(square, 4)])


def _geometric(skeleton: Floats) -> Floats:
    """The paper's "digitisation": in 3x3 zones, where thinned lines end and meet, and which way they run."""
    neighbours = ndimage.convolve(skeleton.astype(int), np.ones((3, 3), int), mode="constant") - 1
    padded = np.pad(skeleton, 1)
    runs = [skeleton & np.roll(padded, step, (0, 1))[1:-1, 1:-1] for step in _DIRECTIONS]
    maps = skeleton & (neighbours == 1), skeleton & (neighbours > 2), *runs
    return np.concatenate([[measure.euler_number(skeleton)], *(_zones(each, 3) for each in maps)])


def _shape(mask: Floats, square: Floats) -> Floats:
    """Moments, the region's proportions, and how deep the outline lies from each side."""
    (region,) = measure.regionprops(mask.astype(np.uint8))
    moments = region.moments_normalized[[2, 1, 0, 3, 2, 1, 0], [0, 1, 2, 0, 1, 2, 3]]
    depths = (np.rot90(square, turns).argmax(axis=0).reshape(4, -1).mean(axis=1) for turns in range(4))
    return np.concatenate([moments, [region.eccentricity, region.extent, region.euler_number], *depths])


def _fractal(square: Floats) -> Floats:
    """By differential box counting, for the whole and each quarter: the dimension, and the count at each box size."""
    half, values = _SIDE_PX // 2, []
    for part in square, square[:half, :half], square[:half, half:], square[half:, :half], square[half:, half:]:
        counts = []
        for side in _BOX_SIDES_PX:
            levels = np.floor(0.999 * part * _SIDE_PX / side).reshape(len(part) // side, side, -1, side)
            counts.append(np.log((np.ptp(levels, axis=(1, 3)) + 1).sum()))
        values += [-np.polyfit(np.log(_BOX_SIDES_PX), counts, 1)[0], *counts]
    return np.array(values)
