"""Lays a program out in memory: which blocks stay on the chip, the jumps between them, and the checksums."""

import ctypes
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from edgeglyph_gateware import isa
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.isa import Op, Space
from edgeglyph_host.compiler.commands import Block, Command, load
from edgeglyph_host.compiler.timing import job_cycles, outside_cycles_per_word


def word_sum(data: bytes) -> int:
    return int(np.frombuffer(data, "<u4").sum(dtype=np.uint32))


def balanced(record: ctypes.Structure) -> bytes:
    """With its `balance` field set."""
    record.balance = 0
    record.balance = -word_sum(bytes(record)) % (1 << 32)
    return bytes(record)


def encode(board: Board, commands: Sequence[Command]) -> bytes:
    """Whole words. A transfer or a jump is the last command of its word."""
    code = bytearray()
    for command in commands:
        code += isa.command(command.op, command.value).to_bytes(4, "little")
        if command.op in (*isa.TRANSFERS, Op.JUMP):
            code += bytes(-len(code) % board.width) + command.data
    return bytes(code + bytes(-len(code) % board.width))


def ended(board: Board, commands: Sequence[Command], mailbox: isa.Mailbox, earlier_sum: int = 0) -> bytes:
    """These commands and then a stop, at which they and what came earlier add up to 0."""
    commands = [*commands, *load(board, Op.LOAD_MEMORY, isa.MAILBOX_ADDRESS // board.width, bytes(mailbox))]

    def with_balance(balance: int) -> bytes:
        return encode(board, [*commands, *load(board, Op.SKIP, 0, balance.to_bytes(4, "little")), Command(Op.END)])

    return with_balance(-(earlier_sum + word_sum(with_balance(0))) % (1 << 32))


def choose_on_chip(board: Board, blocks: Sequence[Block], room_bytes: int) -> list[bool]:
    """Those blocks whose fetching would be least hidden behind the job before them."""
    stop_bytes = len(ended(board, [], isa.Mailbox()))
    sizes = [len(encode(board, block.commands)) + (stop_bytes if block.softmax else 0) for block in blocks]
    work = [sum(job_cycles(board, command.job) for command in block.commands if command.job) for block in blocks]
    hidden = [
        before / (size / board.width * outside_cycles_per_word(board))
        for before, size in zip([0, *work], sizes, strict=False)
    ]
    # A layer's blocks stay together, since each change of place costs a jump.
    layers = [list(run) for _, run in itertools.groupby(range(len(blocks)), lambda index: blocks[index].layer)]
    on_chip = [False] * len(blocks)
    room_bytes -= stop_bytes
    shares, weights = np.minimum(hidden, 1.5), np.array(sizes)
    for indices in sorted(layers, key=lambda indices: np.average(shares[indices], weights=weights[indices])):
        room_bytes -= board.width
        for index in indices:
            room_bytes -= sizes[index]
            on_chip[index] = room_bytes >= 0
    return on_chip


class Layout:
    """A program in two parts: `inside` goes on the chip at a byte address, and `outside` is run from where it lies."""

    def __init__(self, board: Board, blocks: Sequence[Block], on_chip: Sequence[bool], model_id: int) -> None:
        self._board, self._model_id = board, model_id
        self._runs = list(_runs(blocks, on_chip))
        self._sizes = [len(code) for code in self._code([0] * len(self._runs))]

    def at(self, inside_byte: int, outside_address: int) -> tuple[int, bytes, bytes]:
        """The address to start at, and the two parts."""
        ends = {True: isa.address(Space.MEMORY, inside_byte // self._board.width), False: outside_address}
        addresses, parts = [], {True: bytearray(), False: bytearray()}
        for size, (_, is_inside) in zip(self._sizes, self._runs, strict=True):
            addresses.append(ends[is_inside])
            ends[is_inside] += size // self._board.width
        for code, (_, is_inside) in zip(self._code(addresses), self._runs, strict=True):
            parts[is_inside] += code
        return addresses[0], bytes(parts[True]), bytes(parts[False])

    def _code(self, addresses: Sequence[int]) -> Iterator[bytes]:
        earlier_sum = 0
        for (run, _), following in itertools.zip_longest(self._runs, addresses[1:]):
            if not run.softmax and following is not None:
                code = encode(self._board, [*run.commands, Command(Op.JUMP, following)])
            else:
                request = {"request": isa.Request.SOFTMAX, **vars(run.softmax)} if run.softmax else {}
                code = ended(
                    self._board,
                    run.commands,
                    isa.Mailbox(resume_address=following or 0, model=self._model_id, **request),
                    earlier_sum,
                )
            earlier_sum += word_sum(code)
            yield code


def _runs(blocks: Sequence[Block], on_chip: Sequence[bool]) -> Iterator[tuple[Block, bool]]:
    """Blocks joined up to each change of place or stop."""
    run, is_inside = Block(""), bool(on_chip and on_chip[0])
    for block, is_on_chip in zip(blocks, on_chip, strict=True):
        if run.softmax or is_on_chip != is_inside:
            yield run, is_inside
            run, is_inside = Block(""), is_on_chip
        run.commands += block.commands
        run.softmax = block.softmax
    yield run, is_inside
