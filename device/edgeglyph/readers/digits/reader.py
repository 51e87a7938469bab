"""The digit reader's public face."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2

from edgeglyph.arrays import Pixels
from edgeglyph.cards import ModelSource
from edgeglyph.readers.classifier import CharacterReader, Classifier, polygon_within
from edgeglyph.readers.digits.views import VIEW_SIZE, cut_view
from edgeglyph.readers.digits.window import nudged, window_number
from edgeglyph.readers.digits.written import Number, ink_view, written_numbers
from edgeglyph.readers.paper.ink import character_ink, shrunk, to_grey
from edgeglyph.readers.quads import box_quad
from edgeglyph.readers.reading import Reading

_SURE = 0.97
_SURELY_NOTHING = 0.9


@dataclass(frozen=True)
class NumberReading(Reading):
    digit_confidences: tuple[float, ...]
    """One for each digit of the text. `confidence` is their product."""


class DigitReader(CharacterReader[NumberReading]):
    """Reads numbers on paper or in a meter's window. Create it once and use it for many pictures; threads may share it.

    `models` is a folder from `host export` that replaces the shipped model.
    """

    tasks = ("digits",)

    def __init__(
        self, *, models: ModelSource | Iterable[ModelSource] = (), threads: int = 1, engine: str = "litert"
    ) -> None:
        self._classifier = Classifier(self._card(models), VIEW_SIZE, 10, engine, threads)

    def _read_one(self, picture: Pixels) -> list[NumberReading]:
        grey = to_grey(shrunk(picture, 256))
        darkest, brightest, _, _ = cv2.minMaxLoc(grey)
        if darkest == brightest or min(grey.shape) < 4:
            return []
        whole = 0, 0, grey.shape[1], grey.shape[0]
        chances = self._classifier.chances([cut_view(grey, whole)])[0]
        if chances[:-1].max() < _SURE:
            chances = self._classifier.chances([cut_view(grey, box) for box in nudged(whole)]).mean(axis=0)
            # The crop may be too loose or too tight, or the pen too fine.
            if (ink := character_ink(picture)) is not None:
                alone = self._classifier.chances([ink_view(ink)])[0]
                weight = (1 - alone[-1]) * (0.3 + chances[-1])
                chances = ((1 - chances[-1]) * chances + weight * alone) / (1 - chances[-1] + weight)
        if chances[-1] > _SURELY_NOTHING:
            return []
        digit = int(chances[:-1].argmax())
        outline = box_quad(0, 0, *picture.shape[1::-1])
        return [_reading(Number(str(digit), [float(chances[digit])], outline, len(picture)), picture)]

    def _read_all(self, picture: Pixels) -> list[NumberReading]:
        numbers, explained = written_numbers(picture, self._classifier)
        in_doubt = explained < 0.9 or any(min(number.chances) < 0.7 for number in numbers)
        window = window_number(picture, self._classifier) if in_doubt else None
        if window and _evidence([window]) > _evidence(numbers):
            numbers = [window]
        return [_reading(number, picture) for number in numbers]


def _evidence(numbers: list[Number]) -> float:
    return sum(sum(number.chances) * number.height_px for number in numbers)


def _reading(number: Number, picture: Pixels) -> NumberReading:
    polygon = polygon_within(number.outline, picture)
    return NumberReading(number.text, math.prod(number.chances), polygon, tuple(number.chances))
