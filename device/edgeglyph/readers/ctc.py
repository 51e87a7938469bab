"""Decoding a CTC network's steps into its likeliest texts."""

import heapq
import itertools
from typing import NamedTuple

import numpy as np

from edgeglyph.arrays import Floats

_BLANK = 0


class Path(NamedTuple):
    classes: tuple[int, ...]
    chance: float
    steps: tuple[int, ...]
    """Where each class was most strongly seen to begin."""


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances


def beam_search(chances: Floats, width: int = 8, floor: float = 3e-4) -> list[Path]:
    """The likeliest texts, best first, for (steps, classes) chances. Chances below `floor` count as none."""
    # For each prefix: its chance ending in a blank, and ending in its last class.
    beams: dict[tuple[int, ...], list[float]] = {(): [1.0, 0.0]}
    starts: dict[tuple[int, ...], tuple[float, tuple[int, ...]]] = {(): (1.0, ())}
    steps, classes = np.nonzero(chances > floor)
    events = zip(steps.tolist(), classes.tolist(), chances[steps, classes].tolist(), strict=True)
    idle = False
    for step, group in itertools.groupby(events, key=lambda event: event[0]):
        options = list(group)
        was_idle, idle = idle, len(options) == 1 and options[0][1] == _BLANK
        if was_idle and idle:
            continue
        grown: dict[tuple[int, ...], list[float]] = {}
        for prefix, (after_blank, after_class) in beams.items():
            for _, index, chance in options:
                if index == _BLANK:
                    grown.setdefault(prefix, [0.0, 0.0])[0] += (after_blank + after_class) * chance
                    continue
                repeats = bool(prefix) and prefix[-1] == index
                if repeats:
                    grown.setdefault(prefix, [0.0, 0.0])[1] += after_class * chance
                gain = (after_blank if repeats else after_blank + after_class) * chance
                longer = (*prefix, index)
                grown.setdefault(longer, [0.0, 0.0])[1] += gain
                if longer not in starts or gain > starts[longer][0]:
                    starts[longer] = gain, (*starts[prefix][1], step)
        ranked = heapq.nlargest(width, grown.items(), key=lambda item: item[1][0] + item[1][1])
        least = sum(ranked[0][1]) * floor / 10
        beams = {prefix: ends for prefix, ends in ranked if ends[0] + ends[1] > least}
    return [Path(prefix, sum(ends), starts[prefix][1]) for prefix, ends in beams.items()]
