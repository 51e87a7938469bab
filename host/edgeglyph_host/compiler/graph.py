"""A .tflite file as plain, checked objects. LiteRT's own loader refuses some files that TFLite Micro runs."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from edgeglyph.errors import ModelError

MAX_FILE_BYTES = 64 << 20
MAX_ELEMENTS = 1 << 24
MAX_OPERATORS = 2000
MAX_TENSORS = 20_000
"""In the file, and among all its operators' inputs and outputs."""


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


_OPERATORS, _TYPES = _names(schema.BuiltinOperator), _names(schema.TensorType)
ACTIVATIONS = _names(schema.ActivationFunctionType)
SAME_PADDING = schema.Padding.SAME


class CompileError(ModelError):
    """A model cannot run on the accelerator."""


@dataclass(frozen=True, eq=False)
class Tensor:
    shape: tuple[int, ...]
    dtype: str
    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    data: memoryview
    """Empty unless it is a constant. Not a copy, since any number of tensors may share it."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> np.float32:
        if len(self.scales) != 1 or not 0 < self.scales[0] < np.inf:
            raise CompileError("an activation needs one scale, above 0")
        return np.float32(self.scales[0])

    @property
    def zero_point(self) -> int:
        limits = np.iinfo(self.dtype)
        if len(self.zero_points) != 1 or not limits.min <= self.zero_points[0] <= limits.max:
            raise CompileError(f"an activation needs one zero point, within {self.dtype}")
        return int(self.zero_points[0])

    def values(self, *dtypes: str) -> NDArray[np.int64]:
        if not self.data:
            raise CompileError("weights, paddings, axes and sizes must be constants")
        if self.dtype not in dtypes:
            raise CompileError(f"a constant is {self.dtype}, not {' or '.join(dtypes)}")
        return np.frombuffer(self.data, self.dtype).reshape(self.shape).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Operator:
    index: int
    kind: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: Any

    @property
    def name(self) -> str:
        return f"layer {self.index} ({self.kind})"

    @property
    def output(self) -> Tensor:
        (output,) = self.outputs
        return output

    def input(self, position: int) -> Tensor:
        tensor = self.optional_input(position)
        if tensor is None:
            raise CompileError(f"input {position} is missing")
        return tensor

    def optional_input(self, position: int) -> Tensor | None:
        return self.inputs[position] if position < len(self.inputs) else None


@dataclass(frozen=True)
class Graph:
    operators: list[Operator]
    inputs: list[Tensor]
    outputs: list[Tensor]


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """A flatbuffer has no checksum, so damage shows only as fields that make no sense together."""
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except CompileError as error:
        raise CompileError(f"{subject}: {error}") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error) as error:
        raise CompileError(f"{subject}: the file is damaged or cut short ({str(error)[:100]})") from error


def read_graph(file: bytes) -> Graph:
    if len(file) > MAX_FILE_BYTES:
        raise CompileError(f"the file has {len(file)} bytes; the limit is {MAX_FILE_BYTES}")
    if file[4:8] != b"TFL3":
        raise CompileError("this is not a .tflite file")
    with blaming("reading"):
        model = schema.Model.GetRootAs(file)
        graph = _item(model, "Subgraphs", 0)
        if graph.OperatorsLength() > MAX_OPERATORS or graph.TensorsLength() > MAX_TENSORS:
            raise CompileError(f"the limits are {MAX_OPERATORS} operators and {MAX_TENSORS} tensors")
        parts = graph, *map(graph.Operators, range(graph.OperatorsLength()))
        if sum(part.InputsLength() + part.OutputsLength() for part in parts) > MAX_TENSORS:
            raise CompileError(f"the operators have more than {MAX_TENSORS} inputs and outputs in all")
        if not graph.InputsLength() or not graph.OutputsLength():
            raise CompileError("a model needs an input and an output")
        tensors = {index: _tensor(file, model, graph.Tensors(index)) for index in range(graph.TensorsLength())}
        operators = []
        for index in range(graph.OperatorsLength()):
            operator = schema.OperatorT.InitFromObj(graph.Operators(index))
            code = _item(model, "OperatorCodes", operator.opcodeIndex)
            number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
            inputs = tuple(None if place == -1 else tensors[place] for place in operator.inputs)
            outputs = tuple(tensors[place] for place in operator.outputs)
            kind = _OPERATORS.get(number, f"operator {number}")
            operators.append(Operator(index, kind, inputs, outputs, operator.builtinOptions))
        ends = ([tensors[place] for place in places] for places in (graph.InputsAsNumpy(), graph.OutputsAsNumpy()))
        return Graph(operators, *ends)


def _item(table: Any, vector: str, index: int) -> Any:
    """The generated readers check no index."""
    if index >= getattr(table, f"{vector}Length")():
        raise IndexError(f"{vector} has no item {index}")
    return getattr(table, vector)(index)


def _tensor(file: bytes, model: Any, tensor: Any) -> Tensor:
    shape = tuple(tensor.ShapeAsNumpy()[:9].tolist()) if tensor.ShapeLength() else ()
    if len(shape) > 8 or min(shape, default=0) < 0 or math.prod(shape) > MAX_ELEMENTS:
        raise CompileError(f"a tensor's shape is {shape[:8]}; the limits are 8 axes and {MAX_ELEMENTS} elements")
    if tensor.Sparsity():
        raise CompileError("sparse tensors are not supported")
    buffer = _item(model, "Buffers", tensor.Buffer())
    if buffer.Offset() > 1:  # Large weights may lie after the flatbuffer.
        data = memoryview(file)[buffer.Offset() : buffer.Offset() + buffer.Size()]
        if len(data) != buffer.Size():
            raise IndexError("weights lie past its end")
    else:
        data = memoryview(buffer.DataAsNumpy() if buffer.DataLength() else b"")
    counts = tensor.Quantization()
    scales = counts.ScaleAsNumpy() if counts and counts.ScaleLength() else np.zeros(0, np.float32)
    zero_points = counts.ZeroPointAsNumpy() if counts and counts.ZeroPointLength() else np.zeros(0, np.int64)
    return Tensor(shape, _TYPES[tensor.Type()].lower(), scales, zero_points, data)
