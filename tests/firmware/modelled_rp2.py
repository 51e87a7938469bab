"""Stands in for `rp2` under MicroPython's Unix port. It assembles PIO programs, and parts.py runs them."""

import binascii

from machine import ask

_OPERANDS = {"pins": 0, "x": 1, "y": 2, "osr": 7, "pin": 1, "x_dec": 2}


class PIO:
    SHIFT_RIGHT = 1


def asm_pio(**settings):
    """Encodings are from the RP2040 datasheet's section on PIO instructions."""

    def assemble(function):
        code, labels = [], {}
        words = {
            "jmp": lambda condition, label: code.append(condition << 5 | labels[label]),
            "wait": lambda level, source, index: code.append(0x2000 | level << 7 | source << 5 | index),
            "in_": lambda source, bits: code.append(0x4000 | source << 5 | bits % 32),
            "out": lambda target, bits: code.append(0x6000 | target << 5 | bits % 32),
            "pull": lambda: code.append(0x80A0),
            "mov": lambda target, source: code.append(0xA000 | target << 5 | source),
            "label": lambda name: labels.update({name: len(code)}),
            "wrap_target": lambda: settings.update(wrap_target=len(code)),
            "wrap": lambda: settings.update(wrap=len(code) - 1),
        }
        # As the real one does, it hides the module's own names from the program.
        names = function.__globals__
        kept = names.copy()
        names.clear()
        names.update(words | _OPERANDS)
        function()
        names.clear()
        names.update(kept)
        return dict(settings, code=code)

    return assemble


class StateMachine:
    def __init__(self, index):
        self.rx_request, self.dma = 4 + index, None

    def init(self, program, *, in_base):
        self._program, self._words = dict(program, in_base=in_base.number), []

    def put(self, word):
        self._words.append(word)

    def active(self, is_on):
        if is_on and self.dma and self.dma.active():
            self.dma.receive(binascii.unhexlify(ask("capture", self._program, self._words, self.dma.count)))


class DMA:
    count = 0

    def pack_ctrl(self, **fields):
        return fields

    def config(self, *, read, write, count, ctrl, trigger):
        if ctrl != {"size": 2, "inc_read": False, "treq_sel": read.rx_request} or 4 * count > len(write):
            raise ValueError("this transfer would store nonsense, or overrun its buffer")
        read.dma, self._target, self.count = self, write, count if trigger else 0

    def receive(self, content):
        self._target[: len(content)] = content
        self.count -= len(content) // 4

    def active(self, is_on=None):
        if is_on == 0:
            self.count = 0
        return self.count > 0
