"""Training pictures: expressions side by side, and which symbol each cell belongs to."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.maths.cells import CELL_PX, NO_SYMBOL, SYMBOL_PX, Indices, ink_cells, ink_view
from edgeglyph.readers.maths.expression import TOKENS
from edgeglyph_host.synthetic.maths.pen import draw_strokes, pen_points
from edgeglyph_host.synthetic.maths.written import Written

_GAP_PX = 32
_LARGEST_PX = (900, 256)
_GRAIN = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((512, 1200), np.float32), (0, 0), 0.8) * 2.8


@dataclass(frozen=True)
class Strip:
    view: Pixels
    rows: Indices
    columns: Indices
    owners: Indices
    """For each ink cell, its symbol: those of all the expressions in turn, and then the stray marks."""
    labels: Indices
    """For each symbol, its class."""


def written_strip(rng: random.Random, expressions: Sequence[Written], strays: Sequence[Pixels], wobble: float) -> Strip:
    labels = [TOKENS.index(token) for written in expressions for token in written.tokens]
    parts, first = [], 1
    for written in expressions:
        ink, owners = _drawn(rng, written, wobble)
        parts.append((ink, np.where(owners, owners + np.uint16(first - 1), 0)))
        first += len(written.tokens)
    for stray in strays:
        scale = SYMBOL_PX * rng.uniform(0.6, 2) / max(stray.shape)
        ink = cv2.resize(stray, [math.ceil(scale * side) for side in stray.shape[::-1]], interpolation=cv2.INTER_AREA)
        labels.append(NO_SYMBOL)
        parts.append((ink, np.full(ink.shape, len(labels), np.uint16)))
    size = max(len(ink) for ink, _ in parts) + 8, sum(ink.shape[1] + _GAP_PX for ink, _ in parts)
    all_ink, all_owners, left = np.zeros(size, np.uint8), np.zeros(size, np.uint16), 0
    for ink, owners in parts:
        top = rng.randrange(8)
        place = np.s_[top : top + len(ink), left : left + ink.shape[1]]
        all_ink[place], all_owners[place] = ink, owners
        left += ink.shape[1] + _GAP_PX
    view = ink_view(all_ink)
    rows, columns = ink_cells(view)
    return Strip(view, rows, columns, _cell_owners(all_owners, rows, columns), np.array(labels))


def _drawn(rng: random.Random, written: Written, wobble: float) -> tuple[Pixels, Pixels]:
    """The ink, and for each of its pixels 1 more than the index of its symbol."""
    symbols = pen_points(rng, written, wobble)
    extent: Floats = np.concatenate(symbols).max(axis=0)
    scale = min(SYMBOL_PX * math.exp(wobble * rng.triangular(-0.3, 0.4, 0)), *(_LARGEST_PX / extent.clip(1e-3)))
    width, height = (np.ceil(scale * extent).astype(int) + 8).tolist()
    fine = np.zeros((2 * height, 2 * width), np.uint8)
    pen_px = rng.choice((2, 2, 2, 3, 3, 4, 5)) if wobble else 2
    for index, (shape, points) in enumerate(zip(written.shapes, symbols, strict=True)):
        draw_strokes(fine, np.split(2 * scale * points + 8, shape.stroke_ends[:-1]), index + 1, pen_px)
    ink = cv2.resize(cv2.compare(fine, 0, cv2.CMP_GT), (width, height), interpolation=cv2.INTER_AREA)  # type: ignore[call-overload]
    owners = cv2.dilate(fine, np.ones((2, 2), np.uint8))[1::2, 1::2]
    return _worn(rng, ink) if wobble else ink, owners


def _worn(rng: random.Random, ink: Pixels) -> Pixels:
    if rng.random() < 0.3:
        ink = cv2.GaussianBlur(ink, (3, 3), rng.uniform(0.4, 0.8))
    gain = rng.uniform(0.8, 1.4)
    if rng.random() < 0.3:  # A pen's pressure, and chalk's grain.
        top, left = rng.randrange(200), rng.randrange(200)
        grain = _GRAIN[top : top + len(ink), left : left + ink.shape[1]]
        return np.asarray(cv2.convertScaleAbs(ink * (1 + rng.uniform(0, 0.3) * grain).clip(0.1), alpha=gain))
    return cv2.convertScaleAbs(ink, alpha=gain)


def _cell_owners(owners: Pixels, rows: Indices, columns: Indices) -> Indices:
    """The symbol with the most pixels in each cell, or -1 where there is only blur. `owners` lacks the margin."""
    padded = np.pad(owners, 4 * CELL_PX)
    blocks = np.lib.stride_tricks.sliding_window_view(padded, (CELL_PX, CELL_PX))[::CELL_PX, ::CELL_PX]
    pixels = blocks[rows + 2, columns + 2].reshape(len(rows), -1)
    last, first = pixels.max(axis=1), (pixels - np.uint16(1)).min(axis=1) + np.uint16(1)
    more = (pixels == first[:, None]).sum(axis=1) > (pixels == last[:, None]).sum(axis=1)
    return np.asarray(np.where(more, first, last).astype(np.intp) - 1)
