"""Finding boards by their USB serial ports."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from serial.tools import list_ports

from edgeglyph_host.flashing.steps import FlashError

UsbId = tuple[int, int]
JOIN_DIALOUT = "join the port's group with: sudo usermod -aG dialout $USER, and log in again"


@dataclass(frozen=True)
class UsbBoard:
    usb_id: UsbId
    product: str
    serial_number: str
    ports: tuple[str, ...]

    @property
    def port(self) -> str:
        """Of a chip with two, the first is for programming."""
        return self.ports[-1]

    def has_port(self, port: str) -> bool:
        return any(Path(port).resolve() == Path(own).resolve() for own in self.ports)

    def __str__(self) -> str:
        return f"{self.product or 'a board'} at {self.port}"


def plugged_in() -> list[UsbBoard]:
    ports: dict[tuple[UsbId, str, str, str], list[str]] = {}
    for port in sorted(list_ports.comports(), key=lambda port: (port.location or "", port)):
        if port.vid and port.pid:
            socket = (port.location or port.device).partition(":")[0]
            key = (port.vid, port.pid), port.product or "", port.serial_number or "", socket
            ports.setdefault(key, []).append(port.device)
    return [UsbBoard(*key[:3], tuple(devices)) for key, devices in ports.items()]


def choose(boards: Sequence[UsbBoard], usb_ids: Collection[UsbId], port: str | None, kind: str) -> UsbBoard | None:
    """The one at `port`, or else the only one of its kind."""
    if port and not Path(port).exists():
        raise FlashError(f"{port}: no such serial port")
    if named := next((board for board in boards if port and board.has_port(port)), None):
        if named.usb_id not in usb_ids:
            raise FlashError(f"{named} is not {kind}")
        return named
    candidates = [board for board in boards if board.usb_id in usb_ids]
    if candidates and port:
        raise FlashError(f"{port} is not the USB port of {kind}; these are: {', '.join(map(str, candidates))}")
    if len(candidates) > 1:
        raise FlashError(f"several boards are plugged in ({', '.join(map(str, candidates))}); choose one with --port")
    return candidates[0] if candidates else None


def check_access(port: str) -> None:
    if not os.access(port, os.R_OK | os.W_OK):
        raise FlashError(f"you may not use {port}; {JOIN_DIALOUT}")
