"""Drive-bys made from still photos: the part of a photo around its plate moves over a fixed background."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.labels.examples import Example
from edgeglyph_host.synthetic.camera import smear

FPS = 30
KINDS = ("approach", "blur", "dusk", "two cars")
_FAR_PLATE_PX = 32
_DUSK_LIGHT = 0.25
_NOISE_COUNTS = 2.0
_NOISE_ROWS = 64


@dataclass(frozen=True)
class Car:
    text: str
    pixels: Pixels
    """BGR."""
    plate_centre: tuple[float, float]
    plate_px: float

    @classmethod
    def cut_from(cls, example: Example) -> Self:
        plate, picture = example.plates[0], example.picture()
        (left, top), _, (right, bottom), _ = plate.quad(picture).tolist()
        x, y, width = (left + right) / 2, (top + bottom) / 2, right - left
        x0, y0 = max(0, int(x - 1.8 * width)), max(0, int(y - 1.5 * width))
        part = picture[y0 : int(y + 0.9 * width), x0 : int(x + 1.8 * width)]
        return cls(plate.text or "", cv2.cvtColor(part, cv2.COLOR_RGB2BGR), (x - x0, y - y0), width)

    def draw(self, frame: Pixels, centre: tuple[float, float], plate_px: float, blur_px: float = 0) -> None:
        scale = plate_px / self.plate_px
        left, top = centre[0] - self.plate_centre[0] * scale, centre[1] - self.plate_centre[1] * scale
        x0, y0 = max(0, math.ceil(left)), max(0, math.ceil(top))
        x1 = min(frame.shape[1], int(left + self.pixels.shape[1] * scale))
        y1 = min(frame.shape[0], int(top + self.pixels.shape[0] * scale))
        if x1 <= x0 or y1 <= y0:
            return
        source = self.pixels
        while scale < 0.6:  # A sensor averages; sampling alone would alias.
            source, scale = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * scale
        matrix = np.array([[scale, 0, left - x0], [0, scale, top - y0]])
        part = cv2.warpAffine(source, matrix, (x1 - x0, y1 - y0), borderMode=cv2.BORDER_REPLICATE)
        frame[y0:y1, x0:x1] = smear(part, blur_px) if blur_px > 1 else part


class Stage:
    """A fixed camera's view of an empty yard, with sensor noise."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.width, self.height = size
        rng = np.random.default_rng(0)
        patches = cv2.resize(rng.uniform(70, 150, (9, 16, 3)), size, interpolation=cv2.INTER_CUBIC)
        gravel = cv2.resize(rng.normal(0, 10, (self.height // 4, self.width // 4)), size)
        self._background = (patches + gravel[..., None]).clip(0, 255).astype(np.uint8)
        noise = rng.normal(0, _NOISE_COUNTS, (self.height + _NOISE_ROWS, self.width, 3)).round()
        self._noise = noise.clip(0).astype(np.uint8), (-noise).clip(0).astype(np.uint8)

    def empty(self) -> Pixels:
        return self._background.copy()

    def expose(self, frame: Pixels, rng: random.Random, light_share: float = 1.0) -> Pixels:
        row = rng.randrange(_NOISE_ROWS)
        up, down = (noise[row : row + self.height] for noise in self._noise)
        if light_share < 1:
            cv2.convertScaleAbs(frame, frame, light_share)
        return cv2.subtract(cv2.add(frame, up, frame), down, frame)

    def drive_by(self, cars: Sequence[Car], kind: str, rng: random.Random) -> Iterator[Pixels]:
        """Each car comes from too far to read, at a steady speed, and leaves through the bottom of the frame."""
        count = round(FPS * rng.uniform(1.5, 2.5))
        near_px, blur_share = rng.uniform(130, 200), rng.uniform(0.03, 0.07) if kind == "blur" else 0
        lanes = [(0.5, rng.uniform(-0.3, 0.3))] if len(cars) == 1 else [(0.36, -0.16), (0.64, 0.16)]
        for index in range(-3, count + 3):
            frame = self.empty()
            if 0 <= index < count:
                plate_px = 1 / np.interp(index, (0, count - 1), (1 / _FAR_PLATE_PX, 1 / near_px))
                nearness = float(plate_px - _FAR_PLATE_PX) / (near_px - _FAR_PLATE_PX)
                for car, (start, drift) in zip(cars, lanes, strict=True):
                    centre = self.width * (start + drift * nearness), self.height * (0.2 + 0.85 * nearness)
                    car.draw(frame, centre, float(plate_px), blur_share * float(plate_px))
            yield self.expose(frame, rng, _DUSK_LIGHT if kind == "dusk" else 1.0)


def labelled_photos(data: Sequence[Path], half: str | None = None) -> list[tuple[int, Example]]:
    """The photos that have a boxed plate with text, each with its line, in a shuffled order that repeats."""
    lines = [pair for path in data for pair in enumerate(load_dataset(path).examples)]
    wanted = {None: (0, 1), "even": (0,), "odd": (1,)}[half]
    photos = [
        (line, example)
        for line, example in lines
        if line % 2 in wanted and example.plates and example.plates[0].box and example.plates[0].text
    ]
    if not photos:
        raise DataError("found no photo whose plate has a box and a text")
    random.Random(0).shuffle(photos)
    return photos
