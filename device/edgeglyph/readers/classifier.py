"""A network that names one character, and what the readers built on one share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Generic, TypeVar

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.cards import Card, ModelSource, choose_cards
from edgeglyph.engines import open_networks
from edgeglyph.errors import ModelError
from edgeglyph.readers.reading import Reading
from edgeglyph.sources.pictures import PictureSource, load_picture

Result = TypeVar("Result", bound=Reading)


class Classifier:
    def __init__(self, card: Card, view_size: tuple[int, int], classes: int, engine: str, threads: int) -> None:
        (self._network,) = open_networks([card], engine, threads)
        self._equalise = bool(card.fields.get("equalise"))
        if self._network.input.shape != (*view_size[::-1], 1) or self._network.output.shape[-1] != classes + 1:
            raise ModelError(f"{card.folder}: this network's input or output is not that of a {card.task} model")

    def chances(self, views: Sequence[Pixels]) -> Floats:
        """(views, classes + 1), the last for "no character"."""
        logits = np.array([self._network.run(cv2.equalizeHist(view) if self._equalise else view) for view in views])
        odds = np.exp(logits.reshape(len(views), -1))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class CharacterReader(ABC, Generic[Result]):
    tasks: ClassVar[tuple[str, ...]]
    """The kinds of model that it runs. The first is the default."""

    def read(self, source: PictureSource, *, cropped: bool = False) -> list[Result]:
        """What is written in a path, a file's bytes, a PIL image or an RGB array, in reading order.

        `cropped` says that the picture is one character. Raises PictureError if it cannot be decoded.
        """
        picture = load_picture(source)
        return self._read_one(picture) if cropped else self._read_all(picture)

    @abstractmethod
    def _read_one(self, picture: Pixels) -> list[Result]: ...

    @abstractmethod
    def _read_all(self, picture: Pixels) -> list[Result]: ...

    @classmethod
    def _card(cls, models: ModelSource | Iterable[ModelSource]) -> Card:
        return choose_cards(cls.tasks[:1], models)[cls.tasks[0]]


def best_guess(chances: Floats) -> tuple[int, float] | None:
    """The class and its chance for a picture that is said to be a character. None if it clearly is not."""
    label = int(chances[:-1].argmax())
    return (label, float(chances[label])) if chances[label] > max(0.15, 0.5 * chances[-1]) else None
