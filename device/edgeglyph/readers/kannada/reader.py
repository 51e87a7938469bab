"""The Kannada reader's public face."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.cards import ModelSource
from edgeglyph.errors import EdgeglyphError
from edgeglyph.readers.classifier import CharacterReader, Classifier, best_guess
from edgeglyph.readers.kannada.script import ALPHABET, CHOICES, VIEW_SIZE, ink_view
from edgeglyph.readers.paper.characters import Script, read_rows
from edgeglyph.readers.paper.ink import character_ink, find_ink
from edgeglyph.readers.paper.rows import Page
from edgeglyph.readers.quads import box_quad, polygon_within
from edgeglyph.readers.reading import Reading

_SCRIPT = Script(widest=3.2, usual_gap=0.3, gap_weight=12, whole_weight=0, may_touch=False, has_signs=False)
_CLOSE_UP_STROKES = 40
_SURE = 0.8


@dataclass(frozen=True)
class KannadaReading(Reading):
    row: int
    """Counted from 0, from the top."""


class KannadaReader(CharacterReader[KannadaReading]):
    """Reads handwritten Kannada vowels, consonants and numerals that stand apart. Threads may share it.

    `only` is "letters", "vowels", "consonants" or "numerals", where nothing else can occur.
    `models` is a folder from `host export`, or "kannada_capsule" or "kannada_nano".
    """

    tasks = ("kannada", "kannada_capsule", "kannada_nano")

    def __init__(
        self,
        only: str | None = None,
        *,
        models: ModelSource | Iterable[ModelSource] = (),
        threads: int = 1,
        engine: str = "litert",
    ) -> None:
        if only is not None and only not in CHOICES:
            raise EdgeglyphError(f"only must be one of {', '.join(CHOICES)}, not {only!r}")
        self._allowed = np.array([only is None or text in CHOICES[only] for text in ALPHABET] + [True])
        self._classifier = Classifier(self._card(models), VIEW_SIZE, len(ALPHABET), engine, threads)

    def _read_one(self, picture: Pixels) -> list[KannadaReading]:
        ink = character_ink(picture)
        if ink is None or not (guess := best_guess(self._classify(ink))):
            return []
        whole = polygon_within(box_quad(0, 0, *picture.shape[1::-1]), picture)
        return [KannadaReading(ALPHABET[guess[0]], guess[1], whole, 0)]

    def _read_all(self, picture: Pixels) -> list[KannadaReading]:
        ink = find_ink(picture)
        readings: list[KannadaReading] = []
        for row, (_, characters) in enumerate(read_rows(Page(ink), _SCRIPT, self._classify)):
            for found in characters:
                if found.label is not None:
                    polygon = polygon_within(ink.outline(found.piece.box), picture)
                    readings.append(KannadaReading(ALPHABET[found.label], found.chance, polygon, row))
        if len(readings) > 1 or max(picture.shape[:2]) > _CLOSE_UP_STROKES * ink.stroke_px * ink.to_picture[0, 0]:
            return readings
        # In a close-up of one character, a ruled line is too short to be known for one.
        alone = [reading for reading in self._read_one(picture) if reading.confidence > _SURE]
        return alone if alone and [each.text for each in readings] != [alone[0].text] else readings

    def _classify(self, ink: Pixels) -> Floats:
        chances = self._classifier.chances([ink_view(ink)])[0] * self._allowed
        return np.asarray(chances / chances.sum())
