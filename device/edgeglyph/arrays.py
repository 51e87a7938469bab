"""Names for the arrays that cross module boundaries.

OpenCV's own annotations lose the element type, so these document it rather than enforce it.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]
"""uint8, (height, width, 3) in RGB order or (height, width) for grey."""

Floats: TypeAlias = NDArray[Any]
"""float32 or float64, of the shape that the function states."""

Quad: TypeAlias = NDArray[Any]
"""float32 (4, 2): x and y of four corners, clockwise from the top left. A pixel's centre is at +0.5."""

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom in whole pixels. The last two lie just outside."""
