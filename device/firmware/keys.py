"""The key matrix: the grids side by side, with a row of operator keys below them."""

import time

from machine import Pin
from micropython import const

from .settings import COLUMN_PINS, HEIGHT, KEYS_TOGGLE, OPERATORS, ROW_PINS, WIDTH

DEBOUNCE_SCANS = const(6)
_SETTLE_US = const(10)
_CLEAR = const(0x43)  # "C"
_MOST_WITHOUT_GHOSTS = const(2)


class Keys:
    """`grids` hold 1 for each pixel that is on. `operation` is the latest operator's character, or 0 for none."""

    def __init__(self) -> None:
        self.grids = bytearray(WIDTH * HEIGHT), bytearray(WIDTH * HEIGHT)
        self.operation = 0
        # Open drain, so that keys in two rows never short them. Pull-ups, because an RP2350's pull-downs can stick.
        self._rows = [Pin(number, Pin.OPEN_DRAIN, Pin.PULL_UP, value=1) for number in ROW_PINS]
        self._columns = [Pin(number, Pin.IN, Pin.PULL_UP) for number in COLUMN_PINS]
        self._is_down = bytearray(len(ROW_PINS) * len(COLUMN_PINS))
        self._scans_changed = bytearray(len(self._is_down))
        self._closed_contacts = 0

    def scan(self) -> bool:
        """Whether a grid changed or an operator was pressed. Call it at most once a millisecond."""
        is_down, scans_changed = self._is_down, self._scans_changed
        key, closed, changed = 0, 0, False
        for row in self._rows:
            row(0)
            time.sleep_us(_SETTLE_US)
            for column in self._columns:
                is_closed = 1 - column()
                closed += is_closed
                scans = scans_changed[key] = 0 if is_closed == is_down[key] else scans_changed[key] + 1
                if scans == DEBOUNCE_SCANS:
                    is_down[key], scans_changed[key] = is_closed, 0
                    changed = self._act(key // len(COLUMN_PINS), key % len(COLUMN_PINS), is_closed) or changed
                key += 1
            row(1)
        self._closed_contacts = closed
        return changed

    def count_down(self) -> int:
        return sum(self._is_down)

    def _act(self, row: int, column: int, is_down: int) -> bool:
        # Without diodes, three keys can make a fourth read as pressed.
        if KEYS_TOGGLE and (not is_down or self._closed_contacts > _MOST_WITHOUT_GHOSTS):
            return False
        if row < HEIGHT:
            grid, pixel = self.grids[column // WIDTH], row * WIDTH + column % WIDTH
            grid[pixel] = 1 - grid[pixel] if KEYS_TOGGLE else is_down
            return True
        if not is_down or column >= len(OPERATORS):
            return False
        self.operation = 0 if OPERATORS[column] == _CLEAR else OPERATORS[column]
        if KEYS_TOGGLE and not self.operation:
            for grid in self.grids:
                for pixel in range(len(grid)):
                    grid[pixel] = 0
        return True
