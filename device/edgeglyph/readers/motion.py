"""Measuring and undoing the sideways smear of a moving subject."""

import functools
from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Floats

_SPECTRUM_SIZE = 320
_LENGTHS_PX = np.geomspace(3, 24, 140)


@dataclass(frozen=True)
class Smear:
    length_px: float
    evidence: float
    """Near 1 for a clean smear, and seldom above 0.4 for a sharp picture."""


def find_smear(grey: Floats, shortest_px: float, longest_px: float) -> Smear:
    """A smear cancels evenly spaced frequencies. Find the length whose notches best match the rows' spectrum."""
    possible = np.flatnonzero((shortest_px <= _LENGTHS_PX) & (min(longest_px, grey.shape[1] / 4) >= _LENGTHS_PX))
    if not len(possible):
        return Smear(0.0, 0.0)
    slopes = np.diff(grey[::2, :_SPECTRUM_SIZE], axis=1)
    power = (np.abs(np.fft.rfft(slopes * np.hanning(slopes.shape[1]), _SPECTRUM_SIZE, axis=1)) ** 2).mean(axis=0)
    matches = (_notch_filters()[possible] * np.log(power + 1e-3)).sum(axis=1)
    return Smear(float(_LENGTHS_PX[possible[matches.argmax()]]), float(matches.max()))


@functools.cache
def _notch_filters() -> Floats:
    """For each length, weights that measure the depth of its first two notches and ignore any smooth trend."""
    cycles = _LENGTHS_PX[:, None] * np.fft.rfftfreq(_SPECTRUM_SIZE)
    filters = np.zeros_like(cycles)
    for row, phase in zip(filters, cycles, strict=True):
        band = (phase > 0.3) & (phase < 2.6)
        notches, trends = np.log(np.sinc(phase[band]) ** 2 + 0.003), np.vander(phase[band], 4)
        notches -= trends @ np.linalg.lstsq(trends, notches, rcond=None)[0]
        row[band] = notches / (notches @ notches)
    return filters


def unsmear(grey: Floats, length_px: float, damping: float) -> Floats:
    """Wiener deconvolution of each row. More `damping` gives less noise and less detail."""
    mirrored = np.hstack([grey, grey[:, ::-1]])
    frequencies = np.fft.rfftfreq(mirrored.shape[1])
    smear = np.sinc(frequencies * length_px) / np.sinc(frequencies)
    gain = smear / (smear**2 + damping * (2 * np.sin(np.pi * frequencies)) ** 2)
    restored = np.fft.irfft(np.fft.rfft(mirrored, axis=1) * gain, axis=1)
    return restored[:, : grey.shape[1]].astype(np.float32)
