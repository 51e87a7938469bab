"""`host export`."""

import argparse
import shlex
from pathlib import Path

from edgeglyph.commands import positive, printable
from edgeglyph.errors import EdgeglyphError, needs_extra
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.fpga.options import add_board_option

HELP = "write models in the form that a Pi, an FPGA board or a Pico runs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_export)
    add = parser.add_argument
    add("--target", choices=_TARGETS, required=True)
    add("--model", action="append", default=[], metavar="NAME_OR_FILE", help="may repeat (default: all shipped)")
    add_board_option(parser)
    add("--out", type=Path, metavar="DIR", help="default: export/TARGET")
    add = parser.add_argument_group("for --target mcu").add_argument
    add("--keys", type=str.lower, choices=("toggle", "held"), help="held keys need diodes (default: toggle)")
    add("--camera", type=_region, metavar="LEFT,TOP,WIDTH,HEIGHT", help="read the number in this part of the picture")
    add("--digits", type=positive(int), metavar="N", help="for a meter: the camera's region is N equal cells")


def _region(text: str) -> tuple[int, ...]:
    numbers = text.replace(",", " ").split()
    if len(numbers) != 4 or not all(map(str.isdecimal, numbers)):
        raise argparse.ArgumentTypeError(f"give four whole numbers of pixels, such as 0,80,320,80, not {text!r}")
    return tuple(map(int, numbers))


def _export(arguments: argparse.Namespace) -> int:
    if arguments.target != "mcu" and (arguments.keys or arguments.camera or arguments.digits):
        raise EdgeglyphError("--keys, --camera and --digits are for --target mcu")
    _TARGETS[arguments.target](arguments, arguments.out or Path("export", arguments.target))
    return 0


def _for_pi(arguments: argparse.Namespace, out: Path) -> None:
    with needs_extra("host"):
        from edgeglyph_host.export import export_for_pi

    folders = export_for_pi(arguments.model, out)
    for folder in folders:
        print(f"wrote {folder}")
    kinds = {folder.name.partition("_")[0] for folder in folders}
    reader = "plates" if "plate" in kinds else min(kinds)
    use = f"host keypad --model {folders[0]}" if reader == "keypad" else f"edgeglyph {reader} --model {out} PHOTO"
    print(f"use with: {use}")


def _for_fpga(arguments: argparse.Namespace, out: Path) -> None:
    with needs_extra("fpga"):
        from edgeglyph_host.fpga.export import export_for_fpga

        report = export_for_fpga(BOARDS[arguments.board], arguments.model, out)
    print(f"{report['board']}: runs at {report['clock_hz'] / 1e6:g} MHz, of a possible {report['fmax_hz'] / 1e6:.1f}")
    for model in report["models"]:
        print(f"{printable(model['name'])}: about {model['elapsed_ms']:.3g} ms")
    print(f"wrote {out}")


def _for_mcu(arguments: argparse.Namespace, out: Path) -> None:
    if arguments.digits and not arguments.camera:
        raise EdgeglyphError("--digits needs --camera")
    if arguments.keys and arguments.camera:
        raise EdgeglyphError("the Pico reads either the keys or the camera; leave out --keys or --camera")
    with needs_extra("mcu"):
        from edgeglyph_host.mcu.export import export_for_mcu
        from edgeglyph_host.mcu.sources import Region, Setup, choose_models

    region = Region(*arguments.camera) if arguments.camera else None
    setup = Setup(*choose_models(arguments.model), arguments.keys != "held", region, arguments.digits or 0)
    export_for_mcu(setup, out)
    if not region:
        for name, pins in ("columns", setup.matrix.columns), ("rows", setup.matrix.rows):
            print(f"{name}: {' '.join(f'GP{pin}' for pin in pins)}")
    print(f"wrote {out}; next: host flash mcu {shlex.quote(str(out))}")


_TARGETS = {"pi": _for_pi, "fpga": _for_fpga, "mcu": _for_mcu}
