"""Reads the program, from whichever memory holds it, and carries out its commands."""

import functools
import operator
from collections.abc import Mapping

from migen import Array, Cat, If, Mux, Signal

from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, field, log2, split
from edgeglyph_gateware.isa import Op, Space


class Stream:
    """Consecutive words from outside the chip, from `address` on. Lowering `open` for a cycle starts afresh.

    `address` holds still until the first word is taken.
    """

    def __init__(self, board: Board) -> None:
        self.open = Signal()
        self.address = Signal(isa.SPACE_SHIFT)
        self.valid, self.ready = Signal(), Signal()
        self.data = Signal(8 * board.width, reset_less=True)


class Settings(Logic):
    """A job's registers. They change only while no job runs."""

    def __init__(self) -> None:
        self.op = Signal(isa.OP_BITS)
        self.value = Signal(isa.VALUE_BITS, reset_less=True)
        self._run = self.hold(Op.RUN, sum(isa.RUN.bits.values()))
        self._limits = self.hold(Op.LIMITS, sum(isa.LIMITS.bits.values()))

    def sets(self, op: Op) -> Value:
        return self.op == op

    def hold(self, op: Op, bits: int) -> Value:
        return self.register(self.value[:bits], enable=self.sets(op))

    def run(self, name: str) -> Value:
        return field(self._run, isa.RUN, name)

    def limit(self, name: str) -> Value:
        return self.wire(field(self._limits, isa.LIMITS, name), signed=True)


class Transfer:
    """One word on its way to its destination."""

    def __init__(self, board: Board) -> None:
        self.strobes = {op: Signal() for op in isa.TRANSFERS}
        self.index = Signal(isa.TRANSFER.bits["destination"], reset_less=True)
        self.data = Signal(8 * board.width, reset_less=True)
        self.unless_diagonal = Signal(8 * board.width, reset_less=True)
        """`data`, or zeros in LOAD_DIAGONALS."""

    def brings(self, op: Op) -> Value:
        return self.strobes[op]


