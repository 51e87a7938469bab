"""Writes .tflite files, by hand or at random, and runs them on TFLite Micro as the oracle."""

import math
import random

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema


def oracle(model, *inputs):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=1 << 24)
    for index, values in enumerate(inputs):
        interpreter.set_input(values, index)
    interpreter.invoke()
    return [
        interpreter.get_output(index) for index in range(schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength())
    ]


def random_input(end, seed=0):
    rng = np.random.default_rng(seed)
    if end.dtype == "float32":  # Whole and half steps, which are where rounding can go wrong.
        return (rng.integers(-300, 300, end.counts.shape) / 2 * end.counts.scale).astype(np.float32)
    return rng.integers(0, 256, end.counts.shape, np.uint8).view(end.dtype)


class Builder:
    """Tensors are indices. Scales are chosen so that results neither vanish nor saturate, unless `extreme`."""

    def __init__(self, seed=0, *, extreme=False):
        self.rng, self.numbers, self.extreme = random.Random(seed), np.random.default_rng(seed), extreme
        self.tensors, self.operators, self.codes, self.inputs = [], [], [], []
        self.buffers = [schema.BufferT()]

    def shape(self, tensor):
        return tuple(self.tensors[tensor].shape)

    def counts(self, tensor):
        counts = self.tensors[tensor].quantization
        return counts.scale[0], counts.zeroPoint[0]

    def tensor(self, shape, scale=None, zero_point=0, dtype="int8", data=None, axis=0):
        tensor = schema.TensorT()
        tensor.shape, tensor.type = [int(size) for size in shape], getattr(schema.TensorType, dtype.upper())
        if scale is not None:
            counts = tensor.quantization = schema.QuantizationParametersT()
            counts.scale = np.atleast_1d(np.float32(scale)).tolist()
            counts.zeroPoint, counts.quantizedDimension = [zero_point] * len(counts.scale), axis
        if data is not None:
            tensor.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT())
            self.buffers[-1].data = np.frombuffer(np.asarray(data, dtype).tobytes(), np.uint8)
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def integers(self, values):
        return self.tensor(np.shape(values), dtype="int32", data=values)

    def fresh(self, shape, scale, data=None):
        spread = 6 if self.extreme else 0.6
        scale = (
            2.0 ** round(math.log2(scale))
            if self.rng.random() < 0.2
            else scale * 2 ** self.rng.uniform(-spread, spread)
        )
        return self.tensor(
            shape, scale, self.rng.choice([-128, 0, 127, *self.rng.sample(range(-60, 60), 6)]), data=data
        )

    def input(self, shape, dtype="int8"):
        self.inputs.append(
            self.fresh(shape, 0.05)
            if dtype == "int8"
            else self.tensor(shape, None if dtype == "float32" else 0.03, 120, dtype)
        )
        return self.inputs[-1]

    def add(self, kind, inputs, output, options=None, **fields):
        operator, number = schema.OperatorT(), getattr(schema.BuiltinOperator, kind)
        code = schema.OperatorCodeT()
        code.builtinCode, code.deprecatedBuiltinCode = number, min(number, 127)
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self.codes), list(inputs), [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")()
            vars(operator.builtinOptions).update(fields)
        self.codes.append(code)
        self.operators.append(operator)
        return output

    def file(self, *outputs):
        graph, model = schema.SubGraphT(), schema.ModelT()
        graph.tensors, graph.operators, graph.inputs, graph.outputs = self.tensors, self.operators, self.inputs, outputs
        model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, self.codes, [graph], self.buffers
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _activation(self):
        return self.rng.choice([0, 0, 0, 1, 1, 2, 3])

    def _weighted(self, source, weight_shape, axis, output_shape, *, may_skip_bias=False):
        channels = weight_shape[axis]
        depth, scale = math.prod(weight_shape) // channels, self.counts(source)[0]
        scales = 2 ** self.numbers.uniform(-1, 1, self.rng.choice([1, channels, channels])) / 74 / math.sqrt(depth)
        biases = self.numbers.integers(-4000, 4000, channels)
        weights = self.numbers.integers(-128 if self.extreme else -127, 128, weight_shape)
        if self.extreme and len(scales) > 1:  # Dead channels that are all bias, and ones whose factor is above 1.
            exponents = self.numbers.choice([0, 0, -8, -14, -19, -23, -30], channels)
            scales, biases = scales * 2.0**exponents, (biases * 2.0**-exponents).clip(-2e9, 2e9)
            if depth < 30:
                scales[0], biases[0] = self.rng.uniform(0.02, 4), 0
                np.moveaxis(weights, axis, 0)[0] = self.numbers.integers(-1, 2, np.moveaxis(weights, axis, 0)[0].shape)
        kernel = self.tensor(weight_shape, scales, data=weights, axis=axis)
        bias = self.tensor([channels], np.float32(scales) * np.float32(scale), dtype="int32", data=biases)
        return [source, kernel, -1 if may_skip_bias and self.rng.random() < 0.2 else bias], self.fresh(
            output_shape, scale * 1.5
        )

    def _slid(self, source, kernel, stride, dilation, same):
        reaches = [(length - 1) * spacing + 1 for length, spacing in zip(kernel, dilation, strict=True)]
        sides = self.shape(source)[1:3]
        same = same or any(reach > side for reach, side in zip(reaches, sides, strict=True))
        sizes = [
            (side + step - (1 if same else reach)) // step
            for side, step, reach in zip(sides, stride, reaches, strict=True)
        ]
        return sizes, {
            "padding": int(not same),
            "strideH": stride[0],
            "strideW": stride[1],
            "fusedActivationFunction": self._activation(),
        }

    def conv(self, source, channels, kernel=(1, 1), stride=(1, 1), dilation=(1, 1), *, same=True, groups=1):
        sizes, options = self._slid(source, kernel, stride, dilation, same)
        ends = self._weighted(source, (channels, *kernel, self.shape(source)[3] // groups), 0, (1, *sizes, channels))
        return self.add(
            "CONV_2D", *ends, "Conv2DOptions", dilationHFactor=dilation[0], dilationWFactor=dilation[1], **options
        )

    def depthwise(self, source, multiplier=1, kernel=(3, 3), stride=(1, 1), dilation=(1, 1), *, same=True):
        sizes, options = self._slid(source, kernel, stride, dilation, same)
        channels = self.shape(source)[3] * multiplier
        ends = self._weighted(source, (1, *kernel, channels), 3, (1, *sizes, channels))
        options |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1], "depthMultiplier": multiplier}
        return self.add("DEPTHWISE_CONV_2D", *ends, "DepthwiseConv2DOptions", **options)

    def dense(self, source, channels, depth=None):
        size = math.prod(self.shape(source))
        depth = depth or size
        ends = self._weighted(source, (channels, depth), 0, (size // depth, channels), may_skip_bias=True)
        return self.add("FULLY_CONNECTED", *ends, "FullyConnectedOptions", fusedActivationFunction=self._activation())

    def pool(self, source, kind, kernel, stride, *, same=True):
        sizes, options = self._slid(source, kernel, stride, (1, 1), same)
        output = self.tensor((1, *sizes, self.shape(source)[3]), *self.counts(source))
        return self.add(
            kind, [source], output, "Pool2DOptions", filterHeight=kernel[0], filterWidth=kernel[1], **options
        )

    def mean(self, source, axes, *, keep=True):
        shape = np.zeros(self.shape(source)).sum(tuple(axes), keepdims=keep).shape
        output = self.fresh(shape, self.counts(source)[0] / 2)
        return self.add("MEAN", [source, self.integers(axes)], output, "ReducerOptions", keepDims=keep)

    def constant(self, shape, scale):
        return self.fresh(shape, scale, self.numbers.integers(-128, 128, shape))

    def arithmetic(self, kind, left, right):
        scales = self.counts(left)[0], self.counts(right)[0]
        shape = np.broadcast_shapes(self.shape(left), self.shape(right))
        output = self.fresh(shape, 100 * math.prod(scales) if kind == "MUL" else 1.5 * max(scales))
        return self.add(
            kind, [left, right], output, f"{kind.title()}Options", fusedActivationFunction=self._activation()
        )

    def pad(self, source, paddings, value=None):
        output = self.tensor(np.sum(paddings, axis=1) + self.shape(source), *self.counts(source))
        given = [] if value is None else [self.tensor([1], *self.counts(source), data=[value])]
        return self.add("PADV2" if given else "PAD", [source, self.integers(paddings), *given], output)

    def reshape(self, source, shape):
        return self.add("RESHAPE", [source, self.integers(shape)], self.tensor(shape, *self.counts(source)))

    def quantize(self, source, scale, zero_point, dtype="int8"):
        return self.add("QUANTIZE", [source], self.tensor(self.shape(source), scale, zero_point, dtype))

    def concatenate(self, sources, axis):
        counts = self.counts(sources[0])
        sources = [source if self.counts(source) == counts else self.quantize(source, *counts) for source in sources]
        shape = np.concatenate([np.zeros(self.shape(source)) for source in sources], axis).shape
        return self.add("CONCATENATION", sources, self.tensor(shape, *counts), "ConcatenationOptions", axis=axis)

    def resize(self, source, size, mode=""):
        output = self.tensor((1, *size, self.shape(source)[3]), *self.counts(source))
        options = {"alignCorners": mode == "corners", "halfPixelCenters": mode == "centres"}
        return self.add(
            "RESIZE_NEAREST_NEIGHBOR", [source, self.integers(size)], output, "ResizeNearestNeighborOptions", **options
        )

    def squash(self, source, kind, beta=1.0):
        output = self.tensor(self.shape(source), 1 / 256, -128)
        return self.add(kind, [source], output, *["SoftmaxOptions"] * (kind == "SOFTMAX"), beta=beta)

    def random_layer(self, source, earlier):
        """Takes and gives a batch of one picture."""
        rng, shape = self.rng, self.shape(source)
        _, height, width, depth = shape

        def pair(*choices):
            return rng.choice(choices), rng.choice(choices)

        window = {"kernel": pair(1, 2, 3, 3, 5), "stride": pair(1, 1, 1, 2, 3), "same": rng.random() < 0.6}
        alike = [tensor for tensor in earlier if self.shape(tensor) == shape]
        match rng.randrange(14):
            case 0 | 1:
                groups = rng.choice([1, 1, 1, *(count for count in (2, 3) if depth % count == 0)])
                return self.conv(
                    source, groups * rng.randint(1, 21), dilation=pair(1, 1, 2, 3), groups=groups, **window
                )
            case 2 | 3:
                return self.depthwise(
                    source, rng.choice([1, 1, 2, 3]) if depth < 16 else 1, dilation=pair(1, 1, 2), **window
                )
            case 4:
                flat = self.dense(source, rng.randint(1, 19), rng.choice([depth, depth * width]))
                return self.reshape(flat, (1, height, self.shape(flat)[0] // height, self.shape(flat)[1]))
            case 5:
                return self.pool(source, rng.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"]), **window)
            case 6:
                others = [
                    lambda: rng.choice(alike),
                    lambda: self.depthwise(source),
                    lambda: self.mean(source, rng.choice([[1, 2], [3], [1], [-2], [1, 3], [1, 2, 3]])),
                    lambda: self.constant(rng.choice([(), (1,), (depth,), (width, 1), shape]), self.counts(source)[0]),
                ]
                return self.arithmetic(
                    rng.choice(["ADD", "SUB", "MUL"]), *rng.sample([source, rng.choice(others)()], 2)
                )
            case 7:
                return self.arithmetic(
                    rng.choice(["ADD", "SUB", "MUL"]), *rng.sample([source, self.conv(source, depth, (3, 3))], 2)
                )
            case 8:
                paddings = [(0, 0), pair(0, 1, 2), pair(0, 1, 3), pair(0, 0, 0, 0, 5)]
                return self.pad(source, paddings, rng.choice([None, None, rng.randint(-128, 127)]))
            case 9:
                return self.concatenate([source, *rng.choices(alike, k=rng.randint(1, 2))], rng.choice([1, 2, 3, -1]))
            case 10:
                size = rng.choice([(2 * height, 2 * width), (rng.randint(1, 2 * height), rng.randint(1, 2 * width))])
                return self.resize(source, size, rng.choice(["", "corners", "centres"]))
            case 11:
                is_quick = math.prod(shape) < 200 and depth < 256
                return self.squash(
                    source, "SOFTMAX" if is_quick and rng.random() < 0.7 else "LOGISTIC", rng.choice([1.0, 0.4])
                )
            case 12:
                return self.reshape(
                    source,
                    rng.choice([(1, width, height, depth), (1, height, depth, width), (1, 1, height * width, depth)]),
                )
            case _:
                if rng.random() < 0.5:
                    return self.add("RELU", [source], self.fresh(shape, self.counts(source)[0]))
                return self.add("RELU6", [source], self.tensor(shape, *self.counts(source)))


def random_model(seed, size_range=(1, 3000), layers=5):
    """Every layer's result is an output, so that a later layer cannot hide an earlier one's fault.

    With an odd seed only the last is, so that buffers are reused and get margins.
    """
    for attempt in range(1000):
        builder = Builder(1000 * seed + attempt, extreme=seed % 3 == 0)
        rng, side = builder.rng, max(12, round((size_range[1] / 12) ** 0.5))
        shape = 1, rng.randint(1, side), rng.randint(1, side), rng.choice([1, 2, 3, 4, 7, 8, 16, 17, 24])
        dtype = rng.choice(["int8", "int8", "int8", "uint8", "float32"])
        source = builder.input(shape, dtype)
        made = [source if dtype == "int8" else builder.quantize(source, rng.choice([0.03, 0.047]), -8)]
        while len(made) <= layers and math.prod(builder.shape(made[-1])) <= size_range[1]:
            made.append(builder.random_layer(made[-1], made))
        if size_range[0] <= max(math.prod(builder.shape(tensor)) for tensor in made) <= size_range[1]:
            break
    last = made[-1]
    if dtype == "float32":
        last = builder.add("DEQUANTIZE", [last], builder.tensor(builder.shape(last), dtype="float32"))
    elif dtype == "uint8":
        last = builder.quantize(last, builder.counts(last)[0], builder.counts(last)[1] + 128, "uint8")
    return builder.file(last, *([] if seed % 2 else made[1:-1]))
