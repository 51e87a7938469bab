"""Our own format: one JSON object a line."""

import json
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

_PLATE_KEYS = {"text", "box", "plates"}
_OTHER_KEYS = {"file", "words", "model_labelled"}


def read_jsonl(file: Path, folder: Folder, spell: Spell = plate_text) -> list[Example]:
    examples = []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if not line.strip():
            continue
        with blame(f"{file}, line {number}"):
            record = _fields(json.loads(line))
            # A misspelt key must not turn a plate's picture into an example of "no plate here".
            if not record.keys() & (_PLATE_KEYS | {"words"}) and record.keys() - _OTHER_KEYS:
                raise ValueError('needs "text" for a crop or "plates" for a photo ("plates": [] if it shows none)')
            plates = record.get("plates", [record] if record.keys() & {"text", "box"} else [])
            words = map(_word, record.get("words", []))
            path = folder.picture_named(record["file"], file)
            labels = tuple(_plate(plate, spell) for plate in plates)
            examples.append(Example(path, labels, tuple(words), bool(record.get("model_labelled"))))
    return examples


def _fields(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise ValueError(f"expected a JSON object, not {str(record)[:40]}")
    return {key.strip().lower(): value for key, value in record.items()}


def _plate(record: object, spell: Spell) -> Plate:
    fields = _fields(record)
    if not fields.keys() & {"box", "text"}:
        raise ValueError('a plate needs "box" or "text"')
    if "box" not in fields and (unread := list(filter(BOX_LIKE_NAME.search, fields))):
        raise ValueError(f'cannot use "{unread[0]}"; give "box": [left, top, right, bottom]')
    box, text = fields.get("box"), fields.get("text")
    box, text = None if box is None else checked_box(box), None if text is None else spell(str(text))
    return Plate(box, text, original_text=str(fields["text_original"]) if "text_original" in fields else None)


def _word(record: object) -> Word:
    fields = _fields(record)
    polygon, text = np.array(fields["polygon"], np.float32), fields.get("text", "")
    if polygon.ndim != 2 or polygon.shape[1] != 2 or len(polygon) < 3 or not (abs(polygon) <= MAX_SIDE_PX).all():
        raise ValueError(f"a polygon needs three or more [x, y] in pixels, not {str(fields['polygon'])[:40]}")
    return Word(polygon, None if text is None else word_text(str(text)) or "")
