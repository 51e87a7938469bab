"""Hard conditions, applied to a labelled photo before it is read."""

import random
from collections.abc import Callable

import cv2
import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.quads import extent
from edgeglyph_host.synthetic import camera

Spoilt = tuple[Pixels, list[Quad]]


def tilt(picture: Pixels, plates: list[Quad], degrees: float) -> Spoilt:
    """Turn the photo anticlockwise about its first plate."""
    height, width = picture.shape[:2]
    centre = plates[0].mean(axis=0).tolist() if plates else (width / 2, height / 2)
    matrix = cv2.getRotationMatrix2D(centre, degrees, 1)
    return cv2.warpAffine(picture, matrix, (width, height)), [cv2.transform(quad[None], matrix)[0] for quad in plates]


def darken(picture: Pixels, rng: random.Random, light_share: float, noise_counts: float) -> Pixels:
    dim = picture * np.float32(light_share) + camera.noise(rng, picture) * noise_counts
    return cv2.convertScaleAbs(np.maximum(dim, 0))


def blur(picture: Pixels, plates: list[Quad], width_share: float) -> Pixels:
    """Horizontal motion blur, by a share of the first plate's width."""
    return camera.smear(picture, width_share * (extent(plates[0])[0] if plates else 100))


CONDITIONS: dict[str, Callable[[Pixels, list[Quad], random.Random], Spoilt]] = {
    "plain": lambda picture, plates, rng: (picture, plates),
    "tilt-left": lambda picture, plates, rng: tilt(picture, plates, 15),
    "tilt-right": lambda picture, plates, rng: tilt(picture, plates, -15),
    "dark": lambda picture, plates, rng: (darken(picture, rng, 0.1, 3), plates),
    "blur": lambda picture, plates, rng: (blur(picture, plates, 0.08), plates),
}
