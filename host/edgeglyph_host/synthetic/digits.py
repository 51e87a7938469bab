"""Digits as ink (uint8, 255 where it is full), in the styles of meters, displays and hands."""

import random
import string
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph_host.synthetic.fonts import Font
from edgeglyph_host.synthetic.warps import cut_to_ink

INK_PX = 32
"""Every digit is this high."""

_DRAWN_PX = 128
_SEGMENTS = ("abcdef", "bc", "abged", "abgcd", "fgbc", "afgcd", "afgedc", "abc", "abcdefg", "abfgcd")
_SEGMENT_ENDS = {
    "a": (0, 0, 1, 0), "b": (1, 0, 1, 0.5), "c": (1, 0.5, 1, 1), "d": (0, 1, 1, 1),
    "e": (0, 0.5, 0, 1), "f": (0, 0, 0, 0.5), "g": (0, 0.5, 1, 0.5),
}  # fmt: skip


def tight(ink: Pixels, stretch: float = 1) -> Pixels:
    """Cut to the ink and scaled to INK_PX high."""
    part = cut_to_ink(ink)
    size = min(2 * INK_PX, max(2, round(stretch * INK_PX * part.shape[1] / len(part)))), INK_PX
    return cv2.resize(part, size, interpolation=cv2.INTER_AREA if len(part) > INK_PX else cv2.INTER_CUBIC)


def printed_digits(rng: random.Random, font: Font) -> list[Pixels]:
    """0 to 9, as on a meter's wheels."""
    stretch = rng.uniform(0.65, 1.05)
    return [tight(font.glyph(digit), stretch) for digit in string.digits]


def segment_digits(rng: random.Random) -> list[Pixels]:
    """0 to 9 of one seven-segment display, all of one width: its 1 stands at the right."""
    stroke, width = _DRAWN_PX * rng.uniform(0.045, 0.16), _DRAWN_PX * rng.uniform(0.3, 0.55)
    gap, slant = _DRAWN_PX * rng.uniform(-0.02, 0.035), rng.choice((0, rng.uniform(0, 0.2)))
    unlit = rng.choice((0, 0, rng.randint(5, 40)))
    lit = list(_SEGMENTS)
    for digit, other_form in (6, "fgedc"), (7, "fabc"), (9, "abfgc"):
        if rng.random() < 0.25:
            lit[digit] = other_form
    digits = []
    for segments in lit:
        ink = np.zeros((_DRAWN_PX, round(width + stroke + slant * _DRAWN_PX)), np.uint8)
        for name in sorted(_SEGMENT_ENDS, key=segments.__contains__):
            start, end = np.reshape(_SEGMENT_ENDS[name], (2, 2)) * (width, _DRAWN_PX - stroke) + stroke / 2
            along = np.sign(end - start)
            start, end, tip = start + gap * along, end - gap * along, along * stroke / 2
            side = tip[::-1]
            points = np.array([start, start + tip + side, end - tip + side, end, end - tip - side, start + tip - side])
            points[:, 0] += slant * (_DRAWN_PX - points[:, 1])
            cv2.fillConvexPoly(ink, points.round().astype(np.int32), 255 if name in segments else unlit)
        digits.append(cv2.resize(ink, (ink.shape[1] * INK_PX // _DRAWN_PX, INK_PX), interpolation=cv2.INTER_AREA))
    return digits


def continental_digit(rng: random.Random, digit: int) -> Pixels:
    """A 1 with a long upstroke or a 7 with a bar, which American handwriting seldom shows."""
    between = rng.uniform
    if digit == 1:
        foot = between(0.4, 0.65)
        strokes = [[(between(0.1, 0.35), between(0.3, 0.6)), (0.62, 0), (foot, 1)]]
        if rng.random() < 0.15:
            strokes.append([(foot - 0.25, 1), (foot + 0.25, between(0.95, 1))])
    else:
        foot, bar = between(0.3, 0.6), between(0.45, 0.6)
        strokes = [[(0.15, between(0, 0.12)), (0.7, 0), (foot, 1)], [(foot - 0.12, bar), (0.85, bar - between(0, 0.1))]]
    return _pen(strokes, rng.randint(6, 16))


def _pen(strokes: Sequence[Sequence[tuple[float, float]]], width_px: int) -> Pixels:
    ink = np.zeros((_DRAWN_PX + 2 * width_px, _DRAWN_PX + 2 * width_px), np.uint8)
    lines = [(np.array(stroke) * _DRAWN_PX + width_px).astype(np.int32) for stroke in strokes]
    return tight(cv2.polylines(ink, lines, False, 255, width_px))


def meter_window(rng: random.Random, cells: Sequence[Pixels]) -> Pixels:
    """Pictures of single digits (RGB or grey) side by side in a housing, slightly tilted."""
    height = rng.randint(32, 80)
    size = round(height * rng.uniform(0.55, 0.7)), height
    row = np.hstack([cv2.resize(cell, size, interpolation=cv2.INTER_CUBIC) for cell in cells])
    margins = [round(height * rng.uniform(0, 0.5)) for _ in range(4)]
    window = cv2.copyMakeBorder(row, *margins, cv2.BORDER_CONSTANT, value=[rng.randint(20, 235)] * 3)  # type: ignore[call-overload]
    turn = cv2.getRotationMatrix2D((window.shape[1] / 2, len(window) / 2), rng.uniform(-2, 2), 1)
    return cv2.warpAffine(window, turn, window.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
