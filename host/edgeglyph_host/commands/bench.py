"""`host bench`."""

import argparse
import json
from pathlib import Path

import cv2

from edgeglyph.commands import (
    add_plate_options,
    add_text_options,
    page_reader_from,
    plate_reader_from,
    positive,
    text_reader_from,
)
from edgeglyph.errors import EdgeglyphError, needs_extra

HELP = "time edgeglyph beside its peers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_bench)
    add = parser.add_argument
    add("reader", nargs="?", choices=("plates", "text", "page"), default="plates", help="default: plates")
    add("--data", action="append", type=Path, metavar="PATH", help="labelled pictures; may repeat")
    add("--rounds", type=positive(int), help="passes over the pictures (default: 5 for plates, else 1)")
    add("--count", type=positive(int), metavar="N", help="for text and page: only this many pictures of each set")
    add("--json", action="store_true")
    add_text_options(parser)
    add_plate_options(parser)


def _bench(arguments: argparse.Namespace) -> int:
    with needs_extra("host"):
        from edgeglyph_host.bench import plates, text

    if arguments.reader != "plates" and not arguments.data:
        raise EdgeglyphError(f"host bench {arguments.reader} needs --data")
    cv2.setNumThreads(arguments.threads)
    for data in arguments.data or [None]:
        if arguments.reader == "plates":
            report = plates.run_bench(plate_reader_from(arguments), data, arguments.rounds or 5)
        elif arguments.reader == "text":
            report = text.bench_text(text_reader_from(arguments), data, arguments.count, arguments.rounds or 1)
        else:
            report = text.bench_pages(page_reader_from(arguments), data, arguments.count, arguments.rounds or 1)
        report["threads"] = arguments.threads
        describe = plates.describe if arguments.reader == "plates" else text.describe
        print(json.dumps(report) if arguments.json else describe(report), flush=True)
    return 0
