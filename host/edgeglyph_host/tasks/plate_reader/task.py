"""Training the plate reader: CTC on the characters, with framing and "is this a plate" on the side."""

import itertools
import random
import sys
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.cards import Card
from edgeglyph.readers.patches import Patch
from edgeglyph.readers.plates import outputs
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.readers.plates.patterns import MAX_PLATE_LENGTH
from edgeglyph.readers.quads import box_quad, grow
from edgeglyph_host.errors import DataError
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.synthetic.sheet import texture
from edgeglyph_host.tasks.plate_reader.crops import collect_crops
from edgeglyph_host.tasks.plate_reader.network import BASIC_ALPHABET, FULL, VIEW_SIZE, PlateReaderNetwork
from edgeglyph_host.tasks.plate_reader.views import Crop, training_view
from edgeglyph_host.training.task import Batch, Materials, Schedule, Task, predict, run_network

_REAL_SHARE = 0.38
_NOT_PLATE_SHARE = 0.05
# Past this loss a label is more likely wrong, or its view unreadable, than instructive.
_LOSS_KNEE = 10


class PlateReaderTask(Task):
    from_scratch = Schedule(steps=100_000, batch_size=128, learning_rate=2e-3)
    fine_tuning = Schedule(steps=600, batch_size=32, learning_rate=3e-4)
    size = FULL

    def __init__(self, materials: Materials) -> None:
        self._real = collect_crops(materials.datasets)
        texts = [crop.text or "" for crop in self._real.training + self._real.validation]
        if not texts and any(example.plates for dataset in materials.datasets for example in dataset.examples):
            raise DataError("the labels have boxes but no text: they can train plate_finder, but not plate_reader")
        start = materials.start
        known = start.card.get("alphabet", BASIC_ALPHABET) if start else BASIC_ALPHABET
        self._alphabet = known + "".join(sorted(set("".join(texts)) - set(known)))
        self.network = network = PlateReaderNetwork(len(self._alphabet), self.size)
        if start:
            network.adopt(start, known, self._alphabet)
        counts = {extra: sum(extra in text for text in texts) for extra in self._alphabet[len(BASIC_ALPHABET) :]}
        for new in self._alphabet[len(known) :]:
            print(f"adding {new} ({unicodedata.name(new, '?')}) to the alphabet: {counts[new]} labels", file=sys.stderr)
        shares = {extra: 0.02 + count / max(1, len(texts)) for extra, count in counts.items()}
        self._drawer = PlateDrawer(materials.fonts, self._real.photos, shares)
        self._cumulative_weights = list(itertools.accumulate(self._real.weights))
        if network.has_learnt_framing():
            self._real.training = self._with_text_views(self._real.training)

    @classmethod
    def blank_network(cls, card: Card) -> PlateReaderNetwork:
        return PlateReaderNetwork(len(card.require("alphabet", str)), cls.size)

    def batch(self, rng: random.Random, size: int) -> Batch:
        views = np.empty((size, VIEW_SIZE[1], VIEW_SIZE[0], 1), np.uint8)
        labels = np.zeros((size, MAX_PLATE_LENGTH), np.int64)
        offsets = np.full((size, 8), np.nan, np.float32)
        for index in range(size):
            crop = self._choose_crop(rng)
            views[index, ..., 0], towards_best = training_view(rng, crop, self._real.photos)
            labels[index, : len(crop.text or "")] = [1 + self._alphabet.index(letter) for letter in crop.text or ""]
            if towards_best is not None and crop.text:
                offsets[index] = towards_best
        return {"views": torch.from_numpy(views), "labels": torch.from_numpy(labels), "offsets": torch.tensor(offsets)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        output = run_network(self.network, batch["views"])
        lengths = batch["labels"].count_nonzero(dim=1)
        is_plate = (lengths > 0).float()
        steps = outputs.character_logits(output).log_softmax(2).transpose(0, 1)
        text = functional.ctc_loss(
            steps, batch["labels"], torch.full_like(lengths, len(steps)), lengths, reduction="none", zero_infinity=True
        )
        target = batch["offsets"]
        framing = functional.smooth_l1_loss(
            outputs.corner_offsets(output), target.nan_to_num(), reduction="none", beta=0.3
        )
        # Every step is pulled a little towards the answer, or single steps could drift out of int8's range.
        spread = output[..., -outputs.EXTRA_CHANNELS :].var(dim=(1, 2)).mean()
        return {
            "text": (_LOSS_KNEE * torch.log1p(text / _LOSS_KNEE) * is_plate).mean(),
            "framing": 1.5 * (framing * target.isfinite()).mean() + 0.002 * spread,
            "plate": 0.5 * functional.binary_cross_entropy_with_logits(outputs.plate_logit(output), is_plate),
        }

    def validate(self) -> dict[str, float]:
        rng = random.Random("validation")
        scores = {}
        for name, crops in ("synthetic", [self._synthetic(rng) for _ in range(400)]), ("real", self._real.validation):
            if crops:
                views = np.stack([training_view(rng, crop, ())[0] for crop in crops])[..., None]
                best = outputs.character_logits(predict(self.network, views)).argmax(2).tolist()
                texts = ["".join(self._alphabet[i - 1] for i, _ in itertools.groupby(row) if i) for row in best]
                right = sum(merge_twins(a) == merge_twins(b.text or "") for a, b in zip(texts, crops, strict=True))
                scores[f"degraded_{name}_views_right_percent"] = round(100 * right / len(crops), 1)
        return scores

    def card_fields(self) -> dict[str, Any]:
        return {"alphabet": self._alphabet, "input": {"width": VIEW_SIZE[0], "height": VIEW_SIZE[1], "colour": "grey"}}

    def calibration(self) -> Pixels:
        return self.batch(random.Random("calibration"), 128)["views"].numpy()

    def _choose_crop(self, rng: random.Random) -> Crop:
        roll = rng.random()
        if roll < _REAL_SHARE and self._real.training:
            crop = rng.choices(self._real.training, cum_weights=self._cumulative_weights)[0]
            return replace(crop, pixels=255 - crop.pixels) if rng.random() < 0.06 else crop
        return self._not_a_plate(rng) if roll > 1 - _NOT_PLATE_SHARE else self._synthetic(rng)

    def _synthetic(self, rng: random.Random) -> Crop:
        plate = self._drawer.draw(rng)
        height, width = plate.pixels.shape
        return Crop(plate.pixels, plate.text, box_quad(0, 0, width, height), plate.text_view, real=False)

    def _not_a_plate(self, rng: random.Random) -> Crop:
        roll = rng.random()
        if roll < 0.55 and self._real.not_plates:
            crop = rng.choice(self._real.not_plates)
        else:
            pixels = texture(rng, self._real.photos, 200, rng.randint(50, 110))
            if roll > 0.67:
                pixels = self._drawer.lettering_on(rng, pixels)
            crop = Crop(pixels, None, grow(box_quad(0, 0, 200, len(pixels)), -0.1, -0.15), None, real=True)
        # These are seen in close views too, or "close" alone would come to mean "a plate".
        return replace(crop, text_view=grow(crop.outline, 0.02, 0.05))

    def _with_text_views(self, crops: list[Crop]) -> list[Crop]:
        """Real labels do not say where the text lies, so the starting weights frame it (model-labelled)."""
        framed = []
        for first in tqdm(range(0, len(crops), 256), "framing", unit_scale=256, disable=None, leave=False):
            part = crops[first : first + 256]
            patches = [Patch.around(crop.pixels, crop.outline, VIEW_SIZE) for crop in part]
            quads: list[Quad] = [outputs.first_view(crop.outline) for crop in part]
            for _ in range(2):
                views = np.stack([patch.view(quad) for patch, quad in zip(patches, quads, strict=True)])[..., None]
                offsets = outputs.corner_offsets(predict(self.network, views)).numpy()
                quads = [outputs.follow_offsets(*pair) for pair in zip(offsets, quads, strict=True)]
            framed += [replace(crop, text_view=quad) for crop, quad in zip(part, quads, strict=True)]
        return framed


TASK = PlateReaderTask
