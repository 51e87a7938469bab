"""Training the digit network."""

import random
import string

from torch import nn

from edgeglyph.arrays import Pixels
from edgeglyph.cards import Card
from edgeglyph.readers.digits.views import VIEW_SIZE, cut_view
from edgeglyph.readers.frames import to_grey
from edgeglyph_host.tasks.digits.network import digit_network
from edgeglyph_host.tasks.digits.views import NOT_A_DIGIT, DigitViews
from edgeglyph_host.training.classifier import ClassifierTask
from edgeglyph_host.training.task import Materials, Schedule, load_weights


class DigitsTask(ClassifierTask):
    from_scratch = Schedule(steps=12_000, batch_size=128, learning_rate=4e-3)
    fine_tuning = Schedule(steps=400, batch_size=128, learning_rate=3e-4)
    alphabet = string.digits
    view_size = VIEW_SIZE

    def __init__(self, materials: Materials) -> None:
        super().__init__(materials)
        self.network = digit_network(NOT_A_DIGIT + 1)
        if materials.start:
            load_weights(self.network, materials.start.weights, materials.start.name)
        self._views = DigitViews([glyph for glyphs in self.training for glyph in glyphs], self.scenes, materials.fonts)

    @staticmethod
    def blank_network(card: Card) -> nn.Module:
        return digit_network(NOT_A_DIGIT + 1)

    def training_view(self, rng: random.Random) -> tuple[Pixels, int]:
        return self._views.draw(rng)

    def plain_view(self, pixels: Pixels) -> Pixels:
        grey = to_grey(pixels)
        return cut_view(grey, (0, 0, grey.shape[1], grey.shape[0]))


TASK = DigitsTask
