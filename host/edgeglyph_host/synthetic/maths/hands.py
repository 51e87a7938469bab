"""The same expressions in other people's handwriting."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.maths import Labelled
from edgeglyph_host.synthetic.maths.pen import pen_points
from edgeglyph_host.synthetic.maths.written import Shape, from_label

_SYMBOL_PX = 40


def in_other_hands(expressions: Sequence[Labelled], models: Sequence[Labelled]) -> list[Labelled]:
    """Each keeps its layout, and takes its symbols from one writer of `models`, or from any where that one has none."""
    shapes: dict[tuple[str | None, str], list[Shape]] = defaultdict(list)
    for model in models:
        if written := from_label(model):
            for token, shape in zip(written.tokens, written.shapes, strict=True):
                shapes[model.writer, token].append(shape)
                shapes[None, token].append(shape)
    rng, writers, rewritten = random.Random(0), sorted({model.writer for model in models}), []
    for expression in expressions:
        if not (written := from_label(expression)):
            continue
        if lacking := [token for token in written.tokens if not shapes[None, token]]:
            raise DataError(f"the other hands never wrote {lacking[0]}")
        writer = rng.choice(writers)
        chosen = [rng.choice(shapes[writer, token] or shapes[None, token]) for token in written.tokens]
        symbols = zip(chosen, pen_points(rng, replace(written, shapes=chosen), wobble=0), strict=True)
        strokes = [part for shape, points in symbols for part in np.split(_SYMBOL_PX * points, shape.stroke_ends[:-1])]
        rewritten.append(replace(expression, strokes=strokes, symbols=()))
    if not rewritten:
        raise DataError("only pen strokes whose symbols are labelled can be rewritten")
    return rewritten
