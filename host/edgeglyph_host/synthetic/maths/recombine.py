"""Real expressions with other symbols, and with parts of others grafted in. Real spacing is kept wherever it can be."""

import itertools
import random
import string
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph.readers.maths.expression import FRACTION, ROOT, Relation
from edgeglyph_host.synthetic.maths.written import Shape, Written

# Tokens that play one part in an expression and take the same room on the line.
_KINDS = (
    r"0 1 2 3 4 5 6 7 8 9",
    r"a c e m n o r s u v w x z \alpha \pi \sigma",
    r"b d h i k l t \theta \lambda \Delta A B C E F G H I L M N P R S T V X Y",
    r"g p q y \gamma \mu",
    r"f j \beta \phi",
    r"+ \times \div \pm",
    r"= < > \in",
    r"\leq \geq \neq",
    r"\sin \cos \tan \log",
    r"\forall \exists",
)
_KIND_OF = {token: kind.split() for kind in _KINDS for token in kind.split()}
# A letter's top and bottom about the line's axis, in heights of an x.
_EXTENTS = {
    token: extent
    for kind, extent in zip(_KINDS, ((-1, 0.5), (-0.5, 0.5), (-1.1, 0.5), (-0.5, 1.1), (-1, 1.1)), strict=False)
    for token in kind.split()
}
_LETTERS = [token for token in _EXTENTS if not token.isdigit()]
_BRACKETS = (("(", ")"), ("[", "]"), (r"\{", r"\}"), ("|", "|"))
_PRIME = r"\prime"
_MOST_SYMBOLS = 45


class Recombiner:
    def __init__(self, real: Sequence[Written]) -> None:
        self._real = real
        self.shapes: dict[str, list[Shape]] = defaultdict(list)
        copies: dict[tuple[str, ...], int] = defaultdict(int)
        for written in real:
            copies[tuple(written.tokens)] += 1
            for token, shape in zip(written.tokens, written.shapes, strict=True):
                self.shapes[token].append(shape)
        # Some expressions were copied by dozens of writers, and would be learnt by heart. Rare symbols need practice.
        boosts = {token: min(3, max(1, len(real) / 25 / len(own)) ** 0.5) for token, own in self.shapes.items()}
        weights = (copies[tuple(each.tokens)] ** -0.4 * max(boosts[token] for token in each.tokens) for each in real)
        self._weights = list(itertools.accumulate(weights))

    def draw(self, rng: random.Random, novelty: float) -> Written:
        """`novelty` is the chance of each kind of change."""
        written = self._any(rng)
        if rng.random() < 0.1 * novelty:
            written = self._any_row(rng)
        for _ in range(2):
            if rng.random() < 0.7 * novelty:
                written = _grafted(rng, written, self._word(rng) if rng.random() < 0.25 else self._any_row(rng))
        if rng.random() < novelty:
            written = self._renamed(rng, written)
        return written.normalised()

    def _any(self, rng: random.Random) -> Written:
        return rng.choices(self._real, cum_weights=self._weights)[0]

    def _any_row(self, rng: random.Random) -> Written:
        written = self._any(rng)
        return written.row_from(rng.choice([0, *(i for i, relation in enumerate(written.relations) if relation)]))

    def _one_of(self, rng: random.Random, tokens: Sequence[str]) -> str | None:
        known = [token for token in tokens if token in self.shapes]
        return rng.choices(known, [len(self.shapes[token]) ** 0.2 for token in known])[0] if known else None

    def _word(self, rng: random.Random) -> Written:
        """Letters close together, which real expressions seldom have except in a function's name."""
        kind = _LETTERS if rng.random() < 0.5 else string.ascii_lowercase
        if not (tokens := list(filter(None, (self._one_of(rng, kind) for _ in range(rng.choice((2, 2, 3, 4))))))):
            return self._any_row(rng)
        shapes, boxes, left, gap = [rng.choice(self.shapes[token]) for token in tokens], [], 0, rng.uniform(-0.05, 0.4)
        for token, shape in zip(tokens, shapes, strict=True):
            boxes.append(_box_for(np.array([left, 0, left + 1, rng.uniform(0.85, 1.15)]), "x", token, shape))
            left = boxes[-1][2] + gap + rng.uniform(-0.1, 0.1)
        return Written(tokens, list(range(-1, len(tokens) - 1)), [Relation.NEXT] * len(tokens), shapes, np.array(boxes))

    def _renamed(self, rng: random.Random, written: Written) -> Written:
        """A letter changes wherever it occurs, since its recurrence is a clue that the layout network should learn."""
        names = {}
        for token in dict.fromkeys(written.tokens):
            if token in _KIND_OF and rng.random() < (0.4 if token in _LETTERS else 0.15):
                kind = _LETTERS if token in _LETTERS and rng.random() < 0.5 else _KIND_OF[token]
                names[token] = self._one_of(rng, kind) or token
        if "|" not in written.tokens and written.tokens.count("(") == written.tokens.count(")") and rng.random() < 0.08:
            names |= {old: new for old, new in zip("()", rng.choice(_BRACKETS), strict=True) if new in self.shapes}
        tokens, shapes, boxes = list(written.tokens), list(written.shapes), written.boxes.copy()
        chosen = {old: rng.choice(self.shapes[new]) for old, new in names.items()}
        for index, old in enumerate(written.tokens):
            is_exponent = written.relations[index] == Relation.SUP and index not in written.parents and old in _EXTENTS
            is_prime = is_exponent and _PRIME in self.shapes and rng.random() < 0.1
            if is_prime or old in names:
                tokens[index] = _PRIME if is_prime else names[old]
                shapes[index] = (
                    rng.choice(self.shapes[tokens[index]]) if is_prime or rng.random() < 0.5 else chosen[old]
                )
                box = _box_for(boxes[index], old, tokens[index], shapes[index])
                _make_room(tokens, boxes, boxes[index].copy(), box[2] - boxes[index, 2])
                boxes[index] = box
        return replace(written, tokens=tokens, shapes=shapes, boxes=boxes)


