"""Accepting or rejecting a read with an adaptive neuro-fuzzy inference system (ANFIS).

Each measure is "high" to a degree given by a sigmoid, and "low" to the rest. There is one rule for each
combination of highs and lows, with a constant for its verdict (a zero-order Sugeno system).
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edgeglyph.cards import CARD_FILE, Card
from edgeglyph.errors import ModelError


class Measures(NamedTuple):
    detection: float
    """The finder's score, from 0 to 1."""
    likeness: float
    """The reader's logit for "this is a plate"."""
    certainty: float
    """The logit of the weakest character's chance."""
    size: float
    """The base-2 logarithm of the plate's width in pixels."""
    sharpness: float
    """The strength of the fuzzy edges, from 0 to 1."""
    format: float
    """1 if the text fits a known format, else 0."""


# For each measure: its words when low, and when high.
_WORDS = (
    ("weakly detected", "clearly detected"),
    ("unlike a plate", "like a plate"),
    ("hard to read", "easy to read"),
    ("too small", "large enough"),
    ("blurred", "sharp"),
    ("in no known format", "in a known format"),
)
RULES = np.array(list(itertools.product((0, 1), repeat=len(_WORDS))), np.float32)
"""For each rule, 1 where it wants a measure to be high and 0 where low."""


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    score: float
    """The chance that this is a readable plate."""
    rule: str
    """The strongest rule that agrees with this verdict, in words."""


def logit(chance: float) -> float:
    return math.log((chance + 1e-5) / (1 - chance + 1e-5))


def rule_strengths(highs: Any, rules: Any) -> Any:
    """(..., rules) from (..., measures) degrees, in numpy or torch. They add up to 1 as they are."""
    degrees = highs[..., None, :]
    return (rules * degrees + (1 - rules) * (1 - degrees)).prod(-1)


class Judge:
    def __init__(self, card: Card) -> None:
        sizes = {"centres": len(_WORDS), "widths": len(_WORDS), "verdicts": len(RULES), "calibration": 2}
        for key, size in sizes.items():
            values = card.require(key, list)
            if len(values) != size or not all(isinstance(value, int | float) for value in values):
                raise ModelError(f"{card.folder / CARD_FILE}: {key!r} must be {size} numbers")
        self._centres, self._widths, self._verdicts, calibration = (np.array(card.fields[key]) for key in sizes)
        if not self._widths.all():
            raise ModelError(f"{card.folder / CARD_FILE}: 'widths' must not be 0")
        self._slope, self._offset = calibration.tolist()
        self._threshold = logit(min(1.0, max(0.0, card.require("threshold", float))))

    def judge(self, measures: Measures) -> Verdict:
        highs = 0.5 + 0.5 * np.tanh((measures - self._centres) / self._widths / 2)
        strengths, leanings = rule_strengths(highs, RULES), self._verdicts - self._threshold
        margin = float(strengths @ leanings)
        accepted = margin >= 0
        decisive = RULES[(strengths * ((leanings >= 0) == accepted)).argmax()].tolist()
        return Verdict(accepted, _sigmoid(margin + self._threshold), _in_words(decisive, accepted))

    def confidence(self, chance: float) -> float:
        """How often a read is right when the network gives its weakest character this chance."""
        return _sigmoid(self._slope * logit(chance) + self._offset)


def _sigmoid(value: float) -> float:
    return 0.5 + 0.5 * math.tanh(value / 2)


def _in_words(rule: list[float], accepted: bool) -> str:
    lows = [low for (low, _), wanted in zip(_WORDS, rule, strict=True) if not wanted]
    highs = [high for (_, high), wanted in zip(_WORDS, rule, strict=True) if wanted]
    if not accepted:
        return _listed(lows) or "not convincing enough"
    return _listed(highs) + (f", though {_listed(lows).replace('too ', '')}" if lows else "")


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
