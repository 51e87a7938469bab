"""A visit as it is logged and announced."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from edgeglyph.output.report import shown_confidence
from edgeglyph.station.clock import local_time
from edgeglyph.station.known import Outcome
from edgeglyph.station.spreadsheets import csv_lines

_COLUMNS = ("id", "time", "text", "confidence", "event_type", "name", "known_plate", "opened")


class Record(NamedTuple):
    id: int
    wall_s: float
    text: str
    confidence: float
    outcome: str = Outcome.UNKNOWN
    known_plate: str = ""
    """The listed plate that this is, or resembles."""
    name: str = ""
    opened: bool = False
    """The relay was pulsed."""

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "time": local_time(self.wall_s),
            "text": self.text,
            "confidence": shown_confidence(self.confidence, 4),
            "event_type": str(self.outcome),
            # A rule that goes by the name must not fire for a plate that only resembles that person's.
            "name": self.name if self.outcome == Outcome.KNOWN else "",
            "known_plate": self.known_plate,
            "opened": bool(self.opened),
        }


def as_csv(records: Iterable[Record]) -> Iterator[str]:
    return csv_lines(_COLUMNS, ([row[column] for column in _COLUMNS] for row in map(Record.as_json, records)))
