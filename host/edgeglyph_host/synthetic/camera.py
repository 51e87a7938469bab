"""What viewpoint, light, lens and compression do to a picture."""

import functools
import math
import random

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.readers.frames import brighten
from edgeglyph.readers.quads import box_quad
from edgeglyph_host.synthetic.sheet import clouds

_NOISE_VALUES = 1 << 22


def seen_at_an_angle(rng: random.Random, aspect: float, strength: float = 1) -> Quad:
    """The corners of a plate about 1 wide, centred on 0."""
    quad = box_quad(-0.5, -0.5 / aspect, 0.5, 0.5 / aspect)
    turned = rng.uniform(-1, 1) * rng.random() * strength
    quad[:, 1] *= (1 + turned * 0.2 * quad[:, 0]) * (1 + 0.55 * abs(turned)) * rng.uniform(0.85, 1.05)
    quad[:, 1] += quad[:, 0] * turned * rng.uniform(-0.3, 0.3)
    quad[:, 0] += quad[:, 1] * rng.gauss(0, 0.08) * strength
    degrees = rng.gauss(0, 3) if rng.random() < 0.7 else rng.uniform(-27, 27)
    sine, cosine = math.sin(math.radians(degrees * strength)), math.cos(math.radians(degrees * strength))
    return np.asarray(quad @ np.array([[cosine, sine], [-sine, cosine]]), np.float32)


def paste(canvas: Pixels, picture: Pixels, quad: Quad) -> None:
    corners = box_quad(0, 0, picture.shape[1], picture.shape[0])
    matrix = cv2.getPerspectiveTransform(corners - 0.5, (quad - 0.5).astype(np.float32))
    cv2.warpPerspective(picture, matrix, (canvas.shape[1], canvas.shape[0]), canvas, borderMode=cv2.BORDER_TRANSPARENT)


def smear(image: Pixels, length_px: float, degrees: float = 0) -> Pixels:
    """Motion blur of any length, whole or not."""
    reach = math.ceil(length_px / 2)
    line: Floats = np.clip(length_px / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 0, 1).astype(np.float32)[None]
    if degrees:
        square = np.pad(line, ((reach, reach), (0, 0)))
        line = cv2.warpAffine(square, cv2.getRotationMatrix2D((reach, reach), degrees, 1), square.shape)
    return cv2.filter2D(image, -1, line / line.sum())


def light(rng: random.Random, image: Floats) -> Floats:
    """Uneven light, a cast shadow and glare, on a grey picture."""
    height, width = image.shape
    if rng.random() < 0.5:
        image = image * (1 - rng.uniform(0, 0.6) * clouds(rng, width, height, rng.randint(2, 5), 2))
    if rng.random() < 0.2:
        shade = np.ones_like(image)
        edge = height * rng.uniform(0.3, 0.6)
        left, right = (round(edge + height * rng.gauss(0, 0.08)) for _ in range(2))
        cv2.fillPoly(shade, [np.array([[0, 0], [width, 0], [width, right], [0, left]])], (rng.uniform(0.3, 0.8),))
        image = image * cv2.blur(shade, (3, rng.randint(1, 9)))
    if rng.random() < 0.06:
        image = image + rng.uniform(60, 200) * clouds(rng, width, height, 9, 5) ** 6
    return image


def develop(rng: random.Random, image: Floats, *, dark: bool = False) -> Pixels:
    """Exposure, noise, sharpening and compression. `dark` leaves only a few counts of signal."""
    if rng.random() < 0.5:
        image = 255 * cv2.pow(np.maximum(image, 0) / 255, math.exp(rng.uniform(-0.5, 0.5)))
    if dark:
        gain = 0.04 * 4.5 ** rng.random()
        image = image * gain + noise(rng, image) * rng.uniform(1.2, 2.3)
    else:
        gain = rng.uniform(1.1, 1.5) if rng.random() < 0.1 else rng.uniform(0.4, 1.1)
        image = image * gain + rng.uniform(0, 30) + noise(rng, image) * (6 * rng.random() ** 3)
        if rng.random() < 0.35:
            image = image + (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 1.8))) * rng.uniform(0.3, 1.6)
    pixels = cv2.convertScaleAbs(np.maximum(image, 0))
    if rng.random() < (0.2 if dark else 0.7):
        return compress(pixels, rng.randint(80, 95) if dark else rng.randint(35, 92))
    return pixels


def spoil(rng: random.Random, tile: Pixels, object_px: float) -> Pixels:
    """Other colours, light, blur and noise, followed by the shipped brightening."""
    saturation = 0 if rng.random() < 0.15 else rng.uniform(0.5, 1.4)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    mixing = (mixing[::-1] if rng.random() < 0.15 else mixing) * [[rng.uniform(0.88, 1.12)] for _ in range(3)]
    levels = np.linspace(0, 1, 256) ** math.exp(rng.uniform(-0.5, 0.7)) * rng.uniform(150, 310) + rng.uniform(-15, 25)
    tile = cv2.LUT(cv2.transform(tile, mixing), levels.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.15:
        tile = smear(tile, max(1.5, object_px * rng.uniform(0.03, 0.12)))
    if rng.random() < 0.35:
        gain, counts = (rng.uniform(0.08, 0.3), 1.5) if rng.random() < 0.35 else (1, 8)
        tile = cv2.convertScaleAbs(np.maximum(tile * np.float32(gain) + noise(rng, tile) * rng.uniform(0, counts), 0))
    return brighten(tile)


def compress(pixels: Pixels, quality: int) -> Pixels:
    decoded = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_UNCHANGED)
    assert decoded is not None
    return decoded


def noise(rng: random.Random, like: Pixels) -> Floats:
    """Normal noise of this shape. A slice of one long series is far quicker than fresh numbers."""
    if like.size > _NOISE_VALUES:
        return np.random.default_rng(rng.getrandbits(32)).standard_normal(like.shape, np.float32)
    start = rng.randint(0, _NOISE_VALUES - like.size)
    return _noise_series()[start : start + like.size].reshape(like.shape)


@functools.cache
def _noise_series() -> Floats:
    return np.random.default_rng(0).standard_normal(_NOISE_VALUES, np.float32)
