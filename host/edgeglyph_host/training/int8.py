"""From a trained torch network to a fully int8 TFLite file."""

import contextlib
import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import litert_torch
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import qtyping, quantizer, recipe
from torch import nn

from edgeglyph.arrays import Pixels
from edgeglyph.native import native_messages_hidden
from edgeglyph_host.training.task import network_input


def to_int8(
    network: nn.Module,
    calibration: Pixels,
    output_range: Sequence[float] | None = None,
    largest_side: int = 0,
    free_upsampling: bool = False,
) -> bytes:
    """`calibration` is uint8 (n, height, width, channels). `output_range` replaces the range that it would give.

    `largest_side` is for a network that pools whole rows and columns of a square, and must take any square up to that.
    `free_upsampling` is for one that doubles the size of its maps, and must take any size.
    """
    samples = network_input(torch.from_numpy(calibration)).permute(0, 2, 3, 1).contiguous().split(1)
    with _quietly(), tempfile.TemporaryDirectory() as folder:
        float_file = Path(folder, "float.tflite")
        channels_last = litert_torch.to_channel_last_io(network.eval(), args=[0], outputs=[0]).eval()
        litert_torch.convert(channels_last, samples[:1]).export(str(float_file))
        float_model = float_file.read_bytes()

        interpreter = Interpreter(model_content=float_model)
        ((signature, ends),) = interpreter.get_signature_list().items()
        converter = quantizer.Quantizer(bytearray(float_model), recipe.static_wi8_ai8())
        # LiteRT's own matrix product reads only one scale, and gives zeros where there is one for each channel.
        converter.add_static_config(
            ".*", qtyping.TFLOperationName.BATCH_MATMUL, 8, 8, qtyping.QuantGranularity.TENSORWISE
        )
        ranges = converter.calibrate({signature: [{ends["inputs"][0]: sample.numpy()} for sample in samples]})
        fixed = [(interpreter.get_input_details(), (-1, 1)), (interpreter.get_output_details(), output_range)]
        for (tensor,), limits in fixed:
            for key, limit in zip(("min", "max"), limits or (), strict=False):
                ranges[tensor["name"]][key] = ranges[tensor["name"]][key] * 0 + limit
        model = converter.quantize(ranges).quantized_model
    # The quantizer stores large weights after the flatbuffer, where TFLite Micro reads garbage. This puts them inside.
    graph = flatbuffer_utils.read_model_from_bytearray(bytearray(model))
    for index, tensor in enumerate(graph.subgraphs[0].tensors):
        tensor.name = f"t{index}".encode()
    if free_upsampling:
        _free_upsampling(graph)
    if largest_side:
        _free_side(graph, calibration.shape[1], largest_side)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(graph))


def _free_side(graph: Any, side: int, largest_side: int) -> None:
    """The converter writes the sample's side into each reshape and pooling window."""
    (subgraph,) = graph.subgraphs
    for operator in subgraph.operators:
        code, options = graph.operatorCodes[operator.opcodeIndex].builtinCode, operator.builtinOptions
        if code == schema.BuiltinOperator.RESHAPE:
            buffer = graph.buffers[subgraph.tensors[operator.inputs[1]].buffer]
            shape = np.frombuffer(buffer.data, np.int32)
            buffer.data = np.where(shape == side, -1, shape).astype(np.int32).view(np.uint8)
        elif code == schema.BuiltinOperator.MAX_POOL_2D:
            options.padding = schema.Padding.SAME
            for name in "filterHeight", "filterWidth", "strideH", "strideW":
                if getattr(options, name) == side:
                    setattr(options, name, largest_side)


def _free_upsampling(graph: Any) -> None:
    """A resize holds the sample's size. Four copies of the channels, spread over 2x2 cells, do the same without it."""
    (subgraph,) = graph.subgraphs

    def operator(code: int, inputs: list[int], output: int, options: Any) -> Any:
        graph.operatorCodes.append(schema.OperatorCodeT())
        graph.operatorCodes[-1].builtinCode = graph.operatorCodes[-1].deprecatedBuiltinCode = code
        graph.operatorCodes[-1].version = 2
        made = schema.OperatorT()
        made.opcodeIndex, made.inputs, made.outputs = len(graph.operatorCodes) - 1, inputs, [output]
        made.builtinOptions = options
        made.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        return made

    for position, resize in reversed(list(enumerate(subgraph.operators))):
        if graph.operatorCodes[resize.opcodeIndex].builtinCode == schema.BuiltinOperator.RESIZE_NEAREST_NEIGHBOR:
            source, copies = resize.inputs[0], len(subgraph.tensors)
            subgraph.tensors.append(copy.deepcopy(subgraph.tensors[source]))
            subgraph.tensors[copies].shape = subgraph.tensors[source].shape * np.array([1, 1, 1, 4], np.int32)
            subgraph.tensors[copies].name = f"t{copies}".encode()
            joining, spreading = schema.ConcatenationOptionsT(), schema.DepthToSpaceOptionsT()
            joining.axis, spreading.blockSize = 3, 2
            subgraph.operators[position : position + 1] = [
                operator(schema.BuiltinOperator.CONCATENATION, [source] * 4, copies, joining),
                operator(schema.BuiltinOperator.DEPTH_TO_SPACE, [copies], resize.outputs[0], spreading),
            ]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The converters print pages of progress and of their own deprecations."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()), native_messages_hidden():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
