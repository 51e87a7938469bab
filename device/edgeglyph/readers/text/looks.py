"""How often, and how, to look at one word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.frames import stretched
from edgeglyph.readers.text.finder import Finder, Sighting
from edgeglyph.readers.text.recogniser import (
    VIEW_HEIGHT_PX,
    Recogniser,
    Span,
    mean_confidence,
    word_view_width,
)
from edgeglyph.readers.text.ribbons import Ribbon

_SURE, _UNSURE = 0.75, 0.4
_CLEAR_SCORE = 0.55
_MARGINS = 0.2, 0.06
_TIGHT_STRETCH = 0.85
"""A ribbon from the finder fits its word, so it needs fewer columns than a box does."""
_STEEP_DEGREES = 60
_UPSIDE_DOWN_ODDS = 0.3
_SHORTEST_TURNED = 1.3
_TALL_ASPECT = 0.7
_CROP_FRAME_PIXELS = 56 * 112
_LONGEST_ASPECT = 300


@dataclass(frozen=True)
class Look:
    ribbon: Ribbon
    chances: Floats
    candidates: dict[str, float]
    text: str
    confidence: float
    legibility: float


class WordReader:
    def __init__(self, finder: Finder, recogniser: Recogniser) -> None:
        self._finder, self._recogniser = finder, recogniser

    def found(self, picture: Pixels, sightings: Sequence[Sighting]) -> list[tuple[Ribbon, list[Span]]]:
        """The words at each place that the finder saw, and their outline the right way up.

        Trying both ways doubles the time. It is for steep words and poor reads, and for all once a level word
        has proved to be upside down.
        """
        ribbons = [sighting.ribbon.grown(*_MARGINS) for sighting in sightings]
        reads = [(ribbon, self._spans(picture, ribbon)) for ribbon in ribbons]
        any_upside_down = False
        for index in sorted(range(len(reads)), key=lambda index: mean_confidence(reads[index][1])):
            ribbon, spans = reads[index]
            either_way = any_upside_down or abs(ribbon.degrees) > _STEEP_DEGREES
            is_poor = mean_confidence(spans) < _UNSURE and sightings[index].score > _CLEAR_SCORE
            if ribbon.aspect > _SHORTEST_TURNED and (either_way or is_poor):
                turned = self._spans(picture, ribbon.upside_down())
                if self._weight(turned) * (1 if either_way else _UPSIDE_DOWN_ODDS) > self._weight(spans):
                    reads[index] = ribbon.upside_down(), turned
                    any_upside_down |= not either_way and mean_confidence(turned) > _SURE
        return reads

    def _spans(self, picture: Pixels, ribbon: Ribbon) -> list[Span]:
        return self._recogniser.spans(self._chances(picture, ribbon, _TIGHT_STRETCH))

    def _weight(self, spans: list[Span]) -> float:
        """Many letters look like others when they are upside down, but they seldom spell a word."""
        return sum(span.confidence * len(span.text) * self._recogniser.lexicon.odds(span.text) ** 0.5 for span in spans)

    def cropped(self, picture: Pixels) -> tuple[Ribbon, list[Span]]:
        """The words of a picture that holds one word or line."""
        box = Ribbon.of_box(0, 0, picture.shape[1], len(picture))
        looks = [self._look(picture, box)]
        if looks[0].legibility < _SURE and len(looks[0].text.split()) < 3:
            for look in self._other_looks(picture, box):
                looks.append(look)
                if look.legibility > _SURE and len(look.text) >= len(looks[0].text):
                    break
        return self._verdict(looks)

    def _other_looks(self, picture: Pixels, box: Ribbon) -> Iterator[Look]:
        """The finder straightens a word that runs aslant or in an arc through its box."""
        if box.aspect < _TALL_ASPECT:
            yield from (self._look(picture, ribbon) for ribbon in (box.turned(), box.turned().upside_down()))
            return
        if box.aspect < 4:
            margin = round(0.25 * len(picture))
            framed = cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
            scale = (_CROP_FRAME_PIXELS / framed[..., 0].size) ** 0.5
            seen = [each.ribbon for each in self._finder.find_once(framed, scale)]
            longest = max(seen, key=lambda ribbon: ribbon.length_px, default=None)
            if longest and longest.length_px > 0.7 * box.length_px:
                inside = Ribbon(longest.top - margin, longest.bottom - margin)
                yield self._look(picture, inside.grown(0.25, 0.1), in_colour=True)
                return
        yield self._look(picture, box.grown(0.1, 0.05), stretch=1.25, in_colour=True)

    def _chances(self, picture: Pixels, ribbon: Ribbon, stretch: float, *, in_colour: bool = False) -> Floats:
        view = ribbon.view(picture, word_view_width(min(ribbon.aspect, _LONGEST_ASPECT), stretch), VIEW_HEIGHT_PX)
        if view.ndim == 3:
            view = _most_contrast(view) if in_colour else cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
        return self._recogniser.chances(view)

    def _look(self, picture: Pixels, ribbon: Ribbon, stretch: float = 1, *, in_colour: bool = False) -> Look:
        chances = self._chances(picture, ribbon, stretch, in_colour=in_colour)
        candidates = self._recogniser.candidates(chances)
        text, confidence, legibility = self._recogniser.choose([candidates])
        return Look(ribbon, chances, candidates, text, confidence, legibility if text else 0)

    def _verdict(self, looks: list[Look]) -> tuple[Ribbon, list[Span]]:
        best = looks[0]
        text, confidence = best.text, best.confidence
        if len(looks) > 1:
            text, confidence, _ = self._recogniser.choose(
                look.candidates for look in looks if look.text or look is best
            )
            best = max(looks, key=lambda look: look.candidates.get(text, 0))
        if " " in text and len(spans := self._recogniser.spans(best.chances)) > 1:
            return best.ribbon, spans
        return best.ribbon, [Span(text, confidence, 0, 1)] if text else []


def _most_contrast(view: Pixels) -> Pixels:
    """The mix of the channels that varies most. Red letters on green can vanish in grey."""
    colours = view.reshape(-1, 3).astype(np.float32)
    levels = colours @ np.linalg.eigh(np.cov(colours[::3].T))[1][:, -1]
    return stretched(levels.reshape(view.shape[:2]))
