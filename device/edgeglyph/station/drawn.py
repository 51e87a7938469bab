"""A drawn car, with which a board can be checked and timed without any picture file."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeglyph.arrays import Pixels

TEXT = "AB123CD"
_PLATE_PX = 260


def car(text: str = TEXT) -> Pixels:
    """Its front in RGB, with the plate in the middle."""
    image = Image.new("RGB", (800, 480), (40, 60, 110))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((90, 0, 710, 70), 20, (25, 30, 40))
    draw.rounded_rectangle((230, 110, 570, 185), 16, (15, 15, 18))
    for left in 40, 620:
        draw.rounded_rectangle((left, 105, left + 140, 175), 28, (215, 215, 200))
    draw.rectangle((0, 340, 800, 480), (20, 20, 22))
    draw.rounded_rectangle((270, 211, 270 + _PLATE_PX, 269), 5, (235, 235, 230), "black", 2)
    draw.rectangle((273, 214, 290, 266), (20, 60, 170))
    lettering = Image.new("L", (900, 140))
    ImageDraw.Draw(lettering).text((10, 10), text, 255, ImageFont.load_default(100), stroke_width=2)
    image.paste("black", (300, 220), lettering.crop(lettering.getbbox()).resize((218, 40)))
    return np.asarray(image)


def yard(size: tuple[int, int], *cars: tuple[Pixels, tuple[float, float], float]) -> Pixels:
    """A frame of this width and height in RGB. Each car comes with its plate's centre and width, in pixels."""
    frame = np.empty((size[1], size[0], 3), np.uint8)
    frame[:] = np.linspace(140, 90, size[1], dtype=np.uint8)[:, None, None]
    for pixels, (x, y), plate_px in cars:
        small = cv2.resize(pixels, None, fx=plate_px / _PLATE_PX, fy=plate_px / _PLATE_PX, interpolation=cv2.INTER_AREA)
        shift = np.array([[1, 0, x - small.shape[1] / 2], [0, 1, y - small.shape[0] / 2]])
        cv2.warpAffine(small, shift.round(), size, frame, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return frame
