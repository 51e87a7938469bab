"""Networks on this machine's CPU, through LiteRT's XNNPACK kernels."""

import threading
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
    takes_any_size = True

    def __init__(self, model: bytes, threads: int) -> None:
        with native_messages_hidden():
            self._interpreter = Interpreter(model_content=model, num_threads=threads)
            self._interpreter.allocate_tensors()
        (source,), (result,) = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self._input_index, self._output_index = source["index"], result["index"]
        self._busy = threading.Lock()
        super().__init__(_spec(source), _spec(result))
        self._allocated_shape = self.input.shape

    def invoke(self, counts: NDArray[np.int8]) -> NDArray[np.int8]:
        with self._busy:
            if counts.shape != self._allocated_shape:
                self._allocated_shape = ()
                self._interpreter.resize_tensor_input(self._input_index, (1, *counts.shape))
                self._interpreter.allocate_tensors()
                self._allocated_shape = counts.shape
            self._interpreter.set_tensor(self._input_index, counts[None])
            self._interpreter.invoke()
            result: NDArray[np.int8] = self._interpreter.get_tensor(self._output_index)[0]
        return result


def _spec(details: dict[str, Any]) -> TensorSpec:
    if details["dtype"] != np.int8:
        raise ValueError(f"its ends are {details['dtype'].__name__}, not int8")
    scale, zero_point = details["quantization"]
    return TensorSpec(tuple(details["shape"][1:].tolist()), float(scale), int(zero_point))
