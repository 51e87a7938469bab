"""Requests and replies over a serial port that may drop, damage or delay either."""

import contextlib
import time

import serial

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.protocol import Header
from edgeglyph.errors import EdgeglyphError

FIRST_WAIT_S = 0.1
ATTEMPTS = 5
"""The wait doubles with each."""
SIMULATED_ATTEMPTS = 14
_BYTES_PER_S = protocol.BAUD / 10


class BoardError(EdgeglyphError):
    """The FPGA board does not answer, or cannot do what it was asked."""


class Link:
    """A lost port is opened again, so a cable that is plugged back in carries on. For one thread at a time."""

    def __init__(self, port: str, attempts: int = ATTEMPTS) -> None:
        self.port, self.attempts = port, attempts
        self._serial = serial.Serial(baudrate=protocol.BAUD, exclusive=True, timeout=FIRST_WAIT_S / 2, write_timeout=2)
        self._serial.port = port
        self._decoder = protocol.Decoder()
        try:
            self._open()
        except OSError as error:
            reason = "no such port; is the board plugged in?" if "No such file" in str(error) else error
            raise BoardError(f"{port} cannot be opened: {reason}{_advice(error)}") from error

    def exchange(self, request: Header, payload: bytes = b"", *, work_s: float = 0) -> tuple[Header, bytes]:
        """`work_s` is how long the board should take before it replies."""
        frame, trouble = protocol.encode(request, payload), "does not answer"
        for attempt in range(self.attempts):
            wire_s = (len(frame) + protocol.CHUNK_BYTES) / _BYTES_PER_S
            deadline = time.monotonic() + wire_s + 1.5 * work_s + FIRST_WAIT_S * 2**attempt
            try:
                if not self._serial.is_open:
                    self._open()
                self._serial.write(frame)
                if reply := self._reply_to(request, deadline):
                    return reply
            except OSError as error:
                self.close()
                trouble = f"was lost ({error})"
                if attempt >= ATTEMPTS - 1:
                    break
                time.sleep(FIRST_WAIT_S * 2**attempt)
        raise BoardError(f"the board at {self.port} {trouble}; is it plugged in, with edgeglyph's bitstream?")

    def close(self) -> None:
        self._serial.close()

    def _open(self) -> None:
        try:
            self._serial.open()
        except Exception as error:  # A port that refuses the speed raises ValueError, or termios's own error.
            raise OSError(error) from error
        with contextlib.suppress(ValueError, NotImplementedError, AttributeError):  # Only some drivers have the mode.
            self._serial.set_low_latency_mode(True)  # Or an FTDI chip holds each reply for 16 ms.

    def _reply_to(self, request: Header, deadline: float) -> tuple[Header, bytes] | None:
        expected = request.command | protocol.REPLY, request.sender, request.token, request.offset
        while time.monotonic() < deadline:
            for header, payload in self._decoder.feed(self._serial.read(max(1, self._serial.in_waiting))):
                if (header.command, header.sender, header.token, header.offset) == expected:
                    return header, payload
        return None


def _advice(error: Exception) -> str:
    if "Permission denied" in str(error):
        return "; join the port's group with: sudo usermod -aG dialout $USER, and log in again"
    return "; another program is using it" if "lock" in str(error) else ""
