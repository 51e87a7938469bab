"""Known plates, and what a reading makes of them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from edgeglyph.readers.plates.patterns import MAX_PLATE_LENGTH, SPOILT_NUMBER
from edgeglyph.station.errors import SettingError
from edgeglyph.station.texts import one_apart, plate_key

MAX_KNOWN = 20_000
MAX_NAME_LENGTH = 100


class KnownPlate(NamedTuple):
    plate: str
    """In capitals, with the spaces and dashes that it was typed with."""
    name: str


class Outcome(StrEnum):
    KNOWN = "known"
    UNSURE = "unsure"
    """A known plate, but not read surely enough to open for."""
    NEAR_MISS = "near_miss"
    UNKNOWN = "unknown"


def known_plate(typed: str, name: str = "") -> KnownPlate:
    plate, name = _one_line(unicodedata.normalize("NFKC", typed)), _one_line(name)
    shown, longest = repr(plate[:30]), 3 * MAX_PLATE_LENGTH
    if SPOILT_NUMBER.fullmatch(plate):
        raise SettingError(f"a spreadsheet turned the plate {shown} into a number; format the column as text")
    if re.search(r"[*?,;=@#/\\|<>()\[\]]", plate):
        raise SettingError(f"{shown} is not one plate; use letters, digits, spaces and dashes")
    if re.search(r"\d.* [A-Z][a-z]{3,}", plate[:longest]):
        raise SettingError(f"{shown} looks like a plate and a name; put a comma between them")
    if not 1 <= len(plate_key(plate)) <= MAX_PLATE_LENGTH or len(plate) > longest:
        raise SettingError(f"the plate {shown} needs 1 to {MAX_PLATE_LENGTH} letters or digits")
    if len(name) > MAX_NAME_LENGTH:
        raise SettingError(f"the name for {shown} is longer than {MAX_NAME_LENGTH} characters")
    return KnownPlate(plate.upper(), name)


class KnownPlates:
    def __init__(self, plates: Iterable[KnownPlate], *, open_for_near_miss: bool = False) -> None:
        self._by_key = {plate_key(entry.plate): entry for entry in plates}
        self._open_for_near_miss = open_for_near_miss
        if len(self._by_key) > MAX_KNOWN:
            raise SettingError(f"more than the limit of {MAX_KNOWN} known plates")
        # One wrong character leaves either the start or the end of a plate as it is.
        self._by_end: dict[tuple[int, str], list[str]] = defaultdict(list)
        for key in self._by_key:
            for end in _ends(key, len(key)):
                self._by_end[end].append(key)

    def __len__(self) -> int:
        return len(self._by_key)

    def resembles(self, text: str) -> bool:
        return self.match(text, sure=False)[1] is not None

    def match(self, text: str, *, sure: bool) -> tuple[Outcome, KnownPlate | None]:
        key = plate_key(text)
        if key in self._by_key:
            return Outcome.KNOWN if sure else Outcome.UNSURE, self._by_key[key]
        ends = (end for length in range(len(key) - 1, len(key) + 2) for end in _ends(key, length))
        near = next((other for end in ends for other in self._by_end.get(end, ()) if one_apart(key, other)), None)
        if near is None:
            return Outcome.UNKNOWN, None
        return Outcome.KNOWN if sure and self._open_for_near_miss else Outcome.NEAR_MISS, self._by_key[near]


def _ends(key: str, length: int) -> list[tuple[int, str]]:
    half = length // 2
    return [(length, key[:half]), (-length, key[::-1][:half])]


def _one_line(text: str) -> str:
    return "".join(mark for mark in " ".join(text.split()) if unicodedata.category(mark) not in ("Cc", "Cs"))
