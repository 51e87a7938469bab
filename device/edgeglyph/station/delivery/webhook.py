"""Posting each visit as JSON."""

import base64
import http.client
import json
from collections.abc import Callable
from contextlib import closing
from urllib.parse import unquote, urlsplit

from edgeglyph.station.delivery.courier import TIMEOUT_S, message
from edgeglyph.station.errors import DeliveryError
from edgeglyph.station.records import Record


class Webhook:
    """The address is often a secret, so no message shows it, and redirects are not followed."""

    name = "webhook"

    def __init__(self, url: str, station: dict[str, str]) -> None:
        self._url, self._station = urlsplit(url), station
        self._headers = {"Content-Type": "application/json"}
        if self._url.username is not None:
            login = f"{unquote(self._url.username)}:{unquote(self._url.password or '')}"
            self._headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        self._triggered: tuple[int, str] | None = None

    def prepare(self) -> None:
        pass

    def send(self, record: Record, jpeg: bytes | None, is_live: Callable[[], bool]) -> None:
        url = self._url
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(kind(url.hostname or "", url.port or kind.default_port, timeout=TIMEOUT_S)) as connection:
                connection.connect()
                # A post whose answer got lost may have acted already, and a second pulse would shut many a gate.
                live = is_live() and self._triggered != (record.id, record.outcome)
                self._triggered = record.id, record.outcome
                body = json.dumps(message(record, self._station, live=live)).encode()
                connection.request("POST", (url.path or "/") + (url.query and f"?{url.query}"), body, self._headers)
                status = connection.getresponse().status
        except OSError as error:
            raise DeliveryError(f"cannot be reached ({error.strerror or 'no answer'})") from None
        except http.client.HTTPException:
            raise DeliveryError("the answer was not HTTP; check webhook.url") from None
        if not 200 <= status < 300:
            raise DeliveryError(f"the answer was HTTP {status}")

    def close(self) -> None:
        pass
