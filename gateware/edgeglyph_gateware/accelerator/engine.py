"""Runs one job: its loops, the array, the accumulators, the requantiser and the writes."""

from migen import Array, Cat, If, Mux, Signal

from edgeglyph_gateware import isa
from edgeglyph_gateware.accelerator.array import MultiplierArray
from edgeglyph_gateware.accelerator.memory import OnChipMemory, Write
from edgeglyph_gateware.accelerator.requantiser import Requantiser
from edgeglyph_gateware.accelerator.sequencer import Settings, Transfer
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, log2, rotated
from edgeglyph_gateware.isa import Op


class Loops(Logic):
    """Offers one read at a time. It moves on in a cycle in which `taken` is high."""

    def __init__(self, board: Board, settings: Settings) -> None:
        self.taken, self.valid, self.running = Signal(), Signal(), Signal()
        self.address = Signal(log2(board.memory_bytes), reset_less=True)
        advances = self.wire(self.running & (~self.valid | self.taken))

        wraps = []
        carry = advances
        for op, bits in zip(isa.COUNTS, isa.COUNT_BITS, strict=True):
            counter = Signal(bits, reset_less=True)
            wraps.append(self.wire(counter == settings.hold(op, bits)))
            self.sync += If(~self.running | carry & wraps[-1], counter.eq(0)).Elif(carry, counter.eq(counter + 1))
            carry = self.wire(carry & wraps[-1])
        step = settings.hold(isa.STEPS[-1], len(self.address))
        inner_steps = [board.width, *(settings.hold(op, len(self.address)) for op in isa.STEPS[:-1])]
        for wrap, inner_step in reversed(list(zip(wraps, inner_steps, strict=False))):
            step = Mux(wrap, step, inner_step)

        step = self.register(step, len(self.address), enable=advances)
        self.ends_sum = self.register(Cat(*wraps[: isa.REDUCTION_LOOPS]) == 0b111, enable=advances)
        self.ends_row = self.register(wraps[isa.REDUCTION_LOOPS], enable=advances)
        self.sync += [
            self.running.eq(settings.sets(Op.RUN) | self.running & ~carry),
            self.valid.eq(advances | self.valid & ~self.taken),
            If(settings.sets(Op.INPUT), self.address.eq(settings.value)),
            If(self.taken, self.address.eq(self.address + step)),
        ]


class Engine(Logic):
    """Reads at `loops.address` in the cycles in which `reads` is high. Nothing after the read can stall."""

    def __init__(self, board: Board, settings: Settings, transfer: Transfer, memory: OnChipMemory) -> None:
        self._board, self._settings = board, settings
        self.submodules.loops = loops = Loops(board, settings)
        self.submodules.array = array = MultiplierArray(board, memory.data, transfer)

        # A sum may not end before the requantiser has taken all of the one before.
        cooling = Signal(isa.BEATS * board.passes - 1)
        self.wants_read = self.wire(loops.valid & ~(loops.ends_sum & cooling[0]))
        self.comb += loops.taken.eq(self.wants_read & memory.can_read)
        self.sync += cooling.eq(Mux(loops.taken & loops.ends_sum, (1 << len(cooling)) - 1, cooling >> 1))

        taps = [self.wire(Cat(loops.taken, loops.taken & loops.ends_sum, loops.ends_row))]
        for _ in range(memory.latency + array.latency + 1):
            taps.append(self.register(taps[-1]))
        self._step_through_matrices(array.matrix, taps[memory.latency - array.matrix_lead])
        sums = self._accumulate(array.sums, taps[-2])

        self.submodules.requantiser = requantiser = Requantiser(board, settings, transfer, sums)
        _, ends_sum, ends_row = taps[-1]
        self.comb += requantiser.start.eq(ends_sum & ~settings.run("unfinished")), requantiser.ends_row.eq(ends_row)
        self.write = self._write(requantiser)
        stages = Cat(
            loops.running, loops.valid, *(tap[0] for tap in taps[1:]), requantiser.busy, requantiser.beat.valid
        )
        self.busy = self.register(settings.sets(Op.RUN) | (stages != 0))

    def _step_through_matrices(self, matrix: Value, tap: Value) -> None:
        valid, ends_sum, _ = tap
        self.sync += If(self.register(self._settings.sets(Op.RUN)) | ends_sum, matrix.eq(self._settings.run("matrix")))
        self.sync += If(valid & ~ends_sum & ~self._settings.run("one_matrix"), matrix.eq(matrix + 1))

    def _accumulate(self, terms: list[Value], tap: Value) -> list[Value]:
        settings = self._settings
        valid, ends_sum, _ = tap
        is_first, maximum = Signal(reset_less=True), settings.run("maximum")
        self.sync += If(valid, is_first.eq(ends_sum))
        self.sync += If(self.register(settings.sets(Op.RUN)), is_first.eq(~settings.run("carries_on")))
        sums = []
        for term in terms:
            total = Signal((32, True), reset_less=True)
            is_larger = self.wire(term[:8], signed=True) > self.wire(total[:8], signed=True)
            self.sync += If(
                valid & (is_first | ~maximum | is_larger), total.eq(Mux(is_first | maximum, term, total + term))
            )
            sums.append(total)
        return sums

    def _write(self, requantiser: Requantiser) -> Write:
        """Collects the lanes' results in the places that their addresses give them."""
        board, settings, beat = self._board, self._settings, requantiser.beat
        write = Write(board)
        address = Signal.like(write.address)
        ends_word = self.wire(beat.valid & (beat.index == isa.BEATS - 1))
        steps = [settings.hold(op, len(address)) for op in (Op.OUTPUT_COLUMN_STEP, Op.OUTPUT_ROW_STEP)]
        self.sync += [
            If(settings.sets(Op.OUTPUT), address.eq(settings.value)),
            If(ends_word, address.eq(address + Mux(beat.ends_row, steps[1], steps[0]))),
            write.enable.eq(ends_word),
            write.address.eq(address),
        ]
        lane_bits, results = log2(board.lanes), requantiser.results
        turns = Array(rotated(results, -by % board.lanes) for by in range(board.lanes))
        placed = self.wire(turns[address[:lane_bits]] if lane_bits else results[0], 8 * board.lanes)
        for place in range(board.width):
            channel = self.wire(place - address[: log2(board.width)], log2(board.width), signed=False)
            byte = placed[8 * (place % board.lanes) :][:8]
            self.sync += If(channel[lane_bits:] == beat.index, write.data[8 * place :][:8].eq(byte))
            self.sync += write.mask[place].eq(channel <= settings.run("last_channel")[: len(channel)])
        return write
