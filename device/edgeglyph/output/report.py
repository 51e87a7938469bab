"""What was read from one input, in our own formats."""

import math
from dataclasses import dataclass
from typing import Any

from edgeglyph.commands import printable
from edgeglyph.readers.plates.reader import PlateReading


@dataclass(frozen=True)
class Report:
    source: str
    width: int
    height: int
    elapsed_ms: float
    """From decoded pixels to text."""
    accepted: list[PlateReading]
    rejected: list[PlateReading]


def shown_confidence(confidence: float, digits: int) -> float:
    """Rounded down, so that a read never looks surer than it is."""
    return math.floor(confidence * 10.0**digits) / 10.0**digits


def as_lines(report: Report, *, explain: bool) -> list[str]:
    lines = []
    for plate in report.accepted + (report.rejected if explain else []):
        # A rejected text stays out of the plate's column, where a script would take it for a plate.
        text = plate.text if plate.verdict.accepted else "-"
        columns = [printable(report.source), text, f"{shown_confidence(plate.confidence, 2):.2f}"]
        if explain:
            outcome = "accepted" if plate.verdict.accepted else f"rejected {plate.text}".strip()
            columns.append(f"{outcome}: {plate.verdict.rule}")
        lines.append("\t".join(columns))
    return lines


def as_json(report: Report, *, explain: bool) -> dict[str, Any]:
    def describe(plate: PlateReading) -> dict[str, Any]:
        fields = {"text": plate.text, "confidence": shown_confidence(plate.confidence, 4), "polygon": plate.polygon}
        measures = {name: round(value, 3) for name, value in plate.measures._asdict().items()}
        return fields | ({"rule": plate.verdict.rule, "measures": measures} if explain else {})

    record = {
        "source": report.source,
        "width": report.width,
        "height": report.height,
        "elapsed_ms": round(report.elapsed_ms, 2),
        "results": list(map(describe, report.accepted)),
    }
    return record | ({"rejected": list(map(describe, report.rejected))} if explain else {})
