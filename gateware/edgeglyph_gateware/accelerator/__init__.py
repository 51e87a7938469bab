"""The accelerator: a sequencer, an engine and the on-chip memory that they share with the CPU and the link."""

from collections.abc import Mapping

from litex.soc.interconnect import wishbone
from migen import Cat, If, Mux, Replicate, ResetInserter, Signal

from edgeglyph_gateware.accelerator.engine import Engine
from edgeglyph_gateware.accelerator.memory import OnChipMemory, Write
from edgeglyph_gateware.accelerator.sequencer import Sequencer, Stream
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, log2
from edgeglyph_gateware.isa import Op, Space


@ResetInserter()
class Accelerator(Logic):
    """`bus` and `link_write` reach the memory without arbitration.

    The firmware uses the bus only while the sequencer is idle, and the link writes only while the firmware waits.
    """

    def __init__(self, board: Board, streams: Mapping[Space, Stream], link_write: Write) -> None:
        self.bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        self._board = board
        self.submodules.memory = memory = OnChipMemory(board)
        self.submodules.sequencer = sequencer = Sequencer(board, streams, memory.data, memory.latency)
        self.submodules.engine = engine = Engine(board, sequencer.settings, sequencer.transfer, memory)

        bus_address = self.register(Cat(Signal(2), self.bus.adr)[: len(memory.read_address)])
        self.comb += [
            sequencer.engine_busy.eq(engine.busy),
            sequencer.can_read.eq(memory.can_read & ~engine.wants_read),
            memory.read_address.eq(
                Mux(engine.wants_read, engine.loops.address, Mux(sequencer.busy, sequencer.read_address, bus_address))
            ),
        ]
        load = Write(board)
        self.comb += [
            load.enable.eq(sequencer.transfer.brings(Op.LOAD_MEMORY)),
            load.address.eq(sequencer.transfer.index << log2(board.width)),
            load.data.eq(sequencer.transfer.data),
            load.mask.eq((1 << board.width) - 1),
        ]
        self._share_write_port(engine.write, load, link_write, self._serve_bus(bus_address))

    def _serve_bus(self, address: Signal) -> Write:
        bus, write = self.bus, Write(self._board)
        waited = Signal(self.memory.latency + 2)
        lane = address[: log2(self._board.width)]
        self.sync += waited.eq(Mux(bus.cyc & bus.stb & ~bus.ack, Cat(1, waited), 0))
        self.sync += write.enable.eq(bus.we & waited[0] & ~waited[1])
        self.comb += [
            bus.ack.eq(waited[-1]),
            bus.dat_r.eq(self.memory.data),
            write.address.eq(address),
            write.data.eq(Replicate(bus.dat_w, self._board.lanes)),
            write.mask.eq(self.wire(bus.sel, self._board.width) << lane),
        ]
        return write

    def _share_write_port(self, *writers: Write) -> None:
        port = self.memory.write
        self.comb += port.enable.eq(Cat(writer.enable for writer in writers) != 0)
        for index, writer in enumerate(reversed(writers)):
            chosen = [getattr(port, name).eq(getattr(writer, name)) for name in ("address", "data", "mask")]
            self.comb += If(writer.enable, *chosen) if index else chosen
