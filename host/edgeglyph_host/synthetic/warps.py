"""Small views of a picture, turned, slanted and bent as hands and cameras do."""

import functools
import math
import random

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels

_FIELDS = 512


def smooth_field(rng: random.Random, size: tuple[int, int]) -> Floats:
    """(height, width, 2) slowly changing values, with a spread of about 1."""
    return rng.choice(_smooth_fields(size))


def noise(rng: random.Random, size: tuple[int, int]) -> Floats:
    """(height, width) normal noise."""
    return rng.choice(_noises(size))


def warped_view(
    rng: random.Random,
    picture: Pixels,
    centre: tuple[float, float],
    extent: tuple[float, float],
    size: tuple[int, int],
    *,
    turn_deg: float,
    slant: float,
    bend: float,
    border: int = cv2.BORDER_CONSTANT,
) -> Pixels:
    """The box `extent` wide and high about `centre`, at `size`. The distortions are standard deviations."""
    angle, shear = math.radians(rng.gauss(0, turn_deg)), rng.gauss(0, slant)
    cosine, sine = math.cos(angle), math.sin(angle)
    width, height = extent
    to_picture = [
        [width * cosine, height * (shear * cosine - sine), centre[0] - 0.5],
        [width * sine, height * (shear * sine + cosine), centre[1] - 0.5],
    ]
    places = cv2.transform(cv2.scaleAdd(smooth_field(rng, size), bend, _grid(size)), np.array(to_picture))
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=border)


@functools.cache
def _grid(size: tuple[int, int]) -> Floats:
    return np.stack(np.meshgrid(*((np.arange(side) + 0.5) / side - 0.5 for side in size)), 2).astype(np.float32)


@functools.cache
def _smooth_fields(size: tuple[int, int]) -> list[Floats]:
    rng = np.random.default_rng(0)
    coarse = (rng.standard_normal((side, side, 2), np.float32) for side in rng.integers(3, 6, 8 * _FIELDS))
    return [cv2.resize(field, size, interpolation=cv2.INTER_CUBIC) for field in coarse]


@functools.cache
def _noises(size: tuple[int, int]) -> list[Floats]:
    return list(np.random.default_rng(0).standard_normal((_FIELDS, size[1], size[0]), np.float32))


def cut_to_ink(ink: Pixels) -> Pixels:
    left, top, width, height = cv2.boundingRect((ink > ink.max() // 4).view(np.uint8))
    return ink[top : top + height, left : left + width] if width else ink
