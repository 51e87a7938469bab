"""`host flash`."""

import argparse
from pathlib import Path

from edgeglyph.errors import needs_extra
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.flashing.steps import Steps

HELP = "put an export on an FPGA board or a Pico, or install on a Pi; then verify and test it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    targets = parser.add_subparsers(required=True, metavar="TARGET")
    fpga = targets.add_parser("fpga", help="an iCEBreaker or a ULX3S, over USB")
    mcu = targets.add_parser("mcu", help="a Raspberry Pi Pico with MicroPython, over USB")
    pi = targets.add_parser("pi", help="a Raspberry Pi, over SSH")
    for target, name in (fpga, "fpga"), (mcu, "mcu"):
        add = target.add_argument
        add("folder", nargs="?", type=Path, default=Path("export", name), metavar="DIR", help="default: %(default)s")
        add("--port", metavar="DEVICE", help="the board's serial port, if several are plugged in")
        add("--check", action="store_true", help="write nothing: only test that the board holds this export")
    fpga.add_argument("--board", type=str.lower, choices=BOARDS, help="what the board is, if it does not say so itself")
    pi.add_argument("destination", metavar="[USER@]HOST")
    pi.add_argument("--checkout", type=Path, default=Path(), metavar="DIR", help="what to install (default: here)")
    for target, run in (fpga, _fpga), (mcu, _mcu), (pi, _pi):
        target.set_defaults(run=run)
        target.add_argument("--dry-run", action="store_true", help="print the commands, and touch no board")


def _fpga(arguments: argparse.Namespace) -> int:
    with needs_extra("fpga"):
        from edgeglyph_host.flashing.fpga import flash_fpga

    flash_fpga(Steps(arguments.dry_run), arguments.folder, arguments.port, arguments.board, writes=not arguments.check)
    return 0


def _mcu(arguments: argparse.Namespace) -> int:
    with needs_extra("mcu"):
        from edgeglyph_host.flashing.mcu import flash_mcu

    flash_mcu(Steps(arguments.dry_run), arguments.folder, arguments.port, writes=not arguments.check)
    return 0


def _pi(arguments: argparse.Namespace) -> int:
    from edgeglyph_host.flashing.pi import flash_pi

    flash_pi(Steps(arguments.dry_run), arguments.destination, arguments.checkout)
    return 0
