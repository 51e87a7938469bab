"""The accelerator's instruction format, and the memory layout that the compiler and the firmware agree on.

A program is a stream of words. A word holds one 32-bit command for each lane, and a transfer's data follows the word
that ends with it. RUN starts a job, which is five nested loops:

    for row, column:                 one word of output each
        for tap_row, tap, word:      accumulator += next matrix * the word at the input address

The input address may be any byte. It moves by the step of the outermost loop that advances; the innermost's is a word.
"""

import ctypes
from ctypes import c_uint32
from enum import IntEnum

from edgeglyph.engines.fpga import protocol
from edgeglyph_gateware.boards import MIB, Board

OP_BITS = 5
VALUE_BITS = 32 - OP_BITS


class Op(IntEnum):
    NOP = 0
    JUMP = 1
    FROM = 2
    """The next transfer reads from this address instead of from the program."""
    SKIP = 3
    LOAD_SCALES = 4
    """SCALE_WORDS words into a slot: four of biases, four of multipliers and four of shifts."""
    LOAD_WEIGHTS = 5
    """Each word is one output channel's row of a matrix."""
    LOAD_DIAGONALS = 6
    """Each word is a whole matrix's diagonal."""
    # The commands from here on first wait for the running job.
    WAIT = 8
    LOAD_TABLE = 9
    """256 words, each with its entry once for every lane."""
    LOAD_MEMORY = 10
    STORE = 11
    """To the SDRAM, at STORE_AT."""
    STORE_AT = 12
    RUN = 13
    WORDS = 16
    TAPS = 17
    TAP_ROWS = 18
    COLUMNS = 19
    ROWS = 20
    TAP_STEP = 21
    TAP_ROW_STEP = 22
    COLUMN_STEP = 23
    ROW_STEP = 24
    INPUT = 25
    OUTPUT = 26
    OUTPUT_COLUMN_STEP = 27
    OUTPUT_ROW_STEP = 28
    LIMITS = 29
    END = 31
    """All ones, so that erased flash stops the accelerator."""


TRANSFERS = Op.SKIP, Op.LOAD_SCALES, Op.LOAD_WEIGHTS, Op.LOAD_DIAGONALS, Op.LOAD_TABLE, Op.LOAD_MEMORY, Op.STORE
COUNTS = Op.WORDS, Op.TAPS, Op.TAP_ROWS, Op.COLUMNS, Op.ROWS
"""Innermost first. Each holds its loop's length less one."""
STEPS = Op.TAP_STEP, Op.TAP_ROW_STEP, Op.COLUMN_STEP, Op.ROW_STEP
COUNT_BITS = 8, 8, 8, 10, 8
REDUCTION_LOOPS = 3


class Space(IntEnum):
    """The top two bits of an address. The others count words."""

    MEMORY = 0
    FLASH = 1
    SDRAM = 2


SPACE_SHIFT = VALUE_BITS - 2


class Combine(IntEnum):
    """What a lane makes of its biased sum before rescaling it. `low` is the sum's last byte, and `high` the rest."""

    NONE = 0
    ADD = 1
    """table[low] - (high << ADD_SHIFT)"""
    MULTIPLY = 2
    """table[low] * high, both of COMBINE_BITS"""


ADD_SHIFT = 19
COMBINE_BITS = 9
TABLE_ENTRIES = 256
BEATS = 4
"""A word of output leaves the lanes in this many parts."""
SCALE_WORDS = 3 * BEATS
# A lane gives round((sum * multiplier + nudge) / 2 ** (LEAST_SHIFT + shift)), with halves rounded up. The nudge is 0,
# or with NUDGE_BIT set in the multiplier, 2 ** 30 with the sum's sign. That is TFLite Micro's double rounding.
LEAST_SHIFT = 22
SHIFT_BITS = 6
NUDGE_BIT = 31


class Fields:
    """Named bit fields of a command's value, lowest first."""

    def __init__(self, **bits: int) -> None:
        self.bits = bits
        self.offsets = {name: sum(list(bits.values())[:index]) for index, name in enumerate(bits)}

    def pack(self, **values: int) -> int:
        return sum(int(value) % (1 << self.bits[name]) << self.offsets[name] for name, value in values.items())

    def unpack(self, value: int) -> dict[str, int]:
        return {name: (value >> self.offsets[name]) % (1 << bits) for name, bits in self.bits.items()}


TRANSFER = Fields(destination=15, more_words=12)
"""`destination` counts words of memory, rows of matrices, or sixteenths of a scale slot."""
MAX_TRANSFER_WORDS = 1 << TRANSFER.bits["more_words"]
SLOT_WORDS = 16
RUN = Fields(matrix=9, slot=1, last_channel=4, one_matrix=1, carries_on=1, unfinished=1, maximum=1, combine=2)
"""A long sum is cut into jobs: an `unfinished` one writes nothing, and the next `carries_on` from its accumulators."""
LIMITS = Fields(zero_point=8, lowest=8, highest=8)


def command(op: Op, value: int = 0) -> int:
    return op << VALUE_BITS | value % (1 << VALUE_BITS)


def address(space: Space, word: int) -> int:
    return space << SPACE_SHIFT | word


class Request(IntEnum):
    NONE = 0
    SOFTMAX = 1


class Mailbox(ctypes.LittleEndianStructure):
    """What a program leaves for the CPU before its END. The words since its start then add up to 0."""

    _fields_ = (
        ("request", c_uint32),
        ("resume_address", c_uint32),  # Or 0 at the model's end.
        ("input", c_uint32),
        ("output", c_uint32),
        ("rows", c_uint32),
        ("depth", c_uint32),
        ("exponentials", c_uint32),  # 256 of them, by distance from a row's largest input, in Q0.31.
        ("model", c_uint32),  # Its id, so that what is left of another model cannot pass for it.
    )


class ImageHeader(ctypes.LittleEndianStructure):
    """Starts a flash image. The models' entries follow."""

    _fields_ = (("magic", c_uint32), ("design", c_uint32), ("model_count", c_uint32), ("balance", c_uint32))


IMAGE_MAGIC = int.from_bytes(b"egly", "little")

# The on-chip memory starts with the link's frame, then the mailbox. The rest is the running model's.
FRAME_BYTES = 4096
MAILBOX_ADDRESS = FRAME_BYTES
MODEL_ADDRESS = MAILBOX_ADDRESS + ctypes.sizeof(protocol.ModelEntry)
# The SDRAM starts with a copy of the flash.
UPLOAD_AREA = range(16 * MIB, 24 * MIB)
SPILL_AREA = range(24 * MIB, 32 * MIB)
"""For the activations that do not fit the chip."""


def upload_addresses(board: Board) -> range:
    space, area = (
        (Space.SDRAM, UPLOAD_AREA) if board.sdram_bytes else (Space.MEMORY, range(MODEL_ADDRESS, board.memory_bytes))
    )
    return range(address(space, area.start // board.width), address(space, area.stop // board.width))


def image_address(board: Board) -> int:
    """Where a flash image's programs run: from a copy in the SDRAM, if the board has one."""
    return address(Space.SDRAM if board.sdram_bytes else Space.FLASH, board.image_offset // board.width)
