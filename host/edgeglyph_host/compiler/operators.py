"""What each TFLite operator means in the compiler's layers. Every rounding follows TFLite Micro's reference kernels."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from edgeglyph_gateware.isa import ADD_SHIFT, Combine
from edgeglyph_host.compiler.elementwise import Constant, Elementwise, Fill, Gather, Softmax
from edgeglyph_host.compiler.fixed_point import (
    UNCHANGED,
    Integers,
    Rescale,
    logistic_table,
    round_half_away,
    softmax_exponentials,
)
from edgeglyph_host.compiler.graph import ACTIVATIONS, SAME_PADDING, CompileError, Operator, Tensor
from edgeglyph_host.compiler.layer import Picture
from edgeglyph_host.compiler.network import Network, picture_shape
from edgeglyph_host.compiler.steps import Limits
from edgeglyph_host.compiler.window import Pair, Window

BYTES = np.arange(-128, 128)
MAX_EDGE_CASES = 2000
_RANGES = {"NONE": (None, None), "RELU": (0, None), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


def _limits(output: Tensor, activation: str) -> Limits:
    if activation not in _RANGES:
        raise CompileError(f"the fused activation {activation} is not supported")
    lowest, highest = (
        end if real is None else output.zero_point + round_half_away(float(np.float32(real) / output.scale))
        for real, end in zip(_RANGES[activation], (-128, 127), strict=True)
    )
    return Limits(output.zero_point, max(lowest, -128), min(highest, 127))


def _fused_limits(operator: Operator) -> Limits:
    return _limits(operator.output, ACTIVATIONS[operator.options.fusedActivationFunction if operator.options else 0])


def _expect_shape(operator: Operator, shape: Sequence[int]) -> None:
    if tuple(shape) != operator.output.shape:
        raise CompileError(f"its output's shape is {operator.output.shape}, but its inputs give {tuple(shape)}")


def _image_shape(tensor: Tensor) -> tuple[int, ...]:
    if len(tensor.shape) != 4 or tensor.shape[0] != 1:
        raise CompileError(f"it needs a batch of one picture, not the shape {tensor.shape}")
    return tensor.shape[1:]


def _slide(operator: Operator, kernel: Sequence[int], dilation: Pair, channels: int) -> tuple[Pair, Pair]:
    """The stride, and the padding above and to the left."""
    stride = operator.options.strideH, operator.options.strideW
    if not all(0 < number <= 65536 for number in (*stride, *dilation, *kernel)):
        raise CompileError("strides, dilations and kernel sizes must be from 1 to 65536")
    sizes, paddings = [], []
    for size, length, step, spacing in zip(_image_shape(operator.input(0)), kernel, stride, dilation, strict=False):
        reach = (length - 1) * spacing + 1
        sizes.append((size + step - (1 if operator.options.padding == SAME_PADDING else reach)) // step)
        paddings.append(max((sizes[-1] - 1) * step + reach - size, 0) // 2)
    _expect_shape(operator, (1, *sizes, channels))
    return stride, (paddings[0], paddings[1])


def _learnt(operator: Operator, source: Picture, output: Picture, weights: Integers) -> Window:
    kernel, bias, channels = operator.input(1), operator.optional_input(2), len(weights)
    if kernel.zero_points.any():
        raise CompileError("its weights must have a zero point of 0")
    input_scale, output_scale = operator.input(0).scale, operator.output.scale
    # Only this one case multiplies in single precision.
    is_single = operator.kind == "FULLY_CONNECTED" and len(kernel.scales) == 1
    products = np.broadcast_to(np.multiply(kernel.scales, input_scale, dtype="f4" if is_single else "f8"), channels)
    return Window(
        name=operator.name,
        inputs=[source],
        output=output,
        weights=weights,
        biases=bias.values("int32").reshape(channels) if bias else np.zeros(channels, np.int64),
        rescales=[Rescale.by(float(product) / float(output_scale)) for product in products],
        limits=_fused_limits(operator),
        padding_value=operator.input(0).zero_point,
        is_learnt=True,
    )


def convolve(network: Network, operator: Operator) -> None:
    weights = operator.input(1).values("int8")
    if operator.kind == "DEPTHWISE_CONV_2D":
        weights = weights.transpose(3, 1, 2, 0)
    channels, *kernel, group_depth = weights.shape
    depth = _image_shape(operator.input(0))[2]
    is_misshapen = operator.kind == "DEPTHWISE_CONV_2D" and group_depth != 1
    if len(kernel) != 2 or is_misshapen or depth % group_depth or channels % (depth // group_depth):
        raise CompileError(f"weights of shape {operator.input(1).shape} do not fit {depth} channels")
    dilation = operator.options.dilationHFactor, operator.options.dilationWFactor
    stride, padding = _slide(operator, kernel, dilation, channels)
    source, (above, left) = network.before_padding(operator.input(0))
    window = _learnt(operator, source, network.create(operator.output), weights)
    window.stride, window.dilation, window.padding = stride, dilation, (padding[0] + above, padding[1] + left)
    network.add(window)


def fully_connect(network: Network, operator: Operator) -> None:
    weights = operator.input(1).values("int8")
    channels, depth = weights.shape
    if operator.options and operator.options.weightsFormat:
        raise CompileError("shuffled weights are not supported")
    rows = operator.input(0).size // depth
    source, output = network.picture(operator.input(0)), network.create(operator.output)
    window = _learnt(
        operator, source.seen_as((rows, 1, depth)), output.seen_as((rows, 1, channels)), weights[:, None, None]
    )
    network.add(window)


def _summing(operator: Operator, source: Picture, output: Picture, kernel: Sequence[int], rescale: Rescale) -> Window:
    channels = output.shape[2]
    return Window(
        name=operator.name,
        inputs=[source],
        output=output,
        weights=np.broadcast_to(np.int64(1), (channels, *kernel, source.shape[2] // channels)),
        biases=np.zeros(channels, np.int64),
        rescales=[rescale] * channels,
        limits=Limits(operator.output.zero_point),
        padding_value=0,
    )


def pool(network: Network, operator: Operator) -> None:
    kernel = operator.options.filterHeight, operator.options.filterWidth
    stride, padding = _slide(operator, kernel, (1, 1), _image_shape(operator.input(0))[2])
    source, output = network.picture(operator.input(0)), network.create(operator.output)
    is_maximum = operator.kind == "MAX_POOL_2D"

    def runs(axis: int) -> Iterator[tuple[int, range]]:
        """An average leaves out the padding, so windows at the edges divide by less."""
        starts = np.arange(output.shape[axis]) * stride[axis] - padding[axis]
        counts = np.minimum(starts + kernel[axis], source.shape[axis]) - np.maximum(starts, 0)
        for count, run in itertools.groupby(range(len(counts)), lambda index: is_maximum or counts[index]):
            indices = list(run)
            yield int(count), range(indices[0], indices[-1] + 1)

    row_runs, column_runs = list(runs(0)), list(runs(1))
    if len(row_runs) * len(column_runs) > MAX_EDGE_CASES:
        raise CompileError(f"its padding gives more than {MAX_EDGE_CASES} different windows")
    for (height, rows), (width, columns) in itertools.product(row_runs, column_runs):
        window = _summing(
            operator, source, output, kernel, UNCHANGED if is_maximum else Rescale.average(height * width)
        )
        window.stride, window.padding, window.region = stride, padding, (rows, columns)
        window.limits = _fused_limits(operator)._replace(zero_point=0)
        window.maximum, window.padding_value = is_maximum, -128 if is_maximum else 0
        network.add(window)


def mean(network: Network, operator: Operator) -> None:
    tensor = operator.input(0)
    axes = {range(len(tensor.shape))[axis] for axis in operator.input(1).values("int32").flat}
    sides = [(size, axis in axes) for axis, size in enumerate(tensor.shape) if size > 1]
    if len(sides) > 3:
        sides = [
            (math.prod(size for size, _ in run), key) for key, run in itertools.groupby(sides, lambda side: side[1])
        ]
    if len(sides) > 3:
        raise CompileError(f"a mean over the axes {sorted(axes)} of {tensor.shape} is not supported")
    (rows, over_rows), (columns, over_columns), (depth, over_depth) = [(1, False)] * (3 - len(sides)) + sides
    kernel = rows if over_rows else 1, columns if over_columns else 1
    kept = rows // kernel[0], columns // kernel[1], 1 if over_depth else depth
    rescale = Rescale.by(float(tensor.scale) / float(operator.output.scale)).over(tensor.size // math.prod(kept))
    source = network.picture(tensor).seen_as((rows, columns, depth))
    window = _summing(operator, source, network.create(operator.output).seen_as(kept), kernel, rescale)
    window.padding_value = tensor.zero_point
    network.add(window)


def _look_up(network: Network, operator: Operator, tensor: Tensor, table: Integers) -> None:
    output = network.create(operator.output)
    source = network.picture(tensor).seen_as(output.shape)
    network.add(
        Elementwise(name=operator.name, inputs=[source], output=output, table=table.astype(np.int8).astype(np.int64))
    )


def _limited(values: Integers, limits: Limits) -> Integers:
    return np.clip(values + limits.zero_point, limits.lowest, limits.highest)


def _expect_shares(output: Tensor) -> None:
    if (float(output.scale), output.zero_point) != (1 / 256, -128):
        raise CompileError("its output must have a scale of 1/256 and a zero point of -128")


def logistic(network: Network, operator: Operator) -> None:
    _expect_shares(operator.output)
    source = operator.input(0)
    _look_up(network, operator, source, logistic_table(float(source.scale), source.zero_point))


def rectify(network: Network, operator: Operator) -> None:
    source, output = operator.input(0), operator.output
    if operator.kind == "RELU6":  # TFLite Micro only clips here, whatever the output's scale.
        table = np.clip(BYTES, *_limits(source, "RELU6")[1:])
    else:
        rescale = Rescale.by(float(source.scale / output.scale))
        table = _limited(rescale(BYTES - source.zero_point), _limits(output, "RELU"))
    _look_up(network, operator, source, table)


def requantise(network: Network, operator: Operator) -> None:
    source, output = operator.input(0), operator.output
    values = BYTES.astype(source.dtype).astype(np.int64) - source.zero_point
    limits = Limits(output.zero_point, np.iinfo(output.dtype).min, np.iinfo(output.dtype).max)
    _look_up(network, operator, source, _limited(Rescale.by(float(source.scale) / float(output.scale))(values), limits))


def arithmetic(network: Network, operator: Operator) -> None:
    """Each input becomes a term by a table. The terms are added or multiplied, and then rescaled."""
    tensors, output, limits = [operator.input(0), operator.input(1)], operator.output, _fused_limits(operator)
    _expect_shape(operator, np.broadcast_shapes(*(tensor.shape for tensor in tensors)))
    terms = [BYTES - tensor.zero_point for tensor in tensors]
    signs = [1, -1 if operator.kind == "SUB" else 1]
    if operator.kind == "MUL":
        combine, rescale = (
            Combine.MULTIPLY,
            Rescale.by(float(tensors[0].scale) * float(tensors[1].scale) / float(output.scale)),
        )
    else:
        real: Callable[[np.float32], float | np.float32] = np.float32 if operator.kind == "SUB" else float
        common = 2 * max(real(tensor.scale) for tensor in tensors)
        factors = [Rescale.by(float(real(tensor.scale) / common)) for tensor in tensors]
        terms = [sign * factor(term << ADD_SHIFT + 1) for sign, factor, term in zip(signs, factors, terms, strict=True)]
        combine, rescale = Combine.ADD, Rescale.by(float(common / (real(output.scale) * (2 << ADD_SHIFT))))

    for fixed, other in (1, 0), (0, 1):
        if tensors[fixed].data and tensors[fixed].size == 1:
            term = terms[fixed][tensors[fixed].values("int8").item() + 128]
            combined = terms[other] * term if combine == Combine.MULTIPLY else terms[other] + term
            return _look_up(network, operator, tensors[other], _limited(rescale(combined), limits))

    # The input with the larger scale is multiplied by exactly a half, which needs no table.
    first, last = (0, 1) if tensors[0].scale >= tensors[1].scale else (1, 0)
    layer = Elementwise(
        name=operator.name,
        inputs=[_broadcast(network, operator, tensors[position]) for position in (first, last)],
        output=network.create(output),
        table=-terms[last] if combine == Combine.MULTIPLY else terms[last],
        combine=combine,
        rescale=rescale,
        limits=limits,
        first_zero_point=tensors[first].zero_point,
        first_sign=-signs[first],
    )
    network.add(layer)
    return None


def _broadcast(network: Network, operator: Operator, tensor: Tensor) -> Picture:
    shape, source = picture_shape(operator.output.shape), network.picture(tensor)
    if tensor.size == operator.output.size:
        return source.seen_as(shape)
    if source.shape[0] not in (1, shape[0]):
        raise CompileError(f"broadcasting {tensor.shape} to {operator.output.shape} is not supported")
    rows, columns = (np.arange(shape[axis]) % source.shape[axis] for axis in range(2))
    spread = Picture.new(shape)
    network.add(
        Gather(
            name=operator.name,
            inputs=[source],
            output=spread,
            source_rows=rows,
            source_columns=columns,
            channels=range(shape[2]),
        )
    )
    return spread


def reshape(network: Network, operator: Operator) -> None:
    network.pictures[operator.output] = network.picture(operator.input(0)).seen_as(picture_shape(operator.output.shape))


def pad(network: Network, operator: Operator) -> None:
    tensor, output, given = operator.input(0), operator.output, operator.optional_input(2)
    paddings = operator.input(1).values("int32", "int64")
    _expect_shape(operator, (tensor.shape + paddings.sum(axis=1)).tolist())
    if paddings.min() < 0 or math.prod(output.shape[:-3]) > 1:
        raise CompileError("it can only add to the last three axes of a batch of one")
    corner = [0, 0, 0, *paddings[:, 0].tolist()][-3:]
    value = given.values("int8").item() if given else output.zero_point
    source = network.picture(tensor)

    def write_out() -> None:
        target = network.create(output)
        network.add(Fill(name=operator.name, inputs=[], output=target, value=value))
        network.add(Gather.paste(operator.name, source, target, corner))

    network.unwritten[output] = write_out
    if value == output.zero_point and not paddings[-1].any():
        network.unpadded[output] = source, (corner[0], corner[1])


def concatenate(network: Network, operator: Operator) -> None:
    tensors, shape = [operator.input(position) for position in range(len(operator.inputs))], operator.output.shape
    axis = range(len(shape))[operator.options.axis if operator.options else 0]
    if operator.options and operator.options.fusedActivationFunction:
        raise CompileError("it cannot have a fused activation")
    if any(
        (tensor.scale, tensor.zero_point) != (operator.output.scale, operator.output.zero_point) for tensor in tensors
    ):
        raise CompileError("its inputs and its output must share one scale and zero point, as TFLite Micro requires")
    length = sum(tensor.shape[axis] for tensor in tensors)
    for tensor in tensors:
        _expect_shape(operator, (*tensor.shape[:axis], length, *tensor.shape[axis + 1 :]))

    # Joining along a picture's own rows, columns or channels keeps its shape, and so its margins.
    keeps_shape = axis >= len(shape) - 2 or math.prod(shape[:axis]) == 1
    picture_axis = max(axis - len(shape) + 3, 0) if keeps_shape else 1

    def around_axis(of: Tensor) -> tuple[int, int, int]:
        around = math.prod(shape[:axis]), of.shape[axis], math.prod(shape[axis + 1 :])
        return picture_shape(of.shape) if keeps_shape else around

    sources = [network.picture(tensor).seen_as(around_axis(tensor)) for tensor in tensors]
    target, corner = network.create(operator.output).seen_as(around_axis(operator.output)), [0, 0, 0]
    for source in sources:
        network.add(Gather.paste(operator.name, source, target, corner))
        corner[picture_axis] += source.shape[picture_axis]


def resize(network: Network, operator: Operator) -> None:
    *sizes, depth = _image_shape(operator.input(0))
    new_sizes = operator.input(1).values("int32").tolist()
    _expect_shape(operator, (1, *new_sizes, depth))
    aligns, centres = (operator.options.alignCorners, operator.options.halfPixelCenters) if operator.options else (0, 0)

    def nearest(size: int, new_size: int) -> Integers:
        ends = int(aligns and new_size > 1)
        at = (np.arange(new_size, dtype=np.float32) + np.float32(0.5 * centres)) * (
            np.float32(size - ends) / np.float32(new_size - ends)
        )
        return np.minimum(np.floor(at.astype(np.float64) + 0.5 * aligns).astype(np.int64), size - 1)

    rows, columns = map(nearest, sizes, new_sizes)
    source, output = network.picture(operator.input(0)), network.create(operator.output)
    network.add(
        Gather(
            name=operator.name,
            inputs=[source],
            output=output,
            source_rows=rows,
            source_columns=columns,
            channels=range(depth),
        )
    )


def softmax(network: Network, operator: Operator) -> None:
    tensor = operator.input(0)
    _expect_shape(operator, tensor.shape)
    _expect_shares(operator.output)
    if tensor.shape[-1] >= 4096:
        raise CompileError(f"it is over {tensor.shape[-1]} values; the limit is 4095")
    shape = tensor.size // tensor.shape[-1], 1, tensor.shape[-1]
    source = network.picture(tensor).seen_as(shape)
    exponentials = softmax_exponentials(float(tensor.scale), operator.options.beta).astype("<u4").tobytes()
    table = Picture.new((1, 1, len(exponentials)))
    network.add(Constant(name=operator.name, inputs=[], output=table, data=exponentials))
    output = network.create(operator.output).seen_as(shape)
    network.add(Softmax(name=operator.name, inputs=[source, table], output=output))


OPERATORS: dict[str, Callable[[Network, Operator], None]] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), convolve),
    "FULLY_CONNECTED": fully_connect,
    **dict.fromkeys(("ADD", "SUB", "MUL"), arithmetic),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), pool),
    "MEAN": mean,
    **dict.fromkeys(("PAD", "PADV2"), pad),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), reshape),
    "CONCATENATION": concatenate,
    "RESIZE_NEAREST_NEIGHBOR": resize,
    "LOGISTIC": logistic,
    "SOFTMAX": softmax,
    **dict.fromkeys(("RELU", "RELU6"), rectify),
    "QUANTIZE": requantise,
}
