"""The reader at work: for each visit it opens the gate if it should, then logs it, then announces it."""

import hashlib
import logging
import math
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from edgeglyph.errors import needs_extra
from edgeglyph.sources.frames import Box, Frame, as_jpeg
from edgeglyph.sources.live import STARTING
from edgeglyph.station.assembly import new_watcher, open_spotter
from edgeglyph.station.choices import Choices
from edgeglyph.station.clock import Clock
from edgeglyph.station.config import Config
from edgeglyph.station.delivery.courier import LIVE_FOR_S, Channel, Courier
from edgeglyph.station.errors import LogError
from edgeglyph.station.gate import Relay
from edgeglyph.station.known import Outcome
from edgeglyph.station.records import Record
from edgeglyph.station.storage.database import Database
from edgeglyph.station.storage.log import LOW_DISK_BYTES, VisitLog
from edgeglyph.station.vision.spots import Spotter
from edgeglyph.station.vision.visits import Event, Visit

_TIDY_EVERY_S = 1.0
_AIMING_FOR_S = 3.0
_BOARD_SERIAL = Path("/sys/firmware/devicetree/base/serial-number")

logger = logging.getLogger(__name__)


class Station:
    """`report` gets each event as JSON fields. Other threads may read the public attributes."""

    def __init__(
        self,
        config: Config,
        report: Callable[[dict[str, Any]], None],
        *,
        clock: Clock | None = None,
        spotter: Spotter | None = None,
    ) -> None:
        self.config, self._report, self.clock = config, report, clock or Clock()
        self.frame: Frame | None = None
        self.camera_fault: str | None = None
        self._frame_times_s: deque[float] = deque(maxlen=30)
        self._records: WeakKeyDictionary[Visit, Record] = WeakKeyDictionary()
        self._parked: list[tuple[str, Box]] | None = None
        self._tidied_s = self._viewed_s = -math.inf
        with ExitStack() as parts:
            # First, so that the relay is off even if the rest cannot start.
            self.relay = None if config.gate.pin is None else parts.enter_context(closing(Relay(config.gate)))
            spotter = spotter or open_spotter(config)
            self.database = parts.enter_context(closing(Database(config.log.chosen_folder())))
            self.log = parts.enter_context(closing(VisitLog(self.database, config.log, self.clock)))
            self.choices = Choices(config, self.database)
            self.watcher = new_watcher(config, spotter, lambda text: self.choices.known.resembles(text))
            self.secret: str = self.database.get("secret") or self._new_secret()
            # With the board's serial number, a copied SD card is another reader.
            serial = _BOARD_SERIAL.read_bytes() if _BOARD_SERIAL.exists() else b""
            self.id = hashlib.sha256(self.secret.encode() + serial).hexdigest()[:10]
            self._couriers = [
                parts.enter_context(closing(Courier(channel, self.database, self.clock)))
                for channel in self._channels()
            ]
            self._parts = parts.pop_all()

    def close(self) -> None:
        if self.relay:
            self.relay.close()  # Before anything that might wait for a network.
        self._parts.close()

    def recall_parked(self, time_s: float) -> None:
        """Cars that were parked in view at the last stop are no new visits, and must not open the gate."""
        self._parked = [(text, Box(*box)) for text, box in self.database.get("parked", [])]
        self.watcher.tracker.remember_parked(self._parked, time_s)

    def see(self, frame: Frame) -> None:
        arrived_s = self.clock.steady_s()
        self.frame = frame
        self._frame_times_s.append(arrived_s)
        self.watcher.zones = self.choices.zones
        for event in self.watcher.step(frame, aiming=arrived_s - self._viewed_s < _AIMING_FOR_S):
            self._act(event, arrived_s)
        self._tidy()

    def idle(self, time_s: float) -> None:
        """The source has failed or ended, so whatever was in view has gone by this time."""
        for event in self.watcher.tracker.expire(time_s):
            self._act(event, self.clock.steady_s())
        self._tidy()

    def note_viewer(self) -> None:
        self._viewed_s = self.clock.steady_s()

    def faults(self) -> dict[str, str]:
        full = "the disk is full, so visits get no pictures" if self.log.free_bytes() <= LOW_DISK_BYTES else None
        faults = {"camera": self.camera_fault, "log": self.log.fault or full}
        faults |= {courier.name: courier.fault for courier in self._couriers}
        return {part: fault for part, fault in faults.items() if fault}

    def frames_per_s(self) -> float:
        times_s = list(self._frame_times_s)
        return (len(times_s) - 1) / max(1e-3, self.clock.steady_s() - times_s[0]) if times_s else 0.0

    def _act(self, event: Event, seen_s: float) -> None:
        visit, picture = event
        reading, earlier = visit.reading, self._records.get(visit)
        outcome, listed = self.choices.known.match(reading.text, sure=visit.sure)
        admitted = outcome == Outcome.KNOWN and not (earlier and earlier.outcome == Outcome.KNOWN)
        opened = admitted and self.relay is not None and self.clock.steady_s() - seen_s <= LIVE_FOR_S
        if opened and self.relay:
            self.relay.pulse()
        record = self._records[visit] = Record(
            earlier.id if earlier else self.log.next_id(),
            earlier.wall_s if earlier else self.clock.wall_s(),
            reading.text,
            reading.confidence,
            outcome,
            *(listed or ("", "")),
            opened or bool(earlier and earlier.opened),
        )
        jpeg = None if picture is None else as_jpeg(picture)
        # A better reading mends the log quietly, unless it is what lets the car in.
        if earlier and not admitted:
            self.log.save(record, jpeg)
            return
        with ExitStack() as handovers:
            for courier in self._couriers:
                handovers.enter_context(courier.handover)
            logged = self.log.save(record, jpeg, [courier.name for courier in self._couriers])
            for courier in self._couriers:
                courier.announce(record, jpeg, seen_s)
        self._report(record.as_json() | {"box": [round(side) for side in visit.box], "logged": logged})

    def _tidy(self) -> None:
        if self.clock.steady_s() - self._tidied_s < _TIDY_EVERY_S:
            return
        self._tidied_s = self.clock.steady_s()
        self.log.tidy()
        parked = self.watcher.tracker.parked
        if self._parked is not None and parked != self._parked:
            with suppress(LogError):  # The log reports it, and the next round tries again.
                self.database.put("parked", parked)
                self._parked = parked

    def _new_secret(self) -> str:
        secret = secrets.token_hex(32)
        self.database.put("secret", secret)
        return secret

    def _channels(self) -> list[Channel]:
        channels: list[Channel] = []
        station = {"station": self.config.name, "station_id": self.id}
        if self.config.mqtt.host:
            with needs_extra("station"):
                from edgeglyph.station.delivery.mqtt import Mqtt

            channels.append(Mqtt(self.config.mqtt, station, lambda: self.camera_fault in (None, STARTING)))
            logger.info("MQTT topics start with edgeglyph/%s", self.id)
        if self.config.webhook.url:
            from edgeglyph.station.delivery.webhook import Webhook

            channels.append(Webhook(self.config.webhook.url, station))
        return channels
