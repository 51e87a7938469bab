"""`host keypad`."""

import argparse
import contextlib
import sys
from typing import TYPE_CHECKING

from edgeglyph.cards import load_cards
from edgeglyph.commands import printable
from edgeglyph.errors import EdgeglyphError, needs_extra
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.fpga.options import add_board_option

if TYPE_CHECKING:
    from edgeglyph_host.mcu.network import KeypadModel
    from edgeglyph_host.mcu.terminal import Panel

HELP = "try the keypad calculator with no hardware, or score its model"

_FLIPS = (0,), (1,), (2,), (3,), (2, 3), (1, 2, 3)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_keypad)
    add = parser.add_argument
    add("--model", default="keypad", metavar="NAME_OR_FOLDER", help="keypad (the default), keypad_5x7, or your own")
    add("--no-fpga", action="store_true", help="leave the FPGA out, so that the Pico works alone")
    add("--score", action="store_true", help="print its accuracy and the SoC's time instead")
    add_board_option(parser)


def _keypad(arguments: argparse.Namespace) -> int:
    with needs_extra("mcu"):
        from edgeglyph_host.mcu.modelled import BoardLine, ModelledPico, find_micropython
        from edgeglyph_host.mcu.sources import Setup, choose_models
        from edgeglyph_host.mcu.terminal import Panel

    if not any("glyphs" in card.fields for card in load_cards(arguments.model)):
        raise EdgeglyphError(f"{arguments.model} is not a keypad model")
    setup, board = Setup(*choose_models([arguments.model]), keys_toggle=False), BOARDS[arguments.board]
    if arguments.score:
        _print_scores(setup.keypad)
    else:
        find_micropython()  # Before any time goes into the simulator.
    with contextlib.ExitStack() as stack:
        line = None
        if not arguments.no_fpga:
            with needs_extra("fpga"):
                from edgeglyph_host.mcu.simulation import round_trip_ms, simulated_board

                simulator = stack.enter_context(simulated_board(board, setup.keypad))
            line = stack.enter_context(contextlib.closing(BoardLine(simulator.port)))
        if not arguments.score:
            panel = Panel(stack.enter_context(ModelledPico(setup, line)).start())
            _operate(panel, f"The Pico's firmware, {f'wired to a simulated {board.name}' if line else 'alone'}")
        elif line:
            print(f"request to reply on a simulated {board.name}: {round_trip_ms(board, line, setup.keypad):.1f} ms")
    return 0


def _operate(panel: "Panel", title: str) -> None:
    """From a pipe, each line is typed, and the firmware's last words on it are printed."""
    import curses

    from edgeglyph_host.mcu.terminal import interact

    if sys.stdin.isatty():
        try:
            curses.wrapper(interact, panel, title)
        except curses.error as error:
            raise EdgeglyphError(f"this terminal cannot show the keys ({error}); try: echo 7x8 | host keypad") from None
        return
    for line in filter(str.strip, sys.stdin):
        for character in "c" + "".join(line.split()).removesuffix("="):
            if not panel.type(character):
                raise EdgeglyphError(f"{character!r} is neither an operator nor one of this model's characters")
        print(panel.log[-1], flush=True)


def _print_scores(model: "KeypadModel") -> None:
    from edgeglyph_host.tasks.keypad.scores import score

    glyphs = model.glyphs
    for characters in dict.fromkeys([glyphs.alphabet, glyphs.alphabet[:10] if glyphs.has_digits else glyphs.alphabet]):
        print(f"{printable(characters)}\nflipped  patterns   right   limit  unsure  sure but wrong")
        for flips in _FLIPS:
            patterns, *shares = score(glyphs, model.scores, flips, characters).values()
            print(f"{','.join(map(str, flips)):7} {patterns:9}", *(f"{share:6.2f}%" for share in shares))
