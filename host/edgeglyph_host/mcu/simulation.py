"""A keypad model on the simulated SoC, and how long it takes there."""

import numpy as np

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.link import BoardError
from edgeglyph.engines.fpga.protocol import Calculation, Command, Header, Sender
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.compiler.program import Program, flash_image
from edgeglyph_host.fpga import say
from edgeglyph_host.mcu.modelled import BoardLine
from edgeglyph_host.mcu.network import KEY_DOWN, KEY_UP, KeypadModel

_LONGEST_MS = 25


def simulated_board(board: Board, model: KeypadModel) -> SimulatedBoard:
    return SimulatedBoard(board, flash_image(board, [Program(board, model.name, model.file)]), progress=say)


def round_trip_ms(board: Board, line: BoardLine, model: KeypadModel) -> float:
    """In simulated time, from a calculation's first bit until its reply is out: at most 0.1 ms too much.

    A busy board is deaf, so a train of numbered requests serves as the clock: the first that it answers tells the time.
    """
    grid = np.where(model.glyphs.patterns[-1], KEY_DOWN, KEY_UP).astype(np.int8).tobytes()
    inputs = 2 * (grid + bytes(-len(grid) % protocol.ALIGNMENT_BYTES))
    header = Header(protocol.VERSION, Command.CALCULATE, Sender.PICO, token=1, value=protocol.model_id(model.sha256))
    train = protocol.encode(header, bytes(Calculation(ord("x"), model.margin)) + inputs)
    line(train)  # This one also loads the model.
    byte_ms = 10 * 1000 * board.cycles_per_bit(simulated=True) / board.clock_hz
    # Where the line is simulated faster than it runs, the request's and the reply's bytes are short of this.
    lacking_ms = (len(train) + len(line(train))) * (10 * 1000 / protocol.BAUD - byte_ms)
    while len(train) * byte_ms < _LONGEST_MS:
        train += protocol.encode(Header(protocol.VERSION, Command.HELLO, Sender.HOST, token=1, offset=len(train)))
    line.serial.write(train)
    for reply, _ in line.replies():
        if reply.sender == Sender.HOST:
            return float((reply.offset + 1) * byte_ms + lacking_ms)
    raise BoardError(f"the simulated {board.name} took more than {_LONGEST_MS} ms")
