"""Fixed-point arithmetic that rounds exactly as TFLite Micro's does. Values are int64 arrays holding 32-bit numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
ONE = (1 << 31) - 1
"""As near as Q0.31 comes."""


def round_half_away(value: float) -> int:
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


def times(left: Integers | int, right: Integers | int) -> Integers:
    """Of two Q0.31 numbers, with halves rounded up."""
    return np.asarray((left * right + (1 << 30)) >> 31, np.int64)


def shifted_down(values: Integers, bits: int) -> Integers:
    """With halves rounded away from zero."""
    return (values + (1 << bits >> 1) - ((values < 0) & (bits > 0))) >> bits


@dataclass(frozen=True)
class Rescale:
    """Multiplies by multiplier * 2 ** (shift - 31)."""

    multiplier: int
    shift: int
    rounds_twice: bool = True

    @classmethod
    def by(cls, factor: float) -> Self:
        if not 0 <= factor < 2**30:
            raise ValueError(f"a rescaling factor is {factor}")
        fraction, shift = math.frexp(factor)
        multiplier = round_half_away(fraction * (1 << 31))
        if multiplier == 1 << 31:
            multiplier, shift = 1 << 30, shift + 1
        return cls(0, 0) if shift < -31 else cls(multiplier, shift)

    @classmethod
    def average(cls, count: int) -> Self:
        """A shade over 1 / count, so that halves round away from zero."""
        bits = 29 + count.bit_length()
        return cls((1 << bits) // count + 1, 31 - bits, rounds_twice=False)

    def over(self, count: int) -> "Rescale":
        """MEAN's way to divide."""
        bits = min(count.bit_length() - 1, 31 + self.shift)
        return Rescale((self.multiplier << bits) // count, self.shift - bits)

    def __call__(self, values: Integers) -> Integers:
        return shifted_down(times(values << max(self.shift, 0), self.multiplier), max(-self.shift, 0))


UNCHANGED = Rescale.by(1)


def exponential(values: Integers, integer_bits: int) -> Integers:
    """Of numbers at or below 0, as Q0.31: a Taylor series about -1/8, times a factor for each higher bit."""
    quarter = 1 << (29 - integer_bits)
    near = (values & (quarter - 1)) - quarter
    x = (near << integer_bits) + (1 << 28)
    square = times(x, x)
    higher_terms = times(shifted_down(times(square, square), 2) + times(square, x), _constant(1 / 3)) + square
    result = _constant(math.exp(-1 / 8)) + times(x + shifted_down(higher_terms, 1), _constant(math.exp(-1 / 8)))
    for bit in range(integer_bits + 2):
        result = np.where((near - values) & (quarter << bit), times(result, _constant(math.exp(-(2**bit) / 4))), result)
    return np.where(values == 0, ONE, result)


def logistic_table(scale: float, zero_point: int) -> Integers:
    """The int8 output for each input from -128 up."""
    inputs = np.arange(-128, 128) - zero_point
    fraction, shift = math.frexp(scale * (1 << 27))
    radius = math.floor((15 << 27) / 2**shift)
    within = Rescale(round_half_away(fraction * (1 << 31)), shift)(np.where(abs(inputs) < radius, inputs, 0))
    above_half = _one_over_one_plus(exponential(-abs(within), 4))
    shares = np.select([within > 0, within < 0], [above_half, ONE - above_half], 1 << 30)
    return np.select(
        [inputs <= -radius, inputs >= radius], [-128, 127], np.minimum(shifted_down(shares, 23) - 128, 127)
    )


def softmax_exponentials(scale: float, beta: float) -> Integers:
    """By distance below a row's largest input. The firmware does the rest."""
    fraction, shift = math.frexp(min(beta * scale * (1 << 26), ONE))
    half = Rescale.by(fraction)
    rescale = Rescale(half.multiplier, half.shift + shift)
    if rescale.shift < 0 or fraction <= 0:
        raise ValueError(f"beta * scale is {beta * scale}")
    distances = np.arange(256)
    counts = distances <= (31 << 26) >> rescale.shift
    return np.where(counts, exponential(rescale(-distances * counts), 5), 0)


def _one_over_one_plus(values: Integers) -> Integers:
    """Three Newton steps in Q2.29."""
    half = (values + (1 << 31)) >> 1
    guess = _constant(48 / 17 / 4) + times(half, _constant(-32 / 17 / 4))
    for _ in range(3):
        guess += 4 * times(guess, (1 << 29) - times(half, guess))
    return np.minimum(2 * guess, ONE)


def _constant(value: float) -> int:
    return round_half_away(value * (1 << 31))
