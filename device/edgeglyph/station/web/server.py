"""Serving the page beside the reader."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from edgeglyph.station.config import WebConfig
from edgeglyph.station.errors import StationError
from edgeglyph.station.spreadsheets import MAX_TABLE_BYTES
from edgeglyph.station.station import Station
from edgeglyph.station.web.app import create_app

logger = logging.getLogger(__name__)
logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A page of pictures is meant to queue.


def address(config: WebConfig) -> str:
    host = socket.gethostname().partition(".")[0] + ".local" if config.password else "localhost"
    return f"http://{host}:{config.port}"


def listen(config: WebConfig) -> socket.socket:
    try:
        if config.password and socket.has_dualstack_ipv6():
            return socket.create_server(("", config.port), family=socket.AF_INET6, dualstack_ipv6=True)
        return socket.create_server(("" if config.password else "127.0.0.1", config.port))
    except OSError as error:
        raise StationError(f"web.port: cannot listen on {config.port} ({error.strerror}); choose another") from error


@contextmanager
def serving(station: Station) -> Iterator[None]:
    channels: dict[int, Any] = {}
    server: Any = create_server(
        create_app(station),
        channels,
        sockets=[listen(station.config.web)],
        ident="edgeglyph",
        channel_timeout=30,
        max_request_body_size=2 * MAX_TABLE_BYTES,
        # A download waits for its reader instead of piling up in memory or on the disk.
        outbuf_high_watermark=500_000,
    )
    thread = threading.Thread(target=server.run, name="page", daemon=True)
    thread.start()
    logger.info("the page is at %s", address(station.config.web))
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(2)
