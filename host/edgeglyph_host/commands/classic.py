"""`host classic`."""

import argparse
import json
from pathlib import Path

import edgeglyph
from edgeglyph.arrays import Pixels
from edgeglyph.commands import positive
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

    pdf = papers.add_parser("pdf", help="thinning, four sets of features, and a BPNN and an SVM, on PDFs")
    pdf.set_defaults(run=_pdf)
    pdf.add_argument("--data", required=True, type=Path, metavar="DIR", help="PDFs that hold their own text")
    pdf.add_argument("--count", type=positive(int), default=800, help="characters from each file (default: 800)")

    fuzzy = papers.add_parser("fuzzy", help="histogram, fuzzy edges, segmentation, and a network with ANFIS")
    fuzzy.set_defaults(run=_fuzzy)
    add = fuzzy.add_argument
    add("kind", choices=("plates", "words"), help="what the crops show")
    add("--data", action="append", required=True, type=Path, metavar="PATH", help="labels to learn from; may repeat")
    add("--test", action="append", required=True, type=Path, metavar="PATH", help="labels to score on; may repeat")
    add("--count", type=positive(int), default=6000, help="pictures from each set, at most (default: 6000)")


def _pdf(arguments: argparse.Namespace) -> int:
    with needs_extra("classic"):
        from edgeglyph_host.classic.pdf import run

    print(json.dumps(run(arguments.data, arguments.count), indent=1))
    return 0


def _fuzzy(arguments: argparse.Namespace) -> int:
    with needs_extra("classic"):
        from edgeglyph_host.classic.fuzzy import run

    reader = edgeglyph.PlateReader() if arguments.kind == "plates" else edgeglyph.TextReader()

    def ours(crop: Pixels) -> str:
        return "".join(reading.text for reading in reader.read(crop, cropped=True))

    print(json.dumps(run(arguments.data, arguments.test, arguments.count, ours), indent=1))
    return 0


def _equations(arguments: argparse.Namespace) -> int:
    with needs_extra("classic"):
        from edgeglyph_host.classic.equations import run

    print(json.dumps(run(arguments.data, arguments.hands, arguments.out), indent=1))
    return 0
