"""What the reader makes of traffic, and of its absence."""

import random
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from edgeglyph.arrays import Pixels
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.readers.plates.reader import PlateReader
from edgeglyph.sources.frames import BgrFrame
from edgeglyph.station.assembly import new_watcher, open_reader
from edgeglyph.station.config import Config
from edgeglyph.station.known import KnownPlate, KnownPlates
from edgeglyph.station.texts import one_apart, plate_key
from edgeglyph.station.vision.spots import PlateSpotter
from edgeglyph.station.vision.visits import Event, Visit
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.labels.examples import Example
from edgeglyph_host.trials.scenes import FPS, KINDS, Car, Stage, labelled_photos

_SIZE = (1280, 720)
_PROMPT_MS = 300
_SYMBOLS = string.ascii_uppercase.replace("O", "") + string.digits


class Run:
    """A watcher, and what it has decided so far."""

    def __init__(self, reader: PlateReader, known: Iterable[str] = (), fps: float = FPS) -> None:
        self._fps, self._index = fps, 0
        resembles = KnownPlates(KnownPlate(text, "") for text in known).resembles
        self._watcher = new_watcher(Config(), PlateSpotter(reader), resembles)
        self.events: dict[Visit, tuple[int, str]] = {}
        """Each visit's first frame and text."""
        self.openings: dict[str, int] = {}
        """The first frame in which the gate would open for a plate, if it were known."""

    def see(self, pixels: Pixels) -> None:
        self._note(self._watcher.step(BgrFrame(pixels, self._index / self._fps)))
        self._index += 1

    def finish(self) -> None:
        for _ in range(round(2 * self._fps)):
            self._note(self._watcher.tracker.expire(self._index / self._fps))
            self._index += 1

    def _note(self, events: list[Event]) -> None:
        for visit, _ in events:
            self.events.setdefault(visit, (self._index, visit.reading.text))
            if visit.sure:
                self.openings.setdefault(plate_key(visit.reading.text), self._index)


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    event_ms: list[float] = field(default_factory=list)
    gate_ms: list[float] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        delays = {"event_delay": self.event_ms, "gate_delay": self.gate_ms}
        return dict(self.counts) | {name: _spread(values) for name, values in delays.items() if values}


def drive_bys(count: int, data: Sequence[Path], half: str | None) -> dict[str, Any]:
    """Each drive-by is watched twice: with no known plates, and with its cars known."""
    reader, stage, photos = open_reader(Config()), Stage(_SIZE), labelled_photos(data, half)
    tallies = {name: Tally() for name in ("all", "odd lines", *KINDS)}
    wrong_openings, used = [], 0
    for number in tqdm(range(count), unit="drive-by", disable=None, leave=False):
        rng, kind = random.Random(number), KINDS[number % len(KINDS)]
        chosen = [photos[(used + offset) % len(photos)] for offset in range(2 if kind == "two cars" else 1)]
        used += len(chosen)
        cars = [Car.cut_from(example) for _, example in chosen]
        strangers, residents = Run(reader), Run(reader, [car.text for car in cars])
        first_read: dict[str, int] = {}
        for index, pixels in enumerate(stage.drive_by(cars, kind, rng)):
            strangers.see(pixels)
            residents.see(pixels)
            if any(merge_twins(car.text) not in first_read for car in cars):
                for plate in reader.read(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)):
                    first_read.setdefault(merge_twins(plate.text), index)
        strangers.finish()
        residents.finish()
        for (line, example), car in zip(chosen, cars, strict=True):
            key = plate_key(car.text)
            wrong = [text for text in residents.openings if one_apart(text, key)]
            facts = {
                "one event for each car": len(strangers.events) == len(cars),
                "more events than cars": len(strangers.events) > len(cars),
                "opened for a random plate one character off": _neighbour(key, rng) in wrong,
                "opened for any plate one character off": bool(wrong),
            }
            if wrong:
                wrong_openings.append(f"{example.path.name}, {kind}: {car.text} as {', '.join(wrong)}")
            for name in "all", kind, *["odd lines"] * (line % 2):
                tallies[name].counts.update({"cars": 1} | {fact: int(true) for fact, true in facts.items()})
                _grade(tallies[name], car.text, first_read.get(merge_twins(car.text)), strangers, residents)
    return {name: tally.summary() for name, tally in tallies.items()} | {"wrong openings": wrong_openings}


