"""Training the word finder: cross-entropy and Dice on the cores, and L1 on their geometry."""

import itertools
import random
from collections import Counter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.cards import Card
from edgeglyph.readers.quads import overlap, without_overlaps
from edgeglyph.readers.text.finder import CORE, GAINS, MAPS, sightings, small_cells
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.labels.examples import held_out
from edgeglyph_host.labels.words import load_words
from edgeglyph_host.synthetic.camera import spoil
from edgeglyph_host.synthetic.sheet import tint
from edgeglyph_host.synthetic.signs import SignWriter
from edgeglyph_host.tasks.text_finder.network import TextFinderNetwork, is_from_timm
from edgeglyph_host.tasks.text_finder.tiles import WEIGHT, Photo, cut_tile, target_maps
from edgeglyph_host.training.task import Batch, Credit, Materials, Schedule, Task, predict, run_network

_TILE_PX = 224
_FRAME_PX = 384
_SYNTHETIC_SHARE = 0.08
_GEOMETRY_WEIGHTS = (1.5, 1.5, 0.3, 0.3, 1.5, 0.7)
_TIMM = {"dataset": "timm's MobileNetV4 weights, from ImageNet-1k", "made_by": "Ross Wightman", "licence": "Apache-2.0"}


class TextFinderTask(Task):
    from_scratch = Schedule(steps=100_000, batch_size=64, learning_rate=2e-3)
    fine_tuning = Schedule(steps=400, batch_size=24, learning_rate=3e-4)
    reads_plate_labels = False

    def __init__(self, materials: Materials) -> None:
        self.network = network = TextFinderNetwork()
        if materials.start:
            network.adopt(materials.start)
        from_timm = materials.start and is_from_timm(materials.start)
        self._start_credits = [Credit("timm", {"timm": _TIMM}, 0)] if from_timm else []
        self._datasets = load_words(materials.data, "training")
        examples = [example for dataset in self._datasets for example in dataset.examples]
        folder_sizes = Counter(example.path.parent for example in examples)
        self._training: list[Photo] = []
        self._validation: list[Photo] = []
        weights = []
        for example in tqdm(examples, "loading", unit="photo", disable=None, leave=False):
            photo = Photo(example)
            if held_out(example.path.stem, len(examples)):
                self._validation.append(photo)
            else:
                self._training.append(photo)
                # Photos with more words teach more, bent words are rare, and no large folder may drown the rest.
                worth = 0.5 + min(12, sum(3 if len(word.top) > 2 else 1 for word in photo.words)) ** 0.7
                weights.append(worth * min(1, 1500 / folder_sizes[example.path.parent]) ** 0.7)
        self._cumulative_weights = list(itertools.accumulate(weights))
        self._without_words = [photo for photo in self._training if not photo.words and not photo.ignored]
        self._writer = SignWriter(materials.fonts)

    @staticmethod
    def blank_network(card: Card) -> TextFinderNetwork:
        return TextFinderNetwork()

    def batch(self, rng: random.Random, size: int) -> Batch:
        tiles, maps = zip(*(self._example(rng, _TILE_PX) for _ in range(size)), strict=True)
        return {"tiles": torch.from_numpy(np.stack(tiles)), "maps": torch.from_numpy(np.stack(maps))}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        output: Any = run_network(self.network, batch["tiles"])
        cells, wanted = torch.as_tensor(small_cells(output)), batch["maps"]
        logit, core, weight = cells[..., CORE], wanted[..., CORE], wanted[..., WEIGHT]
        total, chance = (core * weight).sum() + 20, logit.sigmoid()
        entropy = functional.binary_cross_entropy_with_logits(logit, core, weight, reduction="sum")
        dice = 1 - (2 * (chance * core * weight).sum() + 20) / (total + (chance * weight).sum())
        inside = core > 0
        errors = (cells[inside] / torch.from_numpy(GAINS).to(cells.device) - wanted[inside][:, :MAPS])[:, 1:].abs()
        geometry = (errors @ errors.new_tensor(_GEOMETRY_WEIGHTS) * weight[inside]).sum()
        return {"cores": entropy / total + dice, "geometry": geometry / total}

    def validate(self) -> dict[str, float]:
        rng = random.Random("validation")
        found = wanted = extra = 0
        for photo in self._validation[:: 1 + len(self._validation) // 150]:
            tile, words, ignored = cut_tile(rng, photo, _FRAME_PX)
            maps = small_cells(predict(self.network, tile[None])[0].numpy())
            seen = [_corners(sighting.ribbon) for sighting in sightings(maps)]
            known = [_corners(word) for word in words + ignored]
            extra += sum(index >= len(known) for index in without_overlaps(known + seen, 0.1))
            for word in words:
                if word.height_px >= 10 and (word.polygon >= 0).all() and (word.polygon <= _FRAME_PX).all():
                    wanted += 1
                    found += any(overlap(_corners(word), other, 0.5) for other in seen)
        if not wanted:
            return {}
        return {
            "words_found_percent": round(100 * found / wanted, 1),
            "other_outlines_per_word": round(extra / wanted, 3),
        }

    def card_fields(self) -> dict[str, Any]:
        frame = {"width": _FRAME_PX, "height": _FRAME_PX, "colour": "rgb"}
        return {"any_size": True, "output_range": [-4.0, 5.0], "input": frame}

    def calibration(self) -> Pixels:
        rng = random.Random("calibration")
        return np.stack([self._example(rng, _FRAME_PX)[0] for _ in range(32)])

    def credits(self) -> list[Credit]:
        return [*map(Credit.of, self._datasets), *self._start_credits]

    def _example(self, rng: random.Random, side_px: int) -> tuple[Pixels, Floats]:
        # A few dozen photos of the user's own would soon be all that the network remembers.
        if self._training and rng.random() > (_SYNTHETIC_SHARE if len(self._training) > 1000 else 0.4):
            photo = rng.choices(self._training, cum_weights=self._cumulative_weights)[0]
            tile, words, ignored = cut_tile(rng, photo, side_px)
        else:
            tile = np.full((side_px, side_px, 3), tint(rng, -40, 330, rng.choice((0, 60))), np.uint8)
            if self._without_words and rng.random() < 0.5:
                behind, share = cut_tile(rng, rng.choice(self._without_words), side_px)[0], rng.uniform(0.1, 0.6)
                tile = (tile * (1 - share) + behind * share).astype(np.uint8)
            words, ignored = self._writer.strew(rng, tile), []
        if rng.random() < 0.6:
            tile = spoil(rng, 255 - tile if rng.random() < 0.15 else tile, 30)
        return tile, target_maps(words, ignored, side_px)


def _corners(ribbon: Ribbon) -> Floats:
    return np.stack([ribbon.polygon.min(axis=0), ribbon.polygon.max(axis=0)])


TASK = TextFinderTask
