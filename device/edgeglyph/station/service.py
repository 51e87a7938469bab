"""Running the reader on a source until the source ends or the process is told to stop."""

import json
import logging
import os
import signal
import socket
import time
from contextlib import ExitStack, closing, suppress
from typing import Any

from edgeglyph.commands import printable
from edgeglyph.errors import needs_extra
from edgeglyph.sources.live import LiveSource, OpenFrames
from edgeglyph.station.assembly import frames_from, is_live
from edgeglyph.station.config import Config
from edgeglyph.station.station import Station

_LONGEST_WAIT_S = 0.25
_ALIVE_EVERY_S = 1.0
_LONG_AFTER_S = 3600.0


class Supervision:
    """Signals to stop, and systemd's watchdog, which restarts a reader that hangs."""

    def __init__(self) -> None:
        self.stopping = False
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._alive_s = -_ALIVE_EVERY_S
        heeded = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) != signal.SIG_IGN]
        self._handlers = {number: signal.signal(number, self._stop) for number in heeded}

    def close(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def alive(self) -> None:
        if self._address and time.monotonic() - self._alive_s >= _ALIVE_EVERY_S:
            self._alive_s = time.monotonic()
            address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
                link.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, address)

    def _stop(self, *_: object) -> None:
        self.stopping = True


def watch(config: Config, *, as_json: bool) -> None:
    logging.basicConfig(format="edgeglyph: %(message)s")
    logging.getLogger("edgeglyph").setLevel(logging.INFO)
    open_frames, live = frames_from(config.camera), is_live(config.camera.source)

    def report(event: dict[str, Any]) -> None:
        if not live and station.frame:
            event["video_s"] = round(station.frame.time_s, 3)
        try:
            print(json.dumps(event) if as_json else _as_line(event), flush=True)
        except OSError as error:  # Output to a file on a full disk must not stop the gate.
            if isinstance(error, BrokenPipeError) or not live:
                raise

    with ExitStack() as running:
        supervision = running.enter_context(closing(Supervision()))
        station = running.enter_context(closing(Station(config, report)))
        if live and config.web.enabled:
            with needs_extra("station"):
                from edgeglyph.station.web.server import serving

            running.enter_context(serving(station))
        (_watch_camera if live else _watch_file)(station, open_frames, supervision)


def _watch_camera(station: Station, open_frames: OpenFrames, supervision: Supervision) -> None:
    station.recall_parked(time.monotonic())
    with closing(LiveSource(open_frames)) as source:
        try:
            while not supervision.stopping:
                frame = source.newest(_LONGEST_WAIT_S)
                station.camera_fault = source.fault
                if frame:
                    station.see(frame)
                elif source.fault:
                    station.idle(time.monotonic())
                supervision.alive()
        finally:
            if station.relay:
                station.relay.close()  # Closing the camera can take seconds.


def _watch_file(station: Station, open_frames: OpenFrames, supervision: Supervision) -> None:
    with closing(open_frames()) as frames:
        for frame in frames:
            if supervision.stopping:
                return
            station.see(frame)
            supervision.alive()
    station.idle(frame.time_s + _LONG_AFTER_S)


def _as_line(event: dict[str, Any]) -> str:
    time_shown = f"{event['video_s']:.2f}" if "video_s" in event else event["time"]
    columns = [time_shown, event["text"], f"{event['confidence']:.4f}"[:-2], event["event_type"]]
    return "\t".join(map(printable, [*columns, *filter(None, [event["name"] or event["known_plate"]])]))
