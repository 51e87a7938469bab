"""The serial protocol's one definition. What the soft CPU and the Pico need of it is generated from here.

A frame is FLAG, a Header, a payload padded to whole 32-bit words, their CRC-32 and FLAG. Inside it, FLAG and ESCAPE are
sent as ESCAPE and the byte xor ESCAPE_XOR. A damaged frame gets no reply, and nor does one that arrives while the board
is busy. Every request may be repeated. A reply repeats its request's sender, token and offset.
"""

import ctypes
import zlib
from ctypes import c_char, c_float, c_int32, c_uint8, c_uint32
from enum import IntEnum

VERSION = 1
BAUD = 3_000_000
FLAG = 0x7E
ESCAPE = 0x7D
ESCAPE_XOR = 0x20
REPLY = 0x80
"""Set in a reply's command."""
ALIGNMENT_BYTES = 16
"""Of every offset, and of each input in a Calculation."""
CHUNK_BYTES = 4064
"""The longest payload."""
MAX_MODELS = 31


class Sender(IntEnum):
    HOST = 0
    PICO = 1


class Command(IntEnum):
    HELLO = 1
    """Replies with a Hello."""
    DESCRIBE = 2
    """Replies with the ModelEntry numbered `offset`: those in flash come first, then the uploaded one."""
    INFER = 3
    """Input bytes from `offset` on, in order, for the model whose id is `value`. A new token starts a new input.

    The last chunk runs the model. Its reply has the cycles as `value`, and the output's first chunk.
    """
    OUTPUT = 4
    """Replies with the chunk at `offset` of the output that this token's INFER left."""
    UPLOAD = 5
    """Bytes from `offset` on of a compiled model that was linked for the accelerator address `value`."""
    CALCULATE = 6
    """A Calculation and two inputs for the model whose id is `value`. Replies with an Answer."""


class Status(IntEnum):
    OK = 0
    OTHER_VERSION = 1
    BAD_REQUEST = 2
    NO_MODEL = 3
    STALE = 4
    """A reset or another sender came between this token's requests. Start again from offset 0."""
    DAMAGED = 5
    OTHER_BITSTREAM = 6


class Header(ctypes.LittleEndianStructure):
    _fields_ = (
        ("version", c_uint8),
        ("command", c_uint8),
        ("sender", c_uint8),
        ("status", c_uint8),
        ("token", c_uint32),  # Random, not 0, and new for each input.
        ("offset", c_uint32),
        ("value", c_uint32),
    )


class Hello(ctypes.LittleEndianStructure):
    _fields_ = (
        ("board", c_char * 16),
        ("design", c_uint32),  # Names the bitstream. A compiled model runs on no other.
        ("clock_hz", c_uint32),
        ("simulated", c_uint32),
        ("flash_status", c_uint32),  # A Status: NO_MODEL if the flash holds no image.
        ("load_cycles", c_uint32),  # What the latest change of model took.
    )


class TensorEntry(ctypes.LittleEndianStructure):
    _fields_ = (
        ("size_bytes", c_uint32),
        ("address", c_uint32),
        ("scale", c_float),
        ("zero_point", c_int32),
        ("shape", c_uint32 * 4),  # Without the batch axis; unused places are 0.
    )


class ModelEntry(ctypes.LittleEndianStructure):
    _fields_ = (
        ("sha256", c_uint8 * 32),  # Of the .tflite file. Its first word is the model's id.
        ("name", c_char * 32),
        ("input", TensorEntry),
        ("output", TensorEntry),
        ("design", c_uint32),
        ("address", c_uint32),  # Of the compiled model, which is `words` accelerator words long.
        ("words", c_uint32),
        ("load_address", c_uint32),  # The program that puts the weights on the chip.
        ("run_address", c_uint32),
        ("load_cycles", c_uint32),  # The compiler's estimates, which set the time-outs.
        ("run_cycles", c_uint32),
        ("balance", c_uint32),  # Makes the entry's words add up to 0.
    )


class Calculation(ctypes.LittleEndianStructure):
    _fields_ = (
        ("operation", c_uint8),  # "+", "-" or "x"; any other only recognises.
        ("margin", c_uint8),  # A pattern is unsure unless its best output leads the next by more counts than this.
        ("unused", c_uint8 * 14),
    )


class Answer(ctypes.LittleEndianStructure):
    _fields_ = (
        ("best", c_uint8 * 2),  # For each input, the index of its highest output...
        ("runner_up", c_uint8 * 2),  # ...and of the next. Of equal outputs the first wins.
        ("unsure", c_uint8 * 2),
        ("has_result", c_uint8),  # Both are sure and below 10, and the operation is known.
        ("unused", c_uint8),
        ("result", c_int32),
    )


HEADER_BYTES = ctypes.sizeof(Header)
CRC_BYTES = 4
_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])
_ESCAPED = {byte: _ESCAPE + bytes([byte[0] ^ ESCAPE_XOR]) for byte in (_ESCAPE, _FLAG)}
_LONGEST_FRAME_BYTES = 2 * (HEADER_BYTES + CHUNK_BYTES + CRC_BYTES)


def model_id(sha256: bytes) -> int:
    return int.from_bytes(sha256[:4], "little")


def encode(header: Header, payload: bytes = b"") -> bytes:
    body = bytes(header) + payload + bytes(-len(payload) % 4)
    body += zlib.crc32(body).to_bytes(CRC_BYTES, "little")
    for plain, escaped in _ESCAPED.items():
        body = body.replace(plain, escaped)
    return _FLAG + body + _FLAG


class Decoder:
    """Picks the sound frames out of a stream of bytes."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, received: bytes) -> list[tuple[Header, bytes]]:
        *bodies, unfinished = (self._unfinished + received).split(_FLAG)
        self._unfinished = unfinished[: _LONGEST_FRAME_BYTES + 1]
        frames = []
        for body in bodies:
            for plain, escaped in reversed(_ESCAPED.items()):
                body = body.replace(escaped, plain)
            content, crc = body[:-CRC_BYTES], int.from_bytes(body[-CRC_BYTES:], "little")
            if len(content) >= HEADER_BYTES and zlib.crc32(content) == crc:
                frames.append((Header.from_buffer_copy(content), content[HEADER_BYTES:]))
        return frames
