"""Options that the FPGA commands share."""

import argparse

from edgeglyph_gateware.boards import BOARDS, DEFAULT_BOARD


def add_board_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--board", type=str.lower, choices=BOARDS, default=DEFAULT_BOARD, help="default: %(default)s")
