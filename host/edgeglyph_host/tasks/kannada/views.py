"""Training views: characters as other hands and pens would write them, and things that are no character."""

import itertools
import random
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.readers.kannada.script import ALPHABET, INK_SIDE_PX, NUMERALS, VIEW_SIZE, ink_view, squared
from edgeglyph.readers.paper.ink import character_ink
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.glyphs import Glyph
from edgeglyph_host.synthetic.clutter import stray_marks
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.warps import cut_to_ink, noise, smooth_field, warped_view

NOT_A_CHARACTER = len(ALPHABET)

_KEPT_PX = 56
_WORK_SIZE = (80, 80)
_PRINTED_SHARE = 0.05
_SIGNED_SHARE = 0.025
_JUNK_SHARE = 0.05
_SMALL_PX = 32
_CUT_OFF_SHARE = 0.3
_GENTLE_SHARE = 0.6
_PENS = [cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)) for side in (2, 3, 4, 5)]

Sample = tuple[Pixels, int]


class KannadaViews:
    def __init__(self, sets: Sequence[Sequence[Glyph]], scenes: Sequence[Pixels], fonts: FontLibrary) -> None:
        self._strays = stray_marks(scenes)
        self._samples: list[Sample] = []
        weights: list[float] = []
        for glyphs in sets:
            counts = Counter(glyph.text for glyph in glyphs)
            for glyph in glyphs:
                if (ink := character_ink(glyph.pixels)) is not None:
                    self._samples.append((ink, ALPHABET.index(glyph.text)))
                    # A class with a hundred times the pictures is seen about eight times as often.
                    weights.append(counts[glyph.text] ** -0.55)
        if not self._samples:
            raise DataError("give --data with labelled Kannada characters")
        self._weights = list(itertools.accumulate(weights))
        self._printed = [
            (font.word(text), label)
            for font in fonts.covering("".join(ALPHABET))
            for label, text in enumerate(ALPHABET)
        ]
        self._first_vowels = [ink for ink, label in self._samples if label == 0]
        self._rings = [ink for ink, label in self._samples if ALPHABET[label] == NUMERALS[0]]

    def draw(self, rng: random.Random) -> Sample:
        roll = rng.random()
        if roll < _JUNK_SHARE:
            ink, label = self._junk(rng), NOT_A_CHARACTER
        elif roll < _JUNK_SHARE + _SIGNED_SHARE and self._first_vowels and self._rings:
            ink, label = self._with_sign(rng)
        elif roll > 1 - _PRINTED_SHARE and self._printed:
            ink, label = rng.choice(self._printed)
        else:
            ink, label = self._written(rng)
            if ALPHABET[label] in NUMERALS and max(ink.shape) < _SMALL_PX:
                return _from_a_form(rng, ink), label
        return _rewritten(rng, ink), label

    def _written(self, rng: random.Random) -> Sample:
        return rng.choices(self._samples, cum_weights=self._weights)[0]

    def _with_sign(self, rng: random.Random) -> Sample:
        """ಅಂ and ಅಃ, which few data sets have, from a written ಅ and written zeros."""
        vowel = cv2.resize(rng.choice(self._first_vowels), (rng.randint(48, 72), 48))
        sign = np.zeros((48, rng.randint(20, 40)), np.uint8)
        width = sign.shape[1]
        if single := rng.random() < 0.5:
            places = [(rng.randint(8, 48 - width), width)]
        else:
            side = rng.randint(5, 16)
            sign = sign[:, :side]
            places = [(rng.randint(2, 21 - side), side), (rng.randint(26, 47 - side), side)]
        for top, side in places:
            ring = cv2.resize(rng.choice(self._rings), (side, side), interpolation=cv2.INTER_AREA)
            sign[top : top + side] = cv2.normalize(ring, ring, 0, 255, cv2.NORM_MINMAX)
        gap = np.zeros((48, rng.randint(1, 14)), np.uint8)
        return np.hstack([vowel, gap, sign]), ALPHABET.index("ಅಂ" if single else "ಅಃ")

    def _junk(self, rng: random.Random) -> Pixels:
        """Two characters, a stroke, a scribble, a stain or a bit of a scene."""
        if self._strays and rng.random() < 0.35:
            return rng.choice(self._strays)
        roll = rng.random()
        if roll < 0.4:
            pair = [cv2.resize(self._written(rng)[0], (rng.randint(36, 60), 48)) for _ in range(2)]
            return np.hstack([pair[0], np.zeros((48, rng.randint(4, 30)), np.uint8), pair[1]])
        if roll < 0.7:
            ink = np.zeros((_KEPT_PX, _KEPT_PX), np.uint8)
            for _ in range(rng.randint(1, 3)):
                points = [(rng.randrange(_KEPT_PX), rng.randrange(_KEPT_PX)) for _ in range(rng.choice((2, 2, 3, 7)))]
                cv2.polylines(ink, [np.array(points)], False, 255, rng.choice((1, 2, 3, 5, 12)))
            return cut_to_ink(ink)
        field = smooth_field(rng, _WORK_SIZE)[..., 0] + cv2.blur(noise(rng, _WORK_SIZE), (5, 5)) * rng.uniform(0, 8)
        return cut_to_ink(
            cv2.convertScaleAbs((field - field.max() * rng.uniform(0, 0.7)).clip(0), alpha=rng.uniform(150, 900))
        )


