"""When a track becomes a visit, and when it is only a car that was reported already."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from edgeglyph.arrays import Pixels
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.sources.frames import Box
from edgeglyph.station.texts import alike, one_apart, plate_key
from edgeglyph.station.vision.evidence import Consensus
from edgeglyph.station.vision.spots import Spot
from edgeglyph.station.vision.tracks import Track, same_place

_ENOUGH = 0.93
_LEAST_CONFIDENCE = 0.3
_LEAST_READS = 3
_LEAST_SCORE = 0.05
_PATIENCE_S = 1.0
_LOST_S = 0.7
_PARKED_AFTER_S = 5.0
_PARKED_MEMORY_S = 7 * 24 * 3600.0
_LONGEST_BREAK_S = 3.0
_LONGEST_WAIT_S = 60.0
_CLOSER = 1.25
_MOST_TRACKS, _MOST_REMEMBERED = 100, 200


@dataclass(frozen=True)
class Rules:
    sure_confidence: float = 0.99
    sure_frames: int = 3
    repeat_after_s: float = 30.0


@dataclass(eq=False)
class Visit:
    """One stay of one vehicle, which may span several tracks."""

    reading: Consensus
    box: Box
    sure: bool
    """The reading is good enough to open a gate."""
    seen_s: float
    parked_at: Box | None = None
    parked_s: float = 0.0


class Event(NamedTuple):
    """A visit has begun, or has got a better reading."""

    visit: Visit
    picture: Pixels | None


class Tracker:
    def __init__(self, rules: Rules, awaited: Callable[[str], bool] = lambda text: False) -> None:
        """A text that is `awaited`, because it is or resembles a known plate, is worth waiting for until it is sure."""
        self._rules, self._awaited = rules, awaited
        self.tracks: dict[Track, Visit | None] = {}
        self._visits: list[Visit] = []

    @property
    def parked(self) -> list[tuple[str, Box]]:
        return [(visit.reading.text, visit.parked_at) for visit in self._visits if visit.parked_at]

    def remember_parked(self, plates: Iterable[tuple[str, Box]], time_s: float) -> None:
        seen_s = time_s - self._rules.repeat_after_s
        self._visits += [Visit(Consensus(text, 1.0, 0), box, True, seen_s, box) for text, box in plates]

    def unsettled(self, time_s: float) -> list[Track]:
        """The tracks that are worth a look in every frame."""
        return [
            track
            for track, visit in self.tracks.items()
            if not visit and track.promising and time_s - track.moved_s <= _PATIENCE_S
        ]

    def update(self, spots: Iterable[Spot], time_s: float, snapshot: Callable[[Box], Pixels | None]) -> list[Event]:
        events = []
        for track in self._assign(list(spots), time_s):
            known = self.tracks[track]
            final = time_s - track.moved_s >= _PATIENCE_S
            visit = self._improve(known, track) if known else self._decide(track, final=final)
            # An undecided plate may be gone by the time that it is reported.
            if visit or (track.spot.accepted and not track.spot.cut and not self.tracks[track]):
                track.picture = snapshot(track.spot.box)
            if visit:
                events.append(Event(visit, track.picture))
                track.picture = None
            self.still_there(track, time_s)
        return events

    def still_there(self, track: Track, time_s: float) -> None:
        track.seen_s = time_s
        if visit := self.tracks[track]:
            visit.seen_s = time_s
            # A poor read of a passing car can draw the track away, so the text must say that this one has moved.
            elsewhere = visit.parked_at and not _near(track.spot.box, visit.parked_at)
            if elsewhere and alike(track.spot.text, visit.reading.text):
                visit.parked_at = None
            if not visit.parked_at and time_s - track.moved_s >= _PARKED_AFTER_S:
                visit.parked_at, visit.parked_s = track.rest_box, time_s

    def expire(self, time_s: float) -> list[Event]:
        """End the tracks that have gone, and report those that deserve it and were still undecided."""
        events = []
        for track in [track for track in self.tracks if time_s - track.seen_s > _LOST_S]:
            if self.tracks[track] is None and (visit := self._decide(track, final=True)):
                events.append(Event(visit, track.picture))
            del self.tracks[track]
        self._visits = [
            visit
            for visit in self._visits
            if time_s - visit.seen_s <= (_PARKED_MEMORY_S if visit.parked_at else self._rules.repeat_after_s)
        ]
        return events

    def _assign(self, spots: list[Spot], time_s: float) -> list[Track]:
        pairs = [(track.misfit(spot, time_s), track, spot) for track in self.tracks for spot in spots]
        updated: list[Track] = []
        for misfit, track, spot in sorted(pairs, key=lambda pair: pair[0]):
            if misfit <= 1 and track not in updated and spot in spots:
                track.add(spot, time_s)
                updated.append(track)
                spots.remove(spot)
        for spot in spots:
            if spot.score >= _LEAST_SCORE and len(self.tracks) < _MOST_TRACKS:
                updated.append(Track(spot, time_s))
                self.tracks[updated[-1]] = None
        return updated

    def _is_sure(self, reading: Consensus) -> bool:
        return reading.confidence >= self._rules.sure_confidence and reading.frames >= self._rules.sure_frames

    def _decide(self, track: Track, *, final: bool) -> Visit | None:
        """`final`: the plate has stopped or gone, so better reads are not to be expected."""
        reading = track.consensus
        sure = self._is_sure(reading)
        enough = reading.confidence >= _ENOUGH and reading.frames >= _LEAST_READS and not self._awaited(reading.text)
        last_chance = final and reading.confidence >= _LEAST_CONFIDENCE and track.accepted_reads >= _LEAST_READS
        if not (sure or enough or last_chance):
            return None
        if earlier := next((visit for visit in reversed(self._visits) if _is_parked_there(visit, track, sure)), None):
            if not final:  # It may be driving through that very place.
                return None
        else:
            earlier = next((visit for visit in reversed(self._visits) if self._continues(visit, track, sure)), None)
        if earlier:
            self.tracks[track] = earlier
            return self._improve(earlier, track)
        return self._begin(track, sure)

    def _begin(self, track: Track, sure: bool) -> Visit:
        visit = self.tracks[track] = Visit(track.consensus, track.spot.box, sure, track.seen_s)
        others = [other for other in self._visits if other.reading.text != visit.reading.text]
        self._visits = [*sorted(others, key=lambda other: other.seen_s)[-_MOST_REMEMBERED:], visit]
        return visit

    def _continues(self, visit: Visit, track: Track, sure: bool) -> bool:
        text, earlier, gap_s = track.consensus.text, visit.reading.text, track.born_s - visit.seen_s
        if merge_twins(text) == merge_twins(earlier):
            return gap_s <= self._rules.repeat_after_s
        # Plates of one series are alike too. So two that are both sure, or are seen side by side, are two cars.
        beside = gap_s < 0 and not _near(track.spot.box, visit.box) and visit in self.tracks.values()
        return alike(text, earlier) and gap_s < _LONGEST_BREAK_S and not (sure and visit.sure) and not beside

    def _change_cars(self, track: Track) -> Visit | None:
        """The track has slipped over to another car with a similar plate."""
        text = merge_twins(track.consensus.text)
        recent = (visit for visit in self._visits if track.seen_s - visit.seen_s <= self._rules.repeat_after_s)
        self.tracks[track] = next((visit for visit in recent if merge_twins(visit.reading.text) == text), None)
        return None if self.tracks[track] else self._begin(track, sure=True)

    def _improve(self, visit: Visit, track: Track) -> Visit | None:
        reading = track.consensus
        in_place = visit.parked_at and _near(track.spot.box, visit.parked_at)
        # Nobody is waiting in a car that has stood this long, so a better light must not open the gate for it.
        settled = in_place and (visit.sure or track.seen_s - visit.parked_s > _LONGEST_WAIT_S)
        if settled or not self._is_sure(reading):
            return None
        if visit.sure:
            closer = track.spot.box.width > _CLOSER * visit.box.width
            text, earlier = merge_twins(reading.text), merge_twins(visit.reading.text)
            respelt = closer and text == earlier and plate_key(reading.text) != plate_key(visit.reading.text)
            if text in earlier and not respelt:  # The same, or with something in front of it.
                return None
            if earlier not in text and not (closer and one_apart(text, earlier)):
                return self._change_cars(track)
        visit.reading, visit.box, visit.sure = reading, track.spot.box, True
        return visit


def _is_parked_there(visit: Visit, track: Track, sure: bool) -> bool:
    """A parked car comes back into view, where it was, after a passer-by, a night or a restart."""
    there = visit.parked_at and _near(track.first_box, visit.parked_at) and _near(track.spot.box, visit.parked_at)
    return bool(there) and (alike(track.consensus.text, visit.reading.text) or not sure)


def _near(box: Box, place: Box) -> bool:
    """Loose enough for a plate that is half hidden."""
    x, y = box.centre
    return same_place(box, place) or (place.left <= x <= place.right and place.top <= y <= place.bottom)
