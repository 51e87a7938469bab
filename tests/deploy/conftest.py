import os

import pytest
from serial.tools.list_ports_common import ListPortInfo

from edgeglyph_host.cli import main


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    """The USB ports that `host flash` sees are only those plugged in here."""
    ports = []
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)

    def plug(usb_id, product, *devices, serial_number=None):
        socket = len(ports)
        for interface, device in enumerate(devices):
            if not os.path.isabs(device):  # noqa: PTH117
                (device := tmp_path / device).touch()
            port = ListPortInfo(str(device))
            port.vid, port.pid = usb_id
            port.product, port.serial_number, port.location = product, serial_number, f"1-{socket}:1.{interface}"
            ports.append(port)

    return plug


@pytest.fixture
def fake_tool(monkeypatch, tmp_path):
    """Puts a script on the PATH. Returns a function that lists the calls of all such scripts."""
    (tmp_path / "bin").mkdir()
    (calls := tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def make(name, script=""):
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\nprintf "%s\\n" "{name} $*" >>"{calls}"\n{script}\n')
        (tmp_path / "bin" / name).chmod(0o755)
        return lambda: calls.read_text().splitlines()

    return make


@pytest.fixture
def flash(capfd, plug_in):
    def run(*words):
        status = main(["flash", *map(str, words)])
        return status, "".join(capfd.readouterr())

    return run
