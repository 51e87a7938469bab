"""The real pictures that the reader learns from."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from tqdm import tqdm

from edgeglyph import PlateReader
from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.quads import bounds, box_quad, extent, grow
from edgeglyph_host.labels.examples import Dataset, held_out
from edgeglyph_host.labels.locate import locate
from edgeglyph_host.synthetic.sheet import resize
from edgeglyph_host.tasks.plate_reader.views import Crop

_WIDEST_PX = 200
_WORDS_FROM_EACH_PHOTO = 4


@dataclass
class RealCrops:
    training: list[Crop] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    """How often to draw each training crop."""
    validation: list[Crop] = field(default_factory=list)
    not_plates: list[Crop] = field(default_factory=list)
    photos: list[Pixels] = field(default_factory=list)
    """Grey photos without plates, for backgrounds."""


def collect_crops(datasets: Sequence[Dataset]) -> RealCrops:
    found = RealCrops()
    groups = []
    reader = PlateReader()
    examples = [example for dataset in datasets for example in dataset.examples]
    for example in tqdm(examples, "loading", unit="picture", disable=None, leave=False):
        if example.plates and not any(plate.text for plate in example.plates):
            continue
        picture = example.picture()
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        for plate in example.plates:
            if not plate.text:
                continue
            quad = plate.quad(grey) if plate.box else locate(reader, picture, plate.text)
            # A ready-made crop usually has a margin around its plate.
            crop = _cut(grey, grow(plate.quad(grey), -0.035, -0.06) if quad is None else quad, plate.text)
            if held_out(plate.text, len(examples)):
                found.validation.append(crop)
            else:
                found.training.append(crop)
                groups.append(example.path.parent)
        if not example.plates and not held_out(example.path.name):
            shrink = min(1, 320 / max(grey.shape))
            found.photos.append(resize(grey, grey.shape[1] * shrink, grey.shape[0] * shrink))
            boxes = (bounds(word.polygon) for word in example.words)
            words = [box for box in boxes if 24 < box[2] - box[0] < 8 * (box[3] - box[1]) < 6 * (box[2] - box[0])]
            for box in random.Random(example.path.name).sample(words, min(len(words), _WORDS_FROM_EACH_PHOTO)):
                found.not_plates.append(_cut(grey, grow(box_quad(*box), 0.05, 0.12), None))

    # Neither a large folder nor many frames of one car may drown the rest.
    repeats = Counter(crop.text for crop in found.training)
    distinct = Counter(group for group, _ in set(zip(groups, (crop.text for crop in found.training), strict=True)))
    found.weights = [
        1 / repeats[crop.text] / math.sqrt(max(400, distinct[group]))
        for crop, group in zip(found.training, groups, strict=True)
    ]
    return found


def _cut(grey: Pixels, outline: Quad, text: str | None) -> Crop:
    height, width = grey.shape
    left, top, right, bottom = np.clip(bounds(grow(outline, 0.2, 0.35)), 0, (width - 1, height - 1, width, height))
    x, y = int(left), int(top)
    part = grey[y : max(y + 1, round(bottom)), x : max(x + 1, round(right))]
    shrink = min(1, _WIDEST_PX / max(extent(outline)))
    small = resize(part, part.shape[1] * shrink, part.shape[0] * shrink)
    outline = (outline - (x, y)) * np.divide(small.shape, part.shape)[::-1]
    return Crop(small, text, outline.astype(np.float32), text_view=None, real=True)
