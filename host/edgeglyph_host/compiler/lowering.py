"""From a graph to a list of layers between one input and one output."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeglyph_host.compiler.elementwise import Gather
from edgeglyph_host.compiler.graph import MAX_FILE_BYTES, CompileError, Graph, Operator, Tensor, blaming
from edgeglyph_host.compiler.layer import Buffer, Layer, Picture, aligned
from edgeglyph_host.compiler.network import Network
from edgeglyph_host.compiler.operators import OPERATORS, reshape
from edgeglyph_host.compiler.window import Window


@dataclass(frozen=True)
class End:
    """One of a model's inputs or outputs. The board sees `counts`; a float end is converted on this side."""

    dtype: str
    counts: Tensor

    def to_bytes(self, values: NDArray[np.generic]) -> bytes:
        if self.dtype != "float32":
            return values.astype(self.dtype).tobytes()
        with np.errstate(over="ignore"):
            steps = (values.astype(np.float32) / self.counts.scale).astype(np.float64)
        rounded = np.copysign(np.floor(abs(steps) + 0.5), steps) + self.counts.zero_point
        limits = np.iinfo(self.counts.dtype)
        return bytes(rounded.clip(limits.min, limits.max).astype(self.counts.dtype).tobytes())

    def from_bytes(self, data: bytes) -> NDArray[np.generic]:
        counts = np.frombuffer(data, self.counts.dtype).reshape(self.counts.shape)
        if self.dtype != "float32":
            return counts
        return ((counts.astype(np.float64) - self.counts.zero_point) * float(self.counts.scale)).astype(np.float32)


@dataclass(frozen=True)
class Lowered:
    """Several inputs, or outputs, lie one after another in one buffer."""

    layers: list[Layer]
    inputs: list[End]
    outputs: list[End]
    input_buffer: Buffer
    output_buffer: Buffer


def lower(graph: Graph) -> Lowered:
    operators = _needed(graph)
    inputs = [_end(tensor, operators, "QUANTIZE") for tensor in graph.inputs]
    outputs = [_end(tensor, operators, "DEQUANTIZE") for tensor in graph.outputs]
    float_ends = [tensor for tensor in graph.inputs + graph.outputs if tensor.dtype == "float32"]
    operators = [
        op for op in operators if not (op.kind.endswith("QUANTIZE") and {*op.inputs, *op.outputs} & {*float_ends})
    ]
    for operator in operators:
        _check_supported(operator)
    _check_wiring(operators, [end.counts for end in inputs])

    network = Network()
    with blaming("the input"):
        sources = [network.create(end.counts) for end in inputs]
    for operator in operators:
        network.layer_name = operator.name
        with blaming(operator.name):
            OPERATORS[operator.kind](network, operator)
    with blaming("the output"):
        results = list(_own_pictures(network, outputs, {picture.buffer for picture in sources}))
        for end in inputs + outputs:
            _ = end.counts.scale, end.counts.zero_point
        buffers = _share_buffer(network.layers, inputs, sources), _share_buffer(network.layers, outputs, results)
    return Lowered(list(_with_margins(network.layers)), inputs, outputs, *buffers)


def _needed(graph: Graph) -> list[Operator]:
    """Shapes are fixed, so whatever only works out a RESHAPE's shape is left out."""
    wanted: set[Tensor | None] = set(graph.outputs)
    needed = []
    for operator in reversed(graph.operators):
        if wanted.intersection(operator.outputs):
            wanted.update(operator.inputs[:1] if OPERATORS.get(operator.kind) is reshape else operator.inputs)
            needed.append(operator)
    return needed[::-1]


def _end(tensor: Tensor, operators: Sequence[Operator], conversion: str) -> End:
    if tensor.dtype in ("int8", "uint8"):
        return End(tensor.dtype, tensor)
    users = [operator for operator in operators if tensor in (*operator.inputs, *operator.outputs)]
    with blaming(users[0].name if users else "an input"):
        others = [users[0].output if conversion == "QUANTIZE" else users[0].input(0)] if len(users) == 1 else []
        if tensor.dtype == "float32" and others and users[0].kind == conversion and "int8" in others[0].dtype:
            return End(tensor.dtype, others[0])
        raise CompileError(f"it works in {tensor.dtype}; convert the model to full int8")


