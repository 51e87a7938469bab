import subprocess
from contextlib import ExitStack, closing

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from edgeglyph.station import config as config_module
from edgeglyph.station.config import load_config
from edgeglyph.station.station import Station
from edgeglyph.station.vision.spots import PlateSpotter
from station.parts import Hook, Server, SetClock, Subscriber, free_port, program


@pytest.fixture(autouse=True)
def apart_from_any_installation(tmp_path, monkeypatch):
    monkeypatch.setattr(config_module, "SYSTEM_FILE", tmp_path / "etc.toml")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def settings(tmp_path):
    def write(text="", folder="log"):
        path = tmp_path / "config.toml"
        path.write_text(f'log.folder = "{folder}"\n{text}')
        return path

    return write


@pytest.fixture
def start(settings, reader, cleanup):
    """Starts a station, whose events collect in its `events`."""

    def station_with(text="", *, clock=None, folder="log"):
        events = []
        config = load_config(settings(text, folder))
        station = Station(config, events.append, clock=clock or SetClock(), spotter=PlateSpotter(reader))
        station.events = events
        return cleanup.enter_context(closing(station))

    return station_with


@pytest.fixture
def pin(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    Device.pin_factory.reset()
    return Device.pin_factory.pin(17)


@pytest.fixture
def hook():
    with Hook() as server:
        yield server
        server.shutdown()


@pytest.fixture
def broker(tmp_path, cleanup):
    port, passwords = free_port(), tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "reader", "broker secret"], check=True)
    (tmp_path / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\npassword_file {passwords}\nuser root\n")
    server = Server([program("mosquitto"), "-c", "mosquitto.conf"], port, tmp_path)
    server.settings = (
        f'mqtt = {{ host = "127.0.0.1", port = {port}, username = "reader", password = "broker secret" }}\n'
    )
    server.subscribe = lambda: cleanup.enter_context(closing(Subscriber(port)))
    server.start()
    yield server
    server.kill()
