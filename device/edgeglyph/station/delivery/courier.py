"""Delivery on one channel: fresh visits first, then those that waited on the disk."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from edgeglyph.station.clock import Clock
from edgeglyph.station.errors import DeliveryError, LogError
from edgeglyph.station.records import Record
from edgeglyph.station.storage.database import Database
from edgeglyph.station.storage.search import RECORD_COLUMNS

LIVE_FOR_S = 5.0
TIMEOUT_S = 3.0
LATE = "late"
_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 15.0
_BATCH = 50

logger = logging.getLogger(__name__)


class Channel(Protocol):
    name: str

    def prepare(self) -> None:
        """Connect if need be. Called about once a second; raises DeliveryError."""

    def send(self, record: Record, jpeg: bytes | None, is_live: Callable[[], bool]) -> None:
        """Return once the other side has the visit, or raise DeliveryError. Ask `is_live` at the last moment."""

    def close(self) -> None: ...


def message(record: Record, station: dict[str, str], *, live: bool) -> dict[str, Any]:
    """A late message says what happened, but matches no rule that goes by `event_type` or `name`."""
    fields = record.as_json() | station | {"outcome": str(record.outcome), "late": not live}
    return fields if live else fields | {"event_type": LATE, "name": ""}


class Courier:
    def __init__(self, channel: Channel, database: Database, clock: Clock) -> None:
        self.name = channel.name
        self.fault: str | None = None
        self._channel, self._database, self._clock = channel, database, clock
        # Only this run's memory can make a visit live, so neither a restart nor the date can.
        self._fresh: deque[tuple[Record, bytes | None, float]] = deque()
        self.handover = threading.Lock()
        """Held from logging a visit until it is announced, so that it is not taken for a late one in between."""
        self._woken, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=channel.name, daemon=True)
        self._thread.start()

    def announce(self, record: Record, jpeg: bytes | None, seen_s: float) -> None:
        self._fresh.append((record, jpeg, seen_s + LIVE_FOR_S))
        self._woken.set()

    def close(self) -> None:
        """Gives fresh visits one more chance. The rest stay on the disk."""
        self._closing.set()
        self._woken.set()
        self._thread.join(2 * TIMEOUT_S)

    def _run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            self._woken.clear()
            last_round = self._closing.is_set()
            try:
                self._channel.prepare()
                self._send_fresh()
                wait_s = 0.0 if not last_round and self._send_waiting() else 1.0
                retry_s = _FIRST_RETRY_S
                self._note(None)
            except Exception as error:  # The thread must outlive any fault. Others' messages may quote a password.
                self._note(str(error) if isinstance(error, DeliveryError | LogError) else type(error).__name__)
                self._forget_stale()
                wait_s, retry_s = _FIRST_RETRY_S if self._fresh else retry_s, min(_LAST_RETRY_S, 2 * retry_s)
            if last_round:
                self._channel.close()
                return
            self._woken.wait(wait_s)

    def _send_fresh(self) -> None:
        while self._fresh:
            record, jpeg, _ = self._fresh[0]
            self._channel.send(record, jpeg, lambda: self._clock.steady_s() <= self._fresh[0][2])
            self._fresh.popleft()
            self._done([record.id])

    def _send_waiting(self) -> bool:
        query = (
            f"SELECT {RECORD_COLUMNS} FROM outbox CROSS JOIN visits USING (id) WHERE channel = ? ORDER BY id LIMIT ?"
        )
        with self.handover:
            waiting = [Record(*row) for row in self._database.rows(query, self.name, _BATCH)]
        sent = []
        try:
            for record in waiting:
                if self._fresh or self._closing.is_set():
                    break
                self._channel.send(record, None, lambda: False)
                sent.append(record.id)
        finally:
            self._done(sent)
        return bool(waiting)

    def _done(self, ids: list[int]) -> None:
        if ids:
            with self.handover, self._database.transaction() as connection:
                # A visit that has been announced again meanwhile keeps its row, for that second message.
                finished = set(ids) - {record.id for record, _, _ in self._fresh}
                connection.executemany(
                    "DELETE FROM outbox WHERE id = ? AND channel = ?", [(visit_id, self.name) for visit_id in finished]
                )

    def _forget_stale(self) -> None:
        while self._fresh and self._clock.steady_s() > self._fresh[0][2]:
            self._fresh.popleft()

    def _note(self, fault: str | None) -> None:
        if fault and fault != self.fault:
            logger.warning("%s: %s; messages wait on the disk", self.name, fault)
        elif self.fault and not fault:
            logger.info("%s works again", self.name)
        self.fault = fault
