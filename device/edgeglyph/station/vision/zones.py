"""The parts of the picture in which the reader reacts."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.station.errors import SettingError

Zone = tuple[tuple[float, float], ...]
"""Corners (x, y) as shares of the frame's width and height, so that a zone outlasts a change of resolution."""

MAX_ZONES = 32
MAX_CORNERS = 64
_LEAST_AREA = 0.0005
_EXAMPLE = "[[[0.2, 0.4], [0.8, 0.4], [0.8, 1], [0.2, 1]]]"


def checked_zones(value: object) -> tuple[Zone, ...]:
    if not isinstance(value, list) or len(value) > MAX_ZONES:
        raise SettingError(f"give a list of up to {MAX_ZONES} zones, such as {_EXAMPLE}")
    for number, zone in enumerate(value, 1):
        if not isinstance(zone, list) or not 3 <= len(zone) <= MAX_CORNERS or not all(map(_is_corner, zone)):
            raise SettingError(
                f"zone {number} needs 3 to {MAX_CORNERS} corners [x, y], each from 0 to 1, as in {_EXAMPLE}"
            )
        if cv2.contourArea(cv2.convexHull(np.array(zone, np.float32))) < _LEAST_AREA:
            raise SettingError(f"zone {number} encloses nothing; move its corners apart")
    return tuple(tuple((float(x), float(y)) for x, y in zone) for zone in value)


def in_zones(zones: Sequence[Zone], x_share: float, y_share: float) -> bool:
    """Without zones, the whole frame counts."""
    point = x_share, y_share
    return not zones or any(cv2.pointPolygonTest(np.array(zone, np.float32), point, False) >= 0 for zone in zones)


def zone_mask(zones: Sequence[Zone], size: tuple[int, int]) -> Pixels:
    """1 inside the zones, in a picture of this width and height."""
    mask = np.full(size[::-1], not zones, np.uint8)
    for zone in zones:  # One at a time, or overlaps would cancel.
        cv2.fillPoly(mask, [(np.array(zone) * size).astype(np.int32)], (1,))
    return mask


def _is_corner(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(type(v) in (int, float) and 0 <= v <= 1 for v in value)
