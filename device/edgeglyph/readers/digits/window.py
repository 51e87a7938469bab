"""A meter's window: one row of evenly spaced digits, among frames and reflections that no threshold separates.

The network slides along the picture at several heights, and the best evenly spaced chain of its answers wins.
"""

from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Box, Floats, Pixels
from edgeglyph.readers.classifier import Classifier
from edgeglyph.readers.digits.views import cut_view
from edgeglyph.readers.digits.written import Number
from edgeglyph.readers.paper.ink import shrunk, to_grey
from edgeglyph.readers.quads import box_quad

_SIDE_PX = 640
_LONGEST_WINDOW = 16
_CELL_ASPECT = 0.6
_HEIGHT_SHARES = (1, 0.72, 0.52, 0.37)
_STEPS_PER_CELL = 4
_FAINTEST = 8


@dataclass(frozen=True)
class _Chain:
    score: float
    cells: list[Box]


def window_number(picture: Pixels, classifier: Classifier) -> Number | None:
    """The row of two or more digits that fills a third of the picture's height or more."""
    grey = to_grey(shrunk(picture, _SIDE_PX))
    height, width = grey.shape
    if height < 12 or not 0.7 * height < width < _LONGEST_WINDOW * height:
        return None
    scanner = _Scanner(grey, classifier)
    chains = []
    for share in _HEIGHT_SHARES:
        if (cell_px := share * height) >= 12:
            tops = np.linspace(0, height - cell_px, 1 + round((1 - share) / share / 0.25))
            chains += [scanner.chain(top, cell_px, _CELL_ASPECT, _STEPS_PER_CELL) for top in tops.tolist()]
    best = max(chains, key=lambda chain: chain.score)
    if len(best.cells) < 2:
        return None
    _, top, _, bottom = best.cells[0]
    cell_px = bottom - top
    aspect = float(np.clip(np.median(np.diff([cell[0] for cell in best.cells])) / cell_px, 0.45, 0.8))
    closer = [
        (top + shift * cell_px, scale * cell_px)
        for shift, scale in ((0, 1), (-0.1, 1), (0.1, 1), (0.07, 0.86), (-0.08, 1.16))
    ]
    best = max((scanner.chain(*band, aspect, 2 * _STEPS_PER_CELL) for band in closer), key=lambda chain: chain.score)
    if len(best.cells) < 2:
        return None
    chances = np.array([scanner.chances(nudged(cell)).mean(axis=0) for cell in best.cells])
    if np.median(chances[:, :-1].max(axis=1)) < 0.8:
        return None
    scale = len(picture) / height
    outline = scale * box_quad(*best.cells[0][:2], *best.cells[-1][2:])
    text = "".join(map(str, chances[:, :-1].argmax(axis=1)))
    return Number(text, chances[:, :-1].max(axis=1).tolist(), outline, 0.75 * scale * cell_px)


def nudged(box: Box) -> list[Box]:
    """A box, and others a little off it, whose answers are steadier together."""
    left, top, right, bottom = box
    across, down = max(1, round(0.07 * (right - left))), max(1, round(0.06 * (bottom - top)))
    moves = (
        (0, 0, 0, 0),
        (-across, 0, -across, 0),
        (across, 0, across, 0),
        (-across, -down, across, down),
        (across, down, -across, -down),
    )
    return [(left + a, top + b, right + c, bottom + d) for a, b, c, d in moves]


class _Scanner:
    def __init__(self, grey: Pixels, classifier: Classifier) -> None:
        self._grey, self._classifier = grey, classifier

    def chances(self, cells: list[Box]) -> Floats:
        return self._classifier.chances([cut_view(self._grey, cell) for cell in cells])

    def chain(self, top: float, cell_px: float, aspect: float, steps: int) -> _Chain:
        """The best chain of digits in one band."""
        width_px = aspect * cell_px
        starts = np.arange(-0.25 * width_px, self._grey.shape[1] - 0.7 * width_px, width_px / steps)
        cells = [(round(x), round(top), round(x + width_px), round(top + cell_px)) for x in starts.tolist()]
        if len(cells) <= steps:
            return _Chain(0, [])
        chances = self.chances(cells)
        sure = chances[:, :-1].max(axis=1)
        # Any upright edge resembles a 1, so a 1 says less for a chain than another digit does.
        gains = np.log((sure + 0.02) / (1.05 - sure)) * np.where((chances.argmax(axis=1) == 1) & (sure > 0.5), 0.5, 1)
        pitches = np.arange(0.6 * steps, 2.1 * steps, 0.25 if steps < 6 else 0.5)
        score, chosen = max(_spaced(gains.tolist(), pitch) for pitch in pitches.tolist())
        return _Chain(score, [cells[index] for index in chosen])


def _spaced(gains: list[float], pitch: float) -> tuple[float, list[int]]:
    """The indices, about `pitch` apart, whose gains add up to the most."""
    hops = [(hop, 25 * (hop / pitch - 1) ** 2) for hop in range(max(1, round(0.65 * pitch)), round(1.4 * pitch) + 1)]
    best: list[tuple[float, list[int]]] = []
    for index, gain in enumerate(gains):
        before = [(best[index - hop][0] - cost, index - hop) for hop, cost in hops if hop <= index]
        score, previous = max([(0, -1), *before])
        best.append((score + gain, [*best[previous][1], index] if previous >= 0 else [index]))
    return max(best)