def _grade(tally: Tally, text: str, first_read: int | None, strangers: Run, residents: Run) -> None:
    reported = [index for index, read in strangers.events.values() if merge_twins(read) == merge_twins(text)]
    opened = residents.openings.get(plate_key(text))
    logged = any(merge_twins(visit.reading.text) == merge_twins(text) for visit in strangers.events)
    readable = first_read is not None
    facts = {
        "readable": readable,
        "event has the right text": bool(reported),
        "log has the right text": logged,
        "gate opened": opened is not None,
        "gate opened, of the readable": readable and opened is not None,
    }
    tally.counts.update({fact: int(true) for fact, true in facts.items()})
    if first_read is not None:
        tally.event_ms += [1000 * (index - first_read) / FPS for index in reported[:1]]
        tally.gate_ms += [] if opened is None else [1000 * (opened - first_read) / FPS]


def _neighbour(key: str, rng: random.Random) -> str:
    position = rng.randrange(len(key))
    return key[:position] + rng.choice(_SYMBOLS.replace(key[position], "")) + key[position + 1 :]


def _spread(delays_ms: list[float]) -> dict[str, float]:
    median, ninetieth = np.percentile(delays_ms, (50, 90)).round().tolist()
    prompt = sum(round(delay) <= _PROMPT_MS for delay in delays_ms)
    return {"median_ms": median, "90th_percentile_ms": ninetieth, "within_300_ms": prompt, "of": len(delays_ms)}


def no_plates(count: int, data: Sequence[Path]) -> dict[str, Any]:
    reader, stage = open_reader(Config()), Stage(_SIZE)
    examples = [example for path in data for example in load_dataset(path).examples if not example.plates][:count]
    clips = {example.path.name: _pan(example, stage) for example in examples} | {"caption": _captioned(stage)}
    invented = {}
    for name, clip in tqdm(clips.items(), unit="clip", disable=None, leave=False):
        run = Run(reader, fps=10 if name == "caption" else FPS)
        for pixels in clip:
            run.see(pixels)
        run.finish()
        if run.events:
            invented[name] = [f"{visit.reading.text} {visit.reading.confidence:.2f}" for visit in run.events]
    return {"clips": len(clips), "clips with an event": len(invented), "events": invented}


def _pan(example: Example, stage: Stage) -> Iterator[Pixels]:
    picture, rng = cv2.cvtColor(example.picture(), cv2.COLOR_RGB2BGR), random.Random(0)
    photo = Car("", picture, (picture.shape[1] / 2, picture.shape[0] / 2), picture.shape[0])
    for index in range(FPS):
        frame = stage.empty()
        photo.draw(
            frame, (stage.width / 2 + 6 * (index - FPS / 2), stage.height / 2), stage.height * (0.7 + index / 90)
        )
        yield stage.expose(frame, rng)


def _captioned(stage: Stage) -> Iterator[Pixels]:
    """Five minutes of an empty yard, with a name and a running clock as network cameras burn them in."""
    rng = random.Random(0)
    for index in range(3000):
        frame, clock = stage.empty(), datetime(2026, 3, 14, 9, 58) + timedelta(seconds=index / 10)
        cv2.rectangle(frame, (1080, 660), (1260, 705), (0, 0, 0), cv2.FILLED)
        for text, place in (f"{clock:%d-%m-%Y %a %H:%M:%S}", (20, 45)), ("CAM 01", (1095, 695)):
            for colour, thickness in ((0, 0, 0), 5), ((255, 255, 255), 2):
                cv2.putText(frame, text, place, cv2.FONT_HERSHEY_SIMPLEX, 1.1, colour, thickness, cv2.LINE_AA)
        yield stage.expose(frame, rng)


def parked(count: int, data: Sequence[Path]) -> dict[str, Any]:
    """The light fades to a tenth and returns. Each minute someone walks past, and every ten a van hides the car."""
    reader, stage, rng, fps = open_reader(Config()), Stage(_SIZE), random.Random(0), 10
    car, run = Car.cut_from(labelled_photos(data)[0][1]), Run(reader, fps=fps)
    for index in tqdm(range((count + 4) * fps), unit="frame", disable=None, leave=False):
        time_s, frame = index / fps, stage.empty()
        nearness = min(1.0, time_s / 2, (count + 4 - time_s) / 2)
        car.draw(frame, (640, 150 + 300 * nearness), 40 + 90 * nearness)
        walker = round(time_s % 60 * 150) - 1500
        cv2.rectangle(frame, (walker, 250), (walker + 70, 650), (40, 40, 90), cv2.FILLED)
        if 300 < time_s % 600 < 400:
            cv2.rectangle(frame, (350, 200), (950, 600), (200, 200, 200), cv2.FILLED)
        run.see(stage.expose(frame, rng, 0.1 + 0.9 * abs(1 - 2 * time_s / (count + 4))))
    run.finish()
    return {"plate": car.text, "events": [text for _, text in run.events.values()]}