def _from_a_form(rng: random.Random, ink: Pixels) -> Pixels:
    """A small scan of a numeral in a box. Its strokes are broken already, so most are only bent a little."""
    if rng.random() < _CUT_OFF_SHARE:
        ink = _cut_off(rng, ink)
    if rng.random() > _GENTLE_SHARE:
        return _rewritten(rng, ink)
    square = squared(ink, INK_SIDE_PX)
    centre, size = (square.shape[1] / 2, len(square) / 2), (48, 48)
    return ink_view(cut_to_ink(warped_view(rng, square, centre, size, size, turn_deg=5, slant=0.1, bend=0.02)))


def _cut_off(rng: random.Random, ink: Pixels) -> Pixels:
    """Without the part that strayed out of its box, which is most often the foot."""
    lost = rng.uniform(0.04, 0.35)
    height, width = ink.shape
    rows, columns = round(lost * height), round(lost * width)
    parts = ink[: height - rows], ink[round(0.7 * rows) :], ink[:, : width - columns], ink[:, columns:]
    return cut_to_ink(rng.choices(parts, (55, 15, 15, 15))[0])


def _rewritten(rng: random.Random, ink: Pixels) -> Pixels:
    was_small = max(ink.shape) < _SMALL_PX
    square = squared(ink, _KEPT_PX)
    height, width = square.shape
    extent = _WORK_SIZE[0] * rng.uniform(0.95, 1.15), _WORK_SIZE[1] * rng.uniform(0.95, 1.15)
    freedom = rng.uniform(1, 1.8) if was_small else 1  # Numerals are few and unlike, so they can bear more.
    turn, slant, bend = 6 * freedom, 0.13 * freedom, 0.022 * freedom
    ink = warped_view(rng, square, (width / 2, height / 2), extent, _WORK_SIZE, turn_deg=turn, slant=slant, bend=bend)
    share = cv2.mean(square)[0] / 255
    if (roll := rng.random()) < (0.55 if share < 0.2 and not was_small else 0.15):
        ink = cv2.dilate(ink, rng.choice(_PENS))
    elif roll > (0.7 if was_small else 0.86):
        ink = _with_a_fine_pen(ink)
    elif roll > 0.6 and share > 0.25:
        thinner = cv2.erode(ink, rng.choice(_PENS[:2]))
        ink = thinner if cv2.mean(thinner)[0] > 0.4 * cv2.mean(ink)[0] else ink
    if rng.random() < 0.06:  # What is left of a ruled line.
        row = rng.randrange(_WORK_SIZE[1])
        ink[row : row + rng.randint(1, 3)] //= 4
    ink = cut_to_ink(ink)
    if rng.random() < (0.75 if was_small else 0.08):
        ink = _scanned_small(rng, ink)
    view = ink_view(ink).astype(np.float32)
    if rng.random() < 0.5:  # A pen's pressure, and chalk's grain.
        pressure = 0.2 * smooth_field(rng, VIEW_SIZE)[..., 0] + 0.3 * noise(rng, VIEW_SIZE) * rng.random()
        view *= (1 + pressure * rng.random()).clip(0.15) * rng.uniform(1, 1.5)
    centre = VIEW_SIZE[0] / 2 + rng.gauss(0, 0.7), VIEW_SIZE[1] / 2 + rng.gauss(0, 0.7)
    spare = VIEW_SIZE[0] / INK_SIDE_PX
    extent = VIEW_SIZE[0] * rng.triangular(0.95, 1.1 * spare, 1), VIEW_SIZE[1] * rng.triangular(0.95, 1.1 * spare, 1)
    if rng.random() < 0.5:
        view = warped_view(rng, view, centre, extent, VIEW_SIZE, turn_deg=0, slant=0, bend=0)
    return cv2.convertScaleAbs(view, alpha=max(1, 255 / max(1, view.max())))


def _with_a_fine_pen(ink: Pixels) -> Pixels:
    depths = cv2.distanceTransform((ink > ink.max() // 3).view(np.uint8), cv2.DIST_L2, 3)
    depths = cv2.GaussianBlur(depths, (3, 3), 0)
    ridges = (depths > 0.5) & (depths > cv2.dilate(depths, _PENS[1]) - 0.4)
    return np.asarray(cv2.GaussianBlur(ridges.view(np.uint8) * np.uint8(255), (3, 3), 0.6))


def _scanned_small(rng: random.Random, ink: Pixels) -> Pixels:
    """At so few pixels that strokes break up."""
    height = rng.randint(16, 26)
    size = round(height * rng.triangular(0.25, 1.1, 0.45)), height
    small = cv2.resize(ink, size, interpolation=rng.choice((cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_NEAREST)))
    grain = noise(rng, _WORK_SIZE)[: size[1], : size[0]] * rng.uniform(0, 0.35)
    small = (small * (1 + grain) - small.max() * rng.uniform(0, 0.45)).clip(0)
    return cut_to_ink(cv2.convertScaleAbs(small, alpha=rng.uniform(255, 400) / max(1, small.max())))
