"""gpiozero's pins on lgpio, mended so that they are safe for a relay."""

from pathlib import Path

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
from gpiozero.pins.local import LocalPiFactory

_DEVICES = Path("/dev")
_HEADER_CHIPS = "pinctrl-bcm2835", "pinctrl-bcm2711", "pinctrl-rp1"


class Pin(LGPIOPin):  # type: ignore[misc]
    def output_with_state(self, state: bool) -> None:
        """In one step. gpiozero drives a new output low first, and low is "on" for many relay boards."""
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state))


class Factory(LGPIOFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        """Finds the header's chip by its label. gpiozero goes by its number, which on a Pi 5 depends on the kernel."""
        LocalPiFactory.__init__(self)
        self.pin_class = Pin
        for path in sorted(_DEVICES.glob("gpiochip*")):
            self._chip = int(path.name.removeprefix("gpiochip"))
            self._handle = lgpio.gpiochip_open(self._chip)
            if lgpio.gpio_get_chip_info(self._handle)[-1] in _HEADER_CHIPS:
                return
            lgpio.gpiochip_close(self._handle)
        raise OSError("no GPIO chip of a Pi was found")
