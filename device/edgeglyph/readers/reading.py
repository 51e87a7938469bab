"""What every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Quad
from edgeglyph.readers.quads import bounds


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float
    """The chance that the whole text is right, from 0 to 1."""
    polygon: tuple[tuple[int, int], ...]
    """Corners (x, y) in the upright picture, clockwise from the top left."""

    @property
    def quad(self) -> Quad:
        """The polygon as an array."""
        return np.array(self.polygon, np.float32)


def reading_order(quads: Sequence[Quad]) -> list[int]:
    """Indices by rows from the top, and from the left within a row."""
    boxes = [bounds(quad) for quad in quads]
    middles = [(top + bottom) / 2 for _, top, _, bottom in boxes]
    row_of: dict[int, int] = {}
    row, row_bottom = 0, float("-inf")
    for index in sorted(range(len(boxes)), key=middles.__getitem__):
        if middles[index] > row_bottom:
            row, row_bottom = row + 1, boxes[index][3]
        row_of[index] = row
    return sorted(row_of, key=lambda index: (row_of[index], boxes[index][0]))
