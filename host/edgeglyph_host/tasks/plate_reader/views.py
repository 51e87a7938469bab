"""Training views: a plate is photographed by a made-up camera, then cut out by the shipped code."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.readers.motion import unsmear
from edgeglyph.readers.patches import Patch
from edgeglyph.readers.plates.outputs import first_view, offsets_towards
from edgeglyph.readers.quads import UNIT_SQUARE, bounds, box_quad, extent, grow, transform
from edgeglyph_host.synthetic import camera
from edgeglyph_host.synthetic.sheet import resize, texture
from edgeglyph_host.tasks.plate_reader.network import VIEW_SIZE

_FIRST_VIEW_SHARE = 0.45
_SMUDGED_SHARE = 0.035


@dataclass(frozen=True)
class Crop:
    """A grey picture of one plate, or of something that is not a plate if `text` is None."""

    pixels: Pixels
    text: str | None
    outline: Quad
    text_view: Quad | None
    real: bool


def training_view(rng: random.Random, crop: Crop, photos: Sequence[Pixels]) -> tuple[Pixels, Floats | None]:
    """A view of the crop, and the offsets from there to its best view if that is known."""
    if crop.text and crop.text_view is not None and rng.random() < _SMUDGED_SHARE:
        crop = replace(crop, pixels=_smudged(rng, crop.pixels, crop.text_view, len(crop.text)))
    scene, outline = _stage(rng, crop, photos)
    image, smear_px = _photograph(rng, scene, extent(outline)[0], crop)
    outline = outline * (image.shape[1] / scene.shape[1], image.shape[0] / scene.shape[0])
    best = None if crop.text_view is None else transform(crop.text_view, crop.outline, outline)

    box = box_quad(*bounds(outline))
    if best is None or rng.random() < _FIRST_VIEW_SHARE:
        # A real crop's outline may touch the text, so it is not cut into.
        inward = 0.02 if crop.real else 0.05
        sides = [rng.triangular(-inward, 0.13, 0.01) for _ in range(2)]
        ends = [rng.triangular(-1.5 * inward, 0.25, 0.02) for _ in range(2)]
        if best is not None and rng.random() < 0.06:
            # The finder's box cuts into the text: the reader should point outwards, and be unsure.
            sides[rng.randrange(2)] = -rng.uniform(0.08, 0.22)
        box = transform(box_quad(-sides[0], -ends[0], 1 + sides[1], 1 + ends[1]), UNIT_SQUARE, box)
        view = first_view(box)
    else:
        view = _near(rng, best)

    patch = Patch.around(image, box, VIEW_SIZE)
    if smear_px:
        length_px = smear_px * patch.scale[0] * rng.gauss(1, 0.02)
        patch = replace(patch, grey=unsmear(patch.grey, length_px, 10 ** rng.uniform(-3.2, -1.8)))
    return patch.view(view), None if best is None else offsets_towards(best, view)


def _smudged(rng: random.Random, pixels: Pixels, text_view: Quad, characters: int) -> Pixels:
    """About one character blurred or covered. The label stays, so the reader learns to doubt it, not to skip it."""
    width = rng.uniform(0.6, 1.2) / max(6, characters + 1)
    left, top = rng.uniform(0.06, 0.94 - width), rng.choice((0, 0, 0.5 * rng.random()))
    spot = transform(box_quad(left, top, left + width, 1), UNIT_SQUARE, text_view)
    mask = np.zeros_like(pixels)
    cv2.fillConvexPoly(mask, spot.round().astype(np.int32), (1,))
    if rng.random() < 0.5:
        cover = cv2.GaussianBlur(pixels, (0, 0), max(1, extent(spot)[0] * rng.uniform(0.15, 0.5)))
    else:
        cover = np.full_like(pixels, rng.randint(0, 200))
    return np.where(mask, cover, pixels)


def _stage(rng: random.Random, crop: Crop, photos: Sequence[Pixels]) -> tuple[Floats, Quad]:
    """The plate at some angle in some surroundings, and its outline there."""
    width, height = extent(crop.outline)
    strength = rng.choice((0.25, 0.25, 0.8)) if crop.real else 1
    outline = camera.seen_at_an_angle(rng, width / height, strength) * min(width, 190)
    size = np.ceil(np.multiply(extent(outline), (1.45, 1.7))).astype(int).tolist()
    outline += np.divide(size, 2)
    corners = box_quad(0, 0, crop.pixels.shape[1], crop.pixels.shape[0])
    if crop.real and rng.random() < 0.5:
        matrix = cv2.getPerspectiveTransform(crop.outline - 0.5, outline - 0.5)
        scene = cv2.warpPerspective(crop.pixels, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return scene.astype(np.float32), outline

    mix = rng.random()
    scene = cv2.convertScaleAbs(texture(rng, photos, *size), alpha=mix, beta=(1 - mix) * 255 * rng.random())
    for _ in range(rng.randint(0, 3)):
        # Bumpers, grilles and recesses run alongside the plate.
        top = rng.uniform(-0.7, 1.5)
        stripe = transform(box_quad(-0.6, top, 1.6, top + rng.uniform(0.04, 0.5)), UNIT_SQUARE, outline)
        cv2.fillConvexPoly(scene, stripe.round().astype(np.int32), (255 * rng.random() ** 2,))
    if rng.random() < 0.5:
        holder = grow(outline, rng.uniform(0.005, 0.04), rng.uniform(0.02, 0.16))
        cv2.fillConvexPoly(scene, holder.round().astype(np.int32), (255 * rng.random() ** 3,))
    pixels = crop.pixels if width < 220 else resize(crop.pixels, *np.multiply(corners[2], 190 / width))
    camera.paste(scene, pixels, transform(corners, crop.outline, outline))
    return scene.astype(np.float32), outline


def _photograph(rng: random.Random, scene: Floats, plate_px: float, crop: Crop) -> tuple[Pixels, float]:
    """The scene as a camera stores it, and the length of a smear that the reader would undo, if any."""
    if crop.real and rng.random() < 0.25:
        return cv2.convertScaleAbs(scene), 0
    dark, smeared, restored = (rng.random() < 0.17), False, False
    if not dark:
        restored = rng.random() < 0.09
        smeared = restored or rng.random() < 0.1
    # Most misreads are of plates with only 5 to 10 pixels for each character.
    width, height = extent(crop.outline)
    columns = max(6, len(crop.text or "")) if width > 1.7 * height else 6
    per_character_px = (6.5 if dark or smeared or crop.real else 4.6) * math.exp(abs(rng.gauss(0, 0.6)) + 0.05)
    per_character_px *= 1.3 if width < 2.6 * height else 1
    scale = min(1, columns * per_character_px / plate_px)

    scene = camera.light(rng, scene) if rng.random() < (0.3 if crop.real or dark else 0.9) else scene
    smear_px = 0.0
    if smeared:
        smear_px = plate_px * (rng.uniform(0.04, 0.11) if restored else rng.uniform(0.015, 0.085))
        slanted = not restored and rng.random() < 0.3
        scene = camera.smear(scene, smear_px * (0.5 if slanted else 1), rng.uniform(-90, 90) if slanted else 0)
    in_focus = dark or smeared or rng.random() < 0.75
    focus = rng.uniform(0.2, 0.55) if in_focus else rng.uniform(0.5, 0.11 * max(6, per_character_px))
    if not crop.real or scale < 0.8 or rng.random() < 0.3:
        scene = cv2.GaussianBlur(scene, (0, 0), min(focus / scale, plate_px / 85))
    size = max(8, round(scene.shape[1] * scale)), max(4, round(scene.shape[0] * scale))
    image = camera.develop(rng, cv2.resize(scene, size), dark=dark)
    return image, smear_px * scale if restored else 0


def _near(rng: random.Random, view: Quad) -> Quad:
    """The best view, missed by as much as a first look misses it."""
    spread = rng.choice((0.6, 1, 1, 1.8))
    left, right = (rng.gauss(0.005, 0.017 * spread) for _ in range(2))
    top, bottom = (rng.gauss(0.015, 0.045 * spread) for _ in range(2))
    corners = box_quad(-max(left, -0.04), -max(top, -0.08), 1 + max(right, -0.04), 1 + max(bottom, -0.08))
    corners += np.array([(rng.gauss(0, 0.006), rng.gauss(0, 0.025)) for _ in range(4)], np.float32) * spread
    return transform(corners, UNIT_SQUARE, view)
