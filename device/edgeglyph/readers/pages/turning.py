"""Which way a page's lines run."""

import math

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.tilt import levelling, sharpest_rows_deg

_SAMPLED_LETTERS = 300
_FEWEST_LETTERS = 12


def lines_deg(letters: Floats, letter_px: float, least_agreement: float = 0.1) -> float:
    """Clockwise, from -45 to 135. Whether the page is then upside down, only reading it can tell.

    0 where the letters agree less than this, on a scale from 0 to 1.
    """
    if len(letters) < _FEWEST_LETTERS:
        return 0
    centres = (letters[:, :2] + letters[:, 2:]) @ np.array([0.5, 0.5j], np.complex64)
    # A letter's nearest neighbour is mostly in its own word.
    steps = centres[:: 1 + len(centres) // _SAMPLED_LETTERS, None] - centres
    nearest = steps[np.arange(len(steps)), np.where(steps == 0, np.inf, abs(steps)).argmin(axis=1)]
    doubled = np.exp(2j * np.angle(nearest)).mean()
    if abs(doubled) < least_agreement:
        return 0
    rough_deg = math.degrees(np.angle(doubled)) / 2
    rough_deg = 5 * round(((rough_deg + 45) % 180 - 45) / 5)
    if abs(rough_deg - 90 * round(rough_deg / 90)) <= 10:
        rough_deg = 90 * round(rough_deg / 90)
    level = centres * np.exp(-1j * math.radians(rough_deg))
    return rough_deg + sharpest_rows_deg(level.real, level.imag, letter_px / 3)


def turned(grey: Pixels, degrees: float) -> tuple[Pixels, Floats]:
    """The page with that tilt undone, and the (2, 3) matrix from places in it back to places in `grey`."""
    turn, size = levelling(degrees, grey.shape)
    centred = turn[:2].copy()
    centred[:, 2] += centred[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from a pixel's centre.
    return cv2.warpAffine(grey, centred, size, borderValue=(255,)), np.linalg.inv(turn)[:2]
