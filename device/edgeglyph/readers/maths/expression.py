"""An expression as a tree of symbols, and its LaTeX and MathML."""

import html
import itertools
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

FRACTION, ROOT = r"\frac", r"\sqrt"
WITH_LIMITS = (r"\sum", r"\lim", r"\int")

_GREEK = dict(zip("alpha beta gamma Delta theta lambda mu pi sigma phi infty".split(), "αβγΔθλμπσϕ∞", strict=True))  # noqa: SIM905
_FUNCTIONS = ("sin", "cos", "tan", "log", "lim")
_SIGNS = {
    "times": "×", "div": "÷", "pm": "±", "cdot": "⋅", "leq": "≤", "geq": "≥", "neq": "≠", "rightarrow": "→", "in": "∈",
    "forall": "∀", "exists": "∃", "sum": "∑", "int": "∫", "ldots": "…", "cdots": "⋯", "prime": "\N{PRIME}", "{": "{",
    "}": "}",
}  # fmt: skip
TOKENS = (
    *string.digits,
    *string.ascii_lowercase,
    *"ABCEFGHILMNPRSTVXY+-=<>/|!.,()[]",
    *(f"\\{name}" for name in (*_GREEK, *_FUNCTIONS, *_SIGNS)),
    FRACTION,
    ROOT,
)


class Relation(IntEnum):
    """Where a symbol stands to its parent. The limits of a sum are its scripts."""

    NEXT = 0
    INDEX = 1
    INSIDE = 2
    ABOVE = 3
    BELOW = 4
    SUB = 5
    SUP = 6


@dataclass
class Item:
    token: str
    rows: dict[Relation, list["Item"]] = field(default_factory=dict)


Row = list[Item]


def relations_of(token: str) -> tuple[Relation, ...]:
    """Those in which this token may be the parent."""
    own = {FRACTION: (Relation.ABOVE, Relation.BELOW), ROOT: (Relation.INDEX, Relation.INSIDE)}.get(token, ())
    return Relation.NEXT, *own, Relation.SUB, Relation.SUP


def from_links(tokens: Sequence[str], parents: Sequence[int], relations: Sequence[int]) -> Row:
    """The first symbol's parent is -1."""
    children = {link: child for child, link in enumerate(zip(parents, relations, strict=True))}

    def row(index: int | None) -> Row:
        items = []
        while index is not None:
            firsts = {relation: children.get((index, relation)) for relation in list(Relation)[1:]}
            items.append(Item(tokens[index], {key: row(first) for key, first in firsts.items() if first is not None}))
            index = children.get((index, Relation.NEXT))
        return items

    return row(list(parents).index(-1))


def as_latex(row: Row) -> str:
    """With every argument in braces."""
    latex = ""
    for item in _with_names(row):
        parts = {relation: as_latex(inner) for relation, inner in item.rows.items()}
        latex += " " * bool(item.token[0].isalpha() and re.search(r"\\[a-zA-Z]+$", latex)) + item.token
        if index := parts.get(Relation.INDEX):
            latex += f"[{{{index}}}]" if "]" in index else f"[{index}]"
        for relation in {FRACTION: (Relation.ABOVE, Relation.BELOW), ROOT: (Relation.INSIDE,)}.get(item.token, ()):
            latex += "{" + parts.get(relation, r"\;") + "}"
        for relation, sign in (Relation.SUB, "_"), (Relation.SUP, "^"):
            latex += f"{sign}{{{parts[relation]}}}" if relation in parts else ""
    return latex


def as_mathml(row: Row) -> str:
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{_row_element(row)}</math>'


def _with_names(row: Row) -> Row:
    """With the letters of "ln" as one function, and the digits of a number as one number."""
    joined: Row = []
    for item, following in itertools.zip_longest(row, row[1:]):
        last = joined[-1].token if joined and not joined[-1].rows else ""
        is_point = item.token == "." and last.isdigit() and not item.rows and following and following.token.isdigit()
        if last + item.token == "ln":
            joined[-1] = Item(r"\ln", item.rows)
        elif last[:1].isdigit() and (item.token.isdigit() or is_point):
            joined[-1] = Item(last + item.token, item.rows)
        else:
            joined.append(item)
    return joined


def _row_element(row: Row) -> str:
    return f"<mrow>{''.join(map(_element, _with_names(row)))}</mrow>"


def _element(item: Item) -> str:
    def part(relation: Relation) -> str:
        return _row_element(item.rows.get(relation, []))

    name = item.token.removeprefix("\\")
    if item.token == FRACTION:
        tag, content = "mfrac", part(Relation.ABOVE) + part(Relation.BELOW)
    elif Relation.INDEX in item.rows:
        tag, content = "mroot", part(Relation.INSIDE) + part(Relation.INDEX)
    elif item.token == ROOT:
        tag, content = "msqrt", part(Relation.INSIDE)
    elif name.isalpha() and name not in _SIGNS:
        tag, content = "mi", _GREEK.get(name, name)
    else:
        sign = "\N{MINUS SIGN}" if name == "-" else _SIGNS.get(name, name)
        tag, content = "mn" if name[0].isdigit() else "mo", html.escape(sign)
    element = f"<{tag}>{content}</{tag}>"
    words = ("under", "over") if name in ("sum", "lim") else ("sub", "sup")
    scripts = {
        word: part(key) for word, key in zip(words, (Relation.SUB, Relation.SUP), strict=True) if key in item.rows
    }
    tag = "m" + "".join(scripts)
    return f"<{tag}>{element}{''.join(scripts.values())}</{tag}>" if scripts else element