def _check_supported(operator: Operator) -> None:
    if operator.kind not in OPERATORS:
        raise CompileError(f"{operator.name} is not supported; these are: {', '.join(sorted(OPERATORS))}")
    moves_only = operator.kind == "QUANTIZE" or OPERATORS[operator.kind] is reshape
    data = operator.inputs if operator.kind in ("ADD", "SUB", "MUL", "CONCATENATION") else operator.inputs[:1]
    for tensor in filter(None, (*data, *operator.outputs)):
        if tensor.dtype not in (("int8", "uint8") if moves_only else ("int8",)):
            raise CompileError(f"{operator.name}: it works in {tensor.dtype}; convert the model to full int8")


def _check_wiring(operators: Sequence[Operator], inputs: Sequence[Tensor]) -> None:
    """Each tensor has one source, and no layer feeds itself. `Network` finds the reads that come too early."""
    written, constant_bytes = set(inputs), 0
    if len(written) < len(inputs) or any(tensor.data for tensor in inputs):
        raise CompileError("an input is listed twice, or is a constant")
    for operator in operators:
        if any(tensor.data or tensor in written or tensor in operator.inputs for tensor in operator.outputs):
            raise CompileError(f"{operator.name} overwrites a constant, an input or another layer's output")
        written.update(operator.outputs)
        constant_bytes += sum(len(tensor.data) for tensor in operator.inputs if tensor)
        if constant_bytes > MAX_FILE_BYTES:
            raise CompileError(f"{operator.name} takes the weights past {MAX_FILE_BYTES} bytes, counting each use")


def offsets(ends: Sequence[End]) -> list[int]:
    """Where each lies in the buffer that they share."""
    return list(itertools.accumulate((aligned(end.counts.size) for end in ends[:-1]), initial=0))


def shared_bytes(ends: Sequence[End]) -> int:
    return offsets(ends)[-1] + ends[-1].counts.size


def _own_pictures(network: Network, outputs: Sequence[End], taken: set[Buffer]) -> Iterator[Picture]:
    """An output that is also an input, or another output, is copied."""
    for end in outputs:
        picture = network.picture(end.counts)
        if picture.buffer in taken:
            original, picture = picture, Picture.new(picture.shape)
            network.add(Gather.paste("the output", original, picture))
        taken.add(picture.buffer)
        yield picture


def _share_buffer(layers: Sequence[Layer], ends: Sequence[End], pictures: Sequence[Picture]) -> Buffer:
    stays_on_chip = any(picture.buffer.stays_on_chip for picture in pictures)
    shared = Buffer(1, shared_bytes(ends), is_dense=True, stays_on_chip=stays_on_chip)
    places = {picture.buffer: offset for picture, offset in zip(pictures, offsets(ends), strict=True)}

    def moved(picture: Picture) -> Picture:
        return Picture(shared, picture.shape, places[picture.buffer]) if picture.buffer in places else picture

    for layer in layers:
        layer.inputs, layer.output = list(map(moved, layer.inputs)), moved(layer.output)
    return shared


def _with_margins(layers: Sequence[Layer]) -> Iterator[Layer]:
    """Gives each padded window's input its margins, in a copy if that input cannot have any."""
    copies: dict[Picture, Picture] = {}
    for layer in layers:
        if isinstance(layer, Window) and any(layer.margins()):
            (source,) = layer.inputs
            if source.buffer.is_dense:
                if source not in copies:
                    copies[source] = Picture.new(source.shape)
                    yield Gather.paste(layer.name, source, copies[source])
                layer.inputs = [copies[source]]
            buffer = layer.inputs[0].buffer
            held = buffer.rows_above, buffer.rows_below, buffer.gap_bytes
            buffer.rows_above, buffer.rows_below, buffer.gap_bytes = map(max, held, layer.margins())
        yield layer
