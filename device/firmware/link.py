"""Requests to the FPGA, one at a time. A computer on its USB port shares the line, so other replies pass by too."""

import binascii
import random
import time
from array import array

import micropython
from machine import UART, Pin
from micropython import const

from . import protocol
from .protocol import CRC_BYTES, ESCAPE, ESCAPE_XOR, FLAG, HEADER_BYTES, HEADER_STATUS, HEADER_TOKEN, HEADER_VALUE
from .settings import RX_PIN, TX_PIN

WAITING = const(-1)
SILENT = const(-2)
_ATTEMPTS = const(3)
_LONGEST_REPLY_BYTES = const(64)
_TOKEN_BITS = const(29)
_CRC_RESIDUE = const(0x2144DF1C)  # Of any frame with its own CRC.
# With this table the sum starts at 0, and needs no inversion at the end.
_CRC_TABLE = array("I", [binascii.crc32(bytes([byte])) for byte in range(256)])


def problem(status: int) -> bytes:
    if status == SILENT:
        return b"the FPGA does not answer"
    if status == protocol.STATUS_NO_MODEL:
        return b"the FPGA does not hold this model"
    return b"the FPGA needs exporting and flashing again"


class Link:
    """Sends one kind of request. Write its payload, of whole words, into `request` from HEADER_BYTES on."""

    def __init__(self, command: int, model_id: bytes, payload_bytes: int, wait_ms: int) -> None:
        request = self.request = bytearray(HEADER_BYTES + payload_bytes + CRC_BYTES)
        request[protocol.HEADER_VERSION] = protocol.VERSION
        request[protocol.HEADER_COMMAND] = command
        request[protocol.HEADER_SENDER] = protocol.SENDER_PICO
        request[HEADER_VALUE : HEADER_VALUE + len(model_id)] = model_id
        self.reply = bytearray(_LONGEST_REPLY_BYTES)
        self._frame, self._received = bytearray(2 * len(request) + 2), bytearray(256)
        self._progress = bytearray(2)  # The unfinished reply's length, and what to xor its next byte with.
        self._token = random.getrandbits(_TOKEN_BITS)
        self._wait_ms = wait_ms
        self._frame_bytes = self._attempts = 0
        self._deadline_ms = time.ticks_ms()
        rx = Pin(RX_PIN, Pin.IN, Pin.PULL_UP)  # Unplugged, the line must read as idle.
        self._uart = UART(0, protocol.BAUD, tx=Pin(TX_PIN), rx=rx, txbuf=max(256, len(self._frame)), rxbuf=1024)

    def send(self) -> None:
        """Gives up on any earlier request."""
        self._token = self._token % (1 << _TOKEN_BITS) + 1
        for index in range(4):
            self.request[HEADER_TOKEN + index] = self._token >> 8 * index & 0xFF
        self._frame_bytes, self._attempts = _encode(self.request, self._frame), 0
        self._receive()  # What piled up since the last reply would leave no room for this one.
        self._transmit()

    def poll(self) -> int:
        """WAITING, SILENT once every attempt has timed out, or else the status of what is now in `reply`."""
        if self._receive():
            return self.reply[HEADER_STATUS]
        if time.ticks_diff(time.ticks_ms(), self._deadline_ms) >= 0:
            if self._attempts == _ATTEMPTS:
                return SILENT
            self._transmit()
        return WAITING

    def exchange(self) -> int:
        """`send`, and `poll` until it is no longer WAITING."""
        self.send()
        while (status := self.poll()) == WAITING:
            time.sleep_us(100)
        return status

    def _transmit(self) -> None:
        self._uart.write(self._frame, self._frame_bytes)  # type: ignore[call-arg]
        self._attempts += 1
        self._deadline_ms = time.ticks_add(time.ticks_ms(), self._wait_ms)

    def _receive(self) -> bool:
        for _ in range(5):  # The UART's whole buffer, but not a line that never stops.
            # Asked for more than has come, the UART would wait.
            count = min(self._uart.any(), len(self._received))
            if not count:
                break
            count = self._uart.readinto(self._received, count) or 0
            if _decode(self._received, count, self.request, self.reply, self._progress):
                return True
        return False


@micropython.viper
def _crc(content, count: int, store: bool) -> bool:
    """Of `count` bytes. Stores it after them, or else tells whether they end with a right one."""
    data = ptr8(content)
    table = ptr32(_CRC_TABLE)
    crc = 0
    for index in range(count):
        crc = table[(crc ^ data[index]) & 0xFF] ^ (crc >> 8 & 0xFFFFFF)
    if store:
        for index in range(4):
            data[count + index] = crc >> 8 * index & 0xFF
    return crc == _CRC_RESIDUE


@micropython.viper
def _encode(request, frame) -> int:
    """Returns the frame's length."""
    plain = ptr8(request)
    sent = ptr8(frame)
    flag = int(FLAG)
    escape = int(ESCAPE)
    size = int(len(request))
    _crc(request, size - int(CRC_BYTES), True)
    sent[0] = flag
    length = 1
    for index in range(size):
        byte = plain[index]
        if byte == flag or byte == escape:
            sent[length] = escape
            length += 1
            byte ^= int(ESCAPE_XOR)
        sent[length] = byte
        length += 1
    sent[length] = flag
    return length + 1


@micropython.viper
def _decode(received, count: int, request, reply, progress) -> bool:
    """Whether these bytes complete a sound reply to the request."""
    data = ptr8(received)
    plain = ptr8(reply)
    state = ptr8(progress)
    flag = int(FLAG)
    escape = int(ESCAPE)
    for index in range(count):
        byte = data[index]
        length = state[0]
        if byte == flag:
            state[0] = 0
            state[1] = 0
            if _answers(request, reply, length):
                return True
        elif byte == escape:
            state[1] = int(ESCAPE_XOR)
        elif length < _LONGEST_REPLY_BYTES:
            plain[length] = byte ^ state[1]
            state[0] = length + 1
            state[1] = 0
    return False


def _answers(request: bytearray, reply: bytearray, length: int) -> bool:
    for index in range(HEADER_TOKEN, HEADER_TOKEN + 4):
        if reply[index] != request[index]:
            return False
    return (
        HEADER_BYTES + CRC_BYTES <= length < _LONGEST_REPLY_BYTES
        and reply[protocol.HEADER_COMMAND] == request[protocol.HEADER_COMMAND] | protocol.REPLY
        and reply[protocol.HEADER_SENDER] == protocol.SENDER_PICO
        and _crc(reply, length, False)
    )
