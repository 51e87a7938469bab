"""From the network's chances to a registration: the views vote, then the formats settle what is unclear."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgeglyph.arrays import Floats
from edgeglyph.readers.ctc import beam_search, softmax
from edgeglyph.readers.plates.regions import Fit, Formats

CLEAR_RATIO = 50
"""A format never promotes a text that the picture makes this many times less likely than the best one."""

# Many plate fonts draw these alike, so they are searched as one and spelt afterwards.
_TWINS = {"0": "O", "1": "I"}
_MOST_CANDIDATES = 10
_UNSEEN_CHANCE = 1e-5
# The network already leans towards common formats, so their odds count only in part.
_FORMAT_POWER = 0.5
_NO_FORMAT_ODDS = 0.1


class View(NamedTuple):
    """What one look at a plate makes of it. Texts have their twins merged."""

    chances: dict[str, float]
    step_chances: Floats
    """(steps, classes), with the twins still apart."""


class Candidate(NamedTuple):
    text: str
    chance: float
    region: str
    """The region whose format it fits best, or "" if it fits none."""


@dataclass(frozen=True)
class Vote:
    """The pooled opinion of one or more views."""

    views: Sequence[View]
    chances: dict[str, float]
    """By merged text, the winner first."""
    character_chances: tuple[float, ...]

    @property
    def weakest(self) -> float:
        return min(self.character_chances, default=0.0)


def merge_twins(text: str) -> str:
    return text.replace("O", "0").replace("I", "1")


def twin_choices(text: str) -> list[str]:
    """For each character, itself and its twin."""
    return [character + _TWINS.get(character, "") for character in merge_twins(text)]


class Decoder:
    def __init__(self, alphabet: str, formats: Formats, *, formats_expected: bool) -> None:
        """`formats_expected`: the user named the region, so its formats decide every twin."""
        self._alphabet = alphabet
        self._formats_expected = formats_expected
        self._fits = functools.lru_cache(64)(lambda text: formats.fits(twin_choices(text)))
        self._twin_classes = {
            digit: (1 + alphabet.index(digit), 1 + alphabet.index(letter))
            for digit, letter in _TWINS.items()
            if digit in alphabet and letter in alphabet
        }

    def view(self, logits: Floats) -> View:
        """Search one view's (steps, classes) logits."""
        step_chances = softmax(logits)
        merged = step_chances.copy()
        for digit, letter in self._twin_classes.values():
            merged[:, digit] += merged[:, letter]
            merged[:, letter] = 0
        return View(beam_search(merged, self._alphabet), step_chances)

    def vote(self, views: Sequence[View], weights: Sequence[float]) -> Vote:
        pooled = _pool(views, weights)
        least = max(pooled.values()) / CLEAR_RATIO
        scores = {
            text: chance * (_NO_FORMAT_ODDS + sum(fit.odds for fit in self._fits(text))) ** _FORMAT_POWER
            for text, chance in pooled.items()
        }
        ranked = sorted(scores, key=lambda text: (pooled[text] >= least, scores[text]), reverse=True)
        total = sum(scores.values())
        characters = _character_chances({text: scores[text] / total for text in ranked})
        # What the search left out is doubt too, and mostly about the character that is weakest already.
        covered = min(1.0, max(sum(view.chances.values()) for view in views))
        if characters:
            characters[characters.index(min(characters))] *= covered
        return Vote(views, {text: scores[text] * covered / total for text in ranked}, tuple(characters))

    def candidates(self, vote: Vote) -> list[Candidate]:
        """The winner and its rivals, with their twins spelt."""
        rivals = [(text, chance) for text, chance in list(vote.chances.items())[1:] if text and chance > 0.002]
        chosen = [next(iter(vote.chances.items())), *rivals]
        return [self._spell(text, chance, vote.views) for text, chance in chosen]

    def _spell(self, text: str, chance: float, views: Sequence[View]) -> Candidate:
        """Choose between the twins, by their looks and by the formats that the text could fit."""
        twins = self._letter_shares(text, views)
        fits = self._fits(text)
        unconstrained = Fit(("01OI",) * len(text), _NO_FORMAT_ODDS, "")
        spellings = []
        for fit in fits if fits and self._formats_expected else [*fits, unconstrained]:
            letters, score = list(text), fit.odds
            for position, share in twins.items():
                options = (share, _TWINS[text[position]]), (1 - share, text[position])
                looks, letters[position] = max(option for option in options if option[1] in fit.slots[position])
                score *= looks
            spellings.append((score, "".join(letters), fit.region))
        _, spelt, region = max(spellings)
        return Candidate(spelt, chance, region)

    def _letter_shares(self, text: str, views: Sequence[View]) -> dict[int, float]:
        """For each twin's position, the chance by its looks alone that it is the letter. Looks are never proof."""
        shares = {}
        # The closest look sees the small differences best.
        step_chances = next(view.step_chances for view in reversed(views) if text in view.chances)
        for digit, (digit_class, letter_class) in self._twin_classes.items():
            if positions := [position for position, character in enumerate(text) if character == digit]:
                as_letter = step_chances[:, letter_class]
                both = (step_chances[:, digit_class] + as_letter).tolist()
                for position, step in zip(positions, _highest_peaks(both, len(positions)), strict=True):
                    shares[position] = min(max(as_letter.item(step) / (both[step] + 1e-20), 0.02), 0.98)
        return shares


def _highest_peaks(values: list[float], count: int) -> list[int]:
    """The indices of the `count` highest local maxima, in order."""
    neighbourhoods = zip([0.0, *values], values, [*values[1:], 0.0], strict=False)
    ranks = [value if before < value >= after else -1 for before, value, after in neighbourhoods]
    return sorted(sorted(range(len(values)), key=ranks.__getitem__)[-count:])


def _pool(views: Sequence[View], weights: Sequence[float]) -> dict[str, float]:
    """The weighted geometric mean of the views' chances, not yet scaled to add up to 1."""
    if len(views) == 1:
        return views[0].chances
    logs = dict.fromkeys((text for view in views for text in view.chances), 0.0)
    for view, weight in zip(views, weights, strict=True):
        # A text that a view did not list is less likely there than all that it did list.
        unseen = max(_UNSEEN_CHANCE, min(min(view.chances.values()) / 2, 1 - sum(view.chances.values())))
        for text in logs:
            logs[text] += weight * math.log(view.chances.get(text, unseen))
    likeliest = sorted(logs, key=logs.__getitem__, reverse=True)[:_MOST_CANDIDATES]
    return {text: math.exp(logs[text] / sum(weights)) for text in likeliest}


def _character_chances(chances: dict[str, float]) -> list[float]:
    """For each character of the first text, the chance of all the texts that agree with it there."""
    best = next(iter(chances))
    agreeing = [0.0] * len(best)
    for text, chance in chances.items():
        if len(text) == len(best):
            positions = [index for index in range(len(best)) if text[index] == best[index]]
        else:
            shortest = min(len(text), len(best))
            head = next((index for index in range(shortest) if text[index] != best[index]), shortest)
            tail = next((index for index in range(shortest - head) if text[~index] != best[~index]), shortest - head)
            # A character that may be missing casts its doubt on a neighbour.
            if head + tail == len(best):
                head, tail = (head, tail - 1) if tail else (head - 1, tail)
            positions = [*range(head), *range(len(best) - tail, len(best))]
        for index in positions:
            agreeing[index] += chance
    return [min(1.0, chance) for chance in agreeing]
