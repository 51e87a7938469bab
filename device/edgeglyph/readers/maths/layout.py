"""From the layout network's logits to a tree. Whatever they are, it is a well-formed one."""

from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph.readers.maths.expression import FRACTION, TOKENS, Relation, Row, from_links, relations_of
from edgeglyph.readers.maths.pairs import FIRST, LINK_CHANNELS, log_chances

_ALLOWED = np.array([[relation in relations_of(token) for relation in Relation] for token in TOKENS])
_FRACTION, _MINUS = TOKENS.index(FRACTION), TOKENS.index("-")


@dataclass(frozen=True)
class Layout:
    tokens: list[str]
    parents: list[int]
    relations: list[int]
    log_chance: float
    """Summed over each symbol's token and each link."""

    @property
    def row(self) -> Row:
        return from_links(self.tokens, self.parents, self.relations)


def best_layout(links: Floats, token_logits: Floats) -> Layout:
    """`links` is (parents, children, LINK_CHANNELS)."""
    count = len(links)
    own = np.arange(count)
    as_parent = links[..., :FIRST].copy()
    as_parent[own, own] = -np.inf
    parent_chances = log_chances(
        np.vstack([as_parent.transpose(0, 2, 1).reshape(-1, count), links[own, own, FIRST]]), 0
    )
    child_chances = log_chances(links[..., :FIRST], 1)
    # A link's worth is its chance as the child's choice, and its odds as the parent's against having no such child.
    scores = parent_chances[:-1].reshape(count, FIRST, count).transpose(0, 2, 1)
    scores = scores + 0.5 * (child_chances - child_chances[own, own][:, None].clip(-4))
    token_chances = log_chances(token_logits)
    labels = token_chances.argmax(axis=1)
    while True:
        parents, relations = _greedy_tree(np.where(_ALLOWED[labels][:, None], scores, -np.inf))
        filled = set(zip(parents, relations, strict=True))
        hollow = [
            i for i in np.flatnonzero(labels == _FRACTION) if not {(i, Relation.ABOVE), (i, Relation.BELOW)} <= filled
        ]
        if not hollow:
            break
        labels[hollow] = _MINUS
    chosen = [
        parent * FIRST + relation if parent >= 0 else -1 for parent, relation in zip(parents, relations, strict=True)
    ]
    log_chance = parent_chances[chosen, own].sum() + token_chances[own, labels].sum()
    return Layout([TOKENS[label] for label in labels], parents, relations, float(log_chance))


def split_output(output: Floats) -> tuple[Floats, Floats]:
    """The links and the tokens' logits."""
    return output[..., :LINK_CHANNELS], output[:, 0, LINK_CHANNELS:]


def _greedy_tree(scores: Floats) -> tuple[list[int], list[int]]:
    """The best link that is still open, until one tree is left. A row's last symbol can always take a next one."""
    count = len(scores)
    parents, relations = [-1] * count, [0] * count
    roots = np.arange(count)
    for _ in range(count - 1):
        parent, child, relation = map(int, np.unravel_index(scores.argmax(), scores.shape))
        parents[child], relations[child] = parent, relation
        root = roots[parent]
        roots[roots == child] = root
        scores[:, child] = scores[parent, :, relation] = scores[roots == root, root] = -np.inf
    return parents, relations
