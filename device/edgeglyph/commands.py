"""What the `edgeglyph` and `host` commands share: options, errors and exit codes."""

import argparse
import io
import math
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgeglyph.errors import EdgeglyphError
from edgeglyph.native import STANDARD_ERROR
from edgeglyph.readers.kannada.script import CHOICES
from edgeglyph.readers.plates.reader import PlateReader

if TYPE_CHECKING:
    from edgeglyph import DigitReader, KannadaReader, MathsReader, PageReader, TextReader

EXIT_BAD_INPUT = 1
EXIT_CANNOT_RUN = 2
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run the chosen subcommand's `run`, and turn known faults into one line and an exit code."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # Closed by whatever started us. Opened in this order, each regains its number.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names need not be valid text.
    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again at exit.
        return EXIT_PIPE_CLOSED
    except (EdgeglyphError, OSError) as error:
        print(f"{parser.prog}: {printable(str(error))}", file=sys.stderr)
        return EXIT_CANNOT_RUN
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return status


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(line: str, *, to_errors: bool = False, end: str = "\n") -> None:
    with STANDARD_ERROR:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)  # Clears the progress bar, which redraws itself.
        print(line, end=end, file=sys.stderr if to_errors else sys.stdout, flush=True)


def positive(kind: Callable[[str], float], *, or_zero: bool = False) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not (0 < value < math.inf or (or_zero and value == 0)):
            raise argparse.ArgumentTypeError(f"must be {'0 or more' if or_zero else 'above 0'}, not {text}")
        return value

    return number


def add_plate_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--region", metavar="CODES", help="the formats to expect, such as de, us or de,nl (see: edgeglyph regions)")
    add("--region-file", type=Path, metavar="FILE", help="your own formats, in TOML")
    add_model_options(parser)


def add_kannada_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=CHOICES, help="the Kannada characters to expect (default: all)")


def add_text_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--detail", type=positive(float), metavar="N", help="up to 4, for small words (default: 1)")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", action="append", default=[], metavar="PATH", help="use an exported model instead; may repeat")
    add("--threads", type=positive(int), default=1, metavar="N", help="cores to use (default: 1)")
    add("--engine", default="litert", help="what runs the networks: litert (the default) or fpga:PORT")


def plate_reader_from(arguments: argparse.Namespace) -> PlateReader:
    return PlateReader(
        region=arguments.region,
        region_file=arguments.region_file,
        models=arguments.model,
        threads=arguments.threads,
        engine=arguments.engine,
    )


def text_reader_from(arguments: argparse.Namespace) -> "TextReader":
    from edgeglyph import TextReader

    detail = arguments.detail or 1
    return TextReader(detail=detail, models=arguments.model, threads=arguments.threads, engine=arguments.engine)


def page_reader_from(arguments: argparse.Namespace) -> "PageReader":
    from edgeglyph import PageReader

    force_ocr = getattr(arguments, "force_ocr", True)  # Scores are always of the OCR.
    return PageReader(force_ocr=force_ocr, models=arguments.model, threads=arguments.threads, engine=arguments.engine)


def digit_reader_from(arguments: argparse.Namespace) -> "DigitReader":
    from edgeglyph import DigitReader

    return DigitReader(models=arguments.model, threads=arguments.threads, engine=arguments.engine)


def kannada_reader_from(arguments: argparse.Namespace) -> "KannadaReader":
    from edgeglyph import KannadaReader

    return KannadaReader(arguments.only, models=arguments.model, threads=arguments.threads, engine=arguments.engine)


def maths_reader_from(arguments: argparse.Namespace) -> "MathsReader":
    from edgeglyph import MathsReader

    return MathsReader(models=arguments.model, threads=arguments.threads, engine=arguments.engine)
