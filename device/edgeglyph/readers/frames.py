"""Preparing a whole picture for a finder."""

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


def brighten(frame: Pixels) -> Pixels:
    """Lift a dim frame, which would otherwise use only a few of the network's input levels."""
    if np.count_nonzero(frame[::8, ::8, 1] > _DIM_LEVEL) > 8:  # Plainly bright, which is quick to see.
        return frame
    brightest = int(scaled(frame, 0.25).max())  # Of small spots, so that noise does not count but a lit plate does.
    return frame if brightest >= _DIM_LEVEL else cv2.convertScaleAbs(frame, alpha=230 / max(brightest, 14))
