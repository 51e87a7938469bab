"""`host classic`."""

import argparse
import json
from pathlib import Path

from edgeglyph.errors import needs_extra

HELP = "run and score a paper's own method"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    papers = parser.add_subparsers(required=True, metavar="PAPER")
    equations = papers.add_parser("equations", help="which of five handwritten equations a picture shows")
    equations.set_defaults(run=_equations)
    add = equations.add_argument
    add("--data", action="append", required=True, type=Path, metavar="PATH", help="labelled maths; may repeat")
    add("--hands", type=Path, metavar="PATH", help="first rewrite the equations with the symbols of these writers")
    add("--out", type=Path, default=Path("misses"), metavar="DIR", help="for the confusion plot (default: misses)")


def _equations(arguments: argparse.Namespace) -> int:
    with needs_extra("classic"):
        from edgeglyph_host.classic.equations import run

    print(json.dumps(run(arguments.data, arguments.hands, arguments.out), indent=1))
    return 0
