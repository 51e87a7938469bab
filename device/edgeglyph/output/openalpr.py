"""The JSON of OpenALPR's `alpr -j`, for scripts that already parse it."""

import time
from typing import Any

from edgeglyph.output.report import Report, shown_confidence
from edgeglyph.readers.plates.reader import PlateReading

_TOP_N = 10


def as_openalpr(report: Report[PlateReading]) -> dict[str, Any]:
    return {
        "version": 2,
        "data_type": "alpr_results",
        "epoch_time": round(time.time() * 1000),
        "img_width": report.width,
        "img_height": report.height,
        "processing_time_ms": round(report.elapsed_ms, 3),
        "regions_of_interest": [{"x": 0, "y": 0, "width": report.width, "height": report.height}],
        "results": [_result(plate, index, report) for index, plate in enumerate(report.accepted)],
    }


def _result(plate: PlateReading, index: int, report: Report[PlateReading]) -> dict[str, Any]:
    best = _candidate(plate.text, plate.confidence, plate.region)
    others = [
        _candidate(other.text, min(other.chance, plate.confidence, 1 - plate.confidence), other.region)
        for other in sorted(plate.alternatives, key=lambda other: -other.chance)
    ]
    return best | {
        "plate_index": index,
        # OpenALPR's region is a state that it recognised by its looks, which we do not attempt.
        "region": "",
        "region_confidence": 0,
        "processing_time_ms": round(report.elapsed_ms / len(report.accepted), 3),
        "requested_topn": _TOP_N,
        "coordinates": [{"x": x, "y": y} for x, y in plate.polygon],
        "candidates": [best, *others][:_TOP_N],
    }


def _candidate(text: str, confidence: float, region: str) -> dict[str, Any]:
    return {"plate": text, "confidence": shown_confidence(100 * confidence, 3), "matches_template": int(bool(region))}
