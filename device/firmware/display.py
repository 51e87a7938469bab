"""An optional 128x64 SSD1306. It is sent an eighth at a time, because all of it would hold up the keys for 25 ms."""

import framebuf
from machine import I2C
from micropython import const

from .text import Line

STATUS_PAGE = const(6)
ANSWER_PAGE = const(7)
_ADDRESS = const(0x3C)
_COMMANDS = const(0x00)
_PIXELS = const(0x40)
_WIDTH = const(128)
_PAGES = const(8)
# The SSD1306 datasheet's command table, for a 64-row panel on the chip's own charge pump.
_SET_UP = (
    b"\xae"  # off
    b"\xd5\x80\xa8\x3f\xd3\x00\x40"  # clock, 64 rows, no offset, first line 0
    b"\x8d\x14"  # charge pump
    b"\x20\x02"  # page addressing
    b"\xa1\xc8\xda\x12"  # columns and rows as modules wire them
    b"\x81\x9f\xd9\xf1\xdb\x30"  # contrast, pre-charge, deselect level
    b"\xa4\xa6\xaf"  # show the memory, not inverted, on
)


class Display:
    """With none plugged in, or once it is pulled out, nothing is sent."""

    def __init__(self, bus: I2C) -> None:
        self.bus = bus
        self.is_present = True
        pixels = bytearray(_WIDTH * _PAGES)
        self._canvas = framebuf.FrameBuffer(pixels, _WIDTH, 8 * _PAGES, framebuf.MONO_VLSB)
        self._pages = [memoryview(pixels)[page * _WIDTH : (page + 1) * _WIDTH] for page in range(_PAGES)]
        self._page_commands = [bytes((0xB0 + page, 0x00, 0x10)) for page in range(_PAGES)]
        self._characters = [chr(code) for code in range(128)]
        self._unsent_pages = (1 << _PAGES) - 1
        self._send(_COMMANDS, _SET_UP)

    def write(self, page: int, line: Line) -> None:
        """The font is ASCII, so any other character becomes a *."""
        self._canvas.fill_rect(0, 8 * page, _WIDTH, 8, 0)
        left = 0
        for index in range(line.length):
            byte = line.content[index]
            if byte & 0xC0 != 0x80:
                self._canvas.text(self._characters[byte] if byte < 128 else "*", left, 8 * page, 1)
                left += 8
        self._unsent_pages |= 1 << page

    def draw_grid(self, side: int, grid: bytearray, columns: int) -> None:
        """In the left or right half, above the text. A pixel that is off is a dot."""
        half = _WIDTH // 2
        pitch = min((half - 8) // columns, 8 * STATUS_PAGE * columns // len(grid))
        margin = side * half + (half - pitch * columns) // 2
        self._canvas.fill_rect(side * half, 0, half, 8 * STATUS_PAGE, 0)
        for index in range(len(grid)):
            size = pitch - 1 if grid[index] else 1
            inset = (pitch - size) // 2
            left, top = margin + index % columns * pitch, index // columns * pitch
            self._canvas.fill_rect(left + inset, top + inset, size, size, 1)
        self._unsent_pages |= (1 << STATUS_PAGE) - 1

    def send_a_page(self) -> bool:
        """The answer's goes first. Returns whether there was one to send."""
        for page in range(_PAGES - 1, -1, -1):
            if self.is_present and self._unsent_pages >> page & 1:
                self._unsent_pages ^= 1 << page
                self._send(_COMMANDS, self._page_commands[page])
                self._send(_PIXELS, self._pages[page])
                return True
        return False

    def _send(self, kind: int, content: bytes | memoryview) -> None:
        try:
            self.bus.writeto_mem(_ADDRESS, kind, content)
        except OSError:
            self.is_present = False
