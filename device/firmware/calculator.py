"""The keypad calculator. The FPGA answers when it can, and otherwise the Pico does."""

import time

from . import answers
from .display import ANSWER_PAGE, STATUS_PAGE, Display
from .keys import Keys
from .link import WAITING, problem
from .network import Network
from .protocol import STATUS_OK
from .settings import ALPHABET, COLUMN_PINS, HAS_DIGITS, WIDTH
from .text import Line


class Calculator:
    def __init__(self, display: Display) -> None:
        self._display, self._keys, self._link = display, Keys(), answers.open_link()
        self._network, self._own_answer, self._line = Network(), bytearray(answers.END), Line()
        self._is_drawn = bytearray(len(COLUMN_PINS) // WIDTH)  # For each grid.
        self._operation = 0
        self._status = WAITING  # How the latest exchange ended.
        self._has_news, self._is_waiting, self._is_shown = True, False, False

    def step(self) -> None:
        """One scan. It never waits for the FPGA."""
        time.sleep_ms(1)
        self._has_news = self._keys.scan() or self._has_news
        if self._is_waiting:
            self._listen()
        # A busy FPGA is deaf, so news waits for its reply.
        if self._has_news and (self._is_shown or not self._is_waiting):
            self._ask()
        elif self._is_shown:
            self._display.send_a_page()

    def _ask(self) -> None:
        keys, request = self._keys, self._link.request
        for side in range(2):
            is_drawn = answers.put_grid(request, answers.INPUTS[side], keys.grids[side])
            if side < len(self._is_drawn):
                self._is_drawn[side] = is_drawn
        self._operation = keys.operation
        can_calculate = HAS_DIGITS and self._is_drawn[0] and self._is_drawn[-1]
        request[answers.OPERATION] = self._operation if can_calculate else 0
        self._link.send()
        self._has_news, self._is_waiting, self._is_shown = False, True, False
        # Once the FPGA has failed, the request only finds out whether it is back.
        if self._status != STATUS_OK and self._status != WAITING:
            self._answer_alone()

    def _listen(self) -> None:
        status = self._link.poll()
        if status == WAITING:
            return
        self._is_waiting = False
        if status != self._status:
            self._status = status
            self._announce()
        if self._is_shown:
            return
        if status == STATUS_OK:
            self._show(self._link.reply)
        else:
            self._answer_alone()

    def _answer_alone(self) -> None:
        answers.calculate(self._network, self._link.request, self._own_answer)
        self._show(self._own_answer)

    def _announce(self) -> None:
        line, on_fpga = self._line, self._status == STATUS_OK
        line.start(b"# ")
        line.add(b"the FPGA answers" if on_fpga else problem(self._status))
        line.add(b"" if on_fpga else b"; the Pico works alone")
        line.print()
        line.start(b"FPGA" if on_fpga else b"Pico alone")
        self._display.write(STATUS_PAGE, line)

    def _show(self, answer: bytearray) -> None:
        line = self._line
        line.start()
        self._add_character(answer, 0)
        if len(self._is_drawn) == 2:
            line.add(b" ")
            if self._operation:
                line.add_byte(self._operation)
                line.add(b" ")
            self._add_character(answer, 1)
        if self._operation:
            line.add(b" = ")
            if answer[answers.HAS_RESULT]:
                line.add_number(answers.result(answer))
            else:
                line.add(b"?")
        line.print()
        self._is_shown = True
        if self._display.is_present:
            self._display.write(ANSWER_PAGE, line)
            for side in range(len(self._is_drawn)):
                self._display.draw_grid(side, self._keys.grids[side], WIDTH)

    def _add_character(self, answer: bytearray, side: int) -> None:
        line = self._line
        line.add(ALPHABET[answer[answers.BEST + side]] if self._is_drawn[side] else b"_")
        if self._is_drawn[side] and answer[answers.UNSURE + side]:
            line.add(b"/")
            line.add(ALPHABET[answer[answers.RUNNER_UP + side]])
            line.add(b"?")
