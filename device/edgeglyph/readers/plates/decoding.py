"""From the network's chances to a registration: the views vote, then the formats settle what is unclear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph.readers.ctc import beam_search, softmax
from edgeglyph.readers.plates.regions import Fit, Formats

CLEAR_RATIO = 50
"""A format never promotes a text that the picture makes this many times less likely than the best one."""

# Many plate fonts draw these alike, so they are searched as one and spelt afterwards.
_TWINS = {"0": "O", "1": "I"}
_UNSEEN_CHANCE = 1e-4
# The network already leans towards common formats, so their odds count only in part.
_FORMAT_POWER = 0.5
_NO_FORMAT_ODDS = 0.15


@dataclass(frozen=True)
class Guess:
    """A text with its twins merged."""

    chance: float
    letter_shares: tuple[float, ...]
    """For each character that is a twin, the chance that it is the letter."""


Guesses = dict[str, Guess]


@dataclass(frozen=True)
class Candidate:
    text: str
    chance: float
    region: str
    """The region whose format it fits best, or "" if it fits none."""


@dataclass(frozen=True)
class Decoded:
    candidates: tuple[Candidate, ...]
    """The best first."""
    character_chances: tuple[float, ...]

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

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
        self._symbols = " " + alphabet
        self._formats = formats
        self._formats_expected = formats_expected
        self._twin_classes = {
            self._symbols.index(digit): self._symbols.index(letter)
            for digit, letter in _TWINS.items()
            if digit in alphabet and letter in alphabet
        }

    def guesses(self, logits: Floats) -> Guesses:
        """The likeliest texts of one view, from (steps, classes) logits."""
        chances = softmax(logits)
        letter_shares = np.zeros_like(chances)
        for digit, letter in self._twin_classes.items():
            chances[:, digit] += chances[:, letter]
            letter_shares[:, digit] = chances[:, letter] / (chances[:, digit] + 1e-20)
            chances[:, letter] = 0
        return {
            "".join(self._symbols[index] for index in path.classes): Guess(
                path.chance, tuple(map(letter_shares.item, path.steps, path.classes))
            )
            for path in beam_search(chances)
        }

    def decode(self, views: Sequence[tuple[Guesses, float]]) -> Decoded:
        """Pool the guesses of several views, each with its weight."""
        pooled = _pool(views)
        least = max(guess.chance for guess in pooled.values()) / CLEAR_RATIO
        scored = []
        for text, guess in pooled.items():
            fits = self._formats.fits(twin_choices(text))
            support = (_NO_FORMAT_ODDS + sum(fit.odds for fit in fits)) ** _FORMAT_POWER
            scored.append((guess.chance >= least, guess.chance * support, text, fits))
        scored.sort(key=lambda entry: entry[:2], reverse=True)
        total = sum(score for _, score, _, _ in scored)
        # What the search left out is doubt too.
        covered = min(
            1.0, sum(sum(g.chance for g in view.values()) * w for view, w in views) / sum(w for _, w in views)
        )
        chances = {text: covered * score / total for _, score, text, _ in scored}
        candidates = tuple(self._spell(text, pooled[text], fits, chances[text]) for _, _, text, fits in scored)
        return Decoded(candidates, _character_chances(chances))

    def _spell(self, text: str, guess: Guess, fits: list[Fit], chance: float) -> Candidate:
        """Choose between the twins, by their looks and by the formats that the text could fit."""
        unconstrained = Fit(("01OI",) * len(text), _NO_FORMAT_ODDS, "")
        spellings = []
        for fit in fits if fits and self._formats_expected else [*fits, unconstrained]:
            letters, score = list(text), fit.odds
            for position, digit in enumerate(text):
                if digit in _TWINS:
                    share = min(max(guess.letter_shares[position], 0.02), 0.98)
                    options = (share, _TWINS[digit]), (1 - share, digit)
                    looks, letters[position] = max(option for option in options if option[1] in fit.slots[position])
                    score *= looks
            spellings.append((score, "".join(letters), fit.region))
        _, spelt, region = max(spellings)
        return Candidate(spelt, chance, region)


def _pool(views: Sequence[tuple[Guesses, float]]) -> Guesses:
    """The weighted geometric mean of the views' chances, not yet scaled to add up to 1."""
    if len(views) == 1:
        return views[0][0]
    total_weight = sum(weight for _, weight in views)
    # A text that a view did not list is less likely there than all that it did list.
    unseen = [
        max(_UNSEEN_CHANCE / 10, min(*(g.chance / 2 for g in view.values()), 1 - sum(g.chance for g in view.values())))
        for view, _ in views
    ]
    pooled = {}
    for text in dict.fromkeys(text for view, _ in views for text in view):
        log_chance = sum(
            weight * math.log(view[text].chance if text in view else floor)
            for (view, weight), floor in zip(views, unseen, strict=True)
        )
        seen = [(view[text], weight * view[text].chance) for view, weight in views if text in view]
        seen_weight = sum(weight for _, weight in seen)
        shares = (sum(g.letter_shares[i] * weight for g, weight in seen) / seen_weight for i in range(len(text)))
        pooled[text] = Guess(math.exp(log_chance / total_weight), tuple(shares))
    return pooled


def _character_chances(chances: dict[str, float]) -> tuple[float, ...]:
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
    return tuple(min(1.0, chance) for chance in agreeing)
