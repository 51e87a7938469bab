"""How well a keypad network reads spoilt glyphs, beside the best that any classifier could do."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from edgeglyph_host.tasks.keypad.glyphs import Glyphs, Patterns

Classify = Callable[[Patterns], NDArray[np.floating]]
"""Gives minus the number of pixels in which each pattern differs from each glyph."""

SURE_LEAD_PIXELS = 0.5
_MOST_PATTERNS = 300_000


def flipped(patterns: Patterns, counts: NDArray[np.integer], rng: np.random.Generator) -> Patterns:
    """Each with its count of pixels, chosen at random, inverted."""
    return np.asarray(patterns ^ (rng.random(patterns.shape).argsort(axis=1) < counts[:, None]))


def score(glyphs: Glyphs, classify: Classify, flips: Collection[int], characters: str = "") -> dict[str, float]:
    """Over every way to flip so many pixels of these characters, or of all. Large sets get a sample.

    A pattern that n glyphs can become is right for at most one of them, which gives the limit.
    """
    labels, patterns = _cases(glyphs, flips, [glyphs.alphabet.index(name) for name in characters or glyphs.alphabet])
    totals = np.zeros(4)
    for part in np.array_split(np.arange(len(labels)), 1 + len(labels) // 20_000):
        scores = classify(patterns[part])
        runner_up, best = np.sort(scores, axis=1)[:, -2:].T
        is_right, is_unsure = scores.argmax(axis=1) == labels[part], best - runner_up <= SURE_LEAD_PIXELS
        origins = np.isin(glyphs.distances(patterns[part])[:, np.unique(labels)], list(flips)).sum(axis=1)
        totals += is_right.sum(), (1 / origins).sum(), is_unsure.sum(), (~is_right & ~is_unsure).sum()
    names = "right_percent", "limit_percent", "unsure_percent", "sure_but_wrong_percent"
    return {"patterns": len(labels)} | dict(zip(names, (100 * totals / len(labels)).round(2).tolist(), strict=True))


def _cases(glyphs: Glyphs, flips: Collection[int], chosen: Sequence[int]) -> tuple[NDArray[np.int64], Patterns]:
    pixels = glyphs.patterns.shape[1]
    ways = np.array([math.comb(pixels, count) for count in flips])
    if len(chosen) * ways.sum() > _MOST_PATTERNS:
        rng = np.random.default_rng(0)
        labels = rng.choice(chosen, _MOST_PATTERNS // 6)
        return labels, flipped(glyphs.patterns[labels], rng.choice(list(flips), len(labels), p=ways / ways.sum()), rng)
    masks = np.zeros((ways.sum(), pixels), bool)
    for mask, places in zip(masks, (p for n in flips for p in itertools.combinations(range(pixels), n)), strict=True):
        mask[list(places)] = True
    labels = np.repeat(chosen, len(masks))
    return labels, glyphs.patterns[labels] ^ np.tile(masks, (len(chosen), 1))
