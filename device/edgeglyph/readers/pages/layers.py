"""A page as mixed raster content: a background, and a mask that says where the foreground is poured over it.

The mask's marks are then sorted into letters, small marks such as dots, and figures.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Floats, Pixels, weighted_median
from edgeglyph.readers.components import components
from edgeglyph.readers.frames import scaled

_BACKGROUND_SIDE_PX = 220
_BACKGROUND_WINDOW = 9
_LOWEST_LETTER_PX = 4
_FAINTEST_INK = 200
_LARGEST_LETTER, _SMALLEST_FIGURE = 9, 5
"""In heights of the page's usual letter."""
_DOT_SHARE, _SOLID_SHARE, _PICTURE_SHARE = 0.7, 0.6, 0.22
_CELLS_A_SIDE, _SMALLEST_CELL_PX, _MOST_MARKS_A_CELL = 55, 40, 30
_MOST_LARGE_MARKS = 1500


@dataclass(frozen=True)
class Layers:
    """Marks are rows of left, top, right and bottom."""

    foreground: Pixels
    """The page in grey, on an evenly white background."""
    letters: Floats
    small_marks: Floats
    """Sorted by their tops."""
    figures: Floats
    letter_px: float
    """The height of most letters, which in running text is that of an x."""

    @cached_property
    def tall_letter_px(self) -> float:
        """That of the tall letters in the same type. It is no more where a page is mostly capitals and digits."""
        heights = self.letters[:, 3] - self.letters[:, 1]
        return float(np.quantile(heights[heights < 1.7 * self.letter_px], 0.85))


def split_layers(grey: Pixels) -> Layers:
    foreground, mask = _foreground_and_mask(grey)
    boxes, areas = _marks(mask)
    is_dot, screens = _halftones(boxes, mask.shape)
    is_solid = areas > _DOT_SHARE * (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    if is_solid[~is_dot].sum() > max(_MOST_LARGE_MARKS, 3 * (~is_solid).sum()):  # A pattern, not punctuation.
        is_dot |= is_solid
    boxes, areas, is_solid = boxes[~is_dot], areas[~is_dot], is_solid[~is_dot]
    letter_px = _letter_height(boxes, is_solid)
    sizes = (boxes[:, 2:] - boxes[:, :2]) / letter_px
    (widths, heights), fill = sizes.T, areas / (sizes.prod(axis=1) * letter_px**2)

    is_heading = _in_company(boxes, (heights > 2.5) & (widths < 2.5 * heights) & (fill > 0.1))
    is_panel = (fill > _SOLID_SHARE) & (heights > 1.5) & (widths > _SMALLEST_FIGURE) & ~is_heading
    on_panels = [_marks_on_panel(foreground, box, letter_px) for box in boxes[is_panel].astype(int)]
    is_large = (sizes.max(axis=1) > _LARGEST_LETTER) & (sizes.min(axis=1) > _SMALLEST_FIGURE)
    is_figure = is_large & (fill > _PICTURE_SHARE) & ~is_heading
    figures = boxes[is_figure][_are_filled(boxes[is_figure], mask)]
    is_rule = (sizes.max(axis=1) > 14 * sizes.min(axis=1)) & ((widths > 6) | (heights > 3))
    is_frame = (heights > 2.5) & (fill < 0.1)
    is_too_large = ((heights > 1.5 * _LARGEST_LETTER) | (is_large & (widths > 15))) & ~is_heading
    kept = ~(is_panel | is_rule | is_frame | is_too_large | inside_any(boxes, figures))
    marks = np.concatenate([boxes[kept], *on_panels])
    is_letter = marks[:, 3] - marks[:, 1] >= max(_LOWEST_LETTER_PX, 0.55 * letter_px)
    small = marks[~is_letter & ((marks[:, 2:] - marks[:, :2]).max(axis=1) >= 0.13 * letter_px)]
    figures = np.concatenate([figures, screens[~inside_any(screens, figures)]])
    return Layers(foreground, marks[is_letter], small[small[:, 1].argsort()], figures, letter_px)


def inside_any(boxes: Floats, areas: Floats) -> NDArray[np.bool_]:
    """Which boxes have their centre in one of the areas."""
    xs, ys = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    inside = np.zeros(len(boxes), bool)
    for left, top, right, bottom in areas.tolist():
        inside |= (xs >= left) & (xs <= right) & (ys >= top) & (ys <= bottom)
    return inside


def _foreground_and_mask(grey: Pixels) -> tuple[Pixels, Pixels]:
    darkest, usual, brightest = np.quantile(grey[::7, ::7], (0.002, 0.45, 0.998))
    if brightest - usual > 3 * (usual - darkest) and usual < 110:  # Light print on a dark page.
        grey, usual = 255 - grey, 255 - usual
    level = _FAINTEST_INK
    if usual < 254:
        grey = _on_white(grey)
        # Paper has grain, and the other side shows through it. A little above Otsu's level keeps hairlines whole.
        otsu, _ = cv2.threshold(np.ascontiguousarray(grey[::3, ::3]), 0, 1, cv2.THRESH_OTSU)
        level = min(level, round(0.75 * otsu + 64))
    return grey, cv2.threshold(grey, level, 1, cv2.THRESH_BINARY_INV)[1]


def _on_white(grey: Pixels) -> Pixels:
    small = scaled(grey, min(1, 3 * _BACKGROUND_SIDE_PX / max(grey.shape)))
    brightest = cv2.dilate(small, np.ones((5, 5), np.uint8))[::3, ::3]
    paper = cv2.morphologyEx(brightest, cv2.MORPH_CLOSE, np.ones((_BACKGROUND_WINDOW,) * 2, np.uint8))
    # What is far darker than the paper is a picture, not a shadow.
    background = cv2.blur(np.maximum(paper, max(1, int(0.35 * np.quantile(paper, 0.9)))), (3, 3))
    return cv2.divide(grey, cv2.resize(background, grey.shape[::-1]), scale=255)


def _marks(mask: Pixels) -> tuple[Floats, Floats]:
    stats = components(mask)[2][1:].astype(np.float32)
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), stats[:, cv2.CC_STAT_AREA]


