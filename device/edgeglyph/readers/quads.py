"""Geometry of four-cornered outlines."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels, Quad


def box_quad(left: float, top: float, right: float, bottom: float) -> Quad:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


UNIT_SQUARE = box_quad(0, 0, 1, 1)
_SIDES_FROM_CORNERS = UNIT_SQUARE.T - 0.5


def bounds(points: Floats) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the upright box around (n, 2) points."""
    xs, ys = points.T.tolist()
    return min(xs), min(ys), max(xs), max(ys)


def extent(points: Floats) -> tuple[float, float]:
    """Width and height of the upright box around (n, 2) points."""
    left, top, right, bottom = bounds(points)
    return right - left, bottom - top


def polygon_within(quad: Quad, picture: Pixels) -> tuple[tuple[int, int], ...]:
    """A reading's corners: whole pixels, inside the picture."""
    return tuple((round(x), round(y)) for x, y in quad.clip(0, picture.shape[1::-1]).tolist())


def transform(points: Floats, source: Quad, target: Quad) -> Floats:
    """Move (n, 2) points with the change of perspective that takes `source` to `target`."""
    matrix = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    return cv2.perspectiveTransform(points.astype(np.float32)[None], matrix).reshape(-1, 2)


def grow(quad: Quad, width_share: float, height_share: float) -> Quad:
    """Add a margin on each side, as shares of the quad's own width and height."""
    return transform(box_quad(-width_share, -height_share, 1 + width_share, 1 + height_share), UNIT_SQUARE, quad)


def without_overlaps(ranked: Sequence[Quad], limit: float, *, of_smaller: bool = False) -> list[int]:
    """Indices of the quads that no earlier, kept one overlaps by more than `limit`.

    Overlap is between upright boxes, as a share of their union or of the smaller one.
    """
    if len(ranked) < 2:
        return list(range(len(ranked)))
    starts, ends = np.min(ranked, axis=1), np.max(ranked, axis=1)
    areas = (ends - starts).prod(axis=1)
    kept: list[int] = []
    for index, area in enumerate(areas):
        shared = (np.minimum(ends[kept], ends[index]) - np.maximum(starts[kept], starts[index])).clip(0).prod(axis=1)
        whole = np.minimum(areas[kept], area) if of_smaller else areas[kept] + area - shared
        if not (shared > limit * whole).any():
            kept.append(index)
    return kept


def overlap(first: Quad, second: Quad, limit: float, *, of_smaller: bool = False) -> bool:
    """Whether two quads overlap by more than `limit`, as `without_overlaps` measures it."""
    return without_overlaps([first, second], limit, of_smaller=of_smaller) == [0]


def tilt_inside(box: Quad, guide: Quad) -> Quad:
    """The parallelogram that fills an upright box and whose sides run as those of `guide` do."""
    sides = _SIDES_FROM_CORNERS @ guide
    (across_x, across_y), (down_x, down_y) = np.abs(sides).tolist()
    width, height = extent(box)
    determinant = max(1e-6, across_x * down_y - across_y * down_x)
    stretches = (width * down_y - height * down_x), (height * across_x - width * across_y)
    # A steep tilt leaves the answer ill-defined, so stay near the guide's own size.
    corners = (UNIT_SQUARE - 0.5) * [min(max(stretch / determinant, 0.8), 2.5) for stretch in stretches] @ sides
    return np.asarray((box[0] + box[2]) / 2 + corners, np.float32)
