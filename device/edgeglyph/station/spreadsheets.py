"""CSV in and out, as spreadsheets write and read it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from edgeglyph.station.errors import SettingError
from edgeglyph.station.known import KnownPlate, known_plate
from edgeglyph.textfiles import decoded

MAX_TABLE_BYTES = 2_000_000
_MOST_TITLE_ROWS = 20

_PLATE_HEADING = re.compile(
    r"(vehicle|car)?(licen[cs]e|number|reg|registration)?(plates?|registration|reg|kennzeichen|kenteken)(number|no|text)?"
)
_NAME_HEADING = re.compile(r"(full|owner|driver)?(names?|owner|driver|person|resident|label|description)")
_MONTH = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"
# What a spreadsheet would run as a formula, or turn into a number, a date, a time or a truth value.
_NOT_KEPT_AS_TEXT = re.compile(
    rf"\s*[=+\-@'].*|[\d\s.,:/%-]+(E[+-]?\d+|[AP]M?)?|\d+[ -]?{_MONTH}[ -]?\d*|{_MONTH}[ -]?\d+|TRUE|FALSE",
    re.IGNORECASE | re.DOTALL,
)
# A title or a heading: no digits and not in capitals, or a word longer than a plate's groups of letters.
_PROSE = re.compile(r"^\D*$|[A-Z][a-z]{3}|[a-z]{5}")


class Row(NamedTuple):
    line: int
    cells: dict[int, str]
    """The filled ones, by column."""
    width: int


def csv_lines(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Text that would not stay text gets a leading apostrophe. The byte order mark tells Excel that this is UTF-8."""
    yield "\ufeff" + _line(heading)
    for row in rows:
        yield _line([f"'{cell}" if type(cell) is str and _NOT_KEPT_AS_TEXT.fullmatch(cell) else cell for cell in row])


def _line(cells: Sequence[object]) -> str:
    line = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a name.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def read_known(data: bytes) -> list[KnownPlate]:
    """A plate and an optional name on each row. A heading, if there is one, says which columns they are in."""
    rows = _rows(data)
    plate_column, name_column, rows = _by_heading(rows) or _by_content(rows)
    plates = []
    for number, cells, _ in rows:
        try:
            # Someone without a car has no plate, and nor has a spreadsheet's row of sums.
            if plate_column in cells and not re.fullmatch("(Grand )?Total:?", cells[plate_column]):
                plates.append(known_plate(cells[plate_column], cells.get(name_column, "")))
        except SettingError as error:
            raise SettingError(f"line {number}: {error}") from error
    return plates


def _rows(data: bytes) -> list[Row]:
    if len(data) > MAX_TABLE_BYTES:
        raise SettingError(f"larger than the limit of {MAX_TABLE_BYTES} bytes")
    try:
        text = decoded(data)
        separator = max("\t;,|", key=lambda mark: sum(mark in line for line in text.splitlines()))
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        rows = []
        for cells in reader:
            filled = {at: cell.strip().removeprefix("'") for at, cell in enumerate(cells) if cell.strip()}
            if filled and not re.match(r"#\s|sep=", filled.get(0, "")):
                rows.append(Row(reader.line_num, filled, len(cells)))
    except ValueError as error:
        raise SettingError(str(error)) from error
    except csv.Error as error:
        raise SettingError(f"line {reader.line_num}: {error}; check the quotes") from error
    return rows


def _by_heading(rows: list[Row]) -> tuple[int, int, list[Row]] | None:
    for index, (_, cells, width) in enumerate(rows[:_MOST_TITLE_ROWS]):
        words = {column: re.sub(r"[\W_]", "", cell.lower()) for column, cell in cells.items()}
        plates = [column for column, word in words.items() if _PLATE_HEADING.fullmatch(word)]
        if plates and (len(cells) > 1 or all(len(later.cells) == 1 for later in rows[index:])):
            if len({words[column] for column in plates}) < len(plates):
                raise SettingError("the heading names the plates' column twice; give each plate a line of its own")
            # A bare comma in a name moves the rest of the name into the plate's column.
            if wide := next((row for row in rows[index:] if max(row.cells) >= width), None):
                raise SettingError(f"line {wide.line} has more cells than the heading; put quotes around its name")
            names = [column for column, word in words.items() if _NAME_HEADING.fullmatch(word)]
            others = [column for column in cells if column != plates[0]]
            return plates[0], [*names, *others, -1][0], [row for row in rows[index + 1 :] if row.cells != cells]
    return None


def _by_content(rows: list[Row]) -> tuple[int, int, list[Row]]:
    """Without a heading, the plates are the column with digits in it."""
    columns = sorted({column for row in rows for column in row.cells})
    digits = Counter(column for row in rows for column, cell in row.cells.items() if re.search(r"\d", cell))
    plate_column, name_column, *_ = *sorted(columns, key=lambda column: -digits[column]), -1, -1
    if len(columns) > 2 or (len(rows) > 1 and 0 < digits[plate_column] == digits[name_column]):
        raise SettingError("cannot tell which column has the plates; start with the heading: plate,name")
    if len(rows) > 1 and _PROSE.search(first := rows[0].cells.get(plate_column, "")) and first != first.upper():
        raise SettingError(f"is {first[:30]!r} a heading? Then write it as plate,name; if it is a plate, use capitals")
    for number, cells, _ in rows:
        if plate_column not in cells:
            raise SettingError(f"line {number} has no plate; give the plate and the name in one order on all lines")
    return plate_column, name_column, rows