def _halftones(boxes: Floats, shape: tuple[int, ...]) -> tuple[NDArray[np.bool_], Floats]:
    """Which marks are small and lie more densely than letters can, and the boxes of the fields that they form."""
    cell_px = max(_SMALLEST_CELL_PX, max(shape) // _CELLS_A_SIDE)
    columns, rows = (boxes[:, :2] // cell_px).astype(np.intp).T
    counts = np.zeros((shape[0] // cell_px + 1, shape[1] // cell_px + 1), np.int32)
    np.add.at(counts, (rows, columns), 1)
    dense = (counts > _MOST_MARKS_A_CELL).view(np.uint8)
    is_near = cv2.dilate(dense, np.ones((3, 3), np.uint8))[rows, columns] > 0
    fields, cells = _marks(dense)
    return is_near & (boxes[:, 3] - boxes[:, 1] < 0.22 * cell_px), fields[cells > 8] * cell_px


def _letter_height(boxes: Floats, is_solid: NDArray[np.bool_]) -> float:
    """Large marks count for more, so that dirt does not decide. Solid ones are dots."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    likely = (heights >= _LOWEST_LETTER_PX) & (widths < 8 * heights) & (heights < 8 * widths)
    if (hollow := likely & ~is_solid).any():
        likely = hollow
    if not likely.any():
        return _LOWEST_LETTER_PX
    rough = weighted_median(heights[likely], np.minimum(heights[likely], 25) ** 2)
    near = heights[likely & (heights > 0.55 * rough) & (heights < 1.6 * rough)]
    return float(np.quantile(near, 0.35))


def _in_company(boxes: Floats, candidates: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which candidates stand beside another of about their height, as a headline's letters do."""
    indices = np.flatnonzero(candidates)[:_MOST_LARGE_MARKS]
    lefts, tops, rights, bottoms = boxes[indices].T
    heights, gaps = bottoms - tops, np.maximum(lefts[:, None] - rights, lefts - rights[:, None])
    shared = np.minimum.outer(bottoms, bottoms) - np.maximum.outer(tops, tops)
    beside = (shared > 0.6 * np.maximum.outer(heights, heights)) & (gaps > -0.2 * heights) & (gaps < 0.5 * heights)
    np.fill_diagonal(beside, False)
    result = np.zeros(len(boxes), bool)
    result[indices] = beside.any(axis=1)
    return result


def _are_filled(figures: Floats, mask: Pixels) -> NDArray[np.bool_]:
    """A scan's dark border has much ink too, but none in its middle."""
    middles = (
        mask[(3 * top + bottom) // 4 : (top + 3 * bottom) // 4, (3 * left + right) // 4 : (left + 3 * right) // 4]
        for left, top, right, bottom in figures.astype(int).tolist()
    )
    return np.array([cv2.countNonZero(middle) > _PICTURE_SHARE * middle.size for middle in middles], bool)


def _marks_on_panel(foreground: Pixels, panel: NDArray[np.int_], letter_px: float) -> Floats:
    """What is lighter or darker than a panel, if that is flat enough, and they are alike enough, to be letters."""
    left, top, right, bottom = panel
    part = foreground[top:bottom, left:right]
    ground = np.median(part[::3, ::3])
    found = [np.empty((0, 4), np.float32)]
    if (abs(part[::3, ::3] - ground) < 20).mean() > _SOLID_SHARE:
        for mask in part > ground + max(25, (255 - ground) / 2), part < ground - max(25, ground / 3):
            boxes, _ = _marks(mask.view(np.uint8))
            boxes = boxes[(boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < part.shape[::-1]).all(axis=1)]
            heights = boxes[:, 3] - boxes[:, 1]
            if len(boxes) and (abs(np.log(heights / max(0.8 * letter_px, np.median(heights)))) < 0.5).mean() > 0.55:
                found.append(boxes + np.tile(panel[:2], 2).astype(np.float32))
    return max(found, key=len)
