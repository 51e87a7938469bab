"""From the straight view of a word or a line to its text."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.cards import Card
from edgeglyph.engines.network import Network
from edgeglyph.errors import ModelError
from edgeglyph.readers.ctc import beam_search, softmax
from edgeglyph.readers.frames import stretched
from edgeglyph.readers.text.lexicon import WORDS_FILE, Lexicon
from edgeglyph.readers.text.ribbons import Ribbon

VIEW_HEIGHT_PX = 32
STEP_PX = 4

_WIDEST_RUN_PX = 2048
_OVERLAP_PX = 64
_LETTER_REACH = 0.5
_SURE_STEP, _HOPELESS = 0.97, 5e-3
_CLEAR = 0.9
"""The word list has no say against a text with this chance."""
_BEAMS, _BEAM_FLOOR = 12, 2e-3


class Choice(NamedTuple):
    text: str
    confidence: float
    legibility: float
    """The confidence with letter case, spaces and punctuation left aside."""


class Span(NamedTuple):
    """One word of a view, between two shares of its width."""

    text: str
    confidence: float
    start: float
    end: float
    candidates: tuple[tuple[str, float], ...] = ()
    """Where the network was unsure."""


def mean_confidence(spans: list[Span]) -> float:
    return sum(span.confidence * len(span.text) for span in spans) / max(1, sum(len(span.text) for span in spans))


def word_ribbons(line: Ribbon, spans: Sequence[Span]) -> list[Ribbon]:
    """A word reaches a little beyond the steps that its first and last letters were read at, but not over a space."""
    reach = _LETTER_REACH / line.aspect
    limits = [0, *((before.end + after.start) / 2 for before, after in itertools.pairwise(spans)), 1]
    pairs = zip(spans, itertools.pairwise(limits), strict=False)
    return [line.part(max(least, span.start - reach), min(most, span.end + reach)) for span, (least, most) in pairs]


def word_view_width(aspect: float, stretch: float = 1) -> int:
    """Short words are stretched most, since their boxes are often much higher than their letters."""
    return 2 * STEP_PX * max(4, round(stretch * (30 + 25 * aspect) / (2 * STEP_PX)))


class Recogniser:
    def __init__(self, card: Card, network: Network) -> None:
        self.alphabet = card.require("alphabet", str)
        if network.output.shape[-1] != 1 + len(self.alphabet) or not self.alphabet.startswith(" "):
            raise ModelError(f"{card.folder}: this network's output is not that of a text_reader model")
        self.lexicon = Lexicon(card.file(WORDS_FILE))
        self._network = network

    def chances(self, view: Pixels) -> Floats:
        """(steps, blank + alphabet) for a grey view whose width is a multiple of STEP_PX."""
        network, width = self._network, view.shape[1]
        window = min(width, _WIDEST_RUN_PX) if network.takes_any_size else network.input.shape[1]
        view = stretched(view)
        if width < window:
            view = cv2.copyMakeBorder(view, 0, 0, 0, window - width, cv2.BORDER_REPLICATE)
        counts, last = network.counts(view)[..., None], view.shape[1] - window
        steps = np.empty((view.shape[1] // STEP_PX, 1 + len(self.alphabet)), np.int8)
        for left in [*range(0, last, window - _OVERLAP_PX), last] if last else [0]:
            skipped = _OVERLAP_PX // 2 // STEP_PX if left else 0
            output = network.invoke(np.ascontiguousarray(counts[:, left : left + window]))[0]
            steps[left // STEP_PX + skipped : (left + window) // STEP_PX] = output[skipped:]
        return softmax(network.values(steps[: width // STEP_PX]))

    def candidates(self, chances: Floats) -> dict[str, float]:
        """The likeliest texts by the network alone, with their chances."""
        texts: dict[str, float] = {}
        for text, chance in beam_search(chances, self.alphabet, _BEAMS, _BEAM_FLOOR).items():
            tidy = " ".join(text.split())
            texts[tidy] = texts.get(tidy, 0) + chance
        return texts

    def choose(self, looks: Iterable[dict[str, float]], trust_in_words: float = 1) -> Choice:
        """The best letters among the candidates of one or more views, in their best spelling."""
        weights: dict[str, float] = {}
        unlisted = 0.0
        for texts in looks:
            unlisted += max(0, 1 - sum(texts.values()))
            for text, chance in texts.items():
                weights[text] = weights.get(text, 0) + chance
        if max(weights.values()) < _CLEAR * (sum(weights.values()) + unlisted):
            weights = {text: weight * self.lexicon.odds(text) ** trust_in_words for text, weight in weights.items()}
        spellings: dict[str, list[tuple[float, str]]] = {}
        for text, weight in weights.items():
            spellings.setdefault("".join(filter(str.isalnum, text.lower())), []).append((weight, text))
        best = max(spellings.values(), key=lambda group: sum(weight for weight, _ in group))
        (weight, text), total = max(best), sum(weights.values()) + unlisted
        return Choice(text, weight / total, sum(weight for weight, _ in best) / total)

    def spans(self, chances: Floats, trust_in_words: float = 1) -> list[Span]:
        """The words of a line."""
        best = chances.argmax(axis=1)
        sureness, classes = chances[np.arange(len(best)), best].tolist(), best.tolist()
        spaces = [-1, *np.flatnonzero(best == 1).tolist(), len(best)]
        spans = []
        for before, after in itertools.pairwise(spaces):
            if not (inked := [step for step in range(before + 1, after) if classes[step]]):
                continue
            text = "".join(
                self.alphabet[index - 1] for index, _ in itertools.groupby(classes[before + 1 : after]) if index
            )
            confidence, candidates = min(sureness[before + 1 : after]), {}
            if math.prod(sureness[before + 1 : after]) < _HOPELESS:  # The search would be long, and for nothing.
                confidence = 0
            elif confidence < _SURE_STEP:
                own = chances[before + 1 : after].copy()
                own[:, 0] += own[:, 1]
                own[:, 1] = 0
                text, confidence, _ = self.choose([candidates := self.candidates(own)], trust_in_words)
            if text:
                start, end = inked[0] / len(best), (inked[-1] + 1) / len(best)
                spans.append(Span(text, confidence, start, end, tuple(candidates.items())))
        return spans
