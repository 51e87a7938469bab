"""Reading one line of print."""

import re

import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.pages.lines import Cut
from edgeglyph.readers.text.recogniser import STEP_PX, VIEW_HEIGHT_PX, Recogniser, Span, word_ribbons
from edgeglyph.readers.text.ribbons import Ribbon

_TRUST_IN_WORDS = 0.6
_SURE_WORD, _SURE_OTHER = 0.8, 0.98
_CLOSER_LOOK_PX = 30
_CLOSER_LOOK_WEIGHT = 2
_MINUS = re.compile(r"^–(?=\d)")
"""Other programs take only a hyphen for a number's sign."""
_LOOSE_MARK = re.compile(r"[^\W\d] [,;?!][”’\"]?|“ \w.*")
"""The end of a word and the next, where old books leave a gap that is no space."""


class LineReader:
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser

    def spans(self, grey: Pixels, cut: Cut) -> list[Span]:
        if cut.dash:
            return [Span(cut.dash, 1, 0, 1)]
        view = cut.ribbon.view(grey, cut.view_width, VIEW_HEIGHT_PX)
        return self._recogniser.spans(self._recogniser.chances(view), _TRUST_IN_WORDS)

    def words(self, grey: Pixels, cut: Cut, spans: list[Span]) -> list[tuple[Span, Quad]]:
        """With their corners, and after a closer look at the unsure ones. Names and numbers have no list to go by."""
        words: list[tuple[Span, Quad]] = []
        for first, ribbon in zip(spans, word_ribbons(cut.ribbon, spans), strict=True):
            is_sure = first.confidence >= _SURE_OTHER or (first.confidence >= _SURE_WORD and self.knows(first.text))
            corners = np.array([*ribbon.top[[0, -1]], *ribbon.bottom[[-1, 0]]])
            span = first if is_sure else self._looked_at_again(grey, ribbon, first)
            span = span._replace(text=_MINUS.sub("-", span.text))
            if words and _LOOSE_MARK.fullmatch(f"{words[-1][0].text[-1]} {span.text}"):
                before, (top_left, *_, bottom_left) = words.pop()
                span = before._replace(text=before.text + span.text)
                corners = np.array([top_left, *corners[1:3], bottom_left])
            words.append((span, corners))
        return words

    def knows(self, word: str) -> bool:
        return self._recogniser.lexicon.zipf(word.strip(".,;:")) > 0

    def _looked_at_again(self, grey: Pixels, ribbon: Ribbon, first: Span) -> Span:
        width = STEP_PX * max(6, round(_CLOSER_LOOK_PX * ribbon.aspect / STEP_PX))
        closer = self._recogniser.candidates(self._recogniser.chances(ribbon.view(grey, width, VIEW_HEIGHT_PX)))
        looks = [dict(first.candidates) or {first.text: first.confidence}, *[closer] * _CLOSER_LOOK_WEIGHT]
        text, confidence, _ = self._recogniser.choose(looks, _TRUST_IN_WORDS)
        return first._replace(text=text, confidence=confidence) if text and " " not in text else first
