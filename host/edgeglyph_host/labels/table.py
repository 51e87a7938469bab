"""CSV labels, as people and spreadsheets save them: one row for each plate."""

import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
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

Row = tuple[int, list[str]]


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


def _parse(file: Path) -> tuple[dict[str, int], list[Row]]:
    text = read_text(file)
    tops = {mark: list(itertools.islice(_rows(text, mark), _HEADER_WITHIN_ROWS)) for mark in ",;\t|"}
    for separator, top in tops.items():
        for number, header in top:
            columns = _columns(header)
            if "file" in columns and columns.keys() & {"text", "class", "left"}:
                with blame(file):
                    _check_header(header, columns)
                rows = [row for row in _rows(text, separator, file) if row[0] > number and row[1] != header]
                return columns, _no_wider(rows, len(header), file)
    for separator, top in tops.items():
        if top and all(row[1:] and Path(row[0]).suffix.lower() in SUFFIXES and not any(row[2:]) for _, row in top):
            return {"file": 0, "text": 1}, _no_wider(list(_rows(text, separator, file)), 2, file)
    raise NotLabelsError(f"{file}: no header; name the columns file and text, and for photos xmin, ymin, xmax, ymax")


def _rows(text: str, separator: str, file: Path | None = None) -> Iterator[Row]:
    """Given the file, bad quoting is its fault. Otherwise the separator is only a guess, and the rows end there."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=bool(file))
    number = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if file:
            raise DataError(
                f'{file}, line {number}: {error}; check the quotes, and double any " inside a quoted cell'
            ) from error


def _no_wider(rows: list[Row], width: int, file: Path) -> list[Row]:
    for number, row in rows:
        if any(row[width:]):
            raise DataError(f"{file}, line {number}: has more than {width} cells; put quotes around one with a comma")
    return rows


def _check_header(header: list[str], columns: dict[str, int]) -> None:
    names = list(map(bare_name, header))
    if twice := [header[index] for index in columns.values() if names.count(names[index]) > 1]:
        raise ValueError(f"the column {twice[0]!r} is there twice; remove one")
    # A box that is not understood must not turn a photo into a crop.
    unread = re.compile("^[xy][34]$") if "left" in columns else BOX_LIKE_NAME
    if found := [written for written, name in zip(header, names, strict=True) if unread.search(name)]:
        raise ValueError(f"cannot use the column {found[0][:40]!r}; give xmin, ymin, xmax and ymax")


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
    if "left" not in cells or not any(cells.get(name) for name in _CORNERS):
        return None
    for name in names:
        if not cells[name]:
            raise ValueError(f"the box's {name} is empty")
        if re.fullmatch(r"[1-9],\d{3}", cells[name]):
            raise ValueError(f"is {cells[name]} above a thousand? Write it without the comma, or with a point")
    left, top, third, fourth = (float(cells[name].replace(",", ".")) for name in names)
    return checked_box((left, top, third, fourth) if names is _CORNERS else (left, top, left + third, top + fourth))
