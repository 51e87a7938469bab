"""Streams words from the SPI flash, as fast as its lines allow."""

from litex.soc.interconnect.csr import AutoCSR, CSRStorage
from migen import Array, C, Cat, If, Mux, Signal

from edgeglyph_gateware.accelerator.sequencer import Stream
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, log2, split

FAST_READ = {2: 0x3B, 4: 0x6B}
"""By the number of data lines. Both send the command and a 24-bit address on one line, then wait eight clocks."""
REQUEST_CLOCKS = 32
DUMMY_CLOCKS = 8
DESELECT_CYCLES = 6


class FlashReader(Logic, AutoCSR):
    """The flash gets one clock pulse for each cycle of `pulse`: in that cycle's second half if the divider is 1.

    While bit 0 of `manual` is set the chip is selected and gets bit 1, with a pulse for each write that has bit 2.
    """

    def __init__(self, board: Board) -> None:
        self.manual = CSRStorage(3)
        self.stream = stream = Stream(board)
        self.deselect, self.pulse, self.out, self.drives = Signal(reset=1), Signal(), Signal(), Signal()
        self.lines = Signal(board.flash_lines)

        clocks, parts = Signal(6), Signal(log2(8 * board.width // board.flash_lines))
        rested, reading = Signal(DESELECT_CYCLES), Signal()
        request = Cat(C(0, log2(board.width)), stream.address)[:24], C(FAST_READ[board.flash_lines], 8)
        following = self.wire(Mux(self.pulse, clocks + 1, clocks), len(clocks))
        completes = self.wire(self.pulse & reading & (parts == (1 << len(parts)) - 1))
        has_room = ~completes & (~stream.valid | stream.ready)
        is_due = 1 if board.flash_clock_divider == 1 else ~self.pulse
        shifted = Signal(8 * board.width, reset_less=True)
        by_hand, manual_out, manual_pulse = self.manual.storage
        self.comb += stream.data.eq(Cat(*reversed(split(shifted, 8))))
        self.sync += [
            rested.eq(Cat(1, rested)),
            self.deselect.eq(~rested[-2]),
            self.pulse.eq(rested[-1] & has_room & is_due),
            self.out.eq(Array(reversed(Cat(*request)))[following[:5]]),
            self.drives.eq(following <= REQUEST_CLOCKS),
            If(~reading, clocks.eq(following), reading.eq(following == REQUEST_CLOCKS + DUMMY_CLOCKS)),
            If(self.pulse & reading, shifted.eq(Cat(self.lines, shifted)), parts.eq(parts + 1)),
            stream.valid.eq(completes | stream.valid & ~stream.ready),
            If(
                ~stream.open,
                *(signal.eq(0) for signal in (rested, clocks, parts, reading, stream.valid)),
                self.deselect.eq(~by_hand),
                self.out.eq(manual_out),
                self.pulse.eq(self.register(self.manual.re & manual_pulse)),
            ),
        ]
