"""The order in which people read the words of a photo."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.readers.reading import reading_order
from edgeglyph.readers.text.ribbons import Ribbon

_WIDEST_GAP, _WIDEST_OVERLAP, _LARGEST_STEP = 2.5, 1.0, 0.6
"""In heights."""
_SHARPEST_TURN_RAD = 1.0


def word_order(words: Sequence[Ribbon]) -> list[int]:
    """Words follow each other along their line, however it runs. Lines go from the top of the writing."""
    if len(words) < 2:
        return list(range(len(words)))
    spines = [word.spine @ [1, 1j] for word in words]
    starts, seconds, last_but_ones, ends = np.array([spine[[0, 1, -2, -1]] for spine in spines]).T
    entering, leaving = np.exp(1j * np.angle([seconds - starts, ends - last_but_ones]))
    heights = np.array([word.height_px for word in words])
    links = []
    for index, height in enumerate(heights):
        gaps = (starts - ends[index]) * np.exp(-1j * np.angle(entering + leaving[index])) / np.maximum(height, heights)
        fits = (gaps.real > -_WIDEST_OVERLAP) & (gaps.real < _WIDEST_GAP) & (abs(gaps.imag) < _LARGEST_STEP)
        fits &= abs(np.angle(entering / leaving[index])) < _SHARPEST_TURN_RAD
        links += [(abs(gaps[other]), index, other) for other in np.flatnonzero(fits).tolist()]
    line_of = {index: [index] for index in range(len(words))}
    for _, first, second in sorted(links):
        line, rest = line_of[first], line_of[second]
        if line is not rest and line[-1] == first and rest[0] == second:
            line += rest
            line_of |= dict.fromkeys(rest, line)
    lines = [line for index, line in line_of.items() if line[0] == index]
    turn = cv2.getRotationMatrix2D((0, 0), float(np.angle((ends - starts).sum(), deg=True)), 1)[:, :2].T
    outlines = [np.concatenate([words[index].grown(0, -0.2).polygon for index in line]) @ turn for line in lines]
    return [index for number in reading_order(outlines) for index in lines[number]]
