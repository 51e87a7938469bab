"""What the tasks that name one character share: their data, its split, and the score."""

import random
import sys
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeglyph.arrays import Pixels
from edgeglyph_host.labels.examples import held_out
from edgeglyph_host.labels.glyphs import Glyph, check_patterns, load_glyphs
from edgeglyph_host.training.task import Batch, Credit, Materials, Task, predict, run_network

_FEWEST_GROUPS_TO_SPLIT = 20
_MOST_TO_VALIDATE = 2000


class ClassifierTask(Task):
    """The network gives a logit for each character of `alphabet`, and a last one for "none of them"."""

    reads_plate_labels = False
    takes = frozenset({"hold_out"})
    alphabet: ClassVar[Sequence[str]]
    view_size: ClassVar[tuple[int, int]]

    def __init__(self, materials: Materials) -> None:
        sets = load_glyphs(materials.data, self.alphabet, "training")
        check_patterns(sets, materials.hold_out)
        self.training: list[list[Glyph]] = []
        self.scenes = [scene for found in sets for scene in found.scenes]
        self._validation: dict[str, list[Glyph]] = {}
        self._credits = []
        for found in sets:
            training = found.where(materials.hold_out, matching=False).glyphs
            aside = found.where(materials.hold_out).glyphs
            if not aside:
                by_group = len({glyph.group for glyph in training}) >= _FEWEST_GROUPS_TO_SPLIT
                keys = [glyph.group if by_group else str(index) for index, glyph in enumerate(training)]
                aside = [glyph for glyph, key in zip(training, keys, strict=True) if held_out(key, len(keys))]
                training = [glyph for glyph, key in zip(training, keys, strict=True) if not held_out(key, len(keys))]
            counts = f"{len(training)} characters to learn from, {len(aside)} held out"
            print(f"{found.name}: {counts}, {len(found.scenes)} pictures without writing", file=sys.stderr)
            self.training.append(training)
            self._validation[found.name] = aside[:: 1 + len(aside) // _MOST_TO_VALIDATE]
            self._credits.append(
                Credit(found.name, found.sources, len(found.glyphs) + len(found.scenes), found.model_labelled)
            )

    @abstractmethod
    def training_view(self, rng: random.Random) -> tuple[Pixels, int]:
        """An input, and the index of its class."""

    @abstractmethod
    def plain_view(self, pixels: Pixels) -> Pixels:
        """The input for a picture of one character."""

    def batch(self, rng: random.Random, size: int) -> Batch:
        views, labels = zip(*(self.training_view(rng) for _ in range(size)), strict=True)
        return {"views": torch.from_numpy(np.stack(views)[..., None]), "labels": torch.tensor(labels)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = run_network(self.network, batch["views"]).flatten(1)
        # The smoothing also keeps the logits close enough together for the int8 output's range.
        return {"class": functional.cross_entropy(logits, batch["labels"], label_smoothing=0.005)}

    def finish(self) -> None:
        """Nothing holds the logits' common level, so it drifts out of the int8 output's range. This resets it."""
        if isinstance(self.network, nn.Sequential):
            with torch.no_grad():
                for parameter in self.network[-1].parameters():
                    parameter.sub_(parameter.mean(dim=0))

    def validate(self) -> dict[str, float]:
        scores = {}
        for name, glyphs in self._validation.items():
            if glyphs:
                views = np.stack([self.plain_view(glyph.pixels) for glyph in glyphs])[..., None]
                best = predict(self.network, views).flatten(1)[:, :-1].argmax(1).tolist()
                right = sum(self.alphabet[index] == glyph.text for index, glyph in zip(best, glyphs, strict=True))
                scores[f"{name}_right_percent"] = round(100 * right / len(glyphs), 2)
        return scores

    def card_fields(self) -> dict[str, Any]:
        width, height = self.view_size
        shape = {"width": width, "height": height, "colour": "grey"}
        return {"alphabet": self.alphabet, "input": shape, "output_range": [-12, 12]}

    def calibration(self) -> Pixels:
        return self.batch(random.Random("calibration"), 256)["views"].numpy()

    def credits(self) -> list[Credit]:
        return self._credits