def _box_for(box: Floats, old: str, new: str, shape: Shape) -> Floats:
    left, top, right, bottom = box.tolist()
    width, height = shape.size
    if old in _EXTENTS:
        axis, x_height = _axis(old, top, bottom)
        top, bottom = (axis + x_height * side for side in _EXTENTS.get(new, (-0.8, 0.3)))
    elif old not in "()":
        half = min(height * (right - left) / width, 1.3 * max(right - left, bottom - top)) / 2
        top, bottom = (top + bottom) / 2 - half, (top + bottom) / 2 + half
    return np.array([left, top, left + min(4, width / height) * (bottom - top), bottom])


def _axis(token: str, top: float, bottom: float) -> tuple[float, float]:
    """Where a minus sign would be written beside this symbol, and the height of an x there."""
    above, below = _EXTENTS.get(token, (-0.7, 0.7))
    x_height = (bottom - top) / (below - above)
    return top - above * x_height, x_height


def _x_height(written: Written, indices: Sequence[int]) -> float | None:
    letters = [index for index in indices if written.tokens[index] in _EXTENTS]
    heights = [_axis(written.tokens[index], *written.boxes[index, 1::2].tolist())[1] for index in letters]
    return sum(heights) / len(heights) if heights else None


def _make_room(tokens: Sequence[str], boxes: Floats, box: Floats, wider: float) -> None:
    """Stretch the columns of `box`. Bars and roots grow, and other symbols move."""
    shifts = wider * ((boxes[:, ::2] - box[0]) / (box[2] - box[0])).clip(0, 1)
    rigid = [token not in (FRACTION, ROOT) for token in tokens]
    shifts[rigid] = shifts[rigid].mean(axis=1, keepdims=True)
    boxes[:, ::2] += shifts


def _grafted(rng: random.Random, host: Written, donor: Written) -> Written:
    """`donor` in place of one of the host's inner rows, or of a lone letter. The host itself if they do not suit."""
    bearers = {parent for parent, relation in zip(host.parents, host.relations, strict=True) if relation}
    spans = [(first, host.row_end(first)) for first, relation in enumerate(host.relations) if relation > Relation.INDEX]
    if not spans or rng.random() < 0.4:
        spans = [(index, index + 1) for index, token in enumerate(host.tokens) if token in _LETTERS]
        spans = [span for span in spans if span[0] not in bearers]
    if not spans or len(host.tokens) + len(donor.tokens) > _MOST_SYMBOLS:
        return host
    first, end = rng.choice(spans)
    relation, donor_row = host.relations[first], donor.top_row()
    if relation in (Relation.SUB, Relation.SUP) and len(donor.tokens) > 6:
        return host
    own_height = _x_height(host, [first + index for index in host.row_from(first).top_row() if first + index < end])
    donor_height = _x_height(donor, donor_row) or _x_height(donor, range(len(donor.tokens)))
    if not own_height or not donor_height:
        return host
    new = donor.boxes * own_height / donor_height
    old, whole = _bounds(host.boxes[first:end]), _bounds(new)
    if relation in (Relation.ABOVE, Relation.SUP):
        lower = old[3] - whole[3]
    elif relation:
        lower = old[1] - whole[1]
    else:
        axes = [_axis(donor.tokens[index], *new[index, 1::2])[0] for index in donor_row]
        lower = _axis(host.tokens[first], *host.boxes[first, 1::2])[0] - sum(axes) / len(axes)
    new += np.tile([old[0] - whole[0], lower], 2)
    whole, boxes = _bounds(new), host.boxes.copy()
    _make_room(host.tokens, boxes, old, whole[2] - old[2])
    if relation == Relation.INSIDE:
        root = boxes[host.parents[first]]
        root[3] = max(root[1] + own_height, root[3] + 0.9 * (whole[3] - old[3]))
    others = np.r_[:first, end : len(boxes)]
    if (_overlaps(boxes[others], whole) > _overlaps(host.boxes[others], old) + 0.1).any():
        return host

    def moved(parent: int) -> int:
        return parent if parent < first else first + donor_row[-1] if parent < end else parent + len(new) - end + first

    parents = [*host.parents[: first + 1], *(first + parent for parent in donor.parents[1:])]
    return Written(
        host.tokens[:first] + donor.tokens + host.tokens[end:],
        parents + list(map(moved, host.parents[end:])),
        host.relations[: first + 1] + donor.relations[1:] + host.relations[end:],
        host.shapes[:first] + donor.shapes + host.shapes[end:],
        np.concatenate([boxes[:first], new, boxes[end:]]),
    )


def _bounds(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def _overlaps(boxes: Floats, box: Floats) -> Floats:
    """The share of each of `boxes` that lies in `box`."""
    shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0)
    return np.asarray((shared / (boxes[:, 2:] - boxes[:, :2]).clip(1e-3)).prod(axis=1))
