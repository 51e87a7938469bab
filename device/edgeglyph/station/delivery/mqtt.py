"""MQTT, with Home Assistant's discovery."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgeglyph.station.config import MqttConfig
from edgeglyph.station.delivery.courier import TIMEOUT_S, message
from edgeglyph.station.errors import DeliveryError
from edgeglyph.station.known import Outcome
from edgeglyph.station.records import Record

_KEEPALIVE_S = 15


def connect(config: MqttConfig, client_id: str, will_topic: str | None = None) -> Client:
    """A client that never reconnects by itself, because it would then send old messages as if they were new."""
    client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
    answered, reasons = threading.Event(), []

    def on_connect(_client: Client, _data: object, _flags: object, reason: Any, _properties: object) -> None:
        reasons.append(reason)
        answered.set()

    client.on_connect, client.connect_timeout = on_connect, TIMEOUT_S
    tls = config.tls or config.ca_file is not None
    port = config.port or (8883 if tls else 1883)
    if config.username:
        client.username_pw_set(config.username, config.password)
    if will_topic:
        client.will_set(will_topic, "offline", qos=1, retain=True)
    try:
        if tls:
            client.tls_set(None if config.ca_file is None else str(config.ca_file))
    except OSError as error:
        raise DeliveryError(f"mqtt.ca_file cannot be used ({error.strerror})") from error
    try:
        client.connect(config.host, port, _KEEPALIVE_S)
    except (OSError, ValueError) as error:
        raise DeliveryError(f"the broker at {config.host}:{port} cannot be reached ({error})") from error
    client.loop_start()
    if not answered.wait(TIMEOUT_S) or reasons[0].is_failure:
        disconnect(client)
        if reasons:
            raise DeliveryError(f"the broker refused us ({reasons[0]}); check mqtt.username and mqtt.password")
        raise DeliveryError(f"{config.host}:{port} does not answer as a broker; check mqtt.port and mqtt.tls")
    return client


def disconnect(client: Client) -> None:
    client.disconnect()
    with suppress(AttributeError):  # paho forgets its thread as that ends, which may be just before it is joined.
        client.loop_stop()


class Mqtt:
    name = "mqtt"

    def __init__(self, config: MqttConfig, station: dict[str, str], camera_works: Callable[[], bool]) -> None:
        self._config, self._station, self._camera_works = config, station, camera_works
        self._id = f"edgeglyph_{station['station_id']}"
        self._topic = f"edgeglyph/{station['station_id']}"
        self._client: Client | None = None
        self._camera_worked: bool | None = None
        self._newest_id = 0

    def prepare(self) -> None:
        if not (self._client and self._client.is_connected()):
            self._drop()
            self._client = connect(self._config, self._id, f"{self._topic}/status")
            for topic, entity in self._entities():
                self._publish(topic, json.dumps(entity), retain=True)
            self._publish(f"{self._topic}/status", "online", retain=True)
            self._camera_worked = None
        if self._camera_worked != (works := self._camera_works()):
            self._publish(f"{self._topic}/camera", "ok" if works else "fault", retain=True)
            self._camera_worked = works

    def send(self, record: Record, jpeg: bytes | None, is_live: Callable[[], bool]) -> None:
        # The log's copy. A broker may keep it for a subscriber that is away, so it has no `event_type` to act on.
        visit = message(record, self._station, live=is_live())
        del visit["event_type"]
        self._publish(f"{self._topic}/visit", json.dumps(visit))
        # The broker has just answered, so the trigger will not sit in a buffer. At QoS 0 nobody resends or keeps it.
        if is_live() and self._client:
            self._client.publish(f"{self._topic}/event", json.dumps(message(record, self._station, live=True)))
        if record.id >= self._newest_id:
            self._newest_id = record.id
            with suppress(DeliveryError):  # Trying again would send the trigger twice.
                self._publish(f"{self._topic}/last", json.dumps(visit), retain=True)
                if jpeg:
                    self._publish(f"{self._topic}/picture", jpeg, retain=True)

    def close(self) -> None:
        with suppress(DeliveryError):
            self._publish(f"{self._topic}/status", "offline", retain=True)
        self._drop()

    def _publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        if self._client:
            with suppress(RuntimeError, ValueError):  # paho's ways of saying that the connection is gone.
                receipt = self._client.publish(topic, payload, qos=1, retain=retain)
                deadline_s = time.monotonic() + TIMEOUT_S
                while not receipt.is_published() and self._client.is_connected() and time.monotonic() < deadline_s:
                    receipt.wait_for_publish(0.1)
                if receipt.is_published():
                    return
        self._drop()
        raise DeliveryError("the broker stopped answering")

    def _drop(self) -> None:
        client, self._client = self._client, None
        if client:
            disconnect(client)

    def _entities(self) -> Iterator[tuple[str, dict[str, Any]]]:
        topic = self._topic
        entities: dict[tuple[str, str], dict[str, Any]] = {
            ("event", "Visit"): {"state_topic": f"{topic}/event", "event_types": list(Outcome), "icon": "mdi:car"},
            ("sensor", "Last plate"): {
                "state_topic": f"{topic}/last",
                "value_template": "{{ value_json.text }}",
                "json_attributes_topic": f"{topic}/last",
                "icon": "mdi:car-search",
            },
            ("image", "Last picture"): {"image_topic": f"{topic}/picture", "content_type": "image/jpeg"},
            ("binary_sensor", "Camera"): {
                "state_topic": f"{topic}/camera",
                "payload_on": "fault",
                "payload_off": "ok",
                "device_class": "problem",
                "entity_category": "diagnostic",
            },
        }
        device = {"identifiers": [self._id], "name": self._station["station"], "manufacturer": "edgeglyph"}
        for (component, name), entity in entities.items():
            slug = name.lower().replace(" ", "_")
            common = {"name": name, "unique_id": f"{self._id}_{slug}", "availability_topic": f"{topic}/status"}
            address = f"{self._config.discovery_prefix}/{component}/{self._id}/{slug}/config"
            yield address, entity | common | {"device": device}
