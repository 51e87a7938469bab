"""The file, its schema and its transactions."""

import fcntl
import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from edgeglyph.station.errors import LogError

FILE_NAME = "visits.sqlite"
_LOCK_NAME = "reader.lock"

# Step n takes the schema from version n to n + 1. Append new ones; never change a released one.
_MIGRATIONS = (
    """
    CREATE TABLE visits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, wall_s REAL NOT NULL, text TEXT NOT NULL, confidence REAL NOT NULL,
        outcome TEXT NOT NULL, known_plate TEXT NOT NULL, name TEXT NOT NULL, opened INTEGER NOT NULL,
        log_clock_s REAL NOT NULL, search_key TEXT NOT NULL
    );
    CREATE VIRTUAL TABLE search USING fts5(pieces, content='', detail=none, columnsize=0, tokenize=ascii);
    CREATE TABLE pictures (id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE, jpeg BLOB NOT NULL);
    CREATE TABLE outbox (
        id INTEGER REFERENCES visits ON DELETE CASCADE, channel TEXT, PRIMARY KEY (id, channel)
    ) WITHOUT ROWID;
    CREATE TABLE state (key TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE reserve (filler BLOB NOT NULL);
    """,
)


class Database:
    """One connection, which threads take in turns."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.path = folder.absolute() / FILE_NAME
        self._turn = threading.RLock()
        with ExitStack() as opened, self._explained():
            if not read_only:
                folder.mkdir(0o750, parents=True, exist_ok=True)
                if not _try_lock(opened.enter_context((folder / _LOCK_NAME).open("a"))):
                    raise LogError(f"another reader is using {folder}; stop it, or give this one its own log.folder")
            elif not self.path.exists():
                raise LogError(f"{self.path}: no log here yet")
            # Even a reader needs the right to write, to roll back what a kill left half done.
            self._connection = sqlite3.connect(self.path, timeout=2, isolation_level=None, check_same_thread=False)
            opened.callback(self._connection.close)
            # A journal that stays on the disk still has its room when the disk is full.
            self._connection.execute("PRAGMA journal_mode = PERSIST")
            version = self._connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(_MIGRATIONS):
                raise LogError(f"{self.path} was written by a newer edgeglyph; upgrade to use it")
            if not read_only:
                for setting in "synchronous = FULL", "foreign_keys = ON", "secure_delete = FAST":
                    self._connection.execute(f"PRAGMA {setting}")
                for number, script in enumerate(_MIGRATIONS[version:], version + 1):
                    self._connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT")
            self._opened = opened.pop_all()

    def close(self) -> None:
        with self._turn:
            self._opened.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._turn, self._explained():
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def get(self, key: str, default: Any = None) -> Any:
        found = self.rows("SELECT json FROM state WHERE key = ?", key)
        return json.loads(found[0][0]) if found else default

    def put(self, key: str, value: object) -> None:
        self.rows("REPLACE INTO state VALUES (?, ?)", key, json.dumps(value))

    def used_bytes(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size"
        return int(self.rows(f"{query} FROM pragma_page_count, pragma_freelist_count, pragma_page_size")[0][0])

    def journal_bytes(self) -> int:
        journal = self.path.with_name(f"{FILE_NAME}-journal")
        return journal.stat().st_size if journal.exists() else 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            damaged = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            raise LogError(f"{self.path}: {error}{'; move it aside to start a new log' if damaged else ''}") from error
        except OSError as error:
            raise LogError(f"{self.path.parent}: {error.strerror}; check log.folder") from error


def in_use(folder: Path) -> bool:
    """Whether a reader is running on this folder."""
    try:
        with (folder / _LOCK_NAME).open() as file:
            return not _try_lock(file)
    except FileNotFoundError:
        return False


def _try_lock(file: Any) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
