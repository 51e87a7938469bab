"""Which of the Pico's GPIO pins does what."""

from dataclasses import dataclass
from typing import Self

TX_PIN, RX_PIN, SDA_PIN, SCL_PIN = 0, 1, 2, 3
CAMERA_DATA_PIN, CAMERA_CLOCK_PIN = 16, 20
"""PCLK, HREF and VSYNC follow the data pin."""
KEY_PINS = (*range(4, 23), 26, 27, 28)
OPERATORS = "+-xC"

Contact = tuple[int, int]
"""The row's pin and the column's pin that a key joins."""


@dataclass(frozen=True)
class KeyMatrix:
    """Two grids side by side, or one where pins are short. The last row holds the operators."""

    width: int
    columns: tuple[int, ...]
    rows: tuple[int, ...]

    @classmethod
    def for_grid(cls, width: int, height: int) -> Self:
        count = 2 * width if 2 * width + height + 1 <= len(KEY_PINS) else width
        return cls(width, KEY_PINS[:count], KEY_PINS[count : count + height + 1])

    @property
    def grids(self) -> int:
        return len(self.columns) // self.width

    @property
    def operators(self) -> str:
        return OPERATORS if self.grids == 2 else OPERATORS[-1]

    def pixel_key(self, side: int, pixel: int) -> Contact:
        return self.rows[pixel // self.width], self.columns[side * self.width + pixel % self.width]

    def operator_key(self, operator: str) -> Contact:
        return self.rows[-1], self.columns[self.operators.index(operator)]
