"""CSV labels, as people and spreadsheets save them: one row for each plate."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from edgeglyph.sources.pictures import SUFFIXES
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.classes import Thing, examples_from
from edgeglyph_host.labels.examples import (
    BOX_LIKE_NAME,
    TEXT_NAMES,
    Box,
    Example,
    Plate,
    Spell,
    bare_name,
    blame,
    checked_box,
    plate_text,
    read_text,
)
from edgeglyph_host.labels.folder import Folder

# For each column, its names from the most to the least telling.
_COLUMN_NAMES = {
    "file": "file filename filepath imagepath imagename imagefile image images img path photo picture name",
    "text": " ".join(TEXT_NAMES),
    "class": "class classname label labelname labels",
    "left": "xmin x0 left x1 bboxx x",
    "top": "ymin y0 top y1 bboxy y",
    "right": "xmax right x2 x1",
    "bottom": "ymax bottom y2 y1",
    "width": "w boxw boxwidth bboxw bboxwidth width",
    "height": "h boxh boxheight bboxh bboxheight height",
}
_CORNERS = ("left", "top", "right", "bottom")
_CORNER_AND_SIZE = ("left", "top", "width", "height")
_HEADER_WITHIN_ROWS = 20

Rows = list[tuple[int, list[str]]]


class NotLabelsError(DataError):
    """A table is about something else."""


def read_table(file: Path, folder: Folder, spell: Spell = plate_text) -> list[Example]:
    columns, rows = _parse(file)
    things: dict[Path, list[Thing]] = defaultdict(list)
    crops: dict[Path, str] = {}
    for number, row in rows:
        with blame(f"{file}, line {number}"):
            cells = {name: row[index] if index < len(row) else "" for name, index in columns.items()}
            path, box = folder.picture_named(cells["file"], file), _box(cells)
            label = cells.get("text", "" if box else cells.get("class", ""))
            if re.fullmatch(r"\d[.,]\d+E\+\d+", label):
                raise ValueError(f"a spreadsheet turned this plate into {label}; format the column as text")
            text = spell(label) if label else None
            if text and not box:
                if crops.setdefault(path, text) != text:
                    raise ValueError(f"{cells['file']} has two texts for one plate; keep one, or give each its box")
            elif "left" not in columns:
                raise ValueError("the text is empty; fill it in or delete the row")
            else:
                things[path] += [Thing(cells.get("class") or "plate", box, text)] if box else []
    with blame(file):
        photos = examples_from({path: list(dict.fromkeys(found)) for path, found in things.items()})
    return photos + [Example(path, (Plate(None, text),)) for path, text in crops.items()]


def _parse(file: Path) -> tuple[dict[str, int], Rows]:
    text = read_text(file)
    tables = [_rows(text, separator, file) for separator in ",;\t|"]
    for rows in tables:
        for position, (_, row) in enumerate(rows[:_HEADER_WITHIN_ROWS]):
            columns = _columns(row)
            if "file" in columns and columns.keys() & {"text", "class", "left"}:
                others = [name for index, name in enumerate(row) if index not in columns.values()]
                if unread := [name for name in others if BOX_LIKE_NAME.search(bare_name(name))]:
                    raise DataError(f"{file}: cannot use the column {unread[0]!r}; give xmin, ymin, xmax and ymax")
                return columns, [entry for entry in rows[position + 1 :] if entry[1] != row]
    for rows in tables:
        if rows and all(len(row) == 2 and Path(row[0]).suffix.lower() in SUFFIXES for _, row in rows):
            return {"file": 0, "text": 1}, rows
    raise NotLabelsError(f"{file}: no header; name the columns file and text, and for photos xmin, ymin, xmax, ymax")


def _rows(text: str, separator: str, file: Path) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise DataError(f"{file}, line {reader.line_num}: {error}") from error
    return [(number, row) for number, row in rows if any(row)]


def _columns(header: list[str]) -> dict[str, int]:
    names = list(map(bare_name, header))
    columns: dict[str, int] = {}
    for column, spellings in _COLUMN_NAMES.items():
        indices = [names.index(name) for name in spellings.split() if name in names]
        if unused := [index for index in indices if index not in columns.values()]:
            columns[column] = unused[0]
    return columns


def _box(cells: dict[str, str]) -> Box | None:
    names = _CORNERS if "right" in cells else _CORNER_AND_SIZE
    if not cells.get("left") and not cells.get("top"):
        return None
    left, top, third, fourth = (float(cells[name].replace(",", ".")) for name in names)
    return checked_box((left, top, third, fourth) if names is _CORNERS else (left, top, left + third, top + fourth))
