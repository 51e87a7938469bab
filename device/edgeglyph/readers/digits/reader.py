"""The digit reader's public face."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2

from edgeglyph.arrays import Pixels
from edgeglyph.cards import ModelSource
from edgeglyph.readers.classifier import CharacterReader, Classifier, best_guess
from edgeglyph.readers.digits.views import VIEW_SIZE, cut_view
from edgeglyph.readers.digits.window import nudged, window_number
from edgeglyph.readers.digits.written import Number, ink_view, written_numbers
from edgeglyph.readers.frames import shrunk, to_grey
from edgeglyph.readers.paper.ink import character_ink
from edgeglyph.readers.quads import box_quad, polygon_within
from edgeglyph.readers.reading import Reading

_SURE = 0.95


@dataclass(frozen=True)
class NumberReading(Reading):
    digit_confidences: tuple[float, ...]
    """One for each digit of the text. `confidence` is their product, halved if something unread adjoins the number."""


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
                weight = alone[:-1].max() ** 2 * (0.35 + 0.65 * chances[-1])
                chances = (1 - weight) * chances + weight * alone
        if not (guess := best_guess(chances)):
            return []
        outline = box_quad(0, 0, *picture.shape[1::-1])
        return [_reading(Number(str(guess[0]), [guess[1]], outline, len(picture)), picture)]

    def _read_all(self, picture: Pixels) -> list[NumberReading]:
        numbers, explained = written_numbers(picture, self._classifier)
        clear = explained > 0.97 and all(_confidence(number) > _SURE for number in numbers)
        a_page = explained > 0.6 and all(number.height_px < 0.2 * len(picture) for number in numbers)
        window = None if clear or a_page else window_number(picture, self._classifier)
        if window and _is_better(window, numbers, explained):
            numbers = [window]
        return [_reading(number, picture) for number in numbers]


def _is_better(window: Number, written: list[Number], explained: float) -> bool:
    """By about how many digits each has right. Written ones far smaller than the window's may be its digits' parts."""
    if "".join(number.text for number in written) == window.text and not all(number.whole for number in written):
        return False  # The window passed over the signs between them.
    right = sum(
        sum(number.chances) * (1 if number.whole else 0.7) * min(1, 1.3 * number.height_px / window.height_px) ** 2
        for number in written
    )
    return sum(window.chances) > 0.2 + explained * right


def _confidence(number: Number) -> float:
    return math.prod(number.chances) * (1 if number.whole else 0.5)


def _reading(number: Number, picture: Pixels) -> NumberReading:
    polygon = polygon_within(number.outline, picture)
    return NumberReading(number.text, _confidence(number), polygon, tuple(number.chances))
