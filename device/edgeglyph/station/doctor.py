"""Checking each part that the reader needs. Nothing here opens the gate or announces a visit."""

import http.client
import json
import os
import platform
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import numpy as np

from edgeglyph.errors import EdgeglyphError, needs_extra
from edgeglyph.sources.frames import BgrFrame
from edgeglyph.sources.live import STARTING, LiveSource
from edgeglyph.station import drawn
from edgeglyph.station.assembly import frames_from, is_live, open_spotter
from edgeglyph.station.choices import configured_plates
from edgeglyph.station.clock import Clock, local_time
from edgeglyph.station.config import Config
from edgeglyph.station.delivery.courier import TIMEOUT_S
from edgeglyph.station.errors import StationError
from edgeglyph.station.gate import Relay
from edgeglyph.station.storage.database import FILE_NAME, Database, in_use
from edgeglyph.station.storage.log import LOW_DISK_BYTES

_CAMERA_LIMIT_S = 15.0


class Finding(NamedTuple):
    part: str
    ok: bool
    detail: str


def examine(config: Config) -> Iterator[Finding]:
    # A running reader has the camera and the pin, so it is asked instead.
    running = in_use(config.log.chosen_folder())
    checks: dict[str, Callable[[Config], str]] = {
        "runtime": _runtime,
        "camera": _running_camera if running else _camera,
        "disk": _disk,
        "clock": _clock,
        "known": lambda config: f"{len(configured_plates(config))} in the settings, besides those added on the page",
        "relay": partial(_relay, running=running),
        "broker": _broker,
        "webhook": _webhook,
        "page": partial(_page, running=running),
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check(config))
        except (EdgeglyphError, OSError) as error:
            yield Finding(part, False, str(error))


def _runtime(config: Config) -> str:
    frame = BgrFrame(np.ascontiguousarray(drawn.yard((640, 360), (drawn.car(), (320, 180), 150))[..., ::-1]), 0)
    texts = [spot.text for spot in open_spotter(config).spot(frame, frame.whole, 48, lambda box: True)]
    if drawn.TEXT not in texts and not config.reader.models:
        raise StationError(f"the test plate {drawn.TEXT} was read as {texts}; install edgeglyph again")
    return f"the networks run, with Python {platform.python_version()} and numpy {np.__version__}"


def _camera(config: Config) -> str:
    open_frames = frames_from(config.camera)
    if not is_live(config.camera.source):
        with closing(open_frames()) as frames:
            first = next(frames)
        return f"a {first.width}x{first.height} video file"
    deadline_s = time.monotonic() + _CAMERA_LIMIT_S
    with closing(LiveSource(open_frames)) as source:
        while not (frame := source.newest(0.1)):
            if source.fault not in (None, STARTING) or time.monotonic() > deadline_s:
                raise StationError("no frame came" if source.fault == STARTING else source.fault)
    return f"sends {frame.width}x{frame.height} frames"


def _running_camera(config: Config) -> str:
    if not config.web.enabled:
        return "in use by the running reader, and not checked because its page is off"
    deadline_s = time.monotonic() + _CAMERA_LIMIT_S
    while (status := _status(config))["faults"].get("camera") == STARTING and time.monotonic() < deadline_s:
        time.sleep(0.3)
    if fault := status["faults"].get("camera"):
        raise StationError(fault)
    return "sends {width}x{height} frames to the running reader, which sees {fps} a second".format_map(status)


def _status(config: Config) -> Any:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", config.web.port, timeout=TIMEOUT_S)) as connection:
            connection.request("GET", "/api/status", headers={"Authorization": f"Bearer {quote(config.web.password)}"})
            answer = connection.getresponse()
            if answer.status == 200:
                return json.load(answer)
    except (OSError, ValueError, http.client.HTTPException):
        pass
    raise StationError(f"the running reader does not answer on port {config.web.port}; restart it with these settings")


def _disk(config: Config) -> str:
    folder = config.log.chosen_folder().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise StationError(f"cannot write in {nearest}; check log.folder")
    free_mb, used_mb = shutil.disk_usage(nearest).free / 1e6, 0.0
    if (folder / FILE_NAME).exists():
        with closing(Database(folder, read_only=True)) as database:
            used_mb = database.used_bytes() / 1e6
    if free_mb <= LOW_DISK_BYTES / 1e6:
        raise StationError(f"only {free_mb:.0f} MB free in {nearest}, so visits get no pictures; make room")
    return f"{free_mb:.0f} MB free; the log in {folder} takes {used_mb:.0f} of its {config.log.max_mb:g} MB"


def _clock(config: Config) -> str:
    clock = Clock()
    return f"{local_time(clock.wall_s())}, {'set' if clock.trusted() else 'not known to be set'} by a time server"


def _relay(config: Config, *, running: bool) -> str:
    if config.gate.pin is None:
        return "none; set gate.pin to switch one"
    if not running:
        Relay(config.gate).close()
    return f"GPIO {config.gate.pin}; test it from the page"


def _broker(config: Config) -> str:
    if not config.mqtt.host:
        return "none"
    with needs_extra("station"):
        from edgeglyph.station.delivery.mqtt import connect, disconnect

    disconnect(connect(config.mqtt, f"edgeglyph_{secrets.token_hex(5)}"))
    return f"{config.mqtt.host} lets us in"


def _webhook(config: Config) -> str:
    if not config.webhook.url:
        return "none"
    url = urlsplit(config.webhook.url)
    try:
        socket.create_connection((url.hostname, url.port or (443 if url.scheme == "https" else 80)), TIMEOUT_S).close()
    except (OSError, ValueError) as error:
        raise StationError(f"its server cannot be reached ({error}); check webhook.url") from None
    return "its server takes connections; nothing was posted"


def _page(config: Config, *, running: bool) -> str:
    if not config.web.enabled:
        return "off"
    with needs_extra("station"):
        from edgeglyph.station.web.server import address, listen

    if running:
        _status(config)
    else:
        listen(config.web).close()
    return f"{address(config.web)}{'' if running else ', once the reader runs'}"
