"""The key grids in a terminal, as latching keys on a modelled Pico."""

import contextlib
import curses
from collections import deque

from edgeglyph_host.mcu.modelled import ModelledPico

HELP_LINES = (
    "Click a key, or move with the arrows and press space.",
    "Type a character to draw it. + - x calculate, c clears, q quits.",
)
_SETTLE_MS = 100
_LOG_LINES = 4
_TOP, _LEFT, _KEY_CELLS, _GAP_CELLS = 2, 2, 3, 4
_MOVES = {curses.KEY_LEFT: (-1, 0), curses.KEY_RIGHT: (1, 0), curses.KEY_UP: (0, -1), curses.KEY_DOWN: (0, 1)}


class Panel:
    """It only closes contacts. All that it shows in `log` is what the firmware printed."""

    def __init__(self, pico: ModelledPico) -> None:
        self._pico, self.matrix, self._glyphs = pico, pico.setup.matrix, pico.setup.keypad.glyphs
        self.column = self.row = 0
        self.log = deque(pico.run(_SETTLE_MS), _LOG_LINES)

    def is_down(self, column: int, row: int) -> bool:
        return (self.matrix.rows[row], self.matrix.columns[column]) in self._pico.contacts

    def move(self, across: int, down: int) -> None:
        self.column = (self.column + across) % len(self.matrix.columns)
        self.row = (self.row + down) % len(self.matrix.rows)

    def push(self) -> None:
        """The key under the cursor."""
        if self.row < self._glyphs.height:
            self._pico.contacts ^= {(self.matrix.rows[self.row], self.matrix.columns[self.column])}
            self._settle()
        elif self.column < len(self.matrix.operators):
            self._operate(self.matrix.operators[self.column])

    def type(self, character: str) -> bool:
        """Returns whether it means anything."""
        operator = {"*": "x", "c": "C", "C": ""}.get(character, character)
        if operator and operator in self.matrix.operators:
            self._operate(operator)
        elif character in self._glyphs.alphabet:
            self._draw(character)
        else:
            return False
        return True

    def _draw(self, character: str) -> None:
        side = self.column // self.matrix.width
        for pixel, is_on in enumerate(self._glyphs.patterns[self._glyphs.alphabet.index(character)]):
            (self._pico.contacts.add if is_on else self._pico.contacts.discard)(self.matrix.pixel_key(side, pixel))
        self.move(self.matrix.width, 0)
        self._settle()

    def _operate(self, operator: str) -> None:
        if operator == "C":
            self._pico.contacts.clear()
            self.column = self.row = 0
        self.log += self._pico.press(self.matrix.operator_key(operator))
        self._settle()

    def _settle(self) -> None:
        self.log += self._pico.run(_SETTLE_MS)


def interact(screen: curses.window, panel: Panel, title: str) -> None:
    curses.mousemask(curses.BUTTON1_PRESSED)
    curses.mouseinterval(0)
    while True:
        _paint(screen, panel, title)
        key = screen.get_wch()
        if key in ("q", "\x04"):
            return
        if key in (" ", "\n"):
            panel.push()
        elif isinstance(key, str):
            panel.type(key)
        elif key in _MOVES:
            panel.move(*_MOVES[key])
        elif key == curses.KEY_MOUSE:
            with contextlib.suppress(curses.error):  # Some other button.
                _click(panel, *curses.getmouse()[1:3])


def _keys(panel: Panel) -> dict[tuple[int, int], tuple[int, int]]:
    """Each key's column and row, with its place on the screen."""
    matrix, last_row = panel.matrix, len(panel.matrix.rows) - 1
    return {
        (column, row): (
            _LEFT + _KEY_CELLS * column + (_GAP_CELLS * (column // matrix.width) if row < last_row else 0),
            _TOP + row + (row == last_row),
        )
        for column in range(len(matrix.columns))
        for row in range(last_row + (column < len(matrix.operators)))
    }


def _click(panel: Panel, x: int, y: int) -> None:
    for key, (left, top) in _keys(panel).items():
        if y == top and left <= x < left + _KEY_CELLS:
            panel.column, panel.row = key
            panel.push()


def _paint(screen: curses.window, panel: Panel, title: str) -> None:
    def put(x: int, y: int, text: str, style: int = curses.A_NORMAL) -> None:
        with contextlib.suppress(curses.error):  # The window is too small for it.
            screen.addstr(y, x, text, style)

    screen.erase()
    put(_LEFT, 0, title, curses.A_BOLD)
    rows, places = len(panel.matrix.rows), _keys(panel)
    for (column, row), place in places.items():
        if row == rows - 1:
            put(*place, f"[{panel.matrix.operators[column]}]")
        else:
            put(*place, *((" # ", curses.A_REVERSE) if panel.is_down(column, row) else (" . ", curses.A_DIM)))
    for index, line in enumerate(panel.log):
        put(_LEFT, _TOP + rows + 2 + index, line, curses.A_BOLD if index == len(panel.log) - 1 else curses.A_DIM)
    for index, line in enumerate(HELP_LINES):
        put(_LEFT, _TOP + rows + 3 + _LOG_LINES + index, line)
    x, y = places.get((panel.column, panel.row), (_LEFT + _KEY_CELLS * panel.column, _TOP + rows))
    with contextlib.suppress(curses.error):
        screen.move(y, x + 1)