class Sequencer(Logic):
    """While not `busy` it takes single commands from the CPU. A JUMP starts a program, which runs until its END.

    It asks for no word that it could not take at once, so it needs no queue. `balanced` says that the program's words,
    leaving out those fetched FROM elsewhere, added up to 0.
    """

    def __init__(self, board: Board, streams: Mapping[Space, Stream], memory_data: Value, memory_latency: int) -> None:
        self.command, self.command_strobe = Signal(32), Signal()
        self.engine_busy, self.can_read, self.can_store, self.storing = Signal(), Signal(), Signal(), Signal()
        self.submodules.settings = Settings()
        self.transfer = Transfer(board)
        self._board = board

        word_bits = log2(max(board.flash_bytes, board.sdram_bytes) // board.width)
        self._word, self._space = Signal(word_bits, reset_less=True), Signal(2)
        self._running, self._borrowed = Signal(), Signal()
        self._moving, self._draining, self._fetching = Signal(), Signal(), Signal()
        self._kind = Signal(isa.OP_BITS - 1, reset_less=True)
        self._jumped = Signal()

        self._asks = Signal()
        self._arrives, self._is_data, self._in_flight = self._receive(streams, memory_data, memory_latency)
        self.read_address = Cat(Signal(log2(board.width)), self._word)
        self._execute()
        self._check_sum()

    def _receive(self, streams: Mapping[Space, Stream], memory_data: Value, latency: int) -> tuple[Value, ...]:
        """Returns flags for the cycle in which the transfer's `data` has a word, and whether any is on its way."""
        transfer, in_flight = self.transfer, Signal()
        holds_back = (self._kind == Op.STORE) & self._moving & (in_flight | ~self.can_store)
        wants = self.wire((self._moving | self._fetching) & ~self._jumped & ~holds_back)
        from_memory = self.wire(wants & (self._space == Space.MEMORY) & self.can_read)
        words = dict.fromkeys(Space, memory_data)
        from_outside = 0
        for space, stream in streams.items():
            self.comb += [
                stream.open.eq((self._space == space) & ~self._jumped),
                stream.address.eq(self._word),
                stream.ready.eq(wants & (self._space == space)),
            ]
            from_outside |= stream.ready & stream.valid
            words[space] = stream.data
        self.comb += self._asks.eq(from_memory | from_outside)

        flights = [self.wire(Cat(from_memory, self._moving))]
        for _ in range(latency):
            flights.append(self.register(flights[-1]))
        lands = self.wire(from_outside | flights[-1][0])
        is_data = self.wire(Mux(self._space == Space.MEMORY, flights[-1][1], self._moving))
        word = self.wire(Array(words.values())[self._space], len(memory_data))
        self.sync += transfer.data.eq(word), transfer.unless_diagonal.eq(Mux(self._kind == Op.LOAD_DIAGONALS, 0, word))
        self.sync += [strobe.eq(lands & is_data & (self._kind == op)) for op, strobe in transfer.strobes.items()]
        arrives = self.register(lands)
        self.comb += in_flight.eq(Cat(arrives, *(flight[0] for flight in flights[1:])) != 0)
        return arrives, self.register(is_data), in_flight

    def _execute(self) -> None:
        board, settings, transfer = self._board, self.settings, self.transfer
        commands, pending = Signal(8 * board.width, reset_less=True), Signal(board.lanes)
        value, op = commands[: isa.VALUE_BITS], commands[isa.VALUE_BITS : 32]
        waits = (op >= Op.WAIT) & (self.engine_busy | settings.sets(Op.RUN))
        executes = self.wire(pending[0] & ~waits)
        is_transfer = self.wire(functools.reduce(operator.or_, (op == kind for kind in isa.TRANSFERS)))
        is_last = pending[1] == 0 if board.lanes > 1 else 1
        more_words = Signal(isa.TRANSFER.bits["more_words"], reset_less=True)
        place, link = Cat(self._word, self._space), Signal(len(self._word) + 2, reset_less=True)
        target = Cat(value[: len(self._word)], value[isa.SPACE_SHIFT :])
        has_source, returns = Signal(), Signal()

        self.sync += [
            settings.op.eq(Mux(executes, op, Op.NOP)),
            settings.value.eq(value),
            self._jumped.eq(0),
            If(self._asks, self._word.eq(self._word + 1), more_words.eq(more_words - 1), self._fetching.eq(0)),
            If(
                self._asks & self._moving & (more_words == 0),
                self._moving.eq(0),
                If(self._borrowed, self._draining.eq(1)).Else(self._fetching.eq(1)),
            ),
            If(self._draining & ~self._in_flight & ~self.storing, self._draining.eq(0), returns.eq(1)),
            If(
                returns,
                place.eq(link),
                self._jumped.eq(1),
                self._fetching.eq(self._running),
                self._borrowed.eq(0),
                returns.eq(0),
            ),
            If(
                self._arrives & self._is_data,
                transfer.index.eq(transfer.index + Mux(self._kind == Op.LOAD_DIAGONALS, board.width, 1)),
            ),
            If(self._arrives & ~self._is_data, commands.eq(transfer.data), pending.eq((1 << board.lanes) - 1)),
            If(self.command_strobe, commands[:32].eq(self.command), pending.eq(1)),
            If(
                executes,
                *([commands.eq(commands[32:])] if board.lanes > 1 else []),
                pending.eq(Mux(is_transfer | (op == Op.JUMP) | (op == Op.END), 0, pending >> 1)),
                If(
                    is_transfer,
                    self._kind.eq(op),
                    transfer.index.eq(field(value, isa.TRANSFER, "destination")),
                    more_words.eq(field(value, isa.TRANSFER, "more_words")),
                    self._moving.eq(1),
                    has_source.eq(0),
                    If(has_source, place.eq(link), link.eq(place), self._jumped.eq(1), self._borrowed.eq(1)),
                )
                .Elif(op == Op.JUMP, link.eq(target), self._running.eq(1), returns.eq(1))
                .Elif(op == Op.END, self._running.eq(0))
                .Else(
                    If(op == Op.FROM, link.eq(target), has_source.eq(1)),
                    self._fetching.eq(self._running & is_last),
                ),
            ),
        ]
        self.busy = self.register(self.command_strobe | pending[0] | self._running | self._borrowed)

    def _check_sum(self) -> None:
        words = split(self.transfer.data, 32)
        counts = self.delayed(self._arrives & ~self._borrowed, log2(len(words)))
        total = Signal(32, reset_less=True)
        self.sync += If(self.command_strobe, total.eq(0)).Elif(counts, total.eq(total + self.sum_tree(words)))
        self.balanced = self.register(total == 0)
