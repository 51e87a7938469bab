"""The relay that opens the gate."""

import importlib.util
import os
import threading

from edgeglyph.errors import needs_extra
from edgeglyph.station.config import GateConfig
from edgeglyph.station.errors import StationError


class Relay:
    """Off from the start. A timer ends each pulse, so a busy or stuck reader cannot hold the gate open."""

    def __init__(self, config: GateConfig) -> None:
        with needs_extra("station"):
            import gpiozero

        self._pulse_s = config.pulse_s
        self._switching = threading.Lock()
        self._timer: threading.Timer | None = None
        try:
            is_chosen = gpiozero.Device.pin_factory or "GPIOZERO_PIN_FACTORY" in os.environ
            if not is_chosen and importlib.util.find_spec("lgpio"):
                from edgeglyph.station.lgpio_pins import Factory

                gpiozero.Device.pin_factory = Factory()
            self._output = gpiozero.OutputDevice(config.pin, active_high=config.active_high, initial_value=False)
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
