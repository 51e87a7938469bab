"""CSV labels, as people and spreadsheets save them: one row for each plate."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path

from edgeglyph.sources.pictures import SUFFIXES
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.classes import is_plate_class
from edgeglyph_host.labels.examples import Box, Example, Plate, blame, checked_box, plate_text, read_text
from edgeglyph_host.labels.folder import Folder

# For each column, its names from the most to the least telling, without spaces or punctuation.
_COLUMN_NAMES = {
    "file": "file filename filepath imagepath imagename imagefile image images img path photo picture name",
    "text": "text platetext plate platenumber licenseplate licenceplate numberplate registration label labels number",
    "left": "xmin x0 left x1 x",
    "top": "ymin y0 top y1 y",
    "right": "xmax right x2 x1",
    "bottom": "ymax bottom y2 y1",
    "width": "w width",
    "height": "h height",
}
_CORNERS = ("left", "top", "right", "bottom")
_CORNER_AND_SIZE = ("left", "top", "width", "height")
_HEADER_WITHIN_ROWS = 20

Rows = list[tuple[int, list[str]]]


def read_table(file: Path, folder: Folder) -> list[Example]:
    columns, rows = _parse(file)
    plates: dict[Path, list[Plate]] = defaultdict(list)
    for number, row in rows:
        with blame(f"{file}, line {number}"):
            cells = {name: row[index] if index < len(row) else "" for name, index in columns.items()}
            if re.fullmatch(r"\d[.,]\d+E\+\d+", cells.get("text", "")):
                raise ValueError(f"a spreadsheet turned this plate into {cells['text']}; format the column as text")
            text = cells.get("text", "")
            plate = Plate(_box(cells), None if is_plate_class(text) else plate_text(text))
            on_picture = plates[folder.picture_named(cells["file"], file)]
            if any(other.box == plate.box and other != plate for other in on_picture):
                raise ValueError(f"{cells['file']} has two texts for one plate; keep one, or give each its box")
            if (plate.box or plate.text) and plate not in on_picture:
                on_picture.append(plate)
            elif not (plate.box or plate.text or "left" in columns):
                raise ValueError("the text is empty; fill it in or delete the row")
    return [Example(path, tuple(found)) for path, found in plates.items()]


def _parse(file: Path) -> tuple[dict[str, int], Rows]:
    text = read_text(file)
    tables = [_rows(text, separator, file) for separator in ",;\t|"]
    for rows in tables:
        for position, (_, row) in enumerate(rows[:_HEADER_WITHIN_ROWS]):
            columns = _columns(row)
            if "file" in columns and columns.keys() & {"text", "left"}:
                return columns, [entry for entry in rows[position + 1 :] if entry[1] != row]
    for rows in tables:
        if rows and all(len(row) == 2 and Path(row[0]).suffix.lower() in SUFFIXES for _, row in rows):
            return {"file": 0, "text": 1}, rows
    raise DataError(f"{file}: found no header; name the columns file and text, and for photos xmin, ymin, xmax, ymax")


def _rows(text: str, separator: str, file: Path) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise DataError(f"{file}, line {reader.line_num}: {error}") from error
    return [(number, row) for number, row in rows if any(row)]


def _columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in header]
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
    box = checked_box((left, top, third, fourth) if names is _CORNERS else (left, top, left + third, top + fourth))
    if max(box) <= 1:
        raise ValueError(f"the box {box} must be in pixels, not in shares of the picture")
    return box
