"""What the layout network takes and gives.

Its input is a square picture with a row and a column for each symbol. A pixel's first channels measure how the
column's symbol lies to the row's, and the rest describe the row's symbol. In the output, a pixel has a logit for each
relation in which the row's symbol may be the parent of the column's. On the diagonal these stand for "no such child",
the next channel for "this is the first symbol", and the rest for the symbol's token.
"""

import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.maths.expression import TOKENS, Relation

MAX_SYMBOLS = 200
PAIR_MEASURES = 26
SYMBOL_MEASURES = 4 + len(TOKENS)
FIRST = len(Relation)
LINK_CHANNELS = FIRST + 1

_PEN = 0.1


def log_chances(logits: Floats, axis: int = -1) -> Floats:
    logits = logits - logits.max(axis, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis, keepdims=True)))


def layout_view(boxes: Floats, token_logits: Floats) -> Pixels:
    pairs, symbols = measures(boxes, token_logits)
    return np.concatenate([pairs, np.broadcast_to(symbols[:, None], (*pairs.shape[:2], SYMBOL_MEASURES))], axis=2)


def measures(boxes: Floats, token_logits: Floats) -> tuple[Pixels, Pixels]:
    """For each pair and for each symbol. `boxes` may be in any unit."""
    boxes = boxes.astype(np.float32)
    longer_sides = np.sort((boxes[:, 2:] - boxes[:, :2]).max(axis=1))
    boxes /= max(1e-3, float(longer_sides[len(boxes) // 2]))
    left, top, right, bottom = boxes.T
    width, height = right - left + _PEN, bottom - top + _PEN
    x, y = (left + right) / 2, (top + bottom) / 2

    own = np.stack([right, left, right, x, left, top, bottom, bottom, top, y], axis=1)
    other = np.stack([left, left, right, x, right, top, bottom, top, bottom, y], axis=1)
    steps = other - own[:, None]
    shared_width = np.minimum(right, right[:, None]) - np.maximum(left, left[:, None]) + _PEN
    shared_height = np.minimum(bottom, bottom[:, None]) - np.maximum(top, top[:, None]) + _PEN
    ranks = x.argsort().argsort()
    between = (
        ((x > np.minimum(left, left[:, None])[..., None]) & (x < np.maximum(right, right[:, None])[..., None]))
        & ((y > np.minimum(top, top[:, None])[..., None]) & (y < np.maximum(bottom, bottom[:, None])[..., None]))
    ).sum(axis=2)
    others = [
        *(shared_width / width, shared_width / width[:, None], shared_height / height, shared_height / height[:, None]),
        *(np.log(width / width[:, None]) / 2.5, np.log(height / height[:, None]) / 1.5),
        *(np.arcsinh(ranks - ranks[:, None]) / 3, np.log1p(between) / 1.5 - 1, np.eye(len(boxes))),
    ]
    pairs = [
        np.arcsinh(2.5 * steps) / 3.5,
        np.arcsinh(3 * steps[..., 5:] / (height[:, None, None] + 0.2)) / 2.5,
        np.arcsinh(3 * steps[..., 5:7] / (height[:, None] + 0.2)) / 2.5,
        np.stack(others, axis=2),
    ]
    shape = np.stack([np.log(width) / 2.5, np.log(height) / 2, np.log(width / height) / 3, (y - y.mean()) / 2], axis=1)
    chances = np.exp(log_chances(token_logits) / 3)  # The cube root keeps second guesses visible in 8 bits.
    return _levels(np.concatenate(pairs, axis=2)), _levels(np.concatenate([shape, 2 * chances - 1], axis=1))


def _levels(values: Floats) -> Pixels:
    return np.asarray((values * 127.5 + 128).clip(0, 255), np.uint8)
