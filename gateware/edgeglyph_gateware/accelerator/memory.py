"""The on-chip memory: a word at any byte address, every cycle."""

from migen import Array, Cat, Memory, Mux, Signal
from migen.fhdl.specials import NO_CHANGE

from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, log2, rotated, split


class Write:
    """Byte i of `data` and bit i of `mask` are for the address that is i modulo a word, from `address` on."""

    def __init__(self, board: Board) -> None:
        self.enable = Signal()
        self.address = Signal(log2(board.memory_bytes), reset_less=True)
        self.data = Signal(8 * board.width, reset_less=True)
        self.mask = Signal(board.width, reset_less=True)


class OnChipMemory(Logic):
    """Banks with an address each, so that a word may straddle two rows.

    `data` is the word at `read_address`, `latency` cycles after a cycle in which `can_read` was high.
    """

    def __init__(self, board: Board) -> None:
        self.write = Write(board)
        self.read_address = Signal(log2(board.memory_bytes))
        self.can_read = self.wire(~self.write.enable if board.single_port else 1, 1)
        # The UP5K's large memories are few and wide; the ECP5's are many and can be narrow.
        self._bank_bytes, banks = (board.width, 2) if board.single_port else (1, board.width)
        self._row_bytes = banks * self._bank_bytes
        self._board = board

        build = self._single_port_bank if board.single_port else self._dual_port_bank
        row = Cat(build(index) for index in range(banks))
        offset = self.delayed(self.read_address[: log2(self._row_bytes)], 2)
        self.latency = 3
        if not board.single_port:  # The ECP5's block RAM leaves little of a cycle, so the rotation gets its own.
            row, offset = self.register(row), self.register(offset)
            self.latency += 1
        row = self.wire(Array(rotated(split(row, 8), by) for by in range(4))[offset[:2]], len(row))
        coarse = Array(rotated(split(row, 32), by) for by in range(self._row_bytes // 4))[offset[2:]]
        self.data = self.register(coarse, 8 * board.width)

    def _row(self, address: Value, bank: int) -> Value:
        """The row in which `bank` holds its share of the word at `address`."""
        ahead = self.wire(address + (self._row_bytes - (bank + 1) * self._bank_bytes), len(address))
        return self.register(ahead[log2(self._row_bytes) :])

    def _single_port_bank(self, bank: int) -> Value:
        write, width = self.write, self._board.width
        memory = Memory(8 * width, self._board.memory_bytes // self._row_bytes)
        port = memory.get_port(write_capable=True, we_granularity=8, mode=NO_CHANGE)
        self.specials += memory, port
        offset = write.address[: log2(width)]
        is_first = write.address[log2(width)] == bank
        enables = Cat(write.enable & write.mask[byte] & (is_first == (offset <= byte)) for byte in range(width))
        self.comb += [
            port.adr.eq(self._row(self.wire(Mux(write.enable, write.address, self.read_address)), bank)),
            port.we.eq(self.register(enables)),
            port.dat_w.eq(self.register(write.data)),
        ]
        return port.dat_r

    def _dual_port_bank(self, bank: int) -> Value:
        write = self.write
        enable, data = self.register(write.enable & write.mask[bank]), self.register(split(write.data, 8)[bank])
        depth = self._board.memory_bytes // self._row_bytes
        return self.ram(depth, (enable, self._row(write.address, bank), data), self._row(self.read_address, bank))
