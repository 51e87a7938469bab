"""`host label`."""

import argparse
from pathlib import Path

from edgeglyph.commands import add_model_options
from edgeglyph.errors import needs_extra

HELP = "label the words in photos with text_reader and PP-OCRv6, for training text_reader"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_label)
    parser.add_argument("photos", type=Path, help="a folder of photos; its labels.jsonl, if any, gives the outlines")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the labels")
    add_model_options(parser)


def _label(arguments: argparse.Namespace) -> int:
    with needs_extra("bench"):
        from edgeglyph_host.bench.peers import rapidocr_words
        from edgeglyph_host.labels.agreement import Labeller, label_folder

        peer = rapidocr_words(padded=False)
    labeller = Labeller(peer, arguments.model, arguments.engine, arguments.threads)
    agreed, seen = label_folder(labeller, arguments.photos, arguments.out)
    print(f"the readers agree on {agreed} of {seen} words; next: host train text_reader --data {arguments.out}")
    return 0
