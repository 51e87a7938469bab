"""Decoding a CTC network's steps into its likeliest texts."""

import numpy as np

from edgeglyph.arrays import Floats

Step = tuple[float, list[tuple[float, str]]]
"""The blank's chance, and the characters worth trying with theirs."""


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances


def beam_search(chances: Floats, alphabet: str, width: int = 6, floor: float = 1e-3) -> dict[str, float]:
    """The likeliest texts and their chances, best first, for (steps, blank + alphabet) chances.

    A text is dropped once it is less than `floor` times as likely as the best so far.
    """
    beams = [(1.0, "")]
    for stretch in _stretches(chances, alphabet, floor):
        endings = _search_stretch(stretch, width, floor)
        if len(endings) == 1:
            ((chance, ending),) = endings
            beams = [(total * chance, text + ending) for total, text in beams]
            continue
        least = floor * beams[0][0] * endings[0][0]
        totals: dict[str, float] = {}
        for total, text in beams:
            for chance, ending in endings:
                if total * chance <= least:
                    break
                totals[text + ending] = totals.get(text + ending, 0.0) + total * chance
        beams = sorted(zip(totals.values(), totals, strict=True), reverse=True)[:width]
    return {text: total for total, text in beams}


def _stretches(chances: Floats, alphabet: str, floor: float) -> list[list[Step]]:
    """Runs of steps between sure blanks. Each can be searched alone, which is far quicker."""
    stretches: list[list[Step]] = []
    blanks = chances[:, 0].tolist()
    steps, classes = (chances[:, 1:] > floor).nonzero()
    previous = -2
    for step, index, chance in zip(steps.tolist(), classes.tolist(), chances[steps, classes + 1].tolist(), strict=True):
        if step > previous + 1:
            stretches.append([])
        if step > previous:
            stretches[-1].append((blanks[step], []))
        stretches[-1][-1][1].append((chance, alphabet[index]))
        previous = step
    return stretches


def _search_stretch(steps: list[Step], width: int, floor: float) -> list[tuple[float, str]]:
    # Each beam: its chance, the part of that which ends in a blank, and its text.
    beams = [(1.0, 1.0, "")]
    for blank, options in steps:
        options.sort(reverse=True)
        least = floor * beams[0][0] * max(blank, options[0][0])
        ending_blank = {text: total * blank for total, _, text in beams}
        totals = ending_blank.copy()
        for total, after_blank, text in beams:
            for chance, character in options:
                gain = total * chance
                if gain <= least:
                    break
                if text[-1:] == character:
                    totals[text] += gain - after_blank * chance
                    gain = after_blank * chance
                totals[text + character] = totals.get(text + character, 0.0) + gain
        beams = [(total, ending_blank.get(text, 0.0), text) for text, total in totals.items() if total > least]
        beams.sort(reverse=True)
        del beams[width:]
    return [(total, text) for total, _, text in beams]
