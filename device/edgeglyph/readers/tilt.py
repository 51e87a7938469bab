"""Measuring and undoing the tilt of a page."""

import math

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.quads import box_quad

_MAX_TILT_DEG = 15
_SAMPLED_POINTS = 12_000
# Below this many stroke widths across, the ink may be one character, whose slant is no tilt.
_SHORTEST_ROW = 45


def tilt_deg(mask: Pixels, stroke_px: float) -> float:
    """The angle, clockwise, at which the ink falls into the sharpest rows. 0 if there is no clear one."""
    points = cv2.findNonZero(mask)
    if points is None:
        return 0
    xs, ys = points.reshape(-1, 2)[:: 1 + len(points) // _SAMPLED_POINTS].T.astype(np.float32)
    if np.ptp(xs) < _SHORTEST_ROW * stroke_px:
        return 0
    return sharpest_rows_deg(xs, ys, 3)


def sharpest_rows_deg(xs: Floats, ys: Floats, row_px: float) -> float:
    """The same for any points, which are counted in rows of this height."""
    ys = ys + np.random.default_rng(0).random(len(ys), np.float32)  # Or whole pixels would favour 0 degrees.

    def sharpness(angle_deg: float) -> float:
        rows = (ys - xs * math.tan(math.radians(angle_deg))) / row_px
        counts = np.bincount((rows - rows.min()).astype(np.intp))
        return float(counts @ counts)

    best = max(np.arange(-_MAX_TILT_DEG, _MAX_TILT_DEG + 0.1, 0.5).tolist(), key=sharpness)
    best = max((best + np.arange(-0.4, 0.5, 0.1)).tolist(), key=sharpness)
    return float(best) if sharpness(best) > 1.08 * sharpness(0) else 0


def levelling(angle_deg: float, shape: tuple[int, ...]) -> tuple[Floats, tuple[int, int]]:
    """The (3, 3) turn that undoes a tilt, and the width and height that then hold the whole picture."""
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)
    corners = cv2.transform(box_quad(0, 0, shape[1], shape[0])[None], turn).reshape(4, 2)
    turn[:, 2] = -corners.min(axis=0)
    width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return np.vstack([turn, [0, 0, 1]]), (width, height)
