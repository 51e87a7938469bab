"""A line of output, put together without allocating."""

import sys


class Line:
    """UTF-8, in the first `length` bytes of `content`."""

    def __init__(self) -> None:
        self.content = bytearray(128)
        self.length = 0

    def start(self, text: bytes = b"") -> None:
        self.length = 0
        self.add(text)

    def add(self, text: bytes) -> None:
        for byte in text:
            self.add_byte(byte)

    def add_byte(self, byte: int) -> None:
        self.content[self.length] = byte
        self.length += 1

    def add_number(self, number: int) -> None:
        if number < 0:
            self.add(b"-")
        if abs(number) > 9:
            self.add_number(abs(number) // 10)
        self.add_byte(0x30 + abs(number) % 10)

    def print(self) -> None:
        """On USB serial."""
        self.content[self.length] = 0x0A
        sys.stdout.write(self.content, self.length + 1)  # type: ignore[call-overload]
