"""From a trained torch network to a fully int8 TFLite file."""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import litert_torch
import torch
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import qtyping, quantizer, recipe
from torch import nn

from edgeglyph.arrays import Pixels
from edgeglyph.native import native_messages_hidden
from edgeglyph_host.training.task import network_input


def to_int8(network: nn.Module, calibration: Pixels, output_range: Sequence[float] | None = None) -> bytes:
    """`calibration` is uint8 (n, height, width, channels). `output_range` replaces the range that it would give."""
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
        return _self_contained(converter.quantize(ranges).quantized_model)


def _self_contained(model: bytes) -> bytes:
    """Put the weights inside the flatbuffer, and drop the debugging names.

    The quantizer stores large weights after the flatbuffer. TFLite Micro loads such a file and computes garbage.
    """
    graph = flatbuffer_utils.read_model_from_bytearray(bytearray(model))
    for subgraph in graph.subgraphs:
        for index, tensor in enumerate(subgraph.tensors):
            tensor.name = f"t{index}".encode()
    return bytes(flatbuffer_utils.convert_object_to_bytearray(graph))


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
