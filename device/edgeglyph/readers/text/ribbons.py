"""The outline of a word that may be turned or bent, and the straight view of it."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.frames import scaled
from edgeglyph.readers.quads import bounds

# Detail kept beyond the view's own: enough to stay sharp, too little to alias.
_SPARE_DETAIL = 1.3


@dataclass(frozen=True)
class Ribbon:
    """Facing points (n, 2) along the top and the bottom of a text, from its start to its end."""

    top: Floats
    bottom: Floats

    @classmethod
    def of_box(cls, left: float, top: float, right: float, bottom: float) -> Self:
        return cls(np.array([[left, top], [right, top]], float), np.array([[left, bottom], [right, bottom]], float))

    @property
    def polygon(self) -> Floats:
        return np.concatenate([self.top, self.bottom[::-1]])

    @cached_property
    def spine(self) -> Floats:
        return np.asarray((self.top + self.bottom) / 2)

    @cached_property
    def distances_px(self) -> Floats:
        """Of each pair of points from the start, along the spine."""
        return np.array(
            [0, *itertools.accumulate(max(1e-3, math.dist(*pair)) for pair in itertools.pairwise(self.spine.tolist()))]
        )

    @property
    def length_px(self) -> float:
        return float(self.distances_px[-1])

    @cached_property
    def height_px(self) -> float:
        return max(1e-3, sum(map(math.dist, self.top.tolist(), self.bottom.tolist())) / len(self.top))

    @property
    def aspect(self) -> float:
        return self.length_px / self.height_px

    @property
    def degrees(self) -> float:
        """The direction from start to end, clockwise from rightwards."""
        across, down = self.spine[-1] - self.spine[0]
        return math.degrees(math.atan2(down, across))

    def moved(self, matrix: Floats) -> Self:
        """By a (2, 3) matrix."""
        return type(self)(*(edge @ matrix[:, :2].T + matrix[:, 2] for edge in (self.top, self.bottom)))

    def upside_down(self) -> Self:
        return type(self)(self.bottom[::-1], self.top[::-1])

    def turned(self) -> Self:
        """The same four corners, for text that runs down from this ribbon's top to its bottom."""
        return type(self)(np.array([self.top[-1], self.bottom[-1]]), np.array([self.top[0], self.bottom[0]]))

    def grown(self, along: float, across: float) -> Self:
        """With margins at the ends and at the sides, both in heights."""
        edges = np.stack([self.top, self.bottom])
        edges += (edges - edges[::-1]) * across
        for end, neighbour in (0, 1), (-1, -2):
            outwards = self.spine[end] - self.spine[neighbour]
            edges[:, end] += outwards * (along * self.height_px / max(1e-3, math.hypot(*outwards)))
        return type(self)(*edges)

    def part(self, start: float, end: float) -> Self:
        """Between two shares of the length."""
        shares = self.distances_px / self.length_px
        return type(self)(*self.at(np.array([start, *shares[(shares > start) & (shares < end)], end])))

    def view(self, picture: Pixels, width: int, height: int) -> Pixels:
        """The picture under the ribbon, straightened."""
        left, top, right, bottom = bounds(self.polygon)
        x, y = (
            min(max(0, int(start) - 1), side - 1) for start, side in zip((left, top), picture.shape[1::-1], strict=True)
        )
        part = picture[y : max(y + 1, int(bottom) + 2), x : max(x + 1, int(right) + 2)]
        scale = _SPARE_DETAIL * max(height / self.height_px, width / self.length_px)
        small = scaled(part, scale) if scale < 1 else part
        edges = (self.at((np.arange(width) + 0.5) / width) - (x, y)) * np.divide(small.shape, part.shape)[1::-1] - 0.5
        upper, lower = edges.astype(np.float32)
        downwards = ((np.arange(height, dtype=np.float32) + 0.5) / height)[:, None, None]
        places = upper + downwards * (lower - upper)
        return cv2.remap(small, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def at(self, shares: Floats) -> Floats:
        """The points (top and bottom, len(shares), 2) at these shares of the length."""
        distances = shares * self.length_px
        edges = [[np.interp(distances, self.distances_px, axis) for axis in edge.T] for edge in (self.top, self.bottom)]
        return np.array(edges).transpose(0, 2, 1)
