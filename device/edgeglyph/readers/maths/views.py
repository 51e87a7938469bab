"""A page's ink at the symbol network's scale."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.components import components
from edgeglyph.readers.maths.cells import MARGIN_PX, SYMBOL_PX, ink_view
from edgeglyph.readers.maths.marks import likely_symbol_px
from edgeglyph.readers.paper.ink import isolated, stroke_width_px

LOWEST_SYMBOL_PX = 9
_LARGEST_VIEW_PX = 2_000_000
_THINNEST_PEN_PX = 1.1


@dataclass(frozen=True)
class View:
    pixels: Pixels
    scale: float
    corner: tuple[int, int]

    def on_page(self, boxes: Floats) -> Floats:
        return np.asarray((boxes - MARGIN_PX) / self.scale + np.tile(self.corner, 2))

    def from_page(self, points: Floats) -> Floats:
        return np.asarray((points - self.corner) * self.scale + MARGIN_PX)


class Writing:
    def __init__(self, strength: Pixels, mask: Pixels) -> None:
        self.stroke_px = stroke_width_px(mask)
        left, top, _, _ = cv2.boundingRect(mask)
        self._corner = left, top
        self._ink = isolated(strength, mask)
        self.likely_symbol_px = max(1, likely_symbol_px(components(mask)[2][1:]) - self.stroke_px)

    def view(self, symbol_px: float) -> View:
        scale = min(SYMBOL_PX / max(symbol_px, LOWEST_SYMBOL_PX), (_LARGEST_VIEW_PX / self._ink.size) ** 0.5)
        ink = self._ink
        if (lacking_px := round(_THINNEST_PEN_PX / scale - self.stroke_px)) > 0:
            ink = cv2.dilate(ink, np.ones((lacking_px + 1, lacking_px + 1), np.uint8))
        ink = np.pad(ink, (0, math.ceil(2 / scale)))
        ink = cv2.resize(ink, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        gain = 255 / max(1, np.quantile(ink[ink > 0], 0.9)) if ink.any() else 1
        return View(ink_view(cv2.convertScaleAbs(ink, alpha=gain)), scale, self._corner)
