"""A keypad's characters, and the text file that users draw them in: see docs/keypad.md."""

import string
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeglyph.cards import CARD_FILE, Card
from edgeglyph.errors import ModelError
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import blame, read_text

Patterns = NDArray[np.bool_]
"""(count, pixels), with rows from the top."""

SIDES = range(2, 11)
"""A Pico has pins for one grid of 10x10 keys."""
MAX_GLYPHS = 128
_MAX_FILE_BYTES = 1 << 20
_NO_SPACES = "write the pixels of a row without spaces, as in #.#"
_ON, _OFF = "#Xx*@1█", ".-_0·"


@dataclass(frozen=True)
class Glyphs:
    alphabet: str
    width: int
    height: int
    patterns: Patterns

    @classmethod
    def of(cls, drawings: Mapping[str, Sequence[str]]) -> Self:
        """Digits come first, because the soft CPU takes an output's index for its value."""
        if not 2 <= len(drawings) <= MAX_GLYPHS:
            raise ValueError(f"a set has 2 to {MAX_GLYPHS} characters, not {len(drawings)}")
        first, sample = next(iter(drawings.items()))
        if not sample:
            raise ValueError(f"{first!r} has no rows; {_NO_SPACES}")
        width, height = len(sample[0]), len(sample)
        if width not in SIDES or height not in SIDES:
            raise ValueError(f"a grid has {SIDES[0]} to {SIDES[-1]} keys each way, but {first!r} is {width}x{height}")
        names: dict[tuple[bool, ...], str] = {}
        for name in sorted(drawings, key=lambda name: name if name in string.digits else ":"):
            if len(name) != 1 or [len(row) for row in drawings[name]] != [width] * height:
                raise ValueError(f"{name!r} must have {height} rows of {width} pixels, as {first!r} begins with")
            pattern = tuple(pixel in _ON for row in drawings[name] for pixel in row)
            if not any(pattern):
                raise ValueError(f"{name!r} is blank")
            if names.setdefault(pattern, name) != name:
                raise ValueError(f"{names[pattern]!r} and {name!r} are drawn alike")
        return cls("".join(names.values()), width, height, np.array(list(names)))

    @classmethod
    def from_card(cls, card: Card) -> Self:
        if "glyphs" not in card.fields:
            raise ModelError(f"{card.folder} is a {card.task[:40]} model, not one from `host train keypad`")
        with blame(card.folder / CARD_FILE):
            return cls.of({name: rows.split() for name, rows in card.require("glyphs", dict).items()})

    @property
    def has_digits(self) -> bool:
        return self.alphabet.startswith(string.digits)

    def rows(self, name: str) -> list[str]:
        pattern = self.patterns[self.alphabet.index(name)].reshape(self.height, self.width)
        return ["".join(row) for row in np.where(pattern, "#", ".")]

    def distances(self, patterns: Patterns) -> NDArray[np.int64]:
        """(pattern, glyph): in how many pixels they differ."""
        agreement = (2 * patterns.astype(np.float32) - 1) @ (2 * self.patterns.T.astype(np.float32) - 1)
        return np.asarray((self.patterns.shape[1] - agreement) / 2, np.int64)

    def card_fields(self) -> dict[str, Any]:
        return {
            "alphabet": self.alphabet,
            "input": {"width": self.width, "height": self.height, "colour": "grey"},
            "glyphs": {name: " ".join(self.rows(name)) for name in self.alphabet},
        }


def read_glyphs(paths: Sequence[Path]) -> Glyphs:
    drawings: dict[str, list[str]] = {}
    for path in paths:
        names: list[str] = []
        for place, words in _lines(path):
            if all(len(word.removesuffix(":") or word) == 1 for word in words):
                names = [word[0] for word in words]
                for name in names:
                    if name in drawings:
                        hint = f"; {_NO_SPACES}" if not "".join(words).strip(_ON + _OFF) else ""
                        raise DataError(f"{place}: {name!r} is named twice{hint}")
                    if not name.isprintable():
                        raise DataError(f"{place}: {name!r} cannot be shown")
                    drawings[name] = []
            elif strange := "".join(words).strip(_ON + _OFF):
                raise DataError(f"{place}: {strange[0]!r} is no pixel; use # and ., and start a comment with //")
            elif len(words) != len(names):
                raise DataError(f"{place}: {len(words)} rows of pixels stand under {len(names)} names")
            else:
                for name, row in zip(names, words, strict=True):
                    drawings[name].append(row)
    with blame(", ".join(map(str, paths))):
        return Glyphs.of(drawings)


def _lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    with blame(path):
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise ValueError(f"a file of glyphs has at most {_MAX_FILE_BYTES} bytes")
    for number, line in enumerate(unicodedata.normalize("NFC", read_text(path)).splitlines(), 1):
        if words := line.partition("//")[0].split():
            yield f"{path}, line {number}", words
