"""The keypad network on the Pico itself, rounding as TFLite Micro and the accelerator do."""

from array import array

import micropython
from micropython import const

from .tables import LAYERS

# A layer's settings: outputs, inputs, then its zero point, lowest and highest output, each plus 128.
# Each output then has its bias plus _SUM_LIMIT, its multiplier, its shift to the left and its shift to the right.
_SHARED_SETTINGS = const(5)
_SUM_LIMIT = const(1 << 29)


class Network:
    def __init__(self) -> None:
        self._layers = [(weights, array("I", settings), bytearray(settings[0])) for weights, settings in LAYERS]

    def run(self, values: bytearray, start: int) -> bytearray:
        """The int8 outputs for the int8 inputs from `start` on. The next call overwrites them."""
        for weights, settings, outputs in self._layers:
            _fully_connect(values, start, weights, settings, outputs)
            values, start = outputs, 0
        return values


@micropython.viper
def _fully_connect(values, start: int, weight_bytes, setting_words, outputs):
    inputs = ptr8(values)
    weights = ptr8(weight_bytes)
    settings = ptr32(setting_words)
    results = ptr8(outputs)
    weight = 0
    for output in range(settings[0]):
        own = _SHARED_SETTINGS + 4 * output
        total = settings[own] - _SUM_LIMIT
        for index in range(settings[1]):
            total += ((weights[weight] ^ 128) - 128) * ((inputs[start + index] ^ 128) - 128)
            weight += 1
        total <<= settings[own + 2]
        # (total * multiplier + 2**30) >> 31, in parts that fit 32 bits.
        high = settings[own + 1] >> 16
        low = settings[own + 1] & 0xFFFF
        fine = ((total >> 15) * low + ((total & 0x7FFF) * low >> 15) + 0x8000) >> 1
        total = (total >> 15) * high + (((total & 0x7FFF) * high + fine) >> 15)
        shift = settings[own + 3]
        if shift > 0:
            if total < 0:  # Halves round away from zero.
                total -= 1
            total = (total + (1 << (shift - 1))) >> shift
        total += settings[2]
        if total < settings[3]:
            total = settings[3]
        if total > settings[4]:
            total = settings[4]
        results[output] = total ^ 128
