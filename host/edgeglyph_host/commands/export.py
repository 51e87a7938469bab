"""`host export`."""

import argparse
from pathlib import Path

from edgeglyph.commands import printable
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.errors import needs_extra
from edgeglyph_host.fpga.options import add_board_option

HELP = "write models in the form that a Pi or an FPGA board runs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_export)
    add = parser.add_argument
    add("--target", choices=_TARGETS, required=True)
    add("--model", action="append", default=[], metavar="NAME_OR_FILE", help="may repeat (default: all shipped)")
    add_board_option(parser)
    add("--out", type=Path, metavar="DIR", help="default: export/TARGET")


def _export(arguments: argparse.Namespace) -> int:
    _TARGETS[arguments.target](arguments, arguments.out or Path("export", arguments.target))
    return 0


def _for_pi(arguments: argparse.Namespace, out: Path) -> None:
    with needs_extra("host"):
        from edgeglyph_host.export import export_for_pi

    for folder in export_for_pi(arguments.model, out):
        print(f"wrote {folder}")
    print(f"use with: edgeglyph plates --model {out} PHOTO")


def _for_fpga(arguments: argparse.Namespace, out: Path) -> None:
    with needs_extra("fpga"):
        from edgeglyph_host.fpga.export import export_for_fpga

        report = export_for_fpga(BOARDS[arguments.board], arguments.model, out)
    print(f"{report['board']}: runs at {report['clock_hz'] / 1e6:g} MHz, of a possible {report['fmax_hz'] / 1e6:.1f}")
    for model in report["models"]:
        print(f"{printable(model['name'])}: about {model['elapsed_ms']:.3g} ms")
    print(f"wrote {out}")


_TARGETS = {"pi": _for_pi, "fpga": _for_fpga}
