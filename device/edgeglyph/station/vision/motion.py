"""Where the scene has changed, on a coarse grid."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.sources.frames import Box, Frame
from edgeglyph.station.vision.zones import Zone, zone_mask

_GRID = (96, 54)
_SAMPLES_A_SIDE = 4
_LEAST_CHANGE, _PLAIN_CHANGE = 2, 10
_NOISE_FACTOR = 7
_SPREAD = np.ones((5, 5), np.uint8)


class Motion:
    def __init__(self) -> None:
        self._before: Pixels | None = None
        self._zones: Sequence[Zone] | None = None
        self._allowed = self._changed = np.ones(_GRID[::-1], np.uint8)
        self._cell_px = 1.0, 1.0

    def update(self, frame: Frame, zones: Sequence[Zone], *, everywhere: bool = False) -> Box | None:
        """The box around all that changed in the zones, or around the zones themselves if `everywhere`."""
        if zones != self._zones:
            self._zones, self._allowed = zones, cv2.dilate(zone_mask(zones, _GRID), _SPREAD)
        self._cell_px = across, down = frame.width / _GRID[0], frame.height / _GRID[1]
        samples = frame.sample((_GRID[0] * _SAMPLES_A_SIDE, _GRID[1] * _SAMPLES_A_SIDE))
        now = cv2.resize(samples, _GRID, interpolation=cv2.INTER_AREA)
        if self._before is None:
            self._before, self._changed = now, self._allowed
        else:
            change = cv2.absdiff(now, self._before)
            # At night a car differs little from the road, so the bar is as low as the noise allows.
            noise = cv2.mean(np.minimum(change, 3))[0]
            moved = change > min(_PLAIN_CHANGE, _LEAST_CHANGE + _NOISE_FACTOR * noise)
            # A cell keeps its old level until it has moved, so that a creeping car adds up.
            self._before = now if everywhere else np.where(moved, now, self._before)
            self._changed = cv2.dilate(moved.view(np.uint8) & self._allowed, _SPREAD)
        left, top, width, height = cv2.boundingRect(self._allowed if everywhere else self._changed)
        return Box(left * across, top * down, (left + width) * across, (top + height) * down) if width else None

    def touches(self, box: Box) -> bool:
        """Whether the last update saw a change in or beside this box."""
        across, down = self._cell_px
        rows = slice(max(0, int(box.top / down)), math.ceil(box.bottom / down))
        return bool(self._changed[rows, max(0, int(box.left / across)) : math.ceil(box.right / across)].any())
