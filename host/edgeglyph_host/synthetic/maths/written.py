"""An expression as a tree whose every symbol has a shape and a place."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph.readers.maths.expression import Relation
from edgeglyph.readers.maths.symbols import symbol_height
from edgeglyph_host.labels.alignment import align, links_of, written_as
from edgeglyph_host.labels.latex import parse_latex, plain_token
from edgeglyph_host.labels.maths import Labelled

_THINNEST = 0.02


@dataclass(frozen=True, eq=False)
class Shape:
    points: Floats
    """(n, 2) within the unit square."""
    stroke_ends: list[int]
    size: tuple[float, float]
    """As it was written, in symbol heights."""


@dataclass(frozen=True)
class Written:
    """In the order of the LaTeX. The first symbol's parent is -1."""

    tokens: list[str]
    parents: list[int]
    relations: list[Relation]
    shapes: list[Shape]
    boxes: Floats
    """(symbols, 4): left, top, right and bottom, in symbol heights."""

    def row_from(self, first: int) -> Self:
        """The row that starts at this symbol, as an expression of its own."""
        part = slice(first, self.row_end(first))
        parents = [-1, *(parent - first for parent in self.parents[part][1:])]
        relations = [Relation.NEXT, *self.relations[part][1:]]
        return type(self)(self.tokens[part], parents, relations, self.shapes[part], self.boxes[part])

    def row_end(self, first: int) -> int:
        count = len(self.tokens)
        return next((index for index in range(first + 1, count) if self.parents[index] < first), count)

    def top_row(self) -> list[int]:
        row = [0]
        for index, (parent, relation) in enumerate(zip(self.parents, self.relations, strict=True)):
            if (parent, relation) == (row[-1], Relation.NEXT):
                row.append(index)
        return row

    def height(self) -> float:
        return symbol_height(self.tokens, self.boxes)

    def normalised(self) -> Self:
        return replace(self, boxes=(self.boxes - np.tile(self.boxes[:, :2].min(axis=0), 2)) / self.height())


def from_label(labelled: Labelled) -> Written | None:
    """None if its symbols are not those of its LaTeX."""
    try:
        links = links_of(parse_latex(labelled.latex))
    except ValueError:
        return None
    symbols = [(plain_token(name), [labelled.strokes[index] for index in own]) for name, own in labelled.symbols]
    _join_dots(symbols, sum(written_as(token) == r"\ldots" for token, _, _ in links))
    if not links or len(links) != len(symbols):
        return None
    labels = [name for name, _ in symbols]
    points = [np.concatenate(strokes) for _, strokes in symbols]
    boxes = np.array([[*own.min(axis=0), *own.max(axis=0)] for own in points])
    unit = symbol_height(labels, boxes)
    boxes = boxes / unit + np.array([-1, -1, 1, 1]) * _THINNEST / 2
    if (chosen := align(links, labels, (boxes[:, :2] + boxes[:, 2:]) / 2)) is None:
        return None
    shapes = []
    for index in chosen:
        size = boxes[index, 2:] - boxes[index, :2]
        ends = np.cumsum([len(stroke) for stroke in symbols[index][1]]).tolist()
        shapes.append(Shape((points[index] / unit - boxes[index, :2]) / size, ends, (float(size[0]), float(size[1]))))
    tokens, parents, relations = zip(*links, strict=True)
    return Written(list(tokens), list(parents), list(relations), shapes, boxes[chosen])


def _join_dots(symbols: list[tuple[str, list[Floats]]], ellipses: int) -> None:
    """Some sets label an ellipsis as three dots."""
    for _ in range(ellipses - sum(written_as(name) == r"\ldots" for name, _ in symbols)):
        dots = sorted((strokes[0][0, 0], index) for index, (name, strokes) in enumerate(symbols) if name == ".")
        if len(dots) >= 3:
            first = min(range(len(dots) - 2), key=lambda first: dots[first + 2][0] - dots[first][0])
            three = sorted((index for _, index in dots[first : first + 3]), reverse=True)
            symbols.append((r"\ldots", [stroke for index in three for stroke in symbols.pop(index)[1]]))
