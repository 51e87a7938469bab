"""The relay that opens the gate."""

import fcntl
import os
import struct
import threading
from pathlib import Path
from typing import Any

from edgeglyph.errors import needs_extra
from edgeglyph.station.config import GateConfig
from edgeglyph.station.errors import StationError

_DEVICES = Path("/dev")
_HEADER_CHIPS = b"pinctrl-bcm2835", b"pinctrl-bcm2711", b"pinctrl-rp1"

# From linux/gpio.h. The layouts are the same in 32 and 64 bits.
_GET_CHIP, _GET_LINE, _SET_VALUES = 0x8044B401, 0xC250B407, 0xC010B40F
_ACTIVE_LOW, _OUTPUT = 1 << 1, 1 << 3
_CHIP = struct.Struct("=32x 32s 4x")  # label
_REQUEST = struct.Struct("=I 252x 32s Q 264x I 24x i")  # first line, consumer, flags, count of lines, descriptor
_VALUES = struct.Struct("=Q Q")  # bits, mask


class Relay:
    """Off from the start. A timer ends each pulse, so a busy or stuck reader cannot hold the gate open."""

    def __init__(self, config: GateConfig) -> None:
        self._pulse_s = config.pulse_s
        self._switching = threading.Lock()
        self._timer: threading.Timer | None = None
        open_output: Any = _Line
        if "GPIOZERO_PIN_FACTORY" in os.environ:  # Mock pins, or those of another Pi.
            with needs_extra("station"):
                from gpiozero import OutputDevice

            open_output = OutputDevice
        try:
            self._output = open_output(config.pin, active_high=config.active_high)
        except Exception as error:  # Each of gpiozero's pin libraries has errors of its own.
            raise StationError(
                f"gate.pin: GPIO {config.pin} cannot be used ({error}); "
                "check that this is a Pi, that no other program has the pin, and that this user is in the group gpio"
            ) from error

    def pulse(self) -> None:
        with self._switching:
            if self._output.closed or self._output.is_active:
                return
            self._timer = threading.Timer(self._pulse_s, self._release)
            self._timer.start()
            self._output.on()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._release()
        with self._switching:
            self._output.close()

    def _release(self) -> None:
        with self._switching:
            if not self._output.closed:
                self._output.off()


class _Line:
    """A pin of the header, straight from the kernel, which makes it an output and switches it off in one step.

    gpiozero drives a new output low first, and low is "on" for many relay boards.
    """

    def __init__(self, pin: int, *, active_high: bool) -> None:
        request = bytearray(_REQUEST.pack(pin, b"edgeglyph", _OUTPUT | (0 if active_high else _ACTIVE_LOW), 1, 0))
        with _header_chip().open("r+b", buffering=0) as chip:
            fcntl.ioctl(chip, _GET_LINE, request)
        self._descriptor: int = _REQUEST.unpack(request)[-1]
        self.is_active = self.closed = False

    def on(self) -> None:
        self._switch(is_active=True)

    def off(self) -> None:
        self._switch(is_active=False)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            os.close(self._descriptor)

    def _switch(self, *, is_active: bool) -> None:
        fcntl.ioctl(self._descriptor, _SET_VALUES, _VALUES.pack(is_active, 1))
        self.is_active = is_active


def _header_chip() -> Path:
    """By its label, because on a Pi 5 its number changes from one kernel to the next."""
    for path in sorted(_DEVICES.glob("gpiochip*")):
        with path.open("rb", buffering=0) as chip:
            (label,) = _CHIP.unpack(fcntl.ioctl(chip, _GET_CHIP, bytes(_CHIP.size)))
        if label.rstrip(b"\0") in _HEADER_CHIPS:
            return path
    raise OSError("no GPIO chip of a Pi was found")
