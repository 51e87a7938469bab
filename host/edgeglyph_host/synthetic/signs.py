"""Words as signs show them: one at a time for the reader, and strewn over a picture for the finder."""

import math
import random
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.synthetic import camera
from edgeglyph_host.synthetic.fonts import BASELINE_PX, CAPITAL_PX, Font, FontLibrary
from edgeglyph_host.synthetic.phrases import capitals, running_text, sign_word
from edgeglyph_host.synthetic.sheet import resize, texture, tint

_ROOM_PX = 40


def font_for(rng: random.Random, fonts: Sequence[Font], text: str) -> tuple[Font, str]:
    """A font with all of the text's characters if there is one, and the text that it will show."""
    for _ in range(20):
        font = rng.choice(fonts)
        if font.characters.issuperset(text) and (font.has_small_letters or text == capitals(text)):
            return font, text
    return font, " ".join("".join(filter(font.characters.__contains__, capitals(text))).split()) or "A"


class SignWriter:
    def __init__(self, fonts: FontLibrary, photos: Sequence[Pixels] = ()) -> None:
        """`photos` are grey, and give the surfaces."""
        self._fonts, self._photos = fonts.all, photos

    def word(self, rng: random.Random) -> tuple[Pixels, Ribbon, str]:
        """A grey picture, the outline of the text in it, and that text."""
        text = " ".join(sign_word(rng) for _ in range(1 if rng.random() < 0.88 else 2))[:24].strip()
        font, text = font_for(rng, self._fonts, text)
        ink = np.pad(self._ink(rng, font, text), ((_ROOM_PX // 2,) * 2, (_ROOM_PX,) * 2))
        left, top, width, height = cv2.boundingRect(ink)
        if height < CAPITAL_PX * 0.6:
            top, height = _ROOM_PX // 2 + BASELINE_PX - CAPITAL_PX, CAPITAL_PX
        if rng.random() < 0.35:
            for start in top - rng.randint(2, 14) - 50, top + height + rng.randint(2, 14):
                other = resize(font.line(sign_word(rng))[12:68], ink.shape[1], 50)[max(0, -start) :]
                room = ink[max(0, start) :][: len(other)]
                np.maximum(room, other[: len(room)] * (rng.random() < 0.6), out=room)
        return self._painted(rng, ink), Ribbon.of_box(left, top, left + width, top + height), text

    def strew(self, rng: random.Random, tile: Pixels) -> list[Ribbon]:
        """Write a few rows of words on an RGB picture. Returns their outlines."""
        height, width = tile.shape[:2]
        capital_px, font = 7 * 2 ** rng.uniform(0, 2.8), rng.choice(self._fonts)
        scale, spacing_px = capital_px / CAPITAL_PX, rng.choice((0, 0, 0, rng.uniform(1, 12)))
        degrees = rng.choice((0, rng.gauss(0, 5), rng.uniform(-40, 40), rng.uniform(-180, 180)))
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        cover, ribbons = np.zeros((height, width), np.uint8), []
        y, leading = height * rng.uniform(0, 0.5), rng.uniform(1.5, 2.4)
        for _ in range(rng.randint(1, 5)):
            x = width * rng.uniform(-0.1, 0.4)
            for text in running_text(rng, 30).split()[: rng.randint(1, 5)]:
                ink = font.line(capitals(text) if spacing_px else text, spacing_px)
                _, top, _, tall = cv2.boundingRect(ink)
                if x < width and y < height and tall > CAPITAL_PX / 2 and font.characters.issuperset(text):
                    small = resize(ink[top : top + tall], ink.shape[1] * scale, tall * scale)
                    place = turn @ np.array([[1, 0, x], [0, 1, y + (top - BASELINE_PX) * scale], [0, 0, 1]])
                    np.maximum(cover, cv2.warpAffine(small, place, (width, height)), out=cover)
                    ribbons.append(Ribbon.of_box(0, 0, *small.shape[::-1]).grown(0.08, 0.08).moved(place))
                x += (ink.shape[1] + 2 * spacing_px) * scale + capital_px * rng.uniform(0.4, 0.7)
            y += capital_px * leading
        colour = tint(rng, 0, 60, 60) if tile.mean() > rng.uniform(100, 150) else tint(rng, 195, 255, 60)
        tile[:] = tile + (np.array(colour, np.float32) - tile) * (cover[..., None] / np.float32(255))
        return ribbons

    def _ink(self, rng: random.Random, font: Font, text: str) -> Pixels:
        ink = font.line(text, rng.choices((0, rng.uniform(-3, 5), rng.uniform(5, 26)), (6, 3, 1))[0])
        if rng.random() < 0.15:
            ink = cv2.dilate(ink, np.ones((rng.randint(1, 3), rng.randint(2, 3)), np.uint8))
        return ink

    def _painted(self, rng: random.Random, ink: Pixels) -> Pixels:
        height, width = ink.shape
        paint, ground = rng.sample((rng.uniform(0, 105), rng.uniform(150, 255)), 2)
        strength = abs(paint - ground) / 128
        picture = np.full(ink.shape, ground, np.float32)
        if rng.random() < 0.7:
            picture += self._grain(rng, width, height) * min(1, strength * rng.uniform(0.1, 0.8))
        roll = rng.random()
        if roll < 0.2:
            rim = cv2.dilate(ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (rng.randint(4, 9),) * 2))
            if roll < 0.07:  # Hollow letters.
                _lay(picture, rim, paint)
                paint = ground + rng.uniform(-30, 30)
            else:
                _lay(picture, rim, rng.uniform(0, 255))
        elif roll < 0.38:  # A shadow, or the sides of raised letters.
            angle, level = rng.uniform(0, math.tau), rng.uniform(0, 255)
            for depth in range(2, rng.randint(3, 8), 2):
                _lay(
                    picture,
                    np.roll(ink, (round(depth * math.sin(angle)), round(depth * math.cos(angle))), (0, 1)),
                    level,
                )
        grain = self._grain(rng, width, height) * strength * 0.5 if rng.random() < 0.25 else 0
        _lay(picture, ink, paint + grain)
        if rng.random() < 0.1:
            ends = [(rng.randrange(width), rng.randrange(height)) for _ in range(2)]
            cv2.line(picture, ends[0], ends[1], (rng.uniform(0, 255),), rng.randint(1, 5))
        return camera.light(rng, picture).clip(0, 255).astype(np.uint8)

    def _grain(self, rng: random.Random, width: int, height: int) -> Floats:
        surface = texture(rng, self._photos, width, height).astype(np.float32)
        return np.asarray(surface - surface.mean())


def _lay(picture: Floats, ink: Pixels, level: Floats | float) -> None:
    picture += (level - picture) * (ink * np.float32(1 / 255))
