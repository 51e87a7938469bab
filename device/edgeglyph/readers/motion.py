"""Measuring and undoing the sideways smear of a moving subject."""

from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Floats

_STEPS_PER_PIXEL = 4


@dataclass(frozen=True)
class Smear:
    length_px: float
    evidence: float
    """Depth of the cepstrum's dip: about 1 for a clean smear, and near 0 for a sharp picture."""


def find_smear(grey: Floats, shortest_px: float, longest_px: float) -> Smear:
    """A smear cancels evenly spaced frequencies, which shows as a dip at its length in the cepstrum."""
    width = grey.shape[1]
    first, last = round(shortest_px * _STEPS_PER_PIXEL), round(min(longest_px, width / 2) * _STEPS_PER_PIXEL)
    if first >= last:
        return Smear(0.0, 0.0)
    slopes = np.diff(grey, axis=1) * np.hanning(width - 1)
    power = (np.abs(np.fft.rfft(slopes, 2 * width, axis=1)) ** 2).mean(axis=0)
    spectrum = np.log(power + 1e-3)
    cepstrum = np.fft.irfft(spectrum - spectrum.mean(), 2 * width * _STEPS_PER_PIXEL) * _STEPS_PER_PIXEL
    dip = first + int(np.argmin(cepstrum[first : last + 1]))
    return Smear(dip / _STEPS_PER_PIXEL, -float(cepstrum[dip]))


def unsmear(grey: Floats, length_px: float, damping: float) -> Floats:
    """Wiener deconvolution of each row. More `damping` gives less noise and less detail."""
    mirrored = np.hstack([grey, grey[:, ::-1]])
    frequencies = np.fft.rfftfreq(mirrored.shape[1])
    smear = np.sinc(frequencies * length_px) / np.sinc(frequencies)
    gain = smear / (smear**2 + damping * (2 * np.sin(np.pi * frequencies)) ** 2)
    restored = np.fft.irfft(np.fft.rfft(mirrored, axis=1) * gain, axis=1)
    return restored[:, : grey.shape[1]].astype(np.float32)
