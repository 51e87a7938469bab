"""The protocol's Calculation and Answer, and the Pico's stand-in for the soft CPU that turns one into the other."""

import micropython
from micropython import const

from . import protocol
from .link import Link
from .network import Network
from .protocol import HEADER_BYTES
from .scores import highest, lead
from .settings import HEIGHT, MARGIN, MODEL_ID, WIDTH

# Places in a request...
OPERATION = HEADER_BYTES + protocol.CALCULATION_OPERATION
_INPUT_BYTES = -(-WIDTH * HEIGHT // protocol.ALIGNMENT_BYTES) * protocol.ALIGNMENT_BYTES
INPUTS = HEADER_BYTES + protocol.CALCULATION_BYTES, HEADER_BYTES + protocol.CALCULATION_BYTES + _INPUT_BYTES
# ...and in its reply.
BEST = HEADER_BYTES + protocol.ANSWER_BEST
RUNNER_UP = HEADER_BYTES + protocol.ANSWER_RUNNER_UP
UNSURE = HEADER_BYTES + protocol.ANSWER_UNSURE
HAS_RESULT = HEADER_BYTES + protocol.ANSWER_HAS_RESULT
_RESULT = HEADER_BYTES + protocol.ANSWER_RESULT
END = HEADER_BYTES + protocol.ANSWER_BYTES

_WAIT_MS = const(25)
_PLUS = const(0x2B)
_MINUS = const(0x2D)


def open_link() -> Link:
    link = Link(protocol.COMMAND_CALCULATE, MODEL_ID, protocol.CALCULATION_BYTES + 2 * _INPUT_BYTES, _WAIT_MS)
    link.request[HEADER_BYTES + protocol.CALCULATION_MARGIN] = MARGIN
    return link


@micropython.viper
def put_grid(request, start: int, grid) -> bool:
    """As the network's int8 input. Returns whether any pixel is on."""
    inputs = ptr8(request)
    pixels = ptr8(grid)
    any_on = 0
    for index in range(int(len(grid))):
        inputs[start + index] = 0x80 - pixels[index]
        any_on |= pixels[index]
    return any_on != 0


def result(answer: bytearray) -> int:
    return ((answer[_RESULT] | answer[_RESULT + 1] << 8) ^ 0x8000) - 0x8000


def calculate(network: Network, request: bytearray, answer: bytearray) -> None:
    """Writes the bytes that the FPGA would reply with."""
    for side in range(2):
        scores = network.run(request, INPUTS[side])
        best = answer[BEST + side] = highest(scores, -1)
        runner_up = answer[RUNNER_UP + side] = highest(scores, best)
        answer[UNSURE + side] = lead(scores, best, runner_up) <= MARGIN
    left, right, operation = answer[BEST], answer[BEST + 1], request[OPERATION]
    answer[HAS_RESULT] = bool(operation) and max(left, right) < 10 and not (answer[UNSURE] or answer[UNSURE + 1])
    value = left + right if operation == _PLUS else left - right if operation == _MINUS else left * right
    for index in range(4):
        answer[_RESULT + index] = value * answer[HAS_RESULT] >> 8 * index & 0xFF
