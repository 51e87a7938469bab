"""`host sim`."""

import argparse

from edgeglyph.commands import printable
from edgeglyph.errors import needs_extra
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.fpga import say
from edgeglyph_host.fpga.options import add_board_option

HELP = "start a simulated FPGA board, and print its serial port"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_sim)
    add_board_option(parser)
    parser.add_argument(
        "--model", action="append", default=[], metavar="NAME_OR_FILE", help="for its flash (default: all shipped)"
    )


def _sim(arguments: argparse.Namespace) -> int:
    with needs_extra("fpga"):
        from edgeglyph_gateware.simulator import SimulatedBoard
        from edgeglyph_host.compiler.program import flash_image
        from edgeglyph_host.fpga.models import compile_models

    board = BOARDS[arguments.board]
    programs = compile_models(board, arguments.model)
    with SimulatedBoard(board, flash_image(board, programs), progress=say) as simulator:
        print(simulator.port, flush=True)
        names = printable(", ".join(program.name for program in programs))
        say(f"a simulated {board.name} holds {names}; use --engine fpga:{simulator.port}, and Ctrl-C to stop")
        simulator.wait()
