"""Camera mode: the Pico finds the digits in the region, and the FPGA reads them."""

import time

from micropython import const

from . import layout
from .camera import Camera, CameraError
from .display import ANSWER_PAGE, Display
from .link import Link, problem
from .protocol import COMMAND_INFER, HEADER_BYTES, STATUS_OK
from .scores import highest, lead
from .settings import CELLS, DIGITS_ID, MOST_DIGITS, REGION, VIEW_HEIGHT, VIEW_WIDTH
from .text import Line
from .views import cut_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_WAIT_MS = const(250)
_RETRY_MS = const(500)
_NOT_A_DIGIT = const(10)
_SURE_LEAD = const(12)  # Counts, of about a tenth of a logit each.
_NOTHING = "# no digits"


class FpgaError(Exception):
    pass


class Reader:
    def __init__(self, display: Display, keep_alive: "Callable[[], None]") -> None:
        self._camera = Camera(display.bus, REGION)
        self._link = Link(COMMAND_INFER, DIGITS_ID, VIEW_WIDTH * VIEW_HEIGHT, _WAIT_MS)
        self._view = memoryview(self._link.request)[HEADER_BYTES : HEADER_BYTES + VIEW_WIDTH * VIEW_HEIGHT]
        self._display, self._keep_alive, self._line = display, keep_alive, Line()
        self._previous = self._reported = ""

    def step(self) -> None:
        """One frame. A new reading is reported once two frames in a row give it."""
        try:
            text = self.read()
        except (CameraError, FpgaError) as error:
            text = f"# {error}"
            time.sleep_ms(_RETRY_MS)
        if text == self._previous and text != self._reported:
            self._reported = text
            self._line.start(text.encode())
            self._line.print()
            self._display.write(ANSWER_PAGE, self._line)
        self._previous = text
        while self._display.send_a_page():
            pass

    def read(self) -> str:
        camera = self._camera
        camera.capture()
        self._keep_alive()
        if CELLS:
            row = layout.meter_cells(camera.width, camera.height, CELLS)
        else:
            row = layout.written_row(camera.pixels, camera.width, camera.height)
        if sum(not isinstance(item, str) for item in row) > MOST_DIGITS or len(row) > 2 * MOST_DIGITS:
            return f"# more than {MOST_DIGITS} digits"
        text = "".join(item if isinstance(item, str) else self._digit(item) for item in row)
        return text if text.strip("?.- ") else _NOTHING

    def scores(self) -> bytearray:
        """The FPGA's outputs for the latest view."""
        self._keep_alive()
        status = self._link.exchange()
        if status != STATUS_OK:
            raise FpgaError(problem(status).decode())
        return self._link.reply[HEADER_BYTES : HEADER_BYTES + _NOT_A_DIGIT + 1]

    def _digit(self, box: tuple[int, ...]) -> str:
        if not cut_view(self._camera.pixels, self._camera.width, self._camera.height, box, self._view):
            return "?"
        scores = self.scores()
        best = highest(scores, -1)
        return "?" if best == _NOT_A_DIGIT or lead(scores, best, highest(scores, best)) < _SURE_LEAD else str(best)
