"""How common a word is. It only ever tips a choice between readings that the network finds likely."""

import bisect
import math
import re
import zlib
from collections.abc import Mapping

import numpy as np

WORDS_FILE = "words.bin"
"""Sorted little-endian 32-bit numbers: a word's CRC-32, with its commonness in place of the last four bits."""

_LEVELS = 16
_LEVELS_A_ZIPF = 2
_KNOWN_LOG_ODDS, _LOG_ODDS_A_ZIPF = 1.2, 0.55
_NUMBER_LOG_ODDS, _MIXED_LOG_ODDS = 2.5, 0.3
_ODD_CASE_LOG_ODDS = -1.5
_MOST_ZIPF_OF_SHORT = 3.0
"""Nearly every pair of letters is a word somewhere."""
_PARTS = re.compile(r"[^\W_]+")
_ORDINAL_OR_UNIT = re.compile(r"\d+(st|nd|rd|th|s|[ap]m|[kcm]?[gml])")


def pack_words(zipfs: Mapping[str, float]) -> bytes:
    """`zipfs` gives the base-10 logarithm of each word's uses in a thousand million words."""
    levels: dict[int, int] = {}
    for word, zipf in zipfs.items():
        levels[_slot(word)] = max(levels.get(_slot(word), 0), min(_LEVELS - 1, round(zipf * _LEVELS_A_ZIPF)))
    return np.array(sorted(slot + level for slot, level in levels.items()), "<u4").tobytes()


class Lexicon:
    def __init__(self, packed: bytes) -> None:
        self._entries = np.frombuffer(packed, "<u4").astype(np.uint32).data

    def zipf(self, word: str) -> float:
        """0 for an unknown word."""
        slot = _slot(word)
        index = bisect.bisect_left(self._entries, slot)
        level = self._entries[index] - slot if index < len(self._entries) else _LEVELS
        return level / _LEVELS_A_ZIPF if level < _LEVELS else 0

    def odds(self, text: str) -> float:
        """How much likelier this text is than unknown letters. Its parts count by their length."""
        parts = _PARTS.findall(text)
        letters = sum(map(len, parts))
        log_odds = sum(self._log_odds(part) * len(part) for part in parts) / max(1, letters)
        return math.exp(log_odds - 0.7 * max(0, len(parts) - 1))

    def _log_odds(self, part: str) -> float:
        if part.isdigit() or _ORDINAL_OR_UNIT.fullmatch(part.lower()):
            return _NUMBER_LOG_ODDS
        if not part.isalpha():
            return _MIXED_LOG_ODDS
        zipf = self.zipf(part)
        if len(part) < 3:
            zipf = min(zipf, _MOST_ZIPF_OF_SHORT + zipf / 4)
        usual_case = part.isupper() or part[1:].islower() or len(part) == 1
        return (_KNOWN_LOG_ODDS + _LOG_ODDS_A_ZIPF * zipf if zipf else 0) + (0 if usual_case else _ODD_CASE_LOG_ODDS)


def _slot(word: str) -> int:
    return zlib.crc32(word.casefold().encode()) & -_LEVELS
