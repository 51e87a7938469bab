"""A meter's window: one row of evenly spaced digits, among frames and reflections that no threshold separates.

The network slides along the picture at several heights, and the best evenly spaced chain of its answers wins.
"""

from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Box, Floats, Pixels
from edgeglyph.readers.classifier import Classifier
from edgeglyph.readers.digits.views import cut_view
from edgeglyph.readers.digits.written import Number
from edgeglyph.readers.frames import shrunk, to_grey
from edgeglyph.readers.quads import box_quad, extent

_SIDE_PX = 640
_LONGEST_WINDOW = 16
_CELL_ASPECT = 0.6
_HEIGHT_SHARES = (1, 0.72, 0.52, 0.37)
_SHIFTS_AND_SCALES = ((0, 1), (-0.1, 1), (0.1, 1), (0.07, 0.86), (-0.08, 1.16))
_LOWEST_CELL_PX = 12
_STEPS_PER_CELL = 4
_FEWEST_DIGITS = 3
_SURE_AT_THE_END = 0.9


@dataclass(frozen=True, order=True)
class _Chain:
    score: float
    cells: list[Box]


def window_number(picture: Pixels, classifier: Classifier) -> Number | None:
    """The row of three or more digits that fills a third of the picture's height or more, or a lone digit."""
    grey = to_grey(shrunk(picture, _SIDE_PX))
    height, width = grey.shape
    if height < _LOWEST_CELL_PX or not 0.35 * height < width < _LONGEST_WINDOW * height:
        return None
    scanner = _Scanner(grey, classifier)
    if width < height:
        return _lone_digit(scanner.chances(nudged((0, 0, width, height))).mean(axis=0), picture)
    cells = scanner.best_cells()
    if len(cells) < _FEWEST_DIGITS:
        return None
    chances = np.array([scanner.chances(nudged(cell)).mean(axis=0) for cell in cells])[:, :-1]
    whole = True
    for end, rest in (0, np.s_[1:]), (-1, np.s_[:-1]):
        if chances[end].argmax() == 1 and chances[end, 1] < _SURE_AT_THE_END:  # Probably the window's own edge.
            whole &= chances[end, 1] < 0.5
            cells, chances = cells[rest], chances[rest]
    text = "".join(map(str, chances.argmax(axis=1)))
    if len(cells) < _FEWEST_DIGITS or chances.max(axis=1).mean() < 0.9 or set(text) == {"1"}:
        return None
    pitches = np.diff([cell[0] for cell in cells])
    if pitches.max() > 1.9 * pitches.min():  # Something between the digits was passed over.
        return None
    outline = len(picture) / height * box_quad(*cells[0][:2], *cells[-1][2:])
    return Number(text, chances.max(axis=1).tolist(), outline, 0.75 * extent(outline)[1], bool(whole))


def _lone_digit(chances: Floats, picture: Pixels) -> Number | None:
    digit = int(chances[:-1].argmax())
    outline = box_quad(0, 0, *picture.shape[1::-1])
    return Number(str(digit), [float(chances[digit])], outline, 0.75 * len(picture)) if chances[digit] > 0.9 else None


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

    def best_cells(self) -> list[Box]:
        """A coarse search of all bands, then a fine one about the best."""
        height = len(self._grey)
        bands = [
            (top, share * height)
            for share in _HEIGHT_SHARES
            if share * height >= _LOWEST_CELL_PX
            for top in np.linspace(0, (1 - share) * height, 1 + round(4 * (1 - share) / share)).tolist()
        ]
        cells = max(self._chain(*band, _CELL_ASPECT, _STEPS_PER_CELL) for band in bands).cells
        if len(cells) < _FEWEST_DIGITS:
            return []
        top, cell_px = cells[0][1], cells[0][3] - cells[0][1]
        aspect = float(np.clip(np.median(np.diff([cell[0] for cell in cells])) / cell_px, 0.45, 0.8))
        bands = [(top + shift * cell_px, scale * cell_px) for shift, scale in _SHIFTS_AND_SCALES]
        return max(self._chain(*band, aspect, 2 * _STEPS_PER_CELL) for band in bands).cells

    def _chain(self, top: float, cell_px: float, aspect: float, steps: int) -> _Chain:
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
        labels = chances.argmax(axis=1)
        # Neighbouring steps with one answer see one digit, unless they are a whole cell apart.
        sightings = np.cumsum(np.append(0, labels[1:] != labels[:-1])).tolist()
        pitches = steps * np.arange(0.65, 2.1, 0.065)
        score, chosen = max(_spaced(gains.tolist(), sightings, pitch, steps) for pitch in pitches.tolist())
        return _Chain(score, [cells[index] for index in chosen])


def _spaced(gains: list[float], sightings: list[int], pitch: float, cell: int) -> tuple[float, list[int]]:
    """The indices, about `pitch` apart, whose gains add up to the most."""
    hops = [(hop, 25 * (hop / pitch - 1) ** 2) for hop in range(max(1, round(0.65 * pitch)), round(1.4 * pitch) + 1)]
    scores: list[float] = []
    links = []
    for index, gain in enumerate(gains):
        score, link = 0.0, -1
        for hop, cost in hops:
            if (
                hop <= index
                and scores[index - hop] - cost > score
                and (hop > cell or sightings[index - hop] != sightings[index])
            ):
                score, link = scores[index - hop] - cost, index - hop
        scores.append(score + gain)
        links.append(link)
    chosen = [int(np.argmax(scores))]
    while links[chosen[-1]] >= 0:
        chosen.append(links[chosen[-1]])
    return max(scores), chosen[::-1]
