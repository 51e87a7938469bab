"""From a LaTeX label to a tree."""

import re
from collections import deque

from edgeglyph.readers.maths.expression import FRACTION, ROOT, TOKENS, Item, Relation, Row

_LONGEST = 5000
_DEEPEST = 50
_UNSEEN = r"$ ~ \, \; \! \: \quad \left \right \big \Big \bigg \Bigg \limits \displaystyle \mbox \hbox \mathrm \text"
_SAME = dict.fromkeys(_UNSEEN.split(), "") | {
    r"\lt": "<", r"\gt": ">", r"\le": r"\leq", r"\ge": r"\geq", r"\ne": r"\neq", r"\to": r"\rightarrow", "\\ ": "",
    r"\dots": r"\ldots", r"\lbrack": "[", r"\rbrack": "]", r"\dfrac": FRACTION, r"\ln": "l n",
}  # fmt: skip
_KNOWN = {*TOKENS, *"{}^_'"}


def parse_latex(latex: str) -> Row:
    """Raises ValueError if it is malformed, or has a symbol that the reader does not know."""
    if len(latex) > _LONGEST:
        raise ValueError(f"a label may have {_LONGEST} characters")
    # Some sets write "\ltx" for "< x". "\left." is a bracket that is not there.
    words = re.findall(r"\\lt(?!imes)|\\gt(?!r[a-z]{3})|\\[a-zA-Z]+|\\.|\S", re.sub(r"\\(left|right)\s*\.", " ", latex))
    tokens = deque(token for word in words for token in plain_token(word).split())
    if unknown := [token for token in tokens if token not in _KNOWN]:
        raise ValueError(f"the reader does not know {unknown[0][:40]}")
    try:
        row = _row(tokens, None)
    except (IndexError, RecursionError) as error:
        raise ValueError(f"{latex[:60]!r} is not a whole expression") from error
    items = row
    for _ in range(_DEEPEST + 1):
        items = [inner for item in items for hanging in item.rows.values() for inner in hanging]
    if items:
        raise ValueError(f"a label may be nested {_DEEPEST} deep")
    return row


def plain_token(word: str) -> str:
    return _SAME.get(word, word)


def _row(tokens: deque[str], end: str | None) -> Row:
    row: Row = []
    while (tokens[0] != end) if end else tokens:
        if tokens[0] not in ("_", "^", "'") or (tokens[0] == "'" and not row):
            row += _argument(tokens)
            continue
        sign = tokens.popleft()
        script = [Item(r"\prime")] if sign == "'" else _argument(tokens)
        earlier = row[-1].rows.setdefault(Relation.SUB if sign == "_" else Relation.SUP, [])
        if sign != "'" and any(item.token != r"\prime" for item in earlier):
            raise ValueError("the reader cannot write a script on a group that ends in one; put the group in brackets")
        earlier += script
    if end:
        tokens.popleft()
    return row


def _argument(tokens: deque[str]) -> Row:
    token = tokens.popleft()
    if token == "{":
        return _row(tokens, "}")
    if token in "}^_":
        raise IndexError
    item = Item(r"\prime" if token == "'" else token)
    if token == FRACTION:
        item.rows = {Relation.ABOVE: _argument(tokens), Relation.BELOW: _argument(tokens)}
    elif token == ROOT:
        if tokens[0] == "[":
            tokens.popleft()
            item.rows[Relation.INDEX] = _row(tokens, "]")
        item.rows[Relation.INSIDE] = _argument(tokens)
    return [item]
