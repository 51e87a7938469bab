"""What can be wired to a modelled Pico."""

import functools
import shutil
from collections import deque
from pathlib import Path

import numpy as np
from pioemu import State, emulate

from edgeglyph.cards import load_cards
from edgeglyph.engines import open_network
from edgeglyph.engines.fpga import protocol
from edgeglyph_host.mcu import wiring
from edgeglyph_host.mcu.modelled import ModelledPico
from edgeglyph_host.mcu.sources import Setup, choose_models

DISPLAY_ADDRESS, CAMERA_ADDRESS = 0x3C, 0x24
BORDER_PX = 2
RP2 = Path(__file__).with_name("modelled_rp2.py")


@functools.cache
def shipped(name="keypad", **options):
    return Setup(*choose_models([name]), **options)


def pixel_keys(setup, side, character):
    glyphs = setup.keypad.glyphs
    lit = np.flatnonzero(glyphs.patterns[glyphs.alphabet.index(character)])
    return {setup.matrix.pixel_key(side, int(pixel)) for pixel in lit}


def hold(pico, left, right, duration_ms=20):
    pico.contacts = pixel_keys(pico.setup, 0, left) | pixel_keys(pico.setup, 1, right)
    return pico.run(duration_ms)


def operate(pico, operator):
    return pico.press(pico.setup.matrix.operator_key(operator))


class Screen:
    """An SSD1306 in page mode. `pixels` is what it lights."""

    ARGUMENT_TAKERS = frozenset(b"\x20\x81\x8d\xa8\xd3\xd5\xd9\xda\xdb")

    def __init__(self):
        self.settings, self.page, self.column = {}, 0, 0
        self.memory = np.full((8, 128), 0xA5, np.uint8)

    def write(self, register, content):
        if register == 0x40:
            self.memory[self.page, self.column : self.column + len(content)] = list(content)
            self.column += len(content)
            return
        commands = iter(content)
        for command in commands:
            if command in self.ARGUMENT_TAKERS:
                self.settings[command] = next(commands)
            elif command in (0xAE, 0xAF):
                self.settings["on"] = command & 1
            elif command & 0xF8 == 0xB0:
                self.page = command & 7
            elif command < 0x20:
                self.column = (
                    self.column & 0x0F | (command & 7) << 4 if command & 0x10 else self.column & 0xF0 | command
                )

    @property
    def pixels(self):
        is_lit = (self.settings.get("on"), self.settings.get(0x8D), self.settings.get(0x20)) == (1, 0x14, 2)
        return np.unpackbits(self.memory, axis=0, bitorder="little") * is_lit


class Sensor:
    """An HM01B0's registers. It sends `picture`, inside a border, once it is set up for one data line."""

    def __init__(self, picture):
        self.picture, self.registers = picture, {}

    def write(self, register, content):
        self.registers = {} if register == 0x0103 else self.registers | dict(enumerate(content, register))

    def read(self, register, count):
        return bytes(({0: 0x01, 1: 0xB0} | self.registers).get(register + index, 0) for index in range(count))

    def _word(self, register):
        return int.from_bytes(self.read(register, 2))

    def frame(self):
        is_streaming = all(
            self.registers.get(key) == value for key, value in {0x100: 1, 0x3059: 0x22, 0x3060: 8}.items()
        )
        if is_streaming:
            # The exposure and its limit, with their values after a reset, must end two lines before the frame does.
            longest = max(self._word(0x0202) or 0x0108, self._word(0x2105) or 0x0154)
            assert longest <= self._word(0x0340) - 2
        return np.pad(self.picture, BORDER_PX, constant_values=0x55) if is_streaming else None


def cut_at_once(frame, program, words, count):
    """What test_camera.py shows the PIO program to give, without the millions of cycles."""
    top, left, width = words[0] + 1, ((words[1] & 0xFFFF) + 1) // 8, ((words[1] >> 16) + 1) // 8
    return frame[top:, left : left + width].tobytes()[: 4 * count]


def cut_cycle_by_cycle(frame, program, words, count, *, cycles_per_bit, first_cycle, gated):
    """The sensor's four wires, into an independent emulator of the PIO. It starts in the middle of a frame."""
    bits = np.unpackbits(frame, axis=1, bitorder="little").astype(int)
    lines = np.pad(bits | 4, ((1, 1), (3, 9))) | 8  # Data, then HREF, then VSYNC.
    slots = np.concatenate([lines.ravel(), np.zeros(40, int)]).tolist()

    def wires(cycle: int) -> int:
        slot, phase = divmod((cycle + first_cycle) / cycles_per_bit, 1)
        levels = slots[int(slot) % len(slots)]
        is_clock_high = phase >= 0.5 and (levels & 4 or not gated)  # Data changes as the clock falls.
        return levels | (2 if is_clock_high else 0)

    assert program["in_base"] == wiring.CAMERA_DATA_PIN  # The emulator counts pins from there.
    stored = []
    for _, state in emulate(
        program["code"],
        stop_when=lambda _, state: len(stored) == count or state.clock > 3 * len(slots) * cycles_per_bit,
        initial_state=State(transmit_fifo=deque(words)),
        input_source=wires,
        auto_push=program["autopush"],
        push_threshold=program["push_thresh"],
        shift_isr_right=bool(program["in_shiftdir"]),
        shift_osr_right=bool(program["out_shiftdir"]),
        wrap_target=program["wrap_target"],
        wrap_top=program["wrap"],
    ):
        if state.receive_fifo:
            stored.append(state.receive_fifo.popleft())
    return np.array(stored, "<u4").tobytes()


class CameraPico(ModelledPico):
    def __init__(self, setup, picture, line=None, cut=cut_at_once):
        super().__init__(setup, line)
        shutil.copy(RP2, self.folder / "rp2.py")
        self.sensor = self.chips[CAMERA_ADDRESS] = Sensor(picture)
        self._cut = cut

    def answer(self, request, *arguments):
        if request != "capture":
            return super().answer(request, *arguments)
        frame = self.sensor.frame() if CAMERA_ADDRESS in self.chips else None
        return "" if frame is None else self._cut(frame, *arguments).hex()


class QuickBoard:
    """Runs the digit network on LiteRT, for tests of the Pico's own part that need many pictures."""

    def __init__(self):
        self._network = open_network(load_cards("digits")[0])

    def __call__(self, sent):
        ((header, view),) = protocol.Decoder().feed(sent)
        header.command |= protocol.REPLY
        counts = np.frombuffer(view, np.int8).reshape(self._network.input.shape)
        return protocol.encode(header, self._network.invoke(counts).tobytes())
