"""Decoding a CTC network's steps into its likeliest texts."""

from typing import NamedTuple

import numpy as np

from edgeglyph.arrays import Floats


class Path(NamedTuple):
    chance: float
    text: str
    steps: tuple[int, ...]
    """Where each character was most strongly seen to begin."""


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances


def beam_search(chances: Floats, alphabet: str, width: int = 6, floor: float = 1e-3) -> list[Path]:
    """The likeliest texts, best first, for (steps, blank + alphabet) chances.

    A text is dropped once it is less than `floor` times as likely as the best so far.
    """
    options_by_step: dict[int, list[tuple[float, str]]] = {}
    steps, classes = (chances[:, 1:] > floor).nonzero()
    for step, index, chance in zip(steps.tolist(), classes.tolist(), chances[steps, classes + 1].tolist(), strict=True):
        options_by_step.setdefault(step, []).append((chance, alphabet[index]))
    blanks = chances[:, 0].tolist()

    # Each beam: its chance, the part of that which ends in a blank, and its text.
    beams = [(1.0, 1.0, "")]
    starts: dict[str, tuple[float, tuple[int, ...]]] = {"": (1.0, ())}
    previous = -1
    for step, options in options_by_step.items():
        options.sort(reverse=True)
        blank, adjoins, previous = blanks[step], step == previous + 1, step
        least = floor * beams[0][0] * max(blank, options[0][0])
        ending_blank = {text: total * blank for total, _, text in beams}
        totals = ending_blank.copy()
        for total, after_blank, text in beams:
            for chance, character in options:
                gain = total * chance
                if gain <= least:
                    break
                if adjoins and text[-1:] == character:
                    totals[text] += gain - after_blank * chance
                    gain = after_blank * chance
                longer = text + character
                totals[longer] = totals.get(longer, 0.0) + gain
                if longer not in starts or gain > starts[longer][0]:
                    starts[longer] = gain, (*starts[text][1], step)
        beams = [(total, ending_blank.get(text, 0.0), text) for text, total in totals.items() if total > least]
        beams.sort(reverse=True)
        del beams[width:]
    return [Path(total, text, starts[text][1]) for total, _, text in beams]
