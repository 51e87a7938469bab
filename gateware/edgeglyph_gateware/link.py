"""The serial link. Framing and checking are in logic, because a small CPU could not keep up with the line."""

from litex.soc.interconnect.csr import CSR, AutoCSR, CSRStatus
from migen import Cat, If, Mux, Replicate, Signal
from migen.genlib.cdc import MultiReg

from edgeglyph.engines.fpga.protocol import ESCAPE, ESCAPE_XOR, FLAG
from edgeglyph_gateware.accelerator.memory import Write
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, log2
from edgeglyph_gateware.isa import FRAME_BYTES

CRC_POLYNOMIAL = 0xEDB88320
CRC_RESIDUE = 0xDEBB20E3
"""What the register holds after a frame and its own CRC."""


class Receiver(Logic):
    """`byte` is whole in the cycle of `strobe`."""

    def __init__(self, pin: Value, cycles_per_bit: int) -> None:
        self.byte, self.strobe = Signal(8, reset_less=True), Signal()
        line, timer, bits_left = Signal(reset=1), Signal(max=max(2, cycles_per_bit)), Signal(4)
        self.specials += MultiReg(pin, line, reset=1)
        self.sync += [
            self.strobe.eq(0),
            timer.eq(Mux(timer == 0, cycles_per_bit - 1, timer - 1)),
            If(bits_left == 0, timer.eq(cycles_per_bit // 2 - 1), If(~line, bits_left.eq(10))).Elif(
                timer == 0,
                bits_left.eq(Mux((bits_left == 10) & line, 0, bits_left - 1)),
                If(bits_left == 1, self.strobe.eq(1)).Else(self.byte.eq(Cat(self.byte[1:], line))),
            ),
        ]


class Transmitter(Logic):
    """Takes `byte` in a cycle of `strobe`, which must wait for `ready`."""

    def __init__(self, cycles_per_bit: int) -> None:
        self.byte, self.strobe, self.pin = Signal(8), Signal(), Signal(reset=1)
        timer, bits = Signal(max=max(2, cycles_per_bit)), Signal(10)
        self.ready = self.wire(bits == 0)
        self.sync += [
            timer.eq(Mux(timer == 0, cycles_per_bit - 1, timer - 1)),
            If(self.strobe, bits.eq(Cat(0, self.byte, 1))).Elif(
                (timer == 0) & ~self.ready, self.pin.eq(bits[0]), bits.eq(bits >> 1)
            ),
        ]


class Link(Logic, AutoCSR):
    """Puts one sound frame at the start of the on-chip memory, then is deaf until the CPU has replied.

    `received` is that frame's length with its CRC, or 0. Writing `word` sends four bytes, and `crc` is of those since
    the last flag. Writing `flag` sends one; with the value 1 it then listens again. Both must wait for `sending`.
    """

    def __init__(self, board: Board, rx_pin: Value, cycles_per_bit: int) -> None:
        self.received = CSRStatus(log2(FRAME_BYTES))
        self.sending = CSRStatus()
        self.crc = CSRStatus(32)
        self.word = CSR(32)
        self.flag = CSR()
        self.listening = Signal()
        self.write = Write(board)
        self.submodules.receiver = Receiver(rx_pin, cycles_per_bit)
        self.submodules.transmitter = Transmitter(cycles_per_bit)
        self._plain, self._plain_strobe, self._restart = Signal(8), Signal(), Signal()
        self._crc = self._check()
        self.comb += self.crc.status.eq(~self._crc)
        self._receive(board)
        self._send()

    def _check(self) -> Value:
        """A bit each cycle."""
        crc, bits = Signal(32, reset_less=True), Signal(9)
        self._checking = self.wire(bits[1:] != 0)
        self.sync += [
            If(self._plain_strobe, bits.eq(Cat(self._plain, 1))).Else(bits.eq(bits >> 1)),
            If(self._restart, crc.eq(0xFFFFFFFF)).Elif(
                self._checking, crc.eq(crc[1:] ^ Mux(crc[0] ^ bits[0], CRC_POLYNOMIAL, 0))
            ),
        ]
        return crc

    def _receive(self, board: Board) -> None:
        byte, write = self.receiver.byte, self.write
        length, escaped = Signal(log2(FRAME_BYTES) + 1, reset_less=True), Signal()
        is_too_long = length[-1]
        strobe = self.wire(self.receiver.strobe & self.listening)
        is_sound = self.register((self._crc == CRC_RESIDUE) & ~is_too_long)
        holds_frame = Signal()
        plain = self.register(byte ^ Mux(escaped, ESCAPE_XOR, 0), 8)
        self.sync += [
            write.enable.eq(strobe & (byte != FLAG) & (byte != ESCAPE) & ~is_too_long),
            If(strobe, escaped.eq(byte == ESCAPE)),
            If(write.enable, length.eq(length + 1)),
            If(strobe & (byte == FLAG) & is_sound, self.listening.eq(0), holds_frame.eq(1)),
            If(strobe & (byte == FLAG) & ~is_sound, length.eq(0)),
            If(self.flag.re & self.flag.r, self.listening.eq(1), holds_frame.eq(0), length.eq(0)),
        ]
        self.comb += [
            self.received.status.eq(Mux(holds_frame, length, 0)),
            write.address.eq(length),
            write.data.eq(Replicate(plain, board.width)),
            write.mask.eq(self.wire(1, board.width) << length[: log2(board.width)]),
            self._restart.eq(strobe & (byte == FLAG) | self.flag.re),
            self._plain.eq(plain),
            self._plain_strobe.eq(write.enable),
        ]

    def _send(self) -> None:
        transmitter = self.transmitter
        word, bytes_left = Signal(32, reset_less=True), Signal(4)
        escaped, flag_waits = Signal(), Signal()
        byte = word[:8]
        needs_escape = self.wire(~escaped & ((byte == FLAG) | (byte == ESCAPE)))
        sends = self.wire(transmitter.ready & bytes_left[0])
        self.comb += [
            transmitter.strobe.eq(transmitter.ready & (bytes_left[0] | flag_waits)),
            transmitter.byte.eq(Mux(flag_waits, FLAG, Mux(needs_escape, ESCAPE, byte ^ Mux(escaped, ESCAPE_XOR, 0)))),
            If(sends & ~needs_escape, self._plain.eq(byte), self._plain_strobe.eq(1)),
            self.sending.status.eq(bytes_left[0] | flag_waits | self._checking),
        ]
        self.sync += [
            If(sends, escaped.eq(needs_escape), If(~needs_escape, word.eq(word[8:]), bytes_left.eq(bytes_left >> 1))),
            If(transmitter.ready, flag_waits.eq(0)),
            If(self.word.re, word.eq(self.word.r), bytes_left.eq(0b1111)),
            If(self.flag.re, flag_waits.eq(1)),
        ]
