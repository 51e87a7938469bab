"""What main.py runs."""

import gc
import os
import sys
import time

import machine
from micropython import const

from . import settings
from .display import Display

_WATCHDOG_MS = const(5000)


def run() -> None:
    """Until Ctrl-C. After a hang or an exception, the watchdog starts the Pico again."""
    watchdog = machine.WDT(timeout=_WATCHDOG_MS)
    try:
        try:
            _work(watchdog)
        except Exception as error:
            sys.print_exception(error)
        # Not at the prompt, where Ctrl-C would no longer stop the watchdog.
        time.sleep_ms(2 * _WATCHDOG_MS)
    except KeyboardInterrupt:
        _stop_watchdog()
        raise


def open_bus() -> machine.I2C:
    return machine.I2C(1, sda=machine.Pin(settings.SDA_PIN), scl=machine.Pin(settings.SCL_PIN), freq=400_000)


def _work(watchdog: machine.WDT) -> None:
    display = Display(open_bus())
    if settings.REGION:
        from .reader import Reader

        step = Reader(display, watchdog.feed).step
    else:
        from .calculator import Calculator

        step = Calculator(display).step
    gc.collect()
    while True:
        watchdog.feed()
        step()


def _stop_watchdog() -> None:
    """MicroPython has no call for this, and without it the Pico would restart while mpremote copies files."""
    # From the datasheets: WATCHDOG's CTRL register, the alias that clears bits, and ENABLE.
    control = 0x400D8000 if "RP2350" in os.uname().machine else 0x40058000
    machine.mem32[control + 0x3000] = 1 << 30
