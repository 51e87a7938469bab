"""The real gpiozero on a stand-in for lgpio, which needs a GPIO chip."""

import sys
from unittest.mock import Mock

import gpiozero
import pytest

from edgeglyph.station.config import GateConfig
from edgeglyph.station.errors import StationError
from edgeglyph.station.gate import Relay
from station.parts import wait_for

PI_5 = 0xD04170


@pytest.fixture
def board(monkeypatch, tmp_path):
    """The chips' labels by number, and each (chip, pin, level) that is driven."""
    labels, driven = {}, []

    def drive(handle, pin, level=0):
        driven.append((handle, pin, int(level)))

    lgpio = Mock(gpiochip_open=int, gpio_claim_output=drive, gpio_write=drive, gpio_get_mode=lambda handle, pin: 2)
    lgpio.gpio_get_chip_info = lambda handle: [0, 54, f"gpiochip{handle}", labels[handle]]
    lgpio.gpio_read = lambda handle, pin: driven[-1][-1]
    lgpio.__spec__ = Mock()
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    from edgeglyph.station import lgpio_pins

    for module in lgpio_pins, sys.modules["gpiozero.pins.lgpio"]:
        monkeypatch.setattr(module, "lgpio", lgpio)
    monkeypatch.setattr(lgpio_pins, "_DEVICES", tmp_path)
    monkeypatch.setattr(lgpio_pins.Factory, "_get_revision", lambda self: PI_5)
    monkeypatch.setattr(gpiozero.Device, "pin_factory", None)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    for number, label in (10, "gpio-brcmstb@107d508500"), (15, "pinctrl-rp1"):
        (tmp_path / f"gpiochip{number}").touch()
        labels[number] = label
    yield labels, driven
    if gpiozero.Device.pin_factory:
        gpiozero.Device.pin_factory.close()


@pytest.mark.parametrize("on", [0, 1])
def test_the_relay_is_on_for_its_pulse_alone(board, on):
    _, driven = board
    relay = Relay(GateConfig(pin=17, active_high=bool(on), pulse_s=0.01))
    assert driven == [(15, 17, 1 - on)]
    relay.pulse()
    wait_for(lambda: len(driven) == 3)
    relay.close()
    assert [level for *_, level in driven] == [1 - on, on, 1 - on, 1 - on]


def test_another_boards_pins_are_left_alone(board):
    labels, driven = board
    labels[15] = "INT34C6:00"
    with pytest.raises(StationError, match="no GPIO chip of a Pi"):
        Relay(GateConfig(pin=17))
    assert not driven
