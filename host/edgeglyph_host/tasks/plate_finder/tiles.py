"""Training tiles for the finder, and the maps that it should give for them."""

import math
import random

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.readers.frames import PADDING_LEVEL, scaled
from edgeglyph.readers.plates.finder import CELL_PX
from edgeglyph.readers.quads import bounds, extent
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import Example
from edgeglyph_host.training.photos import PackedPhoto

_LONGEST_SIDE_PX = 1024
_NARROWEST_PLATE_PX = 8


class Photo(PackedPhoto):
    def __init__(self, example: Example) -> None:
        if example.cropped:
            raise DataError(f"{example.path}: its plate has no box; plate_finder learns from whole photos with boxes")
        picture = example.picture()
        super().__init__(picture, _LONGEST_SIDE_PX, quality=95)
        self.plates = [plate.quad(picture) * self.scale for plate in example.plates]


def cut_tile(
    rng: random.Random, picture: Pixels, plates: list[Quad], size: tuple[int, int], scale: float | None = None
) -> tuple[Pixels, list[Quad]]:
    """A randomly placed, turned and (unless `scale` is given) scaled part of a photo, and its plates there."""
    height, width = picture.shape[:2]
    focus = rng.choice(plates) if plates and rng.random() < 0.85 else None
    if scale is None:
        scale = 384 / max(height, width) * 2 ** rng.uniform(-0.6, 0.9)
        if focus is not None and rng.random() < 0.45:
            scale = min(3, 11 * 2 ** rng.uniform(0, 4.2) / extent(focus)[0])
    if scale < 0.7:
        picture = scaled(picture, scale)
    to_small = picture.shape[1] / width
    centre = np.array([width * rng.random(), height * rng.random()]) if focus is None else focus.mean(axis=0)
    degrees = rng.uniform(-20, 20) if rng.random() < 0.2 else rng.gauss(0, 2)
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, scale / to_small)
    matrix[0] *= 2 ** rng.uniform(-0.25, 0.15) * rng.choice((1, 1, 1, -1))
    target = np.array([rng.uniform(0.15, 0.85) * side for side in size])
    matrix[:, 2] = target - matrix[:, :2] @ (centre * to_small)
    tile = cv2.warpAffine(picture, matrix, size, borderValue=(PADDING_LEVEL,) * 3)
    return tile, [cv2.transform((quad * to_small - 0.5)[None], matrix)[0] + 0.5 for quad in plates]


def target_maps(plates: list[Quad], size: tuple[int, int]) -> Floats:
    """(rows, columns, 6): heat, the four maps of a box, and the box's weight. A heat of -1 means "ignore"."""
    ys, xs = np.mgrid[: size[1] // CELL_PX, : size[0] // CELL_PX] + 0.5
    maps = np.zeros((*xs.shape, 6), np.float32)
    for quad in plates:
        left, top, right, bottom = np.divide(bounds(quad), CELL_PX)
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        dx, dy = x - xs, y - ys
        if width * CELL_PX < _NARROWEST_PLATE_PX or not (0 < x < xs.shape[1] and 0 < y < xs.shape[0]):
            maps[(abs(dx) < width / 2 + 0.5) & (abs(dy) < height / 2 + 0.5) & (maps[..., 0] == 0), 0] = -1
            continue
        heat = np.exp(-0.5 * ((dx / max(0.55, 0.14 * width)) ** 2 + (dy / max(0.55, 0.14 * height)) ** 2))
        heat /= heat.max()
        log_size = (np.full_like(heat, math.log(max(0.2, side))) for side in (width, height))
        own = np.stack([heat, dx, dy, *log_size, heat / heat.sum() * (heat > 0.1)], axis=-1)
        nearest = heat > np.maximum(maps[..., 0], 0.01)
        maps[nearest] = own[nearest]
    return maps
