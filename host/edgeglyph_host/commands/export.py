"""`host export`."""

import argparse
from pathlib import Path

from edgeglyph_host.errors import needs_extra

HELP = "write int8 models with their cards"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_export)
    add = parser.add_argument
    add("--target", choices=("pi",), required=True)
    add("--model", action="append", default=[], metavar="NAME_OR_FILE", help="a run or a name (default: all shipped)")
    add("--out", type=Path, metavar="DIR", help="default: export/TARGET")


def _export(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.export import export_for_pi

    out = arguments.out or Path("export", arguments.target)
    for folder in export_for_pi(arguments.model, out):
        print(f"wrote {folder}")
    print(f"use with: edgeglyph plates --model {out} PHOTO")
    return 0
