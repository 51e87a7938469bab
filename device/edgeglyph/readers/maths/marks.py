"""Which of a page's marks may be writing."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Floats, Pixels, weighted_median
from edgeglyph.readers.components import components
from edgeglyph.readers.paper.ink import Ink

_FAINT_MARK, _FAINT_DOT, _FAINT_PIXEL = 0.45, 0.25, 0.2
"""As shares of the pen's strength."""
_SLIVER_ASPECT = 3
_LOOSE_MARGIN, _FRAME_LENGTH = 0.6, 2.5
"""In symbol heights."""


def pen_mask(ink: Ink) -> Pixels:
    """The ink's mask without the rim of the paper, and without grain, creases and what is left of ruled lines."""
    count, numbered, stats, _ = components(ink.mask)
    if count == 1:
        return ink.mask
    rows, columns = np.nonzero(ink.mask)
    labels, strengths = np.asarray(numbered, np.int32)[rows, columns] - 1, ink.strength[rows, columns]
    stats = stats[1:]
    peaks = np.zeros(len(stats), np.uint8)
    np.maximum.at(peaks, labels, strengths)
    places = cv2.transform(np.stack([columns, rows], axis=1)[None].astype(np.float32), ink.to_picture)[0]
    kept = ~_rims(ink, places, labels, stats, peaks)
    if not kept.any():
        return np.zeros_like(ink.mask)
    pen = _pen_strength(peaks[kept], stats[kept])
    is_dot = stats[:, 2:4].max(axis=1) < 3 * ink.stroke_px
    # Compression leaves faint specks close beside strong strokes.
    around = cv2.dilate(ink.strength, np.ones((2 * math.ceil(1.5 * ink.stroke_px) + 1,) * 2, np.uint8))
    is_echo = np.bincount(labels, around[rows, columns] > 2.5 * peaks[labels].astype(float)) > 0
    kept &= peaks >= pen * np.where(is_dot & ~is_echo, _FAINT_DOT, _FAINT_MARK)
    mask = np.zeros_like(ink.mask)
    mask[rows, columns] = kept[labels] & (strengths >= _FAINT_PIXEL * pen)
    return mask


def likely_symbol_px(stats: Floats) -> float:
    """The median height of the marks that are not dots, bars or brackets."""
    widths, heights = stats[:, 2:4].T
    longer = np.maximum(widths, heights)
    marks = longer > 0.3 * np.quantile(longer[longer > 0.08 * min(longer.max(), 2 * heights.max())], 0.6)
    letters = marks & (heights > 0.4 * widths) & (heights < 2.6 * widths)
    return float(np.median(heights[letters] if letters.any() else longer[marks]))


def _pen_strength(peaks: Floats, stats: Floats) -> float:
    return weighted_median(peaks, np.sqrt(stats[:, cv2.CC_STAT_AREA]) * peaks.astype(float) ** 3)


def _rims(ink: Ink, places: Floats, labels: Floats, stats: Floats, peaks: Floats) -> NDArray[np.bool_]:
    """Slivers along the picture's edge. In a tight crop these may be writing, so there only a frame counts."""
    starts, ends = np.full((2, len(stats), 2), [[[np.inf]], [[-np.inf]]], np.float32)
    for axis in range(2):
        np.minimum.at(starts[:, axis], labels, places[:, axis])
        np.maximum.at(ends[:, axis], labels, places[:, axis])
    size, extents = np.array(ink.picture_size), ends - starts + 1
    margins = np.hstack([starts, size - 1 - ends])
    pixel_margins = np.minimum(places, size - 1 - places).min(axis=1)
    near_px = 2 + 0.015 * size.min()
    slivers = ((margins < near_px) & np.tile(extents[:, ::-1] > _SLIVER_ASPECT * extents, 2)).any(axis=1)
    hugging = np.bincount(labels, pixel_margins < near_px + ink.stroke_px) > 0.8 * stats[:, cv2.CC_STAT_AREA]
    others = ~(slivers | hugging)
    if not others.any():
        return np.zeros(len(stats), bool)
    others &= peaks >= _FAINT_MARK * _pen_strength(peaks[others], stats[others])
    symbol_px = likely_symbol_px(stats[others]) * np.linalg.norm(ink.to_picture[0, :2])
    if (margins[others].min(axis=0) > _LOOSE_MARGIN * symbol_px).sum() >= 3:
        return np.asarray(slivers | hugging)
    spans = (extents > 0.9 * size) & (extents > _FRAME_LENGTH * symbol_px)
    return np.asarray(hugging & spans.any(axis=1))
