"""The `host` command."""

import argparse
import importlib
import pkgutil
from collections.abc import Sequence

from edgeglyph.commands import run_command
from edgeglyph_host import commands


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("host", description="Train, score and export edgeglyph's models.")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{name}")
        command.add_arguments(subcommands.add_parser(name, help=command.HELP))
    return run_command(parser, argv)
