"""Choosing where to look in each frame, so that the networks run only where something happens."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from edgeglyph.arrays import Pixels
from edgeglyph.sources.frames import Box, Frame
from edgeglyph.station.vision.motion import Motion
from edgeglyph.station.vision.spots import Spot, Spotter
from edgeglyph.station.vision.tracks import Track, same_place
from edgeglyph.station.vision.visits import Event, Tracker
from edgeglyph.station.vision.zones import Zone, in_zones

# A little under a tenth of a second, so that jitter does not cost a whole frame.
_SEARCH_EVERY_S = 0.09
_SWEEP_EVERY_S, _SWEEP_WHILE_AIMING_S = 5.0, 0.4
# The finder's shape, in widths of the smallest plate that it then sees in one pass.
_WINDOW_WIDTHS = (14.6, 8.0)
_MOST_FOLLOWED = 3
_PICTURE_PX, _PICTURE_PLATE_WIDTHS = 560, 4


class Watcher:
    def __init__(self, spotter: Spotter, tracker: Tracker, smallest_px: float, zones: Sequence[Zone] = ()) -> None:
        self._spotter, self.tracker, self._smallest_px = spotter, tracker, smallest_px
        self._motion = Motion()
        self._searched_s = self._swept_s = -math.inf
        self.zones = zones
        self.spots: list[Spot] = []
        """What is in view, for people to see."""

    def step(self, frame: Frame, *, aiming: bool = False) -> list[Event]:
        """While someone is `aiming` the camera, things that stand still are read often too."""
        searching = frame.time_s - self._searched_s >= _SEARCH_EVERY_S
        spots = self._search(frame, aiming) if searching else self._follow(frame, [])
        inside = [spot for spot in spots if self._in_zones(spot, frame)]
        events = self.tracker.update(inside, frame.time_s, partial(_snapshot, frame))
        return events + self.tracker.expire(frame.time_s) if searching else events

    def _search(self, frame: Frame, aiming: bool) -> list[Spot]:
        now_s, previous_s, self._searched_s = frame.time_s, self._searched_s, frame.time_s
        sweep = now_s - self._swept_s >= (_SWEEP_WHILE_AIMING_S if aiming else _SWEEP_EVERY_S)
        area = self._motion.update(frame, self.zones, everywhere=sweep)
        spots: list[Spot] = []
        if sweep:
            self._swept_s = now_s
        if area:
            window = self._window(frame, area.centre, self._smallest_px, area)
            wanted = (lambda box: True) if sweep else self._motion.touches
            spots = self._spotter.spot(frame, frame.whole if sweep and aiming else window, self._smallest_px, wanted)
        spots = self._follow(frame, spots)
        for track, visit in self.tracker.tracks.items():
            # A plate that nothing has touched since it was last seen is still there, if motion is watched for there.
            watched = visit and track.seen_s >= previous_s and self._in_zones(track.spot, frame)
            if watched and not self._motion.touches(track.spot.box):
                self.tracker.still_there(track, now_s)
        untouched = [] if sweep else [spot for spot in self.spots if not self._motion.touches(spot.box)]
        shown = [spot if self._in_zones(spot, frame) else _outside(spot) for spot in spots]
        self.spots = shown + [spot for spot in untouched if not _among(spot.box, spots)]
        return spots

    def _follow(self, frame: Frame, spots: list[Spot]) -> list[Spot]:
        """Add a close look at each undecided plate that `spots` lacks."""
        tracks = sorted(self.tracker.unsettled(frame.time_s), key=lambda track: -track.spot.score)
        for track in tracks[:_MOST_FOLLOWED]:
            if all(track.misfit(spot, frame.time_s) > 1 for spot in spots):
                spots = spots + self._look_at(frame, track, spots)
        return spots

    def _look_at(self, frame: Frame, track: Track, seen: list[Spot]) -> list[Spot]:
        centre, width = track.expected_centre(frame.time_s), track.spot.box.width
        smallest_px = max(self._smallest_px, width / 2)

        def wanted(box: Box) -> bool:
            return math.dist(box.centre, centre) < 2 * width and not _among(box, seen)

        return self._spotter.spot(frame, self._window(frame, centre, smallest_px), smallest_px, wanted)

    @staticmethod
    def _window(frame: Frame, centre: tuple[float, float], smallest_px: float, area: Box | None = None) -> Box:
        width, height = (smallest_px * widths for widths in _WINDOW_WIDTHS)
        if area:
            width = max(width, area.width)
            height = max(height, area.height, width * _WINDOW_WIDTHS[1] / _WINDOW_WIDTHS[0])
        return frame.window(centre, width, height)

    def _in_zones(self, spot: Spot, frame: Frame) -> bool:
        x, y = spot.box.centre
        return in_zones(self.zones, x / frame.width, y / frame.height)


def _among(box: Box, spots: list[Spot]) -> bool:
    return any(same_place(box, spot.box) for spot in spots)


def _outside(spot: Spot) -> Spot:
    return replace(spot, accepted=False, reason="outside the zones")


def _snapshot(frame: Frame, plate: Box) -> Pixels:
    """The plate with the front of its vehicle."""
    (x, y), width = plate.centre, max(_PICTURE_PX, _PICTURE_PLATE_WIDTHS * plate.width)
    window = frame.window((x, y - width / 10), width, width * 0.6)
    return frame.colour(window, min(1.0, _PICTURE_PX / window.width))
