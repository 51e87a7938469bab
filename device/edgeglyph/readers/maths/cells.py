"""What the symbol network takes and gives.

It takes light ink on black, with letters about SYMBOL_PX high. For each square cell that has ink it gives a logit for
each token, one for "no symbol", and for each cell within reach a logit for "part of the same symbol". Its output has
half as many rows and columns as there are cells, with four cells' channels side by side.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Pixels
from edgeglyph.readers.maths.expression import TOKENS

SYMBOL_PX = 22
CELL_PX = 4
MARGIN_PX = 2 * CELL_PX
FAINTEST = 48
NO_SYMBOL = len(TOKENS)
CLASSES = len(TOKENS) + 1

_REACH = 5
OFFSETS = np.array(
    [
        (y, x)
        for y in range(-_REACH, _REACH + 1)
        for x in range(-_REACH, _REACH + 1)
        if 0 < x * x + y * y <= _REACH**2 + 1
    ]
)
"""Rows and columns to the cells within reach. Reversed, it is its own negative."""
CHANNELS = CLASSES + len(OFFSETS)

Indices = NDArray[np.intp]


def ink_view(ink: Pixels) -> Pixels:
    """Ink at the network's scale, cleared of what is faint and with a margin. Its sides are multiples of two cells."""
    _, ink = cv2.threshold(ink, FAINTEST - 1, 0, cv2.THRESH_TOZERO)
    below, after = (MARGIN_PX + -side % (2 * CELL_PX) for side in ink.shape)
    return cv2.copyMakeBorder(ink, MARGIN_PX, below, MARGIN_PX, after, cv2.BORDER_CONSTANT, value=0)


def ink_cells(view: Pixels) -> tuple[Indices, Indices]:
    """Their rows and columns."""
    means = cv2.resize(view, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)
    rows, columns = np.nonzero(means)
    return rows, columns


def neighbours(rows: Indices, columns: Indices) -> Indices:
    """(cells, OFFSETS): the index of the cell that lies there, or -1."""
    grid = np.full((rows.max() + 2 * _REACH + 1, columns.max() + 2 * _REACH + 1), -1)
    grid[rows + _REACH, columns + _REACH] = np.arange(len(rows))
    places = (rows + _REACH) * grid.shape[1] + columns + _REACH
    return np.asarray(grid.take(places[:, None] + OFFSETS @ (grid.shape[1], 1)))


def at_cells(output: NDArray[np.int8], rows: Indices, columns: Indices) -> NDArray[np.int8]:
    """(cells, CHANNELS) of the network's output."""
    return output.reshape(*output.shape[:2], 2, 2, CHANNELS)[rows // 2, columns // 2, rows % 2, columns % 2]
