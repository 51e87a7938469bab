"""Pictures of words: crops with their text, and photos with outlines."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.labels import Purpose, load_dataset
from edgeglyph_host.labels.examples import Dataset, Example, Word, word_text


def load_words(paths: Sequence[Path], purpose: Purpose) -> list[Dataset]:
    return [load_dataset(path, purpose, word_text) for path in paths]


def words_of(example: Example, picture: Pixels) -> list[Word]:
    """Boxes count as outlines, and a crop is one word."""
    return [*example.words, *(Word(box.quad(picture), box.text or "") for box in example.plates)]


def ribbon_of(word: Word) -> Ribbon:
    """Labels start at any corner and run either way round, so top and bottom are told from the shape."""
    points = word.polygon.astype(float)
    if len(points) % 2:
        points = cv2.boxPoints(cv2.minAreaRect(word.polygon.astype(np.float32))).astype(float)
    if cv2.contourArea(points.astype(np.float32), oriented=True) < 0:
        points = points[::-1]
    half = len(points) // 2
    rolled = (np.roll(points, -first, axis=0) for first in range(half))
    ribbons = [Ribbon(ring[:half], ring[: half - 1 : -1]) for ring in rolled]
    best = min(ribbons, key=lambda ribbon: ribbon.height_px)
    if half == 2 and best.aspect < (2.2 if not word.text else 1.3 if len(word.text) > 2 else math.inf):
        best = max(ribbons, key=lambda ribbon: abs(math.cos(math.radians(ribbon.degrees))))
    return best if abs(best.degrees) <= 90 else best.upside_down()
