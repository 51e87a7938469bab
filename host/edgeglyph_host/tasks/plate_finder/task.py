"""Training the plate finder: a focal loss on plate centres, and L1 on their boxes."""

import random
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid
from tqdm import tqdm

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.cards import Card
from edgeglyph.readers.plates.finder import peaks
from edgeglyph.readers.quads import box_quad, extent, overlap, without_overlaps
from edgeglyph_host.labels.examples import held_out
from edgeglyph_host.synthetic.camera import spoil
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.synthetic.scenes import draw_scene, with_caption
from edgeglyph_host.tasks.plate_finder.network import FRAME_SIZE, PlateFinderNetwork
from edgeglyph_host.tasks.plate_finder.tiles import Photo, cut_tile, target_maps
from edgeglyph_host.training.task import Batch, Materials, Schedule, Task, load_weights, predict, run_network

# The network is convolutional, so it can learn from tiles smaller than the frames that it will see.
_TILE_SIZE = (224, 160)
_SYNTHETIC_SHARE = 0.12
_NO_PLATE_SHARE = 0.2


class PlateFinderTask(Task):
    from_scratch = Schedule(steps=100_000, batch_size=64, learning_rate=2e-3)
    fine_tuning = Schedule(steps=400, batch_size=24, learning_rate=2e-4)

    def __init__(self, materials: Materials) -> None:
        self.network = PlateFinderNetwork()
        if materials.start:
            load_weights(self.network, materials.start.weights, materials.start.name)
        examples = [example for dataset in materials.datasets for example in dataset.examples]
        self._with_plates: list[Photo] = []
        self._without_plates: list[Photo] = []
        self._validation: list[Photo] = []
        for example in tqdm(examples, "loading", unit="photo", disable=None, leave=False):
            photo = Photo(example)
            if held_out(example.path.name, len(examples)):
                self._validation.append(photo)
            else:
                (self._with_plates if photo.plates else self._without_plates).append(photo)
        self._drawer = PlateDrawer(materials.fonts, in_colour=True)

    @staticmethod
    def blank_network(card: Card) -> PlateFinderNetwork:
        return PlateFinderNetwork()

    def batch(self, rng: random.Random, size: int) -> Batch:
        tiles, maps = zip(*(self._example(rng, _TILE_SIZE) for _ in range(size)), strict=True)
        return {"tiles": torch.from_numpy(np.stack(tiles)), "maps": torch.from_numpy(np.stack(maps))}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        output, maps = run_network(self.network, batch["tiles"]), batch["maps"]
        logit, heat = output[..., 0], maps[..., 0]
        chance, centres = logit.sigmoid(), heat > 0.999
        count = centres.sum().clamp(min=1)
        missed = (1 - chance) ** 2 * logsigmoid(logit)
        invented = (1 - heat) ** 4 * chance**2 * logsigmoid(-logit) * (heat >= 0)
        errors = (output[..., 1:] - maps[..., 1:5]).abs()
        box = 1.5 * errors[..., :2] * (-maps[..., 3:5] / 2).exp() + 2 * errors[..., 2:]
        return {
            "centres": -torch.where(centres, missed, invented).sum() / count,
            "boxes": 1.5 * (box.sum(-1) * maps[..., 5]).sum() / count,
        }

    def validate(self) -> dict[str, float]:
        rng = random.Random("validation")
        found = wanted = extra = 0
        for photo in self._validation:
            tile, plates = cut_tile(rng, photo.pixels(), photo.plates, FRAME_SIZE)
            tile = spoil(rng, tile, extent(plates[0])[0] if plates else 40)
            boxes = [box_quad(*box) for box, _ in peaks(predict(self.network, tile[None])[0].numpy(), 0.3)]
            extra += sum(index >= len(plates) for index in without_overlaps([*plates, *boxes], 0.1))
            for quad in plates:
                if extent(quad)[0] >= 12 and (quad >= 0).all() and (quad <= FRAME_SIZE).all():
                    wanted += 1
                    found += any(overlap(quad, box, 0.5) for box in boxes)
        if not wanted:
            return {}
        return {
            "plates_found_percent": round(100 * found / wanted, 1),
            "other_boxes_per_photo": round(extra / len(self._validation), 3),
        }

    def card_fields(self) -> dict[str, Any]:
        # Logits below this range are far too low to matter, and would only coarsen the boxes' int8 steps.
        frame = {"width": FRAME_SIZE[0], "height": FRAME_SIZE[1], "colour": "rgb"}
        return {"output_range": [-3.0, 4.2], "input": frame}

    def calibration(self) -> Pixels:
        rng = random.Random("calibration")
        return np.stack([self._example(rng, FRAME_SIZE)[0] for _ in range(64)])

    def _example(self, rng: random.Random, size: tuple[int, int]) -> tuple[Pixels, Floats]:
        roll = rng.random()
        # A few dozen photos of the user's own would soon be all that the network remembers.
        synthetic_share = _SYNTHETIC_SHARE if len(self._with_plates) > 1000 else 0.4
        if roll < _NO_PLATE_SHARE and self._without_plates:
            tile, plates = cut_tile(rng, rng.choice(self._without_plates).pixels(), [], size)
        elif roll < 1 - synthetic_share and self._with_plates:
            photo = rng.choice(self._with_plates)
            tile, plates = cut_tile(rng, photo.pixels(), photo.plates, size)
        else:
            scene = draw_scene(rng, self._drawer.draw(rng), size, 12 * 2 ** rng.uniform(0, 4.1))
            tile, plates = scene.pixels, [scene.outline]
        if rng.random() < 0.2:
            tile = with_caption(rng, self._drawer.letterer, tile)
        return spoil(rng, tile, extent(plates[0])[0] if plates else 40), target_maps(plates, size)


TASK = PlateFinderTask
