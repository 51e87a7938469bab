"""What was read from one input, in our own formats."""

import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from edgeglyph.commands import printable
from edgeglyph.readers.plates.reader import PlateReading
from edgeglyph.readers.reading import Reading

Result = TypeVar("Result", bound=Reading)


@dataclass(frozen=True)
class Report(Generic[Result]):
    source: str
    width: int
    height: int
    elapsed_ms: float
    """From decoded pixels to text."""
    accepted: list[Result]
    rejected: list[Result]


def shown_confidence(confidence: float, digits: int) -> float:
    """Rounded down, so that a read never looks surer than it is."""
    return math.floor(confidence * 10.0**digits) / 10.0**digits


def as_lines(report: Report[Result], *, explain: bool = False) -> list[str]:
    """`explain` adds the rejected readings, and why each was accepted or not."""
    lines = []
    for index, reading in enumerate(report.accepted + (report.rejected if explain else [])):
        columns = [printable(report.source), reading.text, f"{shown_confidence(reading.confidence, 2):.2f}"]
        if explain:
            accepted = index < len(report.accepted)
            rule = reading.verdict.rule if isinstance(reading, PlateReading) else "sure" if accepted else "unsure"
            columns.append(f"{'accepted' if accepted else f'rejected {reading.text}'.strip()}: {rule}")
            # A rejected text stays out of the text's column, where a script would take it for a read.
            columns[1] = reading.text if accepted else "-"
        lines.append("\t".join(columns))
    return lines


def as_json(report: Report[Result], *, explain: bool = False) -> dict[str, Any]:
    def describe(reading: Reading) -> dict[str, Any]:
        fields = {
            "text": reading.text,
            "confidence": shown_confidence(reading.confidence, 4),
            "polygon": reading.polygon,
        }
        if explain and isinstance(reading, PlateReading):
            measures = {name: round(value, 3) for name, value in reading.measures._asdict().items()}
            return fields | {"rule": reading.verdict.rule, "measures": measures}
        return fields

    record = {
        "source": report.source,
        "width": report.width,
        "height": report.height,
        "elapsed_ms": round(report.elapsed_ms, 2),
        "results": list(map(describe, report.accepted)),
    }
    return record | ({"rejected": list(map(describe, report.rejected))} if explain else {})
