"""Networks on this machine's CPU, through LiteRT's XNNPACK kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeglyph.engines.network import Network, TensorSpec
from edgeglyph.native import native_messages_hidden

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError:  # 32-bit Arm has only LiteRT's forerunner.
    from tflite_runtime.interpreter import Interpreter


class LiteRtNetwork(Network):
    """Threads that use it at once each get an interpreter of their own."""

    takes_any_size = True

    def __init__(self, model: bytes, threads: int) -> None:
        self._model, self._threads = model, threads
        first = _Runner(model, threads)
        self._idle = [first]
        super().__init__(_spec(first.source), _spec(first.result))

    def invoke(self, counts: NDArray[np.int8]) -> NDArray[np.int8]:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = _Runner(self._model, self._threads)
        output = runner.invoke(counts)
        self._idle.append(runner)
        return output


class _Runner:
    def __init__(self, model: bytes, threads: int) -> None:
        with native_messages_hidden():
            self._interpreter = Interpreter(model_content=model, num_threads=threads)
            self._interpreter.allocate_tensors()
        (self.source,), (self.result,) = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self._shape = tuple(self.source["shape"][1:])

    def invoke(self, counts: NDArray[np.int8]) -> NDArray[np.int8]:
        if counts.shape != self._shape:
            self._interpreter.resize_tensor_input(self.source["index"], (1, *counts.shape))
            self._interpreter.allocate_tensors()
            self._shape = counts.shape
        self._interpreter.set_tensor(self.source["index"], counts[None])
        self._interpreter.invoke()
        output: NDArray[np.int8] = self._interpreter.get_tensor(self.result["index"])[0]
        return output


def _spec(details: dict[str, Any]) -> TensorSpec:
    if details["dtype"] != np.int8:
        raise ValueError(f"its ends are {details['dtype'].__name__}, not int8")
    scale, zero_point = details["quantization"]
    return TensorSpec(tuple(details["shape"][1:].tolist()), float(scale), int(zero_point))
