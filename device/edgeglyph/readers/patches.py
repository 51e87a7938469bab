"""Cutting a reader's input out of a picture. Training uses the same code."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.readers.frames import stretched, to_grey
from edgeglyph.readers.quads import bounds, box_quad

_CONTEXT_SHARE = 0.35
_DARK_LEVEL = 60
# Detail kept beyond the reader's own size: enough to zoom in on a part, too little to alias.
_SPARE_DETAIL = (1.25, 1.7)


@dataclass(frozen=True)
class Patch:
    """The grey surroundings of one candidate, from which several views can be cut cheaply."""

    grey: Floats
    origin: tuple[int, int]
    scale: tuple[float, float]
    view_size: tuple[int, int]

    @classmethod
    def around(cls, picture: Pixels, quad: Quad, view_size: tuple[int, int]) -> Self:
        """`view_size` is the width and height of the views that will be cut."""
        left, top, right, bottom = bounds(quad)
        x0, x1 = _span(left, right, picture.shape[1])
        y0, y1 = _span(top, bottom, picture.shape[0])
        part = picture[y0:y1, x0:x1]
        grey = _grey(part)
        width = max(1, round((x1 - x0) * min(1, _SPARE_DETAIL[0] * view_size[0] / max(1, right - left))))
        height = max(1, round((y1 - y0) * min(1, _SPARE_DETAIL[1] * view_size[1] / max(1, bottom - top))))
        small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32, copy=False)
        return cls(small, (x0, y0), (width / (x1 - x0), height / (y1 - y0)), view_size)

    def view(self, quad: Quad) -> Pixels:
        """Straighten a quad (in the picture's coordinates) and stretch its contrast to 0..255."""
        width, height = self.view_size
        corners = ((quad - self.origin) * self.scale - 0.5).astype(np.float32)
        to_patch = cv2.getPerspectiveTransform(box_quad(-0.5, -0.5, width - 0.5, height - 0.5), corners)
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        view = cv2.warpPerspective(self.grey, to_patch, self.view_size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return stretched(view)


def _grey(part: Pixels) -> Pixels:
    grey = to_grey(part)
    if grey.max() >= _DARK_LEVEL:
        return grey
    # In the dark, noise is the limit: weigh the channels equally, smooth a little, and keep the fractions.
    levels = part.astype(np.float32)
    return cv2.GaussianBlur(cv2.transform(levels, np.full((1, 3), 1 / 3)) if part.ndim == 3 else levels, (0, 0), 0.7)


def _span(start: float, end: float, limit: int) -> tuple[int, int]:
    """Whole pixels around start..end: inside the picture, and at least one."""
    context = _CONTEXT_SHARE * (end - start)
    first = min(max(0, math.floor(start - context)), limit - 1)
    return first, max(first + 1, min(limit, math.ceil(end + context)))
