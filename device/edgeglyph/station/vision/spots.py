"""What the station needs from a reader. Another kind of reader joins by implementing `Spotter`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from edgeglyph.readers.plates.finder import Sighting
from edgeglyph.readers.plates.reader import PlateReader, PlateReading
from edgeglyph.readers.quads import bounds
from edgeglyph.readers.text.reader import TextReader
from edgeglyph.sources.frames import Box, Frame

# The finder shrinks its picture until the smallest plate is about 13 pixels wide, so more than this is wasted.
_FINDING_PLATE_PX = 24
_FINDING_WORD_PX = 40
_SHORTEST_WORD = 2
_EDGE_SHARE = 0.06
_STEEP_DEGREES = 20
_WHITE_LEVEL, _DARK_LEVEL = 230, 40


@dataclass(frozen=True)
class Spot:
    """One read in one frame."""

    text: str
    character_confidences: tuple[float, ...]
    box: Box
    accepted: bool = True
    score: float = 1.0
    """The chance that this is readable text of the kind looked for."""
    reason: str = ""
    """Why it was rejected."""
    sharpness: float = 0.0
    cut: bool = False
    """It touches the frame's edge, so characters may be missing."""

    @property
    def confidence(self) -> float:
        return min(self.character_confidences, default=0.0)


class Spotter(Protocol):
    def spot(self, frame: Frame, window: Box, smallest_px: float, wanted: Callable[[Box], bool]) -> list[Spot]:
        """Find text of at least this width in a part of the frame, and read it wherever it is `wanted`."""


class PlateSpotter:
    def __init__(self, reader: PlateReader) -> None:
        self._reader = reader

    def spot(self, frame: Frame, window: Box, smallest_px: float, wanted: Callable[[Box], bool]) -> list[Spot]:
        small = frame.colour(window, min(1.0, _FINDING_PLATE_PX / smallest_px))
        zoom = np.array([window.width / small.shape[1], window.height / small.shape[0]], np.float32)
        origin = np.array(window[:2], np.float32)
        found = self._reader.find(small, smallest_px / float(zoom[0]))
        sightings = [Sighting(sighting.box * zoom + origin, sighting.score) for sighting in found]
        chosen = [sighting for sighting in sightings if wanted(Box(*bounds(sighting.box)))]
        return [_as_spot(plate, frame) for plate in self._reader.examine_at(frame.detail, chosen)]


class TextSpotter:
    """Each word is followed and logged as a plate would be."""

    def __init__(self, reader: TextReader) -> None:
        self._reader = reader

    def spot(self, frame: Frame, window: Box, smallest_px: float, wanted: Callable[[Box], bool]) -> list[Spot]:
        small = frame.colour(window, min(1.0, _FINDING_WORD_PX / smallest_px))
        zoom = window.width / small.shape[1], window.height / small.shape[0]
        to_frame = np.column_stack([np.diag(zoom), window[:2]])
        found = (replace(seen, ribbon=seen.ribbon.moved(to_frame)) for seen in self._reader.find(small))
        words, _ = self._reader.examine_at(
            frame.detail, [seen for seen in found if wanted(Box(*bounds(seen.ribbon.polygon)))]
        )
        boxed = ((word, Box(*bounds(word.quad))) for word in words if len(word.text) >= _SHORTEST_WORD)
        return [
            Spot(word.text, (word.confidence,) * len(word.text), box, cut=_is_cut(box, frame)) for word, box in boxed
        ]


def _is_cut(box: Box, frame: Frame) -> bool:
    margin = _EDGE_SHARE * box.width
    return min(box.left, frame.width - box.right) < margin or min(box.top, frame.height - box.bottom) < 1


def _as_spot(plate: PlateReading, frame: Frame) -> Spot:
    box = Box(*bounds(plate.quad))
    verdict = plate.verdict
    reason = "" if verdict.accepted else "; ".join([verdict.rule, *_hints(plate, box, frame)])
    return Spot(
        plate.text, plate.character_confidences, box, verdict.accepted, verdict.score, reason,
        plate.measures.sharpness, _is_cut(box, frame),
    )  # fmt: skip


def _hints(plate: PlateReading, box: Box, frame: Frame) -> list[str]:
    """Causes that the judge does not name, and that moving or setting the camera can cure."""
    (x0, y0), (x1, y1), *_ = plate.polygon
    pixels = frame.detail[int(box.top) : int(box.bottom) : 2, int(box.left) : int(box.right) : 2]
    found = {
        "too oblique": abs(math.degrees(math.atan2(y1 - y0, x1 - x0))) > _STEEP_DEGREES or box.height > box.width,
        "burnt out": np.count_nonzero(pixels > _WHITE_LEVEL) > 0.8 * pixels.size,
        "too dark": pixels.max(initial=0) < _DARK_LEVEL,
    }
    return [hint for hint, applies in found.items() if applies]
