"""Training the keypad network: one hidden layer with a ramp, 15-12-10 for ten digits on 3x5 keys."""

import math
import random
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from edgeglyph.arrays import Pixels
from edgeglyph.cards import Card
from edgeglyph_host.tasks.keypad.glyphs import Glyphs, Patterns, read_glyphs
from edgeglyph_host.tasks.keypad.scores import flipped, score
from edgeglyph_host.training.task import Batch, Credit, Materials, Schedule, Task, load_weights, run_network

_OUTPUT_RANGE = [-15, 1]
"""16 counts to a pixel. What is 15 pixels or more from every glyph ties at the bottom, and is unsure."""


class KeypadNetwork(nn.Module):
    def __init__(self, glyphs: Glyphs) -> None:
        super().__init__()
        classes, pixels = glyphs.patterns.shape
        self.hidden = nn.Linear(pixels, round(math.sqrt(pixels * classes)))
        self.output = nn.Linear(self.hidden.out_features, classes)
        # Every unit starts on the slope of its ramp, where it learns.
        nn.init.orthogonal_(self.hidden.weight)
        nn.init.constant_(self.hidden.bias, 4)
        nn.init.zeros_(self.output.weight)
        nn.init.constant_(self.output.bias, -pixels / 2)

    def forward(self, grids: Tensor) -> Tensor:
        """As two convolutions, because a reshaped output would not take the card's `output_range`."""
        hidden = functional.conv2d(grids, self.hidden.weight.view(-1, *grids.shape[1:]), self.hidden.bias)
        return functional.conv2d(functional.relu(hidden), self.output.weight[..., None, None], self.output.bias)


class KeypadTask(Task):
    """Each output learns how many pixels part a noisy pattern from its glyph.

    When pixels flip at random that is the glyph's log-likelihood, so the highest output is the best guess there is,
    and two glyphs that fit equally get equal outputs. One-hot targets would break such ties at random.
    """

    from_scratch = fine_tuning = Schedule(steps=3000, batch_size=256, learning_rate=1e-2)
    half_precision = False
    reads_plate_labels = False
    glyph_file: ClassVar[Path] = Path(__file__).with_name("glyphs.txt")

    def __init__(self, materials: Materials) -> None:
        self._files = materials.data
        self._glyphs = read_glyphs(materials.data or [self.glyph_file])
        self.network = KeypadNetwork(self._glyphs)
        if materials.start:
            load_weights(self.network, materials.start.weights, materials.start.name)

    @staticmethod
    def blank_network(card: Card) -> nn.Module:
        return KeypadNetwork(Glyphs.from_card(card))

    def batch(self, rng: random.Random, size: int) -> Batch:
        generator, clean = np.random.default_rng(rng.getrandbits(64)), self._glyphs.patterns
        flips = generator.integers(clean.shape[1] // 2 + 1, size=size)
        patterns = flipped(generator.choice(clean, size), flips, generator)
        return {"grids": self._grids(patterns), "distances": torch.from_numpy(self._glyphs.distances(patterns))}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        scores = run_network(self.network, batch["grids"]).flatten(1)
        return {"pixels": functional.mse_loss(scores, -batch["distances"].float())}

    def validate(self) -> dict[str, float]:
        clean, noisy = (score(self._glyphs, self._classify, flips) for flips in ([0], [1, 2, 3]))
        return {
            "clean_right_percent": clean["right_percent"],
            "flips_1_to_3_right_percent": noisy["right_percent"],
            "flips_1_to_3_limit_percent": noisy["limit_percent"],
        }

    def card_fields(self) -> dict[str, Any]:
        return {"output_range": _OUTPUT_RANGE, **self._glyphs.card_fields()}

    def calibration(self) -> Pixels:
        """Only the pattern that drives a hidden unit highest, because the converter averages its samples' ranges."""
        assert isinstance(self.network, KeypadNetwork)
        weights, biases = (values.detach().cpu().numpy() for values in self.network.hidden.parameters())
        return self._grids(weights[[(abs(weights).sum(axis=1) + biases).argmax()]] > 0).numpy()

    def credits(self) -> list[Credit]:
        sources = {} if self._files else {"glyphs": {"dataset": "edgeglyph's own glyphs", "licence": "as edgeglyph"}}
        return [Credit(" ".join(path.name for path in self._files), sources, len(self._glyphs.alphabet))]

    def _grids(self, patterns: Patterns) -> Tensor:
        return torch.from_numpy(patterns.reshape(-1, self._glyphs.height, self._glyphs.width, 1) * np.uint8(255))

    def _classify(self, patterns: Patterns) -> NDArray[np.float32]:
        with torch.no_grad():
            return run_network(self.network, self._grids(patterns)).flatten(1).cpu().numpy()


TASK = KeypadTask
