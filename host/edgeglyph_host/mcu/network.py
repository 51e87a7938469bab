"""A keypad model in the fixed-point form that the Pico runs."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from edgeglyph.cards import Card
from edgeglyph.errors import ModelError
from edgeglyph_host.compiler.fixed_point import Integers
from edgeglyph_host.compiler.graph import read_graph
from edgeglyph_host.compiler.lowering import lower
from edgeglyph_host.compiler.window import Window
from edgeglyph_host.export import int8_model as int8_model
from edgeglyph_host.tasks.keypad.glyphs import Glyphs, Patterns
from edgeglyph_host.tasks.keypad.scores import SURE_LEAD_PIXELS

SUM_LIMIT = 1 << 29
"""The Pico multiplies in 32 bits, which is exact for sums below this."""
KEY_UP, KEY_DOWN = -128, 127


class KeypadModel:
    def __init__(self, card: Card) -> None:
        self.name, self.glyphs = card.task, Glyphs.from_card(card)
        self.file = int8_model(card)
        self.sha256 = hashlib.sha256(self.file).digest()
        lowered = lower(read_graph(self.file))
        self._output = lowered.outputs[0].counts
        self.margin = int(SURE_LEAD_PIXELS / self._output.scale)
        self.layers = [layer for layer in lowered.layers if isinstance(layer, Window) and _fits_the_pico(layer)]
        ends = self._output.size, lowered.inputs[0].counts.size
        if len(self.layers) != len(lowered.layers) or ends != self.glyphs.patterns.shape:
            raise ModelError(f"{card.folder}: the Pico cannot run this network; make one with `host train keypad`")

    def counts(self, patterns: Patterns) -> Integers:
        """The int8 outputs, exactly as TFLite Micro, the accelerator and the Pico give them."""
        values = np.where(patterns, KEY_DOWN, KEY_UP)
        for layer in self.layers:
            sums = values @ _matrix(layer).T + _biases(layer)
            scaled = np.stack([rescale(column) for rescale, column in zip(layer.rescales, sums.T, strict=True)], axis=1)
            values = (scaled + layer.limits.zero_point).clip(layer.limits.lowest, layer.limits.highest)
        return values

    def scores(self, patterns: Patterns) -> NDArray[np.floating]:
        return (self.counts(patterns) - self._output.zero_point) * float(self._output.scale)

    def tables(self) -> tuple[tuple[bytes, tuple[int, ...]], ...]:
        """Each layer's weights and settings, as the firmware's network.py reads them. No setting is negative."""
        tables = []
        for layer in self.layers:
            matrix = _matrix(layer)
            settings = [*matrix.shape, *(limit + 128 for limit in layer.limits)]
            for bias, rescale in zip(_biases(layer).tolist(), layer.rescales, strict=True):
                settings += bias + SUM_LIMIT, rescale.multiplier, max(rescale.shift, 0), max(-rescale.shift, 0)
            tables.append((matrix.astype(np.int8).tobytes(), tuple(map(int, settings))))
        return tuple(tables)


def _matrix(layer: Window) -> Integers:
    return layer.weights.reshape(len(layer.weights), -1).astype(np.int64)


def _biases(layer: Window) -> Integers:
    """With the input's zero point taken into them."""
    return np.asarray(layer.biases - layer.padding_value * _matrix(layer).sum(axis=1))


def _fits_the_pico(layer: Window) -> bool:
    is_fully_connected = layer.inputs[0].shape == layer.weights.shape[1:] and layer.output.shape[:2] == (1, 1)
    if not layer.is_learnt or not is_fully_connected or any(layer.margins()):
        return False
    largest = abs(_biases(layer)) + 128 * abs(_matrix(layer)).sum(axis=1)
    return all(
        int(total) << max(rescale.shift, 0) < SUM_LIMIT and rescale.shift > -30
        for total, rescale in zip(largest, layer.rescales, strict=True)
    )
