"""A small CNN that learns from an exported Kannada network's answers as well as from the labels."""

import random
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeglyph.cards import choose_cards
from edgeglyph.readers.classifier import Classifier
from edgeglyph_host.tasks.kannada.task import KannadaTask, Networks
from edgeglyph_host.training.layers import Block, conv
from edgeglyph_host.training.task import Batch, Materials, Schedule, run_network

_TEMPERATURE = 2


def nano_cnn(classes: int) -> nn.Sequential:
    """Under 150 kB of weights and 4 M multiplications."""
    return nn.Sequential(
        conv(1, 24, (5, 5), (2, 2)),
        conv(24, 48, (3, 3), (2, 2)),
        Block(48),
        conv(48, 64, (3, 3), (2, 2)),
        Block(64),
        conv(64, 72, (3, 3), pad=False),
        nn.Conv2d(72, classes, 3),
    )


class KannadaNanoTask(KannadaTask):
    from_scratch = Schedule(steps=8000, batch_size=128, learning_rate=4e-3)
    takes = frozenset({"hold_out", "model"})
    networks: ClassVar[Networks] = {"nano": nano_cnn}

    def __init__(self, materials: Materials) -> None:
        teacher = choose_cards(["kannada"], materials.models)["kannada"]
        self._teacher = Classifier(teacher, self.view_size, len(self.alphabet), "litert", 1)
        super().__init__(materials)

    def batch(self, rng: random.Random, size: int) -> Batch:
        batch = super().batch(rng, size)
        return batch | {"taught": torch.from_numpy(self._teacher.chances(list(batch["views"].numpy())))}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = run_network(self.network, batch["views"]).flatten(1)
        taught = (batch["taught"].log() / _TEMPERATURE).softmax(1)
        difference = functional.kl_div((logits / _TEMPERATURE).log_softmax(1), taught, reduction="batchmean")
        return {
            "class": 0.3 * functional.cross_entropy(logits, batch["labels"]),
            "teacher": 0.7 * _TEMPERATURE**2 * difference,
        }


TASK = KannadaNanoTask
