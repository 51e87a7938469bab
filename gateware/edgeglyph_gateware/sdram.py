"""Streams words from and to the SDRAM, through one LiteDRAM port."""

from typing import Any

from litex.soc.interconnect.stream import Converter, SyncFIFO
from migen import If, Mux, ResetInserter, Signal

from edgeglyph_gateware.accelerator.sequencer import Sequencer, Stream
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, log2
from edgeglyph_gateware.isa import Op

QUEUE_DEPTH = 16


class SdramStreams(Logic):
    """Reads ahead while its stream is open. A STORE's words never come from the SDRAM, so the two take turns."""

    def __init__(self, board: Board, port: Any, stream: Stream, sequencer: Sequencer) -> None:
        self._port, self._word_bits = port, 8 * board.width
        self._part_shift = log2(self._word_bits // port.data_width)
        self._read_at, self._store_at = (Signal(port.address_width, reset_less=True) for _ in range(2))
        self.submodules.commands = commands = SyncFIFO([("we", 1), ("addr", port.address_width)], 2)
        self.comb += commands.source.connect(port.cmd)

        reads, writes = self._read(stream), self._write(sequencer)
        self.comb += commands.sink.valid.eq(reads | writes), commands.sink.we.eq(writes)
        self.comb += commands.sink.addr.eq(Mux(writes, self._store_at, self._read_at))
        self.sync += If(reads, self._read_at.eq(self._read_at + 1)), If(writes, self._store_at.eq(self._store_at + 1))

    def _queue(self) -> Any:
        return SyncFIFO([("data", self._port.data_width)], QUEUE_DEPTH)

    def _read(self, stream: Stream) -> Value:
        self.submodules.read_queue = queue = self._queue()
        self.submodules.packer = packer = ResetInserter()(Converter(self._port.data_width, self._word_bits))
        # What was read ahead for an earlier address must all have come, and been dropped, before the next starts.
        owed, is_current = Signal(max=QUEUE_DEPTH + 1), Signal()
        reads = self.wire(is_current & (owed != QUEUE_DEPTH) & self.commands.sink.ready)
        starts = stream.open & ~is_current & (owed == 0)
        self.comb += [
            self._port.rdata.connect(queue.sink),
            queue.source.connect(packer.sink),
            packer.reset.eq(~is_current),
            If(~is_current, queue.source.ready.eq(1)),
            stream.data.eq(packer.source.data),
            stream.valid.eq(packer.source.valid & is_current),
            packer.source.ready.eq(stream.ready),
        ]
        self.sync += [
            owed.eq(owed + reads - (queue.source.valid & queue.source.ready)),
            is_current.eq(starts | is_current & stream.open),
            If(starts, self._read_at.eq(stream.address << self._part_shift)),
        ]
        return reads

    def _write(self, sequencer: Sequencer) -> Value:
        self.submodules.words = words = SyncFIFO([("data", self._word_bits)], 2)
        self.submodules.unpacker = unpacker = Converter(self._word_bits, self._port.data_width)
        self.submodules.write_queue = queue = self._queue()
        has_room = self.wire(queue.sink.ready & self.commands.sink.ready)
        writes = self.wire(unpacker.source.valid & has_room)
        self.comb += [
            words.sink.valid.eq(sequencer.transfer.brings(Op.STORE)),
            words.sink.data.eq(sequencer.transfer.data),
            words.source.connect(unpacker.sink),
            unpacker.source.ready.eq(has_room),
            queue.sink.valid.eq(writes),
            queue.sink.data.eq(unpacker.source.data),
            queue.source.connect(self._port.wdata),
            self._port.wdata.we.eq(-1),
            sequencer.can_store.eq(words.sink.ready),
            sequencer.storing.eq(words.source.valid | queue.source.valid),
        ]
        settings = sequencer.settings
        self.sync += If(settings.sets(Op.STORE_AT), self._store_at.eq(settings.value << self._part_shift))
        return writes
