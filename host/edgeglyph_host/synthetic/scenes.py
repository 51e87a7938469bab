"""Whole pictures of a drawn car with a plate."""

import random
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.quads import UNIT_SQUARE, box_quad, extent, transform
from edgeglyph_host.synthetic import camera
from edgeglyph_host.synthetic.lettering import Letterer
from edgeglyph_host.synthetic.plates import FlatPlate
from edgeglyph_host.synthetic.sheet import Sheet, grey, resize, tint


@dataclass(frozen=True)
class Scene:
    pixels: Pixels
    text: str
    outline: Quad


def draw_scene(rng: random.Random, plate: FlatPlate, size: tuple[int, int], plate_px: float, tilt: float = 1) -> Scene:
    """An RGB picture of a car from behind, whose plate (drawn in colour) is about `plate_px` wide."""
    outline = _place(rng, plate, size, plate_px, tilt)
    sheet = Sheet(*size, tint(rng, 120, 230, 20), in_colour=True)
    sheet.box(0, rng.uniform(0.15, 0.5), 1, 1, tint(rng, 50, 150, 8))
    _car(rng, sheet, outline, plate.pixels.shape[1] / plate.pixels.shape[0])
    return _with_plate(cv2.GaussianBlur(sheet.pixels, (3, 3), 0).astype(np.uint8), plate, outline)


def paste_plate(rng: random.Random, plate: FlatPlate, photo: Pixels, plate_px: float) -> Scene:
    """A plate somewhere on a copy of any RGB photo."""
    return _with_plate(photo.copy(), plate, _place(rng, plate, (photo.shape[1], photo.shape[0]), plate_px, 1))


def with_caption(rng: random.Random, letterer: Letterer, pixels: Pixels) -> Pixels:
    """An RGB picture with a camera's caption near its top or bottom."""
    height, width = pixels.shape[:2]
    sheet = Sheet(width, height, grey(0), in_colour=True)
    sheet.pixels[:] = pixels
    across = rng.uniform(0.1, 0.35)
    down = min(0.2, across * width / height / rng.uniform(4, 8))
    left, top = rng.uniform(0, 1 - across), rng.choice((rng.uniform(0, 0.08), 1 - down - rng.uniform(0, 0.08)))
    letterer.caption(rng, sheet, (left, top, left + across, top + down))
    return sheet.pixels.astype(np.uint8)


def _place(rng: random.Random, plate: FlatPlate, size: tuple[int, int], plate_px: float, tilt: float) -> Quad:
    outline = camera.seen_at_an_angle(rng, plate.pixels.shape[1] / plate.pixels.shape[0], tilt) * plate_px
    room = np.maximum(0, np.subtract(size, np.ptp(outline, axis=0)))
    outline += np.divide(size, 2) + room * (rng.triangular(-0.48, 0.48), rng.triangular(-0.45, 0.48, 0.25))
    return outline


def _with_plate(pixels: Pixels, plate: FlatPlate, outline: Quad) -> Scene:
    height, width = plate.pixels.shape[:2]
    shrink = min(1, extent(outline)[0] / width)
    camera.paste(pixels, resize(plate.pixels, width * shrink, height * shrink), outline)
    return Scene(pixels, plate.text, outline)


def _car(rng: random.Random, sheet: Sheet, outline: Quad, aspect: float) -> None:
    """Positions are in metres from the plate's centre."""
    plate_width_m = min(0.52, 0.15 * aspect)
    in_metres = (UNIT_SQUARE - 0.5) * (plate_width_m, plate_width_m / aspect)
    # Three corners give the same view without perspective, which far from the plate would fold the car over.
    flat = np.vstack([outline[:3], outline[0] + outline[2] - outline[1]])

    def part(corners: Quad, colour: tuple[float, float, float]) -> None:
        sheet.polygon((transform(corners, in_metres, flat) / (sheet.width, sheet.height)).tolist(), colour)

    half, waist, roof = rng.uniform(0.75, 0.92), -rng.uniform(0.4, 0.55), -rng.uniform(0.85, 1.05)
    body, dark = tint(rng, 20, 235, 55), grey(rng.uniform(8, 45))
    lamp_top, lamp_inner = waist + rng.uniform(0.05, 0.12), half - rng.uniform(0.25, 0.42)
    part(box_quad(-half - 0.05, 0.3, half + 0.05, 0.56), grey(35))
    part(np.array([[0.25 - half, roof], [half - 0.25, roof], [half, waist], [-half, waist]]), body)
    part(
        np.array([[0.3 - half, roof + 0.06], [half - 0.3, roof + 0.06], [half - 0.1, waist], [0.1 - half, waist]]), dark
    )
    part(box_quad(-half, waist, half, 0.3), body)
    part(box_quad(-half - 0.02, rng.uniform(0.12, 0.2), half + 0.02, 0.33), tint(rng, 20, 90, 4))
    for side in (-1, 1):
        part(box_quad(side * (half - 0.26), 0.33, side * half, 0.53), grey(12))
        part(box_quad(side * lamp_inner, lamp_top, side * half, lamp_top + 0.15), (rng.uniform(150, 230), 25, 25))
    part(box_quad(-0.05, lamp_top + 0.02, 0.05, lamp_top + 0.1), grey(200))
    if rng.random() < 0.6:
        part(in_metres * (1.05, 1.2), dark)
