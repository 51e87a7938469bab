"""A page as mixed raster content: a background, and a mask that says where the foreground is poured over it.

The mask's marks are then sorted into letters, small marks such as dots, and figures.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.frames import scaled
from edgeglyph.readers.paper.rows import weighted_median

_BACKGROUND_SIDE_PX = 220
_BACKGROUND_WINDOW = 9
_LOWEST_LETTER_PX = 4
_FAINTEST_INK = 205
_LARGEST_LETTER, _SMALLEST_FIGURE = 9, 5
"""In heights of the page's usual letter."""
_SOLID_SHARE, _PICTURE_SHARE = 0.6, 0.22


@dataclass(frozen=True)
class Layers:
    """Marks are rows of left, top, right and bottom."""

    foreground: Pixels
    """The page in grey, on an evenly white background."""
    letters: Floats
    small_marks: Floats
    figures: Floats
    letter_px: float
    """The height of most letters, which in running text is that of an x."""


def split_layers(grey: Pixels) -> Layers:
    small = scaled(grey, min(1, _BACKGROUND_SIDE_PX / max(grey.shape)))
    darkest, usual, brightest = np.quantile(grey[::7, ::7], (0.002, 0.5, 0.998))
    if brightest - usual > 3 * (usual - darkest) and usual < 110:  # Light print on a dark page.
        grey, small = 255 - grey, 255 - small
    foreground = _on_white(grey, small)
    sample = np.ascontiguousarray(foreground[::3, ::3])
    # Above Otsu's level, so that grey print and hairlines stay whole beside black print.
    level = min(_FAINTEST_INK, 0.75 * cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)[0] + 64)
    mask = cv2.threshold(foreground, level, 1, cv2.THRESH_BINARY_INV)[1]
    boxes, areas = _marks(mask)
    letter_px = _letter_height(boxes, areas)
    sizes = (boxes[:, 2:] - boxes[:, :2]) / letter_px
    (widths, heights), fill = sizes.T, areas / (sizes.prod(axis=1) * letter_px**2)

    is_panel = (fill > _SOLID_SHARE) & (heights > 1.5) & (widths > _SMALLEST_FIGURE)
    reversed_marks = [_light_marks(foreground, box, letter_px) for box in boxes[is_panel].astype(int)]
    is_large = (sizes.max(axis=1) > _LARGEST_LETTER) & (sizes.min(axis=1) > _SMALLEST_FIGURE)
    figures = boxes[is_large & (fill > _PICTURE_SHARE)]
    is_rule = (sizes.max(axis=1) > 14 * sizes.min(axis=1)) & ((widths > 6) | (heights > 3))
    is_frame = (heights > 2.5) & (fill < 0.1)
    kept = ~(is_panel | is_rule | is_frame | (heights > 1.5 * _LARGEST_LETTER) | (is_large & (widths > 15)))
    marks = np.concatenate([boxes[kept & ~inside_any(boxes, figures[_are_filled(figures, mask)])], *reversed_marks])
    is_letter = marks[:, 3] - marks[:, 1] >= max(_LOWEST_LETTER_PX, 0.55 * letter_px)
    is_speck = (marks[:, 2:] - marks[:, :2]).max(axis=1) < 0.13 * letter_px
    return Layers(foreground, marks[is_letter], marks[~is_letter & ~is_speck], figures, letter_px)


def inside_any(boxes: Floats, areas: Floats) -> NDArray[np.bool_]:
    """Which boxes have their centre in one of the areas."""
    xs, ys = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    inside = np.zeros(len(boxes), bool)
    for left, top, right, bottom in areas.tolist():
        inside |= (xs >= left) & (xs <= right) & (ys >= top) & (ys <= bottom)
    return inside


def _on_white(grey: Pixels, small: Pixels) -> Pixels:
    if np.quantile(grey[::7, ::7], 0.45) >= 250 and (small[::4, ::4] > 245).any(axis=1).all():
        return grey
    height, width = small.shape
    brightest = cv2.dilate(
        cv2.resize(grey, (3 * width, 3 * height), interpolation=cv2.INTER_NEAREST), np.ones((5, 5), np.uint8)
    )
    paper = cv2.morphologyEx(brightest[1::3, 1::3], cv2.MORPH_CLOSE, np.ones((_BACKGROUND_WINDOW,) * 2, np.uint8))
    # What is far darker than the paper is a picture, not a shadow.
    background = cv2.blur(np.maximum(paper, max(1, int(0.35 * np.quantile(paper, 0.9)))), (3, 3))
    return cv2.divide(grey, cv2.resize(background, grey.shape[::-1]), scale=255)


def _marks(mask: Pixels) -> tuple[Floats, Floats]:
    stats = cv2.connectedComponentsWithStats(mask)[2][1:].astype(np.float32)
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), stats[:, cv2.CC_STAT_AREA]


def _letter_height(boxes: Floats, areas: Floats) -> float:
    """Large marks count for more, so that the many dots of a halftone do not decide."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    likely = (heights >= _LOWEST_LETTER_PX) & (widths < 8 * heights) & (heights < 8 * widths)
    if not likely.any():
        return _LOWEST_LETTER_PX
    rough = weighted_median(heights[likely], np.minimum(heights[likely], 25) ** 2)
    near = heights[likely & (heights > 0.55 * rough) & (heights < 1.6 * rough)]
    return float(np.quantile(near, 0.35))


def _are_filled(figures: Floats, mask: Pixels) -> NDArray[np.bool_]:
    """A scan's dark border has much ink too, but none in its middle."""
    middles = (
        mask[(3 * top + bottom) // 4 : (top + 3 * bottom) // 4, (3 * left + right) // 4 : (left + 3 * right) // 4]
        for left, top, right, bottom in figures.astype(int).tolist()
    )
    return np.array([cv2.countNonZero(middle) > _PICTURE_SHARE * middle.size for middle in middles], bool)


def _light_marks(foreground: Pixels, panel: NDArray[np.int_], letter_px: float) -> Floats:
    """The holes in a dark panel, if it is flat enough, and they are alike enough, to be letters."""
    left, top, right, bottom = panel
    part = foreground[top:bottom, left:right]
    ground = np.median(part[::3, ::3])
    if (abs(part[::3, ::3] - ground) < 20).mean() < _SOLID_SHARE:
        return np.empty((0, 4), np.float32)
    boxes, _ = _marks((part > (ground + 255) / 2).view(np.uint8))
    enclosed = (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < part.shape[::-1]).all(axis=1)
    heights = boxes[enclosed, 3] - boxes[enclosed, 1]
    are_alike = (
        len(heights) > 0 and (abs(np.log(heights / max(0.8 * letter_px, np.median(heights)))) < 0.5).mean() > 0.55
    )
    return np.asarray(boxes[enclosed & are_alike] + np.tile(panel[:2], 2), np.float32)
