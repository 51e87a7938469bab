"""Words to train on, and the views of them that a finder or a user's box would give."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from tqdm import tqdm

from edgeglyph.arrays import Pixels
from edgeglyph.readers.frames import scaled, stretched
from edgeglyph.readers.quads import bounds
from edgeglyph.readers.text.recogniser import VIEW_HEIGHT_PX
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.labels.examples import Dataset, held_out
from edgeglyph_host.labels.words import ribbon_of, words_of
from edgeglyph_host.synthetic import camera
from edgeglyph_host.synthetic.sheet import resize
from edgeglyph_host.synthetic.warps import smooth_field

_KEPT_HEIGHT_PX = 44
_LOWEST_WORD_PX = 8
_LONGEST_TEXT = 60
_PLACES = np.linspace(-1, 1, 7)


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    ribbon: Ribbon
    text: str
    real: bool = True
    has_surroundings: bool = True


@dataclass
class RealWords:
    training: list[Crop] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    validation: list[Crop] = field(default_factory=list)
    photos: list[Pixels] = field(default_factory=list)
    """Grey, and without text."""


def collect_words(datasets: Sequence[Dataset]) -> RealWords:
    found, folders = RealWords(), []
    examples = [example for dataset in datasets for example in dataset.examples]
    for example in tqdm(examples, "loading", unit="picture", disable=None, leave=False):
        grey = cv2.cvtColor(example.picture(), cv2.COLOR_RGB2GRAY)
        words = words_of(example, grey)
        if not words:
            found.photos.append(grey)
        for word in words:
            if not word.text or len(word.text) > _LONGEST_TEXT:
                continue
            ribbon = Ribbon.of_box(0, 0, *grey.shape[::-1]) if example.cropped else ribbon_of(word)
            if example.cropped or (ribbon.height_px >= _LOWEST_WORD_PX and abs(ribbon.degrees) < 60):
                crop = Crop(*_cut(grey, ribbon), word.text, has_surroundings=not example.cropped)
                if held_out(example.path.stem, len(examples)):
                    found.validation.append(crop)
                else:
                    found.training.append(crop)
                    folders.append(example.path.parent)
    # Neither a large folder nor a word that every street has may drown the rest.
    folder_sizes, uses = Counter(folders), Counter(crop.text.lower() for crop in found.training)
    for crop, folder in zip(found.training, folders, strict=True):
        found.weights.append(max(1, folder_sizes[folder] / 5000) ** -0.3 * uses[crop.text.lower()] ** -0.3)
    return found


def _cut(grey: Pixels, ribbon: Ribbon) -> tuple[Pixels, Ribbon]:
    left, top, right, bottom = (max(0, round(side)) for side in bounds(ribbon.grown(0.5, 0.5).polygon))
    left, top = min(left, grey.shape[1] - 1), min(top, len(grey) - 1)
    part = grey[top : bottom + 1, left : right + 1]
    small = scaled(part, min(1, _KEPT_HEIGHT_PX / ribbon.height_px))
    across, down = np.divide(small.shape, part.shape)[::-1]
    return small, ribbon.moved(np.array([[across, 0, -left * across], [0, down, -top * down]]))


def loosely_framed(rng: random.Random, crop: Crop) -> Ribbon:
    """With other margins, and often so that the text runs aslant or in an arc through the view."""
    looseness = 1 if crop.has_surroundings else 0.35
    ends, sides = (looseness * rng.triangular(-0.04, most, 0.06) for most in (0.35, 0.3))
    ribbon = crop.ribbon.grown(ends, sides)
    top, bottom = ribbon.at((_PLACES + 1) / 2)
    drift = _PLACES * rng.gauss(0, 0.05)
    if ribbon.aspect > 1.3 and rng.random() < (0.3 if crop.has_surroundings else 0.15):
        reach = min(1, ribbon.aspect / 4)
        drift = reach * (_PLACES * rng.gauss(0, 0.3) + _PLACES**2 * rng.gauss(0, 0.45) * (rng.random() < 0.6))
    first, last = drift - drift.max() + rng.gauss(0, 0.03), drift - drift.min() + 1 + rng.gauss(0, 0.03)
    narrowing = _PLACES * rng.gauss(0, 0.05)
    upper, lower = (top + (bottom - top) * shares[:, None] for shares in (first - narrowing, last + narrowing))
    slant = (ribbon.spine[-1] - ribbon.spine[0]) / ribbon.aspect * rng.gauss(0, 0.05 if crop.real else 0.12)
    return Ribbon(upper + slant, lower - slant)


def training_view(rng: random.Random, crop: Crop, ribbon: Ribbon, width: int) -> Pixels:
    view = ribbon.view(crop.pixels, width, VIEW_HEIGHT_PX)
    size = width, VIEW_HEIGHT_PX
    if rng.random() < 0.25:
        field = cv2.resize(smooth_field(rng, (32, 8)), size) * rng.uniform(0.3, 1.4)
        places = np.indices(view.shape, np.float32)[::-1].transpose(1, 2, 0) + field
        view = cv2.remap(view, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    is_sharp = not crop.real or crop.ribbon.height_px > 22
    if rng.random() < (0.5 if not crop.real else 0.4 if is_sharp else 0.15):
        px_a_character = width / max(1, len(crop.text))
        scale = rng.uniform(0.38, 1) if is_sharp else rng.uniform(0.7, 1)
        view = resize(view, width * max(scale * rng.uniform(0.7, 1.1), min(1, 4.5 / px_a_character)), len(view) * scale)
        if rng.random() < 0.25:
            view = camera.smear(view, rng.uniform(1.5, 3.5), rng.uniform(1, 180))
        levels = cv2.GaussianBlur(stretched(view).astype(np.float32), (0, 0), rng.uniform(0.2, 0.5 + 0.6 * scale))
        view = cv2.resize(camera.develop(rng, levels * rng.uniform(0.3, 0.8) + 20), size)
    elif crop.real and rng.random() < 0.4:
        view = cv2.convertScaleAbs(camera.light(rng, view.astype(np.float32)))
    return stretched(255 - view if rng.random() < 0.4 else view)
