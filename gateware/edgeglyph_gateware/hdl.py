"""Small Migen idioms. Data registers have no reset: nothing reads them until a valid flag says so."""

from collections.abc import Sequence
from typing import Any

from migen import Cat, If, Memory, Module, Signal
from migen.fhdl.bitcontainer import value_bits_sign
from migen.fhdl.specials import READ_FIRST
from migen.fhdl.structure import wrap

from edgeglyph_gateware.isa import Fields

Value = Any
"""A Migen expression. Migen has no type hints."""


class Logic(Module):
    def wire(self, value: Value, bits: int | None = None, *, signed: bool | None = None) -> Value:
        """`value` under a fixed width, which Verilog would otherwise take from where it is used."""
        signal = _like(value, bits, signed)
        self.comb += signal.eq(value)
        return signal

    def register(
        self, value: Value, bits: int | None = None, *, signed: bool | None = None, enable: Value = 1
    ) -> Value:
        signal = _like(value, bits, signed)
        self.sync += If(enable, signal.eq(value))
        return signal

    def delayed(self, value: Value, cycles: int) -> Value:
        for _ in range(cycles):
            value = self.register(value)
        return value

    def ram(self, depth: int, write: tuple[Value, Value, Value], read_address: Value) -> Value:
        """The word at `read_address`, a cycle later. `write` is (enable, address, data)."""
        enable, address, data = write
        memory = Memory(len(data), depth)
        writer, reader = memory.get_port(write_capable=True, mode=READ_FIRST), memory.get_port(mode=READ_FIRST)
        self.specials += memory, writer, reader
        self.comb += writer.we.eq(enable), writer.adr.eq(address), writer.dat_w.eq(data), reader.adr.eq(read_address)
        return reader.dat_r

    def sum_tree(self, terms: Sequence[Value]) -> Value:
        """Takes log2(len(terms)) cycles."""
        while len(terms) > 1:
            terms = [self.register(left + right) for left, right in zip(terms[::2], terms[1::2], strict=True)]
        return terms[0]


def _like(value: Value, bits: int | None, signed: bool | None) -> Value:
    natural_bits, natural_sign = value_bits_sign(wrap(value))
    return Signal((bits or natural_bits, natural_sign if signed is None else signed), reset_less=True)


def split(value: Value, bits: int) -> list[Value]:
    return [value[start : start + bits] for start in range(0, len(value), bits)]


def field(value: Value, fields: Fields, name: str) -> Value:
    return value[fields.offsets[name] :][: fields.bits[name]]


def rotated(parts: Sequence[Value], by: int) -> Value:
    return Cat(*parts[by:], *parts[:by])


def log2(power: int) -> int:
    return power.bit_length() - 1
