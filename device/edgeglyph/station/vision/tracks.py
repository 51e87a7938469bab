"""Following one plate from frame to frame."""

import math

from edgeglyph.arrays import Pixels
from edgeglyph.sources.frames import Box
from edgeglyph.station.texts import alike
from edgeglyph.station.vision.evidence import HISTORY, VOTERS, Consensus, combine
from edgeglyph.station.vision.spots import Spot

_STILL_SHARE = 0.2
_REACH_WIDTHS = 4
_LEGIBLE = 0.5
_LONGEST_GUESS_S = 0.3


class Track:
    def __init__(self, spot: Spot, time_s: float) -> None:
        self.spot = spot
        self.first_box = self.rest_box = spot.box
        self.born_s = self.seen_s = self.moved_s = time_s
        self.consensus = Consensus("", 0.0, 0)
        self.picture: Pixels | None = None
        self._reads: list[Spot] = []
        self._speed_px_s = 0.0, 0.0
        self._count(spot)

    @property
    def accepted_reads(self) -> int:
        return sum(read.accepted for read in self._reads[-VOTERS:])

    @property
    def promising(self) -> bool:
        """A rejected thing that stands still is part of the scenery."""
        return self.accepted_reads > 0 or self.moved_s > self.born_s

    def add(self, spot: Spot, time_s: float) -> None:
        (x0, y0), (x1, y1), elapsed_s = self.spot.box.centre, spot.box.centre, max(1e-3, time_s - self.seen_s)
        across, down = self._speed_px_s
        self._speed_px_s = (across + (x1 - x0) / elapsed_s) / 2, (down + (y1 - y0) / elapsed_s) / 2
        self.spot, self.seen_s = spot, time_s
        if not same_place(spot.box, self.rest_box):
            self.rest_box, self.moved_s = spot.box, time_s
        self._count(spot)

    def expected_centre(self, time_s: float) -> tuple[float, float]:
        (x, y), (across, down) = self.spot.box.centre, self._speed_px_s
        elapsed_s = min(time_s - self.seen_s, _LONGEST_GUESS_S)
        return x + across * elapsed_s, y + down * elapsed_s

    def misfit(self, spot: Spot, time_s: float) -> float:
        """How unlike this plate a read is, by place and by text. Above 1, it is another plate."""
        widths_away = math.dist(spot.box.centre, self.expected_centre(time_s)) / max(1.0, self.spot.box.width)
        if widths_away > _REACH_WIDTHS:
            return math.inf
        if alike(spot.text, self.consensus.text):
            return widths_away / _REACH_WIDTHS + (0 if spot.text == self.consensus.text else 0.2)
        if spot.accepted and min(spot.confidence, self.consensus.confidence) > _LEGIBLE:
            return math.inf
        return 0.3 + widths_away / 2

    def _count(self, spot: Spot) -> None:
        if spot.text:
            self._reads = [*self._reads, spot][-HISTORY:]
            self.consensus = combine(self._reads)


def same_place(first: Box, second: Box) -> bool:
    slack = _STILL_SHARE * second.width
    return math.dist(first.centre, second.centre) <= slack and abs(first.width - second.width) <= slack
