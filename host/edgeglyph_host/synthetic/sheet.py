"""A small painting surface."""

import random
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels

Colour = tuple[float, float, float]


def grey(level: float) -> Colour:
    return level, level, level


def tint(rng: random.Random, darkest: float, brightest: float, spread: float = 30) -> Colour:
    level = rng.uniform(darkest, brightest)
    red, green, blue = (min(255, max(0, level + rng.uniform(-spread, spread))) for _ in range(3))
    return red, green, blue


def resize(image: Pixels, width: float, height: float) -> Pixels:
    size = max(1, round(width)), max(1, round(height))
    shrinks_much = size[0] < 0.6 * image.shape[1] or size[1] < 0.6 * image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks_much else cv2.INTER_LINEAR)


def clouds(rng: random.Random, width: int, height: int, columns: int, rows: int) -> Floats:
    """Smooth noise from 0 to 1, with this many random values across and down."""
    values = np.frombuffer(rng.randbytes(rows * columns), np.uint8).reshape(rows, columns)
    return cv2.resize(values.astype(np.float32) / 255, (width, height))


def texture(rng: random.Random, photos: Sequence[Pixels], width: int, height: int) -> Pixels:
    """A random part of one of the photos, or smooth noise where there are none."""
    if not photos:
        return (clouds(rng, width, height, rng.randint(2, 12), rng.randint(2, 12)) * 255).astype(np.uint8)
    photo = rng.choice(photos)
    part_width = max(1, round(photo.shape[1] * rng.uniform(0.1, 0.7)))
    part_height = max(1, round(photo.shape[0] * rng.uniform(0.05, 0.5)))
    x, y = rng.randint(0, photo.shape[1] - part_width), rng.randint(0, photo.shape[0] - part_height)
    return cv2.resize(photo[y : y + part_height, x : x + part_width], (width, height))


class Sheet:
    """Positions are shares of the sheet's width and height. Grey sheets are three times quicker."""

    def __init__(self, width: int, height: int, colour: Colour, *, in_colour: bool) -> None:
        self.width, self.height = width, height
        self.pixels: Floats = np.empty((height, width, 3) if in_colour else (height, width), np.float32)
        self.pixels[:] = self._paint(colour)

    def stamp(
        self, ink: Pixels, left: float, top: float, right: float, bottom: float, colour: Colour, opacity: float = 1
    ) -> None:
        """Paint through a mask of 0..255, stretched over the box."""
        x, y = round(left * self.width), round(top * self.height)
        mask = resize(ink, (right - left) * self.width, (bottom - top) * self.height)[max(0, -y) :, max(0, -x) :]
        area = self.pixels[max(0, y) :, max(0, x) :][: mask.shape[0], : mask.shape[1]]
        cover = mask[: area.shape[0], : area.shape[1]] * np.float32(opacity / 255)
        area += (self._paint(colour) - area) * (cover[..., None] if area.ndim == 3 else cover)

    def box(self, left: float, top: float, right: float, bottom: float, colour: Colour, line_px: int = -1) -> None:
        cv2.rectangle(self.pixels, self._at(left, top), self._at(right, bottom), self._paint(colour).tolist(), line_px)

    def disc(self, x: float, y: float, radius_px: float, colour: Colour, line_px: int = -1) -> None:
        cv2.circle(self.pixels, self._at(x, y), round(radius_px), self._paint(colour).tolist(), line_px)

    def polygon(self, points: Sequence[tuple[float, float]], colour: Colour) -> None:
        cv2.fillPoly(self.pixels, [np.array([self._at(x, y) for x, y in points])], self._paint(colour).tolist())

    def _at(self, x: float, y: float) -> tuple[int, int]:
        return round(x * (self.width - 1)), round(y * (self.height - 1))

    def _paint(self, colour: Colour) -> Floats:
        red, green, blue = colour
        return np.array(colour if self.pixels.ndim == 3 else [0.299 * red + 0.587 * green + 0.114 * blue], np.float32)
