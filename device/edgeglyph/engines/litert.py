"""Networks on this machine's CPU, through LiteRT's XNNPACK kernels."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeglyph.engines.network import Network, TensorSpec

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError:  # 32-bit Arm has only LiteRT's forerunner.
    from tflite_runtime.interpreter import Interpreter

_REDIRECTING = threading.RLock()


class LiteRtNetwork(Network):
    def __init__(self, model: bytes, threads: int) -> None:
        with native_messages_hidden():
            self._interpreter = Interpreter(model_content=model, num_threads=threads)
            self._interpreter.allocate_tensors()
        (source,), (result,) = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self._input_index, self._output_index = source["index"], result["index"]
        self._busy = threading.RLock()
        super().__init__(_spec(source), _spec(result))

    def invoke(self, counts: NDArray[np.int8]) -> NDArray[np.int8]:
        with self._busy:
            self._interpreter.set_tensor(self._input_index, counts[None])
            self._interpreter.invoke()
            result: NDArray[np.int8] = self._interpreter.get_tensor(self._output_index)[0]
        return result


def _spec(details: dict[str, Any]) -> TensorSpec:
    if details["dtype"] != np.int8:
        raise ValueError(f"its ends are {details['dtype'].__name__}, not int8")
    scale, zero_point = details["quantization"]
    return TensorSpec(tuple(details["shape"][1:].tolist()), float(scale), int(zero_point))


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """LiteRT announces its delegate on standard error and has no switch for that. Its faults are exceptions."""
    with _REDIRECTING, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        original = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
