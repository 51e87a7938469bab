"""What the plate reader network's channels mean. These functions take numpy arrays or torch tensors.

The output is (..., 2 rows, 32 steps, channels). The channels are the CTC blank, the alphabet, the four
corners (x, y) of the view that would frame the text best, and a logit for "this is a plate".
"""

from typing import Any

import numpy as np

from edgeglyph.arrays import Floats, Quad
from edgeglyph.readers.quads import UNIT_SQUARE, transform

EXTRA_CHANNELS = 9
# Corners are offsets from the view's own, scaled to use the same int8 range as the logits.
_OFFSET_UNITS = (32, 16)
_FIRST_MARGINS = np.array([0.05, 0.09], np.float32)


def first_view(box: Quad) -> Quad:
    """The part of the picture that the reader sees first, for a plate's upright box."""
    return np.asarray(box + (box - box[[2, 3, 0, 1]]) * _FIRST_MARGINS)


def character_logits(output: Any) -> Any:
    """(..., steps, classes): the top row and then the bottom one, so that two-row plates read in order."""
    logits = output[..., :-EXTRA_CHANNELS]
    return logits.reshape(*logits.shape[:-3], -1, logits.shape[-1])


def corner_offsets(output: Any) -> Any:
    """(..., 8). Averaging every step's opinion also averages away the rounding to int8."""
    return output[..., -EXTRA_CHANNELS:-1].sum((-3, -2)) / (output.shape[-3] * output.shape[-2])


def plate_logit(output: Any) -> Any:
    return output[..., -1].sum((-2, -1)) / (output.shape[-3] * output.shape[-2])


def offsets_towards(target: Quad, view: Quad) -> Floats:
    """The corner offsets that lead from `view` to `target`."""
    offsets: Floats = (transform(target, view, UNIT_SQUARE) - UNIT_SQUARE) * _OFFSET_UNITS
    return offsets.ravel()


def follow_offsets(offsets: Floats, view: Quad) -> Quad:
    return transform(UNIT_SQUARE + offsets.reshape(4, 2) / _OFFSET_UNITS, UNIT_SQUARE, view)
