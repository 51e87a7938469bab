"""Making a picture smaller, grey or brighter for a network."""

import math

import cv2
import numpy as np

from edgeglyph.arrays import Pixels

PADDING_LEVEL = 114
_DIM_LEVEL = 140


def scaled(picture: Pixels, scale: float) -> Pixels:
    """Halving first averages as INTER_AREA would, in a fifth of its time."""
    width, height = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    while picture.shape[1] >= 2 * width and picture.shape[0] >= 2 * height:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, (width, height))


def shrunk(picture: Pixels, side_px: int) -> Pixels:
    """By a whole factor, which is several times quicker than by any other."""
    factor = math.ceil(max(picture.shape[:2]) / side_px)
    if factor == 1:
        return picture
    height, width = (max(1, side // factor) for side in picture.shape[:2])
    return cv2.resize(picture[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)


def to_grey(picture: Pixels) -> Pixels:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture


def stretched(grey: Pixels) -> Pixels:
    """With its contrast stretched to 0..255."""
    darkest, brightest, _, _ = cv2.minMaxLoc(grey)
    gain = 255 / max(brightest - darkest, 1)
    return cv2.convertScaleAbs(grey, alpha=gain, beta=-darkest * gain)


def brighten(frame: Pixels) -> Pixels:
    """Lift a dim frame, which would otherwise use only a few of the network's input levels."""
    if np.count_nonzero(frame[::8, ::8, 1] > _DIM_LEVEL) > 8:  # Plainly bright, which is quick to see.
        return frame
    brightest = int(scaled(frame, 0.25).max())  # Of small spots, so that noise does not count but a lit plate does.
    return frame if brightest >= _DIM_LEVEL else cv2.convertScaleAbs(frame, alpha=230 / max(brightest, 14))
