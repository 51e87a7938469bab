"""The multiplier array and its weights: one square matrix times one word, every cycle."""

from collections.abc import Sequence

from migen import Cat, Signal

from edgeglyph_gateware.accelerator import multipliers
from edgeglyph_gateware.accelerator.sequencer import Transfer
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.hdl import Logic, Value, log2, split
from edgeglyph_gateware.isa import Op

Rows = Sequence[Sequence[Value]]


class MultiplierArray(Logic):
    """`sums` follow `activations` by `latency` cycles. `matrix` must be given `matrix_lead` cycles before them.

    With paired products each sum is too large by that of w[0] * w[1] + w[2] * w[3] + ..., which the compiler takes
    from the bias.
    """

    def __init__(self, board: Board, activations: Value, transfer: Transfer) -> None:
        self.matrix = Signal(log2(board.matrices))
        self._board = board
        rows = [self._weights(channel, transfer) for channel in range(board.width)]
        self.matrix_lead = 1
        if board.pairs_products:
            rows = [self.register(row) for row in rows]
            self.matrix_lead += 1
        weights = [self._signed_bytes(row) for row in rows]
        build = self._paired if board.pairs_products else self._direct
        self.sums = build(self._signed_bytes(activations), weights)
        self.latency = multipliers.LATENCY[board.family] + log2(board.width)

    def _signed_bytes(self, word: Value) -> list[Value]:
        return [self.wire(byte, signed=True) for byte in split(word, 8)]

    def _weights(self, channel: int, transfer: Transfer) -> Value:
        row, matrix = transfer.index[: log2(self._board.width)], transfer.index[log2(self._board.width) :]
        is_mine = transfer.brings(Op.LOAD_DIAGONALS) | transfer.brings(Op.LOAD_WEIGHTS) & (row == channel)
        data = split(transfer.unless_diagonal, 8)
        data[channel] = split(transfer.data, 8)[channel]
        return self.ram(self._board.matrices, (is_mine, matrix, Cat(*data)), self.matrix)

    def _direct(self, inputs: Sequence[Value], weights: Rows) -> list[Value]:
        pairs = [pair for row in weights for pair in zip(inputs, row, strict=True)]
        products = []
        for block in range(self._board.array_dsps):
            products += multipliers.two_in_ice40_dsp(self, *pairs[2 * block : 2 * block + 2])
        products += [multipliers.in_logic(self, *pair) for pair in pairs[len(products) :]]
        width = self._board.width
        return [self.sum_tree(products[start : start + width]) for start in range(0, len(products), width)]

    def _paired(self, inputs: Sequence[Value], weights: Rows) -> list[Value]:
        """a0 w0 + a1 w1 = (a0 + w1)(a1 + w0) - a0 a1 - w0 w1, in which a0 a1 is the same for every row."""
        evens = range(0, len(inputs), 2)
        factors = [[(inputs[i] + row[i + 1], inputs[i + 1] + row[i]) for i in evens] for row in weights]
        factors.append([(inputs[i], inputs[i + 1]) for i in evens])
        dsps_left = self._board.array_dsps
        totals = []
        for row_factors in factors:
            products = []
            for left, right in row_factors:
                multiply = multipliers.in_ecp5_dsp if dsps_left > 0 else multipliers.in_ecp5_logic
                products.append(multiply(self, left, right))
                dsps_left -= 1
            totals.append(self.sum_tree(products))
        *rows, shared = totals
        return [self.register(row - shared, len(row) + 1) for row in rows]
