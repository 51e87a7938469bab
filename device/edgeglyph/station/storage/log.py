"""Writing visits, and keeping the log within its limits."""

import itertools
import logging
import math
import shutil
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from edgeglyph.station.clock import Clock
from edgeglyph.station.config import LogConfig
from edgeglyph.station.errors import LogError
from edgeglyph.station.records import Record
from edgeglyph.station.storage.database import Database
from edgeglyph.station.storage.search import RECORD_COLUMNS, pieces, search_key

LOW_DISK_BYTES = 20_000_000
"""With less free than this, visits are logged without pictures."""

_RESERVE_ROWS, _RESERVE_ROW_BYTES = 32, 128 * 1024
_JOURNAL_ROWS = 8
_MOST_UNSAVED = 10_000
_PRUNED_AT_ONCE = 200
_CLOCK_SAVED_EVERY_S = 600
_DAY_S = 86400

logger = logging.getLogger(__name__)


class _Entry(NamedTuple):
    record: Record
    channels: set[str]
    log_clock_s: float


class VisitLog:
    """Ages are measured on the log's own clock, which runs while the reader does, so no jump of the date can
    delete a visit. Time spent switched off is added when a time server vouches for the dates on both sides."""

    def __init__(self, database: Database, config: LogConfig, clock: Clock) -> None:
        self._database, self._config, self._clock = database, config, clock
        last = database.rows("SELECT seq FROM sqlite_sequence WHERE name = 'visits'")
        self._first_id = last[0][0] + 1 if last else 1
        self._ids = itertools.count(self._first_id)
        self._unsaved: dict[int, _Entry] = {}
        saved_s, self._date_offset_s = database.get("clock", (0.0, None))
        newest = database.rows("SELECT log_clock_s FROM visits ORDER BY id DESC LIMIT 1")
        self._clock_offset_s: float = max(saved_s, newest[0][0] if newest else 0) - clock.steady_s()
        self._date_trusted = False
        self._clock_saved_s = -math.inf
        self.fault: str | None = None
        self.tidy()

    def next_id(self) -> int:
        return next(self._ids)

    def save(self, record: Record, jpeg: bytes | None, channels: Iterable[str] = ()) -> bool:
        """Add or replace a visit, and queue it on `channels`. If the disk refuses, it waits in memory for `tidy`."""
        first = self._unsaved.pop(record.id, _Entry(record, set(), self._now_s()))
        entry = _Entry(record._replace(wall_s=first.record.wall_s), {*channels, *first.channels}, first.log_clock_s)
        try:
            try:
                self._write(entry, jpeg if self.free_bytes() > LOW_DISK_BYTES else None)
            except LogError:
                self._database.rows("DELETE FROM reserve WHERE rowid = (SELECT max(rowid) FROM reserve)")
                self._write(entry, None)
        except LogError as error:
            self._complain(error)
            if len(self._unsaved) < _MOST_UNSAVED:
                self._unsaved[record.id] = entry
            return False
        self.fault = None
        return True

    def picture(self, visit_id: int) -> bytes | None:
        found = self._database.rows("SELECT jpeg FROM pictures WHERE id = ?", visit_id)
        return found[0][0] if found else None

    def free_bytes(self) -> int:
        try:
            return shutil.disk_usage(self._database.path.parent).free
        except OSError:
            return 0

    def tidy(self) -> None:
        """A short piece of housekeeping, to be called every second or so."""
        try:
            self._keep_time()
            for entry in list(self._unsaved.values())[:20]:
                if not self.save(entry.record, None):
                    break
            self._prune()
            self._refill_reserve()
            if self.fault and not self._unsaved:  # No waiting visit will show that the log works again.
                self._save_clock()
                self.fault = None
        except LogError as error:
            self._complain(error)

    def close(self) -> None:
        all(self.save(entry.record, None) for entry in list(self._unsaved.values()))
        with suppress(LogError):
            self._save_clock()

    def _now_s(self) -> float:
        return self._clock.steady_s() + self._clock_offset_s

    def _write(self, entry: _Entry, jpeg: bytes | None) -> None:
        record, channels, log_clock_s = entry
        with self._database.transaction() as connection:
            _unindex(connection, connection.execute("SELECT id, search_key FROM visits WHERE id = ?", [record.id]))
            insert_visits(connection, [record], log_clock_s)
            if jpeg:
                connection.execute("REPLACE INTO pictures VALUES (?, ?)", (record.id, jpeg))
            connection.executemany("REPLACE INTO outbox VALUES (?, ?)", [(record.id, name) for name in channels])

    def _keep_time(self) -> None:
        if not self._date_trusted and self._clock.trusted():
            offset_s = self._clock.wall_s() - self._now_s()
            off_s = 0 if self._date_offset_s is None else max(0, offset_s - self._date_offset_s)
            # Visits since the start may carry a wrong date, which can now be put right.
            self._database.rows(
                "UPDATE visits SET wall_s = log_clock_s + ?, log_clock_s = log_clock_s + ? WHERE id >= ?",
                offset_s, off_s, self._first_id,
            )  # fmt: skip
            for record, channels, logged_s in list(self._unsaved.values()):
                dated = record._replace(wall_s=logged_s + offset_s)
                self._unsaved[record.id] = _Entry(dated, channels, logged_s + off_s)
            self._clock_offset_s += off_s
            self._date_offset_s, self._date_trusted = offset_s - off_s, True
            self._save_clock()
        if self._clock.steady_s() - self._clock_saved_s > _CLOCK_SAVED_EVERY_S:
            self._save_clock()

    def _save_clock(self) -> None:
        self._clock_saved_s = self._clock.steady_s()
        # After a run without a time server, nobody knows before or after which visits the time was spent switched off.
        self._database.put("clock", (self._now_s(), self._date_offset_s if self._date_trusted else None))

    def _prune(self) -> None:
        excess_bytes = self._database.used_bytes() - self._config.max_mb * 1e6
        oldest_kept_s = self._now_s() - self._config.keep_days * _DAY_S
        doomed = []
        for visit_id, key, logged_s, picture_bytes in self._database.rows(
            "SELECT id, search_key, log_clock_s, length(jpeg) FROM visits LEFT JOIN pictures USING (id)"
            " ORDER BY id LIMIT ?",
            _PRUNED_AT_ONCE,
        ):
            if logged_s >= oldest_kept_s and excess_bytes <= 0:
                break
            doomed.append((visit_id, key))
            excess_bytes -= (picture_bytes or 0) + 100
        if doomed:
            with self._database.transaction() as connection:
                _unindex(connection, doomed)
                connection.execute("DELETE FROM visits WHERE id <= ?", [doomed[-1][0]])
                connection.execute("INSERT INTO search (search, rank) VALUES ('merge', -16)")  # Frees the index's room.

    def _refill_reserve(self) -> None:
        """Hold room inside the file, where no other program can take it, for visits to come on a full disk."""
        missing = _RESERVE_ROWS - self._database.rows("SELECT count(*) FROM reserve")[0][0]
        if (
            missing or self._database.journal_bytes() < _JOURNAL_ROWS * _RESERVE_ROW_BYTES
        ) and self.free_bytes() > LOW_DISK_BYTES:
            with self._database.transaction() as connection:
                connection.executemany("INSERT INTO reserve VALUES (zeroblob(?))", [[_RESERVE_ROW_BYTES]] * missing)
            # Rewriting a part makes the journal as large as any later visit needs it.
            self._database.rows(
                "UPDATE reserve SET filler = randomblob(length(filler)) WHERE rowid <= ?", _JOURNAL_ROWS
            )

    def _complain(self, error: LogError) -> None:
        if self.fault != str(error):
            logger.error("%s; visits wait in memory until the log can be written", error)
        self.fault = str(error)


def insert_visits(connection: sqlite3.Connection, records: Sequence[Record], log_clock_s: float) -> None:
    keys = [search_key(record.text) for record in records]
    connection.executemany(
        f"INSERT INTO visits ({RECORD_COLUMNS}, log_clock_s, search_key) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET (text, confidence, outcome, known_plate, name, opened, search_key)"
        " = (?3, ?4, ?5, ?6, ?7, ?8, ?10)",
        [(*record, log_clock_s, key) for record, key in zip(records, keys, strict=True)],
    )
    indexed = [(record.id, pieces(key)) for record, key in zip(records, keys, strict=True)]
    connection.executemany("INSERT INTO search (rowid, pieces) VALUES (?, ?)", indexed)


def _unindex(connection: sqlite3.Connection, keys: Iterable[tuple[int, str]]) -> None:
    entries = [(visit_id, pieces(key)) for visit_id, key in keys]
    connection.executemany("INSERT INTO search (search, rowid, pieces) VALUES ('delete', ?, ?)", entries)
