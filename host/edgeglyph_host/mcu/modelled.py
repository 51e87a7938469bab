"""The unchanged firmware on MicroPython's Unix port, with modelled keys and a serial line to a board."""

import contextlib
import json
import os
import platform
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from importlib import resources
from pathlib import Path
from typing import Any, Protocol, Self

import serial

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.link import BoardError
from edgeglyph.errors import EdgeglyphError
from edgeglyph_host.mcu.files import MAIN_SOURCE, PACKAGE
from edgeglyph_host.mcu.sources import Setup, package_sources
from edgeglyph_host.mcu.wiring import Contact
from edgeglyph_host.tools import find_tool

Line = Callable[[bytes], bytes]
"""From what the Pico sends to what comes back."""

_START = "import sys, machine\nsys.modules['time'] = machine.time\n"
# Where MicroPython has no machine code emitter, viper functions run as plain Python.
_WITHOUT_VIPER = "import builtins\nbuiltins.ptr8 = builtins.ptr16 = builtins.ptr32 = lambda buffer: buffer\n"
_PATIENCE_S = 120
_PRESS_MS = 12


class Chip(Protocol):
    """On the I2C bus."""

    def write(self, register: int, content: bytes) -> None: ...

    def read(self, register: int, count: int) -> bytes: ...


def find_micropython() -> str:
    return find_tool("micropython", "micromamba install -c conda-forge micropython (or: sudo apt install micropython)")


class BoardLine:
    """A simulated board is slower than a real one, so the Pico's clock stands still until the reply has come."""

    def __init__(self, port: str) -> None:
        self.serial = serial.Serial(port, protocol.BAUD, timeout=_PATIENCE_S)
        self._received = b""

    def __call__(self, sent: bytes) -> bytes:
        self._received = b""
        self.serial.write(sent)
        if protocol.Decoder().feed(sent) and not next(self.replies(), None):
            raise BoardError(f"the board at {self.serial.port} does not answer")
        return self._received

    def replies(self) -> Iterator[tuple[protocol.Header, bytes]]:
        """Until the line stays silent."""
        decoder = protocol.Decoder()
        while more := self.serial.read(max(1, self.serial.in_waiting)):
            self._received += more
            yield from decoder.feed(more)

    def close(self) -> None:
        self.serial.close()


class ModelledPico:
    """It runs only during `run`. Its attributes are what is wired to it, and may be changed in between."""

    def __init__(self, setup: Setup, line: Line | None = None, *, viper: bool | None = None) -> None:
        self.setup, self.line = setup, line
        self.contacts: set[Contact] = set()
        self.has_diodes = not setup.keys_toggle
        self.chips: dict[int, Chip] = {}
        self.unasked = b""
        """Arrives on the serial line when it next runs."""
        self.forbids_allocation = False
        self.longest_unfed_ms = 0.0
        self._viper = platform.machine() == "x86_64" if viper is None else viper
        self._stack = contextlib.ExitStack()
        self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        (self.folder / PACKAGE).mkdir()
        for name, source in package_sources(setup).items():
            text = source if self._viper else source.replace("@micropython.viper", "")
            (self.folder / PACKAGE / name).write_text(text, encoding="utf-8")
        (self.folder / "machine.py").write_bytes((resources.files(PACKAGE) / "modelled" / "machine.py").read_bytes())

    def start(self, program: str = MAIN_SOURCE) -> Self:
        """Returns when it first sleeps, or ends."""
        ours, theirs = socket.socketpair()
        self._printed = self._stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        with ours, theirs:
            ours.settimeout(_PATIENCE_S)
            self._channel = self._stack.enter_context(ours.makefile("rwb"))
            self._process = subprocess.Popen(
                [find_micropython(), "-c", _START + ("" if self._viper else _WITHOUT_VIPER) + program],
                cwd=self.folder,
                env=os.environ | {"PICO_CHANNEL": str(theirs.fileno()), "MICROPYPATH": "."},
                stdin=subprocess.DEVNULL,
                stdout=self._printed,
                stderr=self._printed,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for this program.
            )
        self._stack.callback(self._process.wait)
        self._stack.callback(self._process.kill)
        self._serve()
        return self

    def run(self, duration_ms: float) -> list[str]:
        """Returns the lines printed on USB serial since the last call."""
        if self._process.returncode is None:
            wired = sorted(self.contacts), self.has_diodes, self.forbids_allocation, self.unasked.hex()
            self.unasked = b""
            self._reply([round(1000 * duration_ms), *wired])
            self._serve()
        return self._take_printed()

    def press(self, key: Contact) -> list[str]:
        self.contacts.add(key)
        printed = self.run(_PRESS_MS)
        self.contacts.remove(key)
        return printed + self.run(_PRESS_MS)

    def answer(self, request: str, *arguments: Any) -> object:
        """What the stand-ins for the Pico's peripherals ask."""
        if request == "transmit":
            return self.line(bytes.fromhex(arguments[0])).hex() if self.line else ""
        address, register, content_or_count = arguments
        if address not in self.chips:
            return None
        if request == "i2c_read":
            return self.chips[address].read(register, content_or_count).hex()
        self.chips[address].write(register, bytes.fromhex(content_or_count))
        return ""

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self) -> None:
        for line in self._channel:
            request, *arguments = json.loads(line)
            if request == "paused":
                self.longest_unfed_ms = arguments[0] / 1000
                return
            self._reply(self.answer(request, *arguments))
        if self._process.wait():
            raise EdgeglyphError(f"the firmware stopped: {' | '.join(map(str.strip, self._take_printed()[-6:]))}")

    def _reply(self, answer: object) -> None:
        self._channel.write(json.dumps(answer).encode() + b"\n")
        self._channel.flush()

    def _take_printed(self) -> list[str]:
        self._printed.seek(0)
        printed = self._printed.read()
        self._printed.seek(0)  # The firmware writes through the same position.
        self._printed.truncate()
        return printed.decode(errors="replace").splitlines()
