"""Which written symbol is which token of the label. Data sets name the symbols, but not which 2 is the exponent."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph.readers.maths.cells import Indices
from edgeglyph.readers.maths.expression import FRACTION, WITH_LIMITS, Relation, Row

_WRITTEN_AS = {FRACTION: "-", r"\cdot": ".", r"\cdots": r"\ldots"}
_TRIES = 4
# The search's time and memory grow with both. CROHME's most are 95 symbols and 691 pairs.
_MOST_SYMBOLS = 200
_MOST_ALIKE_PAIRS = 1500

Link = tuple[str, int, Relation]
"""A token, its parent's place in the list, and their relation."""


def links_of(row: Row) -> list[Link]:
    """In the order of the LaTeX, so that each row and all that hangs from it is one stretch."""
    links: list[Link] = []

    def add(items: Row, parent: int, relation: Relation) -> None:
        for item in items:
            links.append((item.token, parent, relation))
            parent, relation = len(links) - 1, Relation.NEXT
            for inner_relation, inner in sorted(item.rows.items()):
                add(inner, parent, inner_relation)

    add(row, -1, Relation.NEXT)
    return links


def written_as(token: str) -> str:
    return _WRITTEN_AS.get(token, token)


def align(links: Sequence[Link], labels: Sequence[str], centres: Floats) -> Indices | None:
    """For each link, its symbol. None if no choice agrees with the label. `centres` are in symbol heights."""
    wanted = [written_as(token) for token, _, _ in links]
    labels = list(map(written_as, labels))
    counts = Counter(wanted)
    alike_pairs = sum(count * (count - 1) // 2 for count in counts.values())
    if counts != Counter(labels) or len(links) > _MOST_SYMBOLS or alike_pairs > _MOST_ALIKE_PAIRS:
        return None
    before = _order(links)
    # For each axis, and each two symbols, how wrong it is for the first to have to come before the second.
    costs = np.logaddexp(0, 3 * (centres.T[:, :, None] - centres.T[:, None]))
    swaps = [pair for pair in itertools.combinations(range(len(links)), 2) if wanted[pair[0]] == wanted[pair[1]]]
    rng = np.random.default_rng(0)
    for attempt in range(_TRIES):
        chosen = np.empty(len(links), np.intp)
        xs = centres[:, 0] + attempt * rng.standard_normal(len(links))
        chosen[np.argsort(wanted, kind="stable")] = np.lexsort((xs, np.array(labels)))
        while swaps:
            options = np.tile(chosen, (1 + len(swaps), 1))
            options[np.arange(1, len(options))[:, None], swaps] = chosen[np.fliplr(swaps)]
            totals = sum(costs[axis][options[:, a], options[:, b]].sum(1) for axis, (a, b) in enumerate(before))
            if not (best := np.argmin(np.round(totals, 6))):
                break
            chosen = options[best]
        if all((centres[chosen[a], axis] < centres[chosen[b], axis] + 0.6).all() for axis, (a, b) in enumerate(before)):
            return chosen
    return None


def _order(links: Sequence[Link]) -> list[tuple[Indices, ...]]:
    """The pairs whose first must lie left of the second, and those whose first must lie above."""
    count = len(links)
    under = np.zeros((count, len(Relation), count), bool)
    for child in reversed(range(1, count)):
        _, parent, relation = links[child]
        under[parent, relation] = under[child].any(axis=0)
        under[parent, relation, child] = True
    left, above = np.zeros((2, count, count), bool)
    for index, (token, _, _) in enumerate(links):
        rows = under[index]
        left[index] |= rows[Relation.NEXT]
        if rows[1:].any():
            own = np.arange(count) == index
            high = rows[Relation.ABOVE] | rows[Relation.SUP]
            low = rows[Relation.BELOW] | rows[Relation.SUB]
            above |= np.outer(high, low | own) | np.outer(own, low) | np.outer(rows[Relation.INDEX], own)
            left |= np.outer(rows[Relation.INDEX], rows[Relation.INSIDE])
            if token not in WITH_LIMITS:
                left[index] |= rows[Relation.SUB] | rows[Relation.SUP]
                left |= np.outer(rows[1:].any(axis=0), rows[Relation.NEXT])
    return [np.nonzero(left), np.nonzero(above)]
