"""From writing to expressions: how often to look, and which of several readings to believe."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Box
from edgeglyph.engines.network import Network
from edgeglyph.errors import PictureError
from edgeglyph.readers.maths.cells import NO_SYMBOL
from edgeglyph.readers.maths.layout import Layout, best_layout, split_output
from edgeglyph.readers.maths.lines import lines_of
from edgeglyph.readers.maths.pairs import MAX_SYMBOLS, layout_view, log_chances
from edgeglyph.readers.maths.symbols import Cells, Symbols, symbol_height
from edgeglyph.readers.maths.views import Writing

_PLAIN_MARKS = frozenset(r". , - | / ( ) [ ] \prime \cdot \ldots \cdots \frac".split())  # noqa: SIM905
# Chosen on CROHME 2013.
_FIRST_ZOOM = 1.15
_LINK_FLOORS = (-1.5, 0)
_SHAPE_WEIGHT = 0.8
_SURE_LOG_CHANCE = -0.6
_LONGEST_TO_SAVE = 12
_LEAST_LIKENESS = -1.15
_MOST_CLUTTER = 0.35
_RIGHT_SCALE, _USEFUL_SCALE = 0.3, 0.5
"""How far, as a logarithm, a look's scale may be off to need no correction, and to count at all."""


@dataclass(frozen=True)
class Line:
    symbols: Symbols
    layout: Layout

    @property
    def box(self) -> Box:
        left, top = np.floor(self.symbols.boxes[:, :2].min(axis=0)).astype(int).tolist()
        right, bottom = np.ceil(self.symbols.boxes[:, 2:].max(axis=0)).astype(int).tolist()
        return left, top, right, bottom

    @property
    def may_be_saved(self) -> bool:
        """A long line that is unsure is seldom put wholly right by a second look, and costs the most."""
        return self.layout.log_chance < _SURE_LOG_CHANCE and len(self.symbols) <= _LONGEST_TO_SAVE

    @property
    def confidence(self) -> float:
        """A logistic fit to how often such a line is wholly right."""
        return 1 / (1 + 1.33 * math.pow(1e-3 - self.layout.log_chance, 0.64) * math.pow(len(self.symbols), 0.36))


class Recogniser:
    def __init__(self, symbols: Network, layout: Network) -> None:
        self._symbols, self._layout = symbols, layout

    def lines(self, writing: Writing, *, is_one: bool) -> list[Line]:
        """A second look, at another scale, follows if the first had the wrong scale or left a short line unsure."""
        first = Cells(self._symbols, writing.view(writing.likely_symbol_px / _FIRST_ZOOM))
        symbols = _written(first.symbols(first.grouped(_LINK_FLOORS[0])), writing.likely_symbol_px)
        if not len(symbols):
            return []
        symbol_px = max(1, symbol_height(symbols.tokens, symbols.boxes) - writing.stroke_px)
        misjudged = abs(math.log(symbol_px / writing.likely_symbol_px))
        if misjudged < _RIGHT_SCALE:
            lines = self._lines(symbols, symbol_px, is_one)
            if lines and not any(line.may_be_saved for line in lines):
                return lines
        second_px = writing.likely_symbol_px if misjudged < _RIGHT_SCALE else symbol_px / _FIRST_ZOOM
        looks = [first] * (misjudged < _USEFUL_SCALE) + [Cells(self._symbols, writing.view(second_px))]
        options = [self._lines(each, symbol_px, is_one) for each in _groupings(looks, symbol_px) if len(each)]
        return max(filter(None, options), key=lambda lines: sum(line.layout.log_chance for line in lines), default=[])

    def _lines(self, symbols: Symbols, symbol_px: float, is_one: bool) -> list[Line]:
        parts = [np.arange(len(symbols))] if is_one else lines_of(symbols.tokens, symbols.boxes / symbol_px)
        lines = (symbols[part] for part in parts)
        return [Line(line, self._lay_out(line)) for line in lines if _says_something(line)]

    def _lay_out(self, symbols: Symbols) -> Layout:
        if len(symbols) > MAX_SYMBOLS:
            raise PictureError(f"an expression may have {MAX_SYMBOLS} symbols; leave more room between the lines")
        by_shape = log_chances(symbols.logits)[:, :NO_SYMBOL]
        counts = self._layout.invoke(self._layout.counts(layout_view(symbols.boxes, by_shape)))
        links, in_context = split_output(self._layout.values(counts))
        # The layout network trusts its few thousand expressions too much, so the shapes get a say of their own.
        return best_layout(links, in_context + _SHAPE_WEIGHT * by_shape)


def _says_something(symbols: Symbols) -> bool:
    """Not dots and dashes alone, nor shapes that are barely like any symbol."""
    likeness = log_chances(symbols.logits).max(axis=1).mean()
    leeway = min(0.55, 4 / len(symbols))  # A few symbols may all be odd by chance.
    return bool(likeness > _LEAST_LIKENESS - leeway) and not _PLAIN_MARKS.issuperset(symbols.tokens)


def _groupings(looks: Sequence[Cells], symbol_px: float) -> Iterator[Symbols]:
    for look in looks:
        distinct = {tuple(groups): groups for groups in map(look.grouped, _LINK_FLOORS)}
        others = [other for other in looks if other is not look]
        yield from (_written(look.symbols(groups, others), symbol_px) for groups in distinct.values())


def _written(symbols: Symbols, symbol_px: float) -> Symbols:
    """Without what is no symbol, and what lies among much of that."""
    junk = symbols.logits.argmax(axis=1) == NO_SYMBOL
    if not junk.any():
        return symbols
    columns, rows = (
        ((symbols.boxes[:, :2] + symbols.boxes[:, 2:]) // (2 * max(symbol_px, 16))).clip(0).astype(np.intp).T
    )
    votes = np.zeros((rows.max() + 1, columns.max() + 1), np.float32)
    np.add.at(votes, (rows, columns), junk - _MOST_CLUTTER)
    cluttered = cv2.blur(votes, (9, 9), borderType=cv2.BORDER_CONSTANT)[rows, columns] > 0
    kept = ~junk & ~cluttered
    return symbols[np.flatnonzero(kept & (kept.mean() > _MOST_CLUTTER))]
