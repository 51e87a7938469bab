"""Training the Kannada reader."""

import random
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import cv2
import numpy as np
from torch import Tensor, nn

from edgeglyph.arrays import Pixels
from edgeglyph.cards import Card
from edgeglyph.errors import ModelError
from edgeglyph.readers.kannada.script import ALPHABET, VIEW_SIZE, ink_view
from edgeglyph.readers.paper.ink import character_ink
from edgeglyph_host.tasks.kannada.capsules import CapsuleNetwork
from edgeglyph_host.tasks.kannada.network import NETWORKS
from edgeglyph_host.tasks.kannada.views import NOT_A_CHARACTER, KannadaViews
from edgeglyph_host.training.classifier import ClassifierTask
from edgeglyph_host.training.task import Batch, Materials, Schedule, load_weights, network_input

Networks = Mapping[str, Callable[[int], nn.Module]]


class KannadaTask(ClassifierTask):
    from_scratch = Schedule(steps=5000, batch_size=128, learning_rate=3e-3)
    fine_tuning = Schedule(steps=600, batch_size=128, learning_rate=6e-4)
    takes = frozenset({"hold_out", "network"})
    alphabet = ALPHABET
    view_size = VIEW_SIZE
    networks: ClassVar[Networks] = NETWORKS
    """The first is the default."""

    def __init__(self, materials: Materials) -> None:
        start = materials.start
        self._name = materials.network or (start and start.card.get("network")) or next(iter(self.networks))
        self._equalise = self._name.endswith("-equalised")
        self.network = self._network_named(self._name)
        if start:
            load_weights(self.network, start.weights, start.name)
        super().__init__(materials)
        self._views = KannadaViews(self.training, self.scenes, materials.fonts)

    @classmethod
    def blank_network(cls, card: Card) -> nn.Module:
        return cls._network_named(card.require("network", str))

    def training_view(self, rng: random.Random) -> tuple[Pixels, int]:
        view, label = self._views.draw(rng)
        return self._finished(view), label

    def plain_view(self, pixels: Pixels) -> Pixels:
        ink = character_ink(pixels)
        return np.zeros(VIEW_SIZE, np.uint8) if ink is None else self._finished(ink_view(ink))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if isinstance(self.network, CapsuleNetwork):
            return self.network.losses(network_input(batch["views"]), batch["labels"])
        return super().losses(batch)

    def card_fields(self) -> dict[str, Any]:
        return {"network": self._name, "equalise": self._equalise} | super().card_fields()

    def _finished(self, view: Pixels) -> Pixels:
        return cv2.equalizeHist(view) if self._equalise else view

    @classmethod
    def _network_named(cls, name: str) -> nn.Module:
        if name not in cls.networks:
            raise ModelError(f"no network {name[:40]!r}; choose from {', '.join(cls.networks)}")
        return cls.networks[name](NOT_A_CHARACTER + 1)


TASK = KannadaTask
