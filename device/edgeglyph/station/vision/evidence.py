"""Combining a plate's reads over frames, character by character."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.station.texts import plate_key
from edgeglyph.station.vision.spots import Spot

VOTERS, HISTORY = 8, 16

# Frames share their faults, so n of them count as n to this power.
_INDEPENDENCE = 0.3
_WIDTH_POWER = 2
_CUT_WEIGHT = 0.1
# The reader can be sure of a distant plate and wrong: at 40 pixels, a B is an 8.
_TRUSTED_PX = 64
_CLOSE_PX, _NEW_VIEW_SHARE, _VIEWS_AS_ONE = 80, 0.05, 4
_MOST_CONFIDENCE = 0.9999


@dataclass(frozen=True)
class Consensus:
    text: str
    confidence: float
    frames: int
    """How many accepted reads of the whole plate gave exactly this text."""


def combine(history: Sequence[Spot]) -> Consensus:
    """Each recent read votes on each character, by how sure it is there and how large it saw the plate."""
    reads = history[-VOTERS:]
    weights = [read.box.width**_WIDTH_POWER * (_CUT_WEIGHT if read.cut else 1) + 1e-9 for read in reads]
    support: dict[str, float] = defaultdict(float)
    for read, weight in zip(reads, weights, strict=True):
        support[merge_twins(read.text)] += weight * _evidence(read.confidence)
    guide = max(support, key=support.__getitem__)

    votes: list[dict[str, float]] = [defaultdict(float) for _ in guide]
    spellings: list[Counter[str]] = [Counter() for _ in guide]
    for read, weight in zip(reads, weights, strict=True):
        trust = min(1.0, read.box.width / _TRUSTED_PX)
        for position, character, confidence in _aligned(read, guide):
            votes[position][merge_twins(character)] += weight * trust * _evidence(confidence)
            spellings[position][character] += round(weight * read.confidence)

    text, margins = "", []
    for position, (vote, spelling) in enumerate(zip(votes, spellings, strict=True)):
        winner = max(filter(None, vote), key=vote.__getitem__, default=guide[position])
        text += next((spelt for spelt, _ in spelling.most_common() if merge_twins(spelt) == winner), winner)
        margins.append(2 * vote[winner] - sum(vote.values()))
    evidence = max(0.0, min(margins, default=0.0)) / sum(weights) * len(reads) ** _INDEPENDENCE
    evidence *= max(1, _agreeing_views(history, text) / _VIEWS_AS_ONE)
    key = plate_key(text)
    frames = sum(read.accepted and not read.cut and plate_key(read.text) == key for read in reads)
    return Consensus(text, min(_MOST_CONFIDENCE, 1 - math.exp(-evidence)), frames)


def _agreeing_views(history: Sequence[Spot], text: str) -> int:
    """In how many places the plate was read like this from close by, since it was last read otherwise.

    A standing plate gives the same doubtful read again and again, which proves nothing. A moving one seldom does.
    """
    places: list[tuple[float, float]] = []
    for read in reversed(history):
        if read.box.width < _CLOSE_PX or (read.accepted and merge_twins(read.text) != merge_twins(text)):
            break
        new = all(math.dist(read.box.centre, place) > _NEW_VIEW_SHARE * read.box.width for place in places)
        if new and read.accepted and not read.cut:
            places.append(read.box.centre)
    return len(places)


def _evidence(confidence: float) -> float:
    return -math.log(1 - min(confidence, _MOST_CONFIDENCE))


def _aligned(read: Spot, guide: str) -> Iterator[tuple[int, str, float]]:
    """For positions in the guide, what the read has there and how surely. "" says that the length is wrong there."""
    sureness = read.character_confidences
    if len(read.text) == len(guide):
        yield from zip(range(len(guide)), read.text, sureness, strict=True)
        return
    for _, start, end, own_start, own_end in SequenceMatcher(None, guide, merge_twins(read.text)).get_opcodes():
        if end - start == own_end - own_start:
            yield from zip(range(start, end), read.text[own_start:own_end], sureness[own_start:own_end], strict=True)
        else:
            yield min(start, len(guide) - 1), "", min(sureness[max(0, own_start - 1) : own_end + 1])
