"""The one interface to an int8 network, wherever it runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Floats, Pixels


@dataclass(frozen=True)
class TensorSpec:
    """An int8 tensor without its batch axis. A count stands for (count - zero_point) * scale."""

    shape: tuple[int, ...]
    scale: float
    zero_point: int


class Network(ABC):
    takes_any_size = False
    """Whether `invoke` takes other heights and widths too, if the network has no fixed sizes inside."""

    def __init__(self, input_spec: TensorSpec, output_spec: TensorSpec) -> None:
        self.input = input_spec
        self.output = output_spec
        levels = np.linspace(-1, 1, 256) / input_spec.scale + input_spec.zero_point
        # With the usual scale every level lands on a half, where round() would merge neighbours.
        self._counts_by_level = np.floor(levels + 0.501).clip(-128, 127).astype(np.int8)
        self._is_shift = np.array_equal(self._counts_by_level, np.arange(-128, 128))

    def run(self, pixels: Pixels) -> Floats:
        """The output for a picture of the input's size, whose 0..255 the network sees as -1..1."""
        return self.values(self.invoke(self.counts(pixels).reshape(self.input.shape)))

    def counts(self, pixels: Pixels) -> NDArray[np.int8]:
        return (pixels ^ 128 if self._is_shift else self._counts_by_level[pixels]).view(np.int8)

    def values(self, counts: NDArray[np.int8]) -> Floats:
        return (counts.astype(np.float32) - self.output.zero_point) * self.output.scale

    @abstractmethod
    def invoke(self, counts: NDArray[np.int8]) -> NDArray[np.int8]: ...
