"""From 32-bit sums to int8, exactly as TFLite Micro rounds. isa.py gives the arithmetic."""

from collections.abc import Sequence

from migen import Array, Cat, If, Mux, Replicate, Signal

from edgeglyph_gateware import isa
from edgeglyph_gateware.accelerator import multipliers
from edgeglyph_gateware.accelerator.sequencer import Settings, Transfer
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, log2, split
from edgeglyph_gateware.isa import Combine, Op

WINDOW_BITS = 10
"""Of a shifted product: one bit to round, and enough to reach either end of int8 from any zero point."""


class Beat:
    """Travels beside the lanes' values: which quarter of the word they are, and which pass they are in."""

    def __init__(self, bits: Value) -> None:
        self.bits = bits
        self.valid, self.ends_row, self.index, self.second_pass = bits[0], bits[1], bits[2:4], bits[4]


class Requantiser(Logic):
    """Takes `sums` in the cycle of `start`, which may come every BEATS * passes cycles.

    Gives `results`, one for each lane, in the cycles in which `beat.valid` is high.
    """

    def __init__(self, board: Board, settings: Settings, transfer: Transfer, sums: Sequence[Value]) -> None:
        self.start, self.ends_row = Signal(), Signal()
        self._board, self._settings, self._transfer = board, settings, transfer
        self._stages: list[Value] = []

        beat, next_index = self._count_beats()
        values = self._held(sums, beat)
        biased = [self.wire(value + bias, 32) for value, bias in zip(values, self._scales(0, next_index), strict=True)]
        values, beat, next_index = self._combined(biased, beat)

        products = [self._times(*pair, beat) for pair in zip(values, self._scales(1, next_index), strict=True)]
        beat = self._later(beat, multipliers.LATENCY[board.family] + 3 - board.passes)
        shifts = self._scales(2, beat.index)
        self.results = [self._limited(self._shifted(*pair)) for pair in zip(products, shifts, strict=True)]
        beat = self._later(beat, 6)
        is_last_pass = beat.second_pass if board.passes == 2 else 1
        self.beat = Beat(self.wire(Cat(beat.valid & is_last_pass, beat.bits[1:])))
        self.busy = self.wire(Cat(*self._stages) != 0)

    def _later(self, beat: Beat, cycles: int) -> Beat:
        for _ in range(cycles):
            self._stages.append(beat.valid)
            beat = Beat(self.register(beat.bits))
        return beat

    def _count_beats(self) -> tuple[Beat, Value]:
        pass_bits = log2(self._board.passes)
        count, valid = Signal(2 + pass_bits, reset_less=True), Signal()
        following = self.wire(Mux(self.start, 0, count + 1), len(count))
        self.sync += count.eq(following), valid.eq(self.start | valid & (following != 0))
        ends_row = self.register(self.ends_row, enable=self.start)
        bits = self.wire(Cat(valid, ends_row, count[pass_bits:], count[0] if pass_bits else 0))
        return Beat(bits), following[pass_bits:]

    def _held(self, sums: Sequence[Value], beat: Beat) -> list[Value]:
        """Frees the accumulators for the next word, and hands each lane one sum a beat."""
        lanes = self._board.lanes
        held = [Signal(32, reset_less=True) for _ in sums]
        advances = beat.second_pass if self._board.passes == 2 else 1
        self.sync += If(self.start, *(mine.eq(new) for mine, new in zip(held, sums, strict=True))).Elif(
            advances, *(mine.eq(behind) for mine, behind in zip(held, held[lanes:], strict=False))
        )
        return held[:lanes]

    def _scales(self, part: int, index: Value) -> list[Value]:
        """Each lane's bias (0), multiplier (1) or shift (2), a cycle after `index`."""
        transfer = self._transfer
        enable = transfer.brings(Op.LOAD_SCALES) & (transfer.index[2:4] == part)
        address = Cat(transfer.index[:2], transfer.index[log2(isa.SLOT_WORDS)])
        return [
            self.ram(
                2 * isa.BEATS,
                (enable, address, word[: isa.SHIFT_BITS] if part == 2 else word),
                Cat(index, self._settings.run("slot")),
            )
            for word in split(transfer.data, 32)
        ]

    def _combined(self, biased: Sequence[Value], beat: Beat) -> tuple[list[Value], Beat, Value]:
        """A plain sum skips the table's stages, which saves a register for each. A job has only one kind."""
        transfer, combine = self._transfer, self._settings.run("combine")
        is_ecp5 = self._board.family == "ecp5"
        values = []
        for lane_sum, word in zip(biased, split(transfer.data, 32), strict=True):
            plain = self.register(lane_sum)
            write = transfer.brings(Op.LOAD_TABLE), transfer.index, word
            # The ECP5's block RAM needs a register on each side; the slower clock of the UP5K needs neither.
            entry = self.delayed(self.ram(isa.TABLE_ENTRIES, write, (plain if is_ecp5 else lane_sum)[:8]), is_ecp5)
            high = self.delayed(self.wire(plain[8:][: isa.COMBINE_BITS], signed=True), 2 * is_ecp5)
            upper = self.wire(self.wire(entry[isa.ADD_SHIFT :], signed=True) - high, 32 - isa.ADD_SHIFT)
            multiply = multipliers.in_ecp5_dsp if is_ecp5 else multipliers.in_logic
            product = self.wire(multiply(self, self.wire(entry[: isa.COMBINE_BITS], signed=True), high), 32)
            values.append(self.register(Array([plain, Cat(entry[: isa.ADD_SHIFT], upper), product])[combine], 32))
        beats = [self._later(beat, 1)]
        beats.append(self._later(beats[Combine.NONE], 2 * is_ecp5))
        beats.append(self._later(beats[Combine.ADD], multipliers.LATENCY[self._board.family]))
        beat = Beat(self.wire(Array(beat.bits for beat in beats)[combine], len(beat.bits)))
        return values, self._later(beat, 1), beat.index

    def _times(self, value: Value, multiplier: Value, beat: Beat) -> Value:
        """(value * multiplier + nudge) >> 16, the multipliers' latency and three cycles after the first pass."""
        halves = multiplier[:16], self.wire(multiplier[16 : isa.NUDGE_BIT], 16)
        latency = multipliers.LATENCY[self._board.family]
        if self._board.passes == 2:
            low = high = self._times_half(value, self.wire(Mux(beat.second_pass, halves[1], halves[0])))
        else:
            low, high = self._times_half(value, halves[0]), self.register(self._times_half(value, halves[1]))
        nudges, is_negative = self.delayed(Cat(multiplier[isa.NUDGE_BIT], value[31]), latency + 1)
        nudge = self.wire(Cat(nudges, nudges & is_negative), signed=True)
        carried = self.register(Cat(low[16:30], self.wire(self.wire(low[30:], signed=True) + nudge, 19)), signed=True)
        # With two passes this is right in the second, when `carried` is of the first.
        return self.register(high + carried, 48)

    def _times_half(self, value: Value, half: Value) -> Value:
        multiply = multipliers.in_ecp5_dsp if self._board.family == "ecp5" else multipliers.wide_in_ice40_dsp
        low, high = (
            multiply(self, self.wire(value[:16]), half),
            multiply(self, self.wire(value[16:], signed=True), half),
        )
        return self.register(Cat(low[:16], self.wire(high + self.wire(low[16:32]), 32)), signed=True)

    def _shifted(self, product: Value, shift: Value) -> Value:
        """The window that ends one bit below the result, saturated. Three cycles."""
        value, sign, overflow = product[isa.LEAST_SHIFT - 17 :], product[-1], 0
        for step, options in (16, 3), (4, 4), (1, 4):
            bits = WINDOW_BITS + step - 1
            value = self.wire(Cat(value, Replicate(sign, max(1, (options - 1) * step + bits - len(value)))))
            starts, choice = range(0, options * step, step), shift[-2:]
            above = [value[start + bits - 1 :] for start in starts]
            overflow = self.register(overflow | Array(top != Replicate(sign, len(top)) for top in above)[choice], 1)
            value = self.register(Array(value[start:][:bits] for start in starts)[choice], bits)
            sign = self.register(sign)
            shift = self.register(shift[:-2]) if len(shift) > 2 else None
        return self.wire(Cat(value[:-1], Mux(overflow, ~sign, value[-1]), sign), signed=True)

    def _limited(self, window: Value) -> Value:
        """Two cycles."""
        zero_point, lowest, highest = (self._settings.limit(name) for name in ("zero_point", "lowest", "highest"))
        doubled = self.register(window + self.wire(Cat(1, zero_point), signed=True), len(window) + 1)
        result = self.wire(doubled[1:], signed=True)
        return self.register(Mux(result < lowest, lowest, Mux(result > highest, highest, result)), 8, signed=False)
