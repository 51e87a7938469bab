"""Finding visits by any part of their plate."""

from collections.abc import Iterator

from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.station.records import Record
from edgeglyph.station.storage.database import Database
from edgeglyph.station.texts import plate_key

RECORD_COLUMNS = "id, wall_s, text, confidence, outcome, known_plate, name, opened"
NEWEST = 2**63 - 1
_LONGEST_PIECE = 3
_PAGE = 500


def search_key(text: str) -> str:
    return merge_twins(plate_key(text))


def pieces(key: str) -> str:
    """What the index holds. SQLite's own trigram index would have to scan the log for one or two characters."""
    lengths = range(1, _LONGEST_PIECE + 1)
    return " ".join(sorted({key[start : start + length] for length in lengths for start in range(len(key))}))


def find(database: Database, typed: str = "", before_id: int = NEWEST, limit: int = _PAGE) -> list[Record]:
    """The newest first."""
    if key := search_key(typed):
        wanted = {key[start : start + _LONGEST_PIECE] for start in range(max(1, len(key) - _LONGEST_PIECE + 1))}
        rows = database.rows(
            f"SELECT {RECORD_COLUMNS} FROM search CROSS JOIN visits ON id = search.rowid"
            " WHERE search MATCH ? AND search.rowid < ? AND instr(search_key, ?) ORDER BY search.rowid DESC LIMIT ?",
            " ".join(f'"{piece}"' for piece in wanted), before_id, key, limit,
        )  # fmt: skip
    else:
        query = f"SELECT {RECORD_COLUMNS} FROM visits WHERE id < ? ORDER BY id DESC LIMIT ?"
        rows = database.rows(query, before_id, limit)
    return [Record(*row) for row in rows]


def find_all(database: Database, typed: str = "") -> Iterator[Record]:
    """Page by page, so that a slow download never holds up the log."""
    before_id = NEWEST
    while page := find(database, typed, before_id):
        yield from page
        before_id = page[-1].id
