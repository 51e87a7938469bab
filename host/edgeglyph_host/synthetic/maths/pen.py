"""Writing an expression out, as another hand and pen would."""

import random
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph_host.synthetic.maths.written import Written

_FRACTION_BITS = 4
_PICTURE_MARGIN_PX = 16
_LARGEST_PX = 4000


def pen_points(rng: random.Random, written: Written, wobble: float) -> list[Floats]:
    """Each symbol's points, in symbol heights. A `wobble` of 1 is about the difference between two writers."""
    normal = np.random.default_rng(rng.getrandbits(32)).standard_normal
    count = len(written.tokens)
    owners = np.repeat(np.arange(count), [len(shape.points) for shape in written.shapes])
    points = np.concatenate([shape.points for shape in written.shapes]) - 0.5
    stroke_lengths = [np.diff([0, *shape.stroke_ends]) for shape in written.shapes]
    points += np.repeat(0.025 * wobble * normal((sum(map(len, stroke_lengths)), 2)), np.concatenate(stroke_lengths), 0)
    terms = np.column_stack([points, points**2 - 0.15, points.prod(axis=1)])
    bends = wobble * normal((count, 5, 2)) * np.array([0.06, 0.06, 0.13, 0.13, 0.15])[:, None]
    points += np.einsum("pt,ptc->pc", terms, bends[owners])
    sizes = written.boxes[:, 2:] - written.boxes[:, :2]
    growth = np.exp(0.06 * wobble * (normal(count) + abs(normal())) / np.maximum(1, sizes.max(axis=1)))
    points *= (sizes * growth[:, None])[owners]
    # Long bars and tall brackets turn less, or their ends would cut through their neighbours.
    turns = 0.05 * wobble * normal(count) / np.maximum(1, sizes.max(axis=1))
    slant = 0.12 * wobble * normal() / np.maximum(1, sizes[:, 1] / 1.5)
    points += points[:, ::-1] * np.column_stack([slant - turns, turns])[owners]
    points += (written.boxes[:, :2] + sizes / 2 + 0.03 * wobble * normal((count, 2)))[owners]
    stretch, tilt, lean = wobble * normal(3) * (0.1, 0.025, 0.04)
    points = points @ np.array([[np.exp(stretch), tilt], [lean - tilt, 1]])
    points -= points.min(axis=0)
    return np.split(points, np.flatnonzero(np.diff(owners)) + 1)


def draw_strokes(canvas: Pixels, strokes: Sequence[Floats], level: int, pen_px: int) -> None:
    lines = [(stroke * 2**_FRACTION_BITS).astype(np.int32) for stroke in strokes]
    lines = [line if len(line) > 1 else line.repeat(2, axis=0) for line in lines]
    cv2.polylines(canvas, lines, False, level, pen_px, cv2.LINE_8, _FRACTION_BITS)


def picture_of(strokes: Sequence[Floats]) -> Pixels:
    """Black on white, a pixel to each unit, with a pen of about 3 pixels. This is what strokes are scored from."""
    points = np.concatenate(strokes)
    corner, extent = points.min(axis=0), np.ptp(points, axis=0)
    scale = min(1, _LARGEST_PX / max(1, extent.max()))
    width, height = (np.ceil(scale * extent).astype(int) + 2 * _PICTURE_MARGIN_PX).tolist()
    fine = np.full((2 * height, 2 * width), 255, np.uint8)
    draw_strokes(fine, [2 * (scale * (stroke - corner) + _PICTURE_MARGIN_PX) for stroke in strokes], 0, 5)
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
