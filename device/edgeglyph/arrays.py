"""Names for the arrays that cross module boundaries, and the one function on them that numpy 1.24 lacks.

OpenCV's own annotations lose the element type, so these document it rather than enforce it.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]
"""uint8, (height, width, 3) in RGB order or (height, width) for grey."""

Floats: TypeAlias = NDArray[Any]
"""float32 or float64, of the shape that the function states."""

Quad: TypeAlias = NDArray[Any]
"""float32 (4, 2): x and y of four corners, clockwise from the top left. A pixel's centre is at +0.5."""

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom in whole pixels. The last two lie just outside."""


def weighted_median(values: Floats, weights: Floats) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])
