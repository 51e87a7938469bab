"""The small language in which plate formats are written: see docs/regions.md."""

import functools
import itertools
import math
import re
import string
import unicodedata
from dataclasses import dataclass

from edgeglyph.errors import RegionError

MAX_PLATE_LENGTH = 16
MAX_LAYOUTS = 5000
GAP = " "
SPOILT_NUMBER = re.compile(r"\d([.,]\d+)?[Ee]\+\d+|\d+[.,]0")
"""What spreadsheets and data frames make of a plate that they take for a number."""

_CLASSES = {"@": string.ascii_uppercase, "#": string.digits, "?": string.ascii_uppercase + string.digits}
_TOKEN = re.compile(
    r"(?P<gap>[\s.·-]+)"
    r"|(?:(?P<single>[@#?]|[^\W_])|\[(?P<set>(?:[^\W_]|-)+)\]|\((?P<words>[^\W_]+(?:\|[^\W_]+)*)\))"
    r"(?:\{(?P<least>[0-9]{1,2})(?:,(?P<most>[0-9]{1,2}))?\})?"
)

Slots = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """A format of one fixed length."""

    slots: Slots
    """For each position the characters that it allows, or GAP between two groups."""
    share: float
    """How much of its pattern this layout stands for."""


def fold(text: str) -> str:
    """Capitals without accents, the form in which texts meet formats."""
    if text.isascii():
        return text.upper()
    return "".join(unicodedata.normalize("NFD", character.upper())[0] for character in text)


def layouts(pattern: str) -> list[Layout]:
    """Spell out every length and alternative that a pattern allows."""
    source = fold(unicodedata.normalize("NFC", pattern))
    parts: list[list[Slots]] = []
    position = longest = 0
    while position < len(source):
        token = _TOKEN.match(source, position)
        if not token:
            raise RegionError(f"cannot understand {source[position:][:20]!r} in the format {pattern[:60]!r}")
        position = token.end()
        parts.append([(GAP,)] if token["gap"] else _choices(token, pattern))
        longest += 0 if token["gap"] else max(map(len, parts[-1]))
        if longest > MAX_PLATE_LENGTH:
            raise RegionError(f"the format {pattern[:60]!r} allows more than {MAX_PLATE_LENGTH} characters")
    count = math.prod(map(len, parts))
    if count > MAX_LAYOUTS:
        raise RegionError(f"the format {pattern[:60]!r} has more than {MAX_LAYOUTS} variants; split it up")
    if not longest:
        raise RegionError(f"the format {pattern[:60]!r} has no characters")
    return [Layout(sum(choice, ()), 1 / count) for choice in itertools.product(*parts)]


def _choices(token: re.Match[str], pattern: str) -> list[Slots]:
    least = int(token["least"] or 1)
    most = int(token["most"] or least)
    if most < least:
        raise RegionError(f"the count in {token[0][:60]!r} runs backwards, in the format {pattern[:60]!r}")
    if not most:
        raise RegionError(f"the count in {token[0][:60]!r} is 0, in the format {pattern[:60]!r}")
    if token["words"]:
        if most > 1:
            raise RegionError(f"alternatives cannot repeat, in the format {pattern[:60]!r}")
        words = [tuple(word) for word in token["words"].split("|")]
    else:
        words = [(_character_set(token["set"]) if token["set"] else _CLASSES.get(token["single"], token["single"]),)]
    return list(dict.fromkeys(word * count for count in range(least, most + 1) for word in words))


@functools.cache
def _character_set(body: str) -> str:
    characters: set[str] = set()
    for first, last in re.findall(r"(.)(?:-(.))?", body):
        codes = range(ord(first), ord(last or first) + 1)
        if not 0 < len(codes) <= 100 or not all(chr(code).isalnum() for code in codes):
            raise RegionError(f"[{body[:60]}] is not a set of letters and digits, such as [A-HJ-Z]")
        characters.update(map(chr, codes))
    return "".join(sorted(characters))
