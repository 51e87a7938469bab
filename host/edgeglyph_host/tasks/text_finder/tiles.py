"""Training tiles for the word finder, and the maps that it should give for them."""

import math
import random

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.frames import PADDING_LEVEL, scaled
from edgeglyph.readers.quads import bounds
from edgeglyph.readers.text import finder
from edgeglyph.readers.text.finder import CELL_PX, MAPS
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import Example
from edgeglyph_host.labels.words import ribbon_of, words_of
from edgeglyph_host.training.photos import PackedPhoto

WEIGHT = MAPS
_LONGEST_SIDE_PX = 800
_LOWEST_WORD_PX = 6.5
_CORE_HEIGHT, _CORE_GAP = 0.44, 0.25
"""In heights of the word."""


class Photo(PackedPhoto):
    def __init__(self, example: Example) -> None:
        if example.cropped:
            raise DataError(f"{example.path}: its text has no outline; text_finder learns from whole photos")
        picture = example.picture()
        super().__init__(picture, _LONGEST_SIDE_PX, quality=93)
        self.words: list[Ribbon] = []
        self.ignored: list[Ribbon] = []
        for word in words_of(example, picture):
            (self.ignored if word.text is None else self.words).append(ribbon_of(word).moved(np.eye(2, 3) * self.scale))


def cut_tile(rng: random.Random, photo: Photo, side_px: int) -> tuple[Pixels, list[Ribbon], list[Ribbon]]:
    """A randomly placed, turned and scaled part of a photo, with its words and its ignored regions."""
    picture = photo.pixels()
    height, width = picture.shape[:2]
    scale = 560 / max(height, width) * 2 ** rng.uniform(-0.6, 0.5)
    centre = np.array([width * rng.uniform(0.2, 0.8), height * rng.uniform(0.2, 0.8)])
    if photo.words and rng.random() < 0.88:
        focus = rng.choice(photo.words)
        centre = focus.spine.mean(axis=0)
        if not 10 < focus.height_px * scale < 130:
            scale = min(2.5, 12 * 2 ** rng.uniform(0, 2) / focus.height_px)
    if scale < 0.7:
        picture = scaled(picture, scale)
    degrees = rng.choices((rng.gauss(0, 4), rng.uniform(-45, 45), rng.uniform(-180, 180)), (70, 20, 10))[0]
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, scale)
    matrix[0] *= 2 ** rng.uniform(-0.3, 0.3)
    matrix[:, 2] = [rng.uniform(0.25, 0.75) * side_px for _ in range(2)] - matrix[:, :2] @ centre
    from_small = matrix * [width / picture.shape[1], height / picture.shape[0], 1]
    from_small[:, 2] += from_small[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from a pixel's centre.
    tile = cv2.warpAffine(picture, from_small, (side_px, side_px), borderValue=(PADDING_LEVEL,) * 3)
    return tile, [word.moved(matrix) for word in photo.words], [word.moved(matrix) for word in photo.ignored]


def target_maps(words: list[Ribbon], ignored: list[Ribbon], side_px: int) -> Floats:
    """(rows, columns, MAPS + 1): 1 in the cores, the other maps without their gains, and each cell's weight."""
    maps = np.zeros((side_px // CELL_PX, side_px // CELL_PX, MAPS + 1), np.float32)
    weights = np.ones(maps.shape[:2], np.float32)
    for region in ignored + [word for word in words if word.height_px < _LOWEST_WORD_PX]:
        cv2.fillPoly(weights, [np.round(region.polygon / CELL_PX - 0.5).astype(np.int32)], (0,))
    maps[..., WEIGHT] = weights
    for word in words:
        if word.height_px >= _LOWEST_WORD_PX:
            _draw(maps, word)
    return maps


def _draw(maps: Floats, word: Ribbon) -> None:
    left, top, right, bottom = (max(0, int(side / CELL_PX)) for side in bounds(word.grown(0.3, 0.1).polygon))
    area = maps[top : bottom + 1, left : right + 1]
    if not area.size:
        return
    rows, columns = np.indices(area.shape[:2])
    places = (columns + left + 0.5 + 1j * (rows + top + 0.5)) * CELL_PX
    spine, downwards = (each[:, 0] + 1j * each[:, 1] for each in (word.spine, word.bottom - word.top))
    lengths = np.diff(word.distances_px)
    headings = np.exp(1j * np.angle(np.diff(spine)))
    from_starts = (np.expand_dims(places, -1) - spine[:-1]) / headings
    nearest = abs(from_starts - from_starts.real.clip(0, lengths)).argmin(axis=-1)
    local, heading = np.take_along_axis(from_starts, nearest[..., None], -1)[..., 0], headings[nearest]
    along = word.distances_px[nearest] + local.real
    # Across the word's direction, since a slanted word's ends are longer than it is high.
    heights = abs((np.interp(along, word.distances_px, downwards) / heading).imag).clip(CELL_PX)
    to_end = np.minimum(along, word.length_px - along)
    gap_px = min(_CORE_GAP * word.height_px, word.length_px / 4) + 1
    core = (abs(local.imag) < np.maximum(_CORE_HEIGHT * heights, 1.2 * CELL_PX) / 2) & (to_end > gap_px)
    near = (abs(local.imag) < 0.6 * heights) & (to_end > -0.3 * heights)
    # Each word counts about alike, whatever its size.
    area[near & (area[..., finder.CORE] == 0), WEIGHT] = weight = min(3, max(0.3, math.sqrt(40 / max(1, core.sum()))))
    to_spine = -1j * local.imag * heading / heights
    sizes = np.log(heights / finder.USUAL_HEIGHT_PX), np.minimum(to_end / heights, finder.FURTHEST_END)
    values = 1, to_spine.real, to_spine.imag, (heading**2).real, (heading**2).imag, *sizes, weight
    area[core] = np.stack(np.broadcast_arrays(*values), axis=-1)[core]
