"""Our own format: one JSON object a line."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from edgeglyph.sources.pictures import MAX_SIDE_PX
from edgeglyph_host.labels.examples import (
    BOX_LIKE_NAME,
    Example,
    Plate,
    Spell,
    Word,
    blame,
    checked_box,
    plate_text,
    read_text,
    word_text,
)
from edgeglyph_host.labels.folder import Folder

MAX_POLYGON_POINTS = 1000
_PLATE_KEYS = {"text", "box", "plates"}
_OTHER_KEYS = {"file", "words", "model_labelled"}
_LIST, _TEXT = ("a list in [brackets]", list), ('text in "quotes"', str, int, type(None))
# What each key may hold. Python would turn almost anything into a text, a truth value or a sequence.
_KINDS = {
    **dict.fromkeys(("plates", "words", "polygon", "strokes", "symbols"), _LIST),
    "box": (*_LIST, type(None)),
    "text": (*_TEXT, float),
    **dict.fromkeys(("text_original", "tokens"), _TEXT),
    **dict.fromkeys(("file", "latex"), _TEXT[:2]),
    "model_labelled": ("true or false, without quotes", bool, int, type(None)),
}


def read_jsonl(file: Path, folder: Folder, spell: Spell = plate_text) -> list[Example]:
    examples = []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if not line.strip():
            continue
        with blame(f"{file}, line {number}"):
            record = parse_record(line)
            # A misspelt key must not turn a plate's picture into an example of "no plate here".
            if not record.keys() & (_PLATE_KEYS | {"words"}) and record.keys() - _OTHER_KEYS:
                raise ValueError('needs "text" for a crop or "plates" for a photo ("plates": [] if it shows none)')
            plates = record.get("plates", [record] if record.keys() & {"text", "box"} else [])
            words = map(_word, record.get("words", []))
            path = folder.picture_named(record["file"], file)
            labels = tuple(_plate(plate, spell) for plate in plates)
            examples.append(Example(path, labels, tuple(words), bool(record.get("model_labelled"))))
    return examples


def parse_record(line: str) -> dict[str, Any]:
    """Its keys, at every depth, are in lower case and hold the right kind of value."""
    try:
        return _fields(json.loads(line, object_pairs_hook=_checked))
    except json.JSONDecodeError as error:
        raise ValueError(f"column {error.colno}: {error.msg}; each line must be one whole JSON object") from error


def _checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for written, value in pairs:
        key = written.strip().lower()
        if key in fields:
            raise ValueError(f'"{key[:40]}" is given twice')
        # Data frames write NaN for a missing text.
        if key in _KINDS and (
            type(value) not in _KINDS[key][1:] or (type(value) is float and not math.isfinite(value))
        ):
            raise ValueError(f'"{key}" must be {_KINDS[key][0]}, not {json.dumps(value)[:40]}')
        fields[key] = value
    return fields


def _fields(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise ValueError(f"expected a JSON object, not {str(record)[:40]}")
    return record


def _plate(record: object, spell: Spell) -> Plate:
    fields = _fields(record)
    if not fields.keys() & {"box", "text"}:
        raise ValueError('a plate needs "box" or "text"')
    if "box" not in fields and (unread := list(filter(BOX_LIKE_NAME.search, fields))):
        raise ValueError(f'cannot use "{unread[0]}"; give "box": [left, top, right, bottom]')
    box, text = fields.get("box"), fields.get("text")
    box, text = None if box is None else checked_box(box), None if text is None else spell(str(text))
    original = fields.get("text_original")
    return Plate(box, text, original_text=None if original is None else str(original))


def _word(record: object) -> Word:
    fields = _fields(record)
    polygon, text = np.array(fields["polygon"], float), fields.get("text", "")
    if polygon.ndim != 2 or polygon.shape[1] != 2 or len(polygon) < 3 or not (abs(polygon) <= MAX_SIDE_PX).all():
        raise ValueError(f"a polygon needs three or more [x, y] in pixels, not {str(fields['polygon'])[:40]}")
    if len(polygon) > MAX_POLYGON_POINTS:
        raise ValueError(f"a polygon may have {MAX_POLYGON_POINTS} points")
    return Word(polygon.astype(np.float32), None if text is None else word_text(str(text)) or "")
