import contextlib
import math
import random

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as schema

from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.compiler.graph import CompileError
from edgeglyph_host.compiler.program import Program, flash_image
from tflite_graphs import Builder, random_model

ICEBREAKER = BOARDS["icebreaker"]


def refusal(file, board=ICEBREAKER):
    with pytest.raises(CompileError) as caught:
        Program(board, "net", file)
    return str(caught.value)


def test_an_unsupported_operator_is_named():
    build = Builder()
    source = build.conv(build.input((1, 4, 4, 2)), 2)
    file = build.file(build.add("TANH", [source], build.fresh(build.shape(source), 1 / 128)))
    assert refusal(file).startswith("net: layer 1 (TANH) is not supported; these are: ADD, AVERAGE_POOL_2D,")


def test_a_float_model():
    build = Builder()
    file = build.file(build.add("LOGISTIC", [build.input((1, 4), "float32")], build.tensor((1, 4), dtype="float32")))
    assert refusal(file) == "net: layer 0 (LOGISTIC): it works in float32; convert the model to full int8"


def test_a_model_too_large_gives_the_bytes_needed_and_available():
    build = Builder()
    file = build.file(build.conv(build.conv(build.input((1, 100, 100, 1)), 2), 16))
    assert refusal(file) == "net: layer 1 (CONV_2D) needs 180000 bytes on the chip, and the icebreaker has 126816"
    assert Program(BOARDS["ulx3s-25f"], "net", file).plan.spilled


def test_a_single_row_too_large_for_the_chip():
    build = Builder()
    file = build.file(build.mean(build.input((1, 100, 100, 8)), [1, 2]))
    assert "layer 0 (MEAN) needs 80016 bytes on the chip, and the ulx3s-25f has 61280" in refusal(
        file, BOARDS["ulx3s-25f"]
    )


def test_shapes_that_contradict_each_other():
    build = Builder()
    output = build.conv(build.input((1, 4, 4, 2)), 2)
    build.tensors[output].shape[1] = 5
    assert "layer 0 (CONV_2D): its output's shape is (1, 5, 4, 2), but" in refusal(build.file(output))


def test_a_batch_of_two():
    build = Builder()
    assert "a batch of one" in refusal(build.file(build.conv(build.input((2, 4, 4, 2)), 2)))


@pytest.mark.parametrize("file", [b"", b"hello, this is text"])
def test_something_else_altogether(file):
    assert refusal(file) == "net: this is not a .tflite file"


def test_a_file_cut_short():
    file = random_model(1)
    for length in range(8, len(file) - 40, 97):
        assert "damaged or cut short" in refusal(file[:length])


def test_weights_stored_after_the_flatbuffer_are_read():
    build = Builder()
    output = build.dense(build.input((1, 20)), 5)
    inline, weights = build.file(output), build.buffers[1].data.tobytes()
    build.buffers[1].data, build.buffers[1].offset, build.buffers[1].size = None, 4096, len(weights)
    outside = build.file(output).ljust(4096, b"\0") + weights
    tables = [Program(ICEBREAKER, "net", file).lowered.layers[0].weights.tobytes() for file in (inline, outside)]
    assert tables[0] == tables[1]
    assert "damaged or cut short" in refusal(outside[:-1])


@pytest.mark.parametrize("seeds", [range(400), pytest.param(range(400, 12000), marks=pytest.mark.long)])
def test_damage_anywhere_compiles_or_is_refused(seeds):
    files, refused = [random_model(seed, (1, 300)) for seed in range(20)], 0
    for seed in seeds:
        rng, file = random.Random(seed), bytearray(files[seed % len(files)])
        for _ in range(rng.randint(1, 4)):
            file[rng.randrange(len(file))] = rng.choice([0, 1, 255, rng.randrange(256)])
        try:
            flash_image(ICEBREAKER, [Program(ICEBREAKER, f"seed {seed}", bytes(file))])
        except CompileError:
            refused += 1
    assert 0 < refused < len(seeds)


def test_each_tensor_has_one_source():
    build = Builder()
    source, other = build.input((1, 4)), build.tensor((1, 4), 0.1)
    assert "layer 0 (RELU) overwrites" in refusal(build.file(build.add("RELU", [other], other)))
    build.operators[0].inputs = [source]
    assert "layer 1 (RELU) overwrites" in refusal(build.file(build.add("RELU", [source], other)))
    build.inputs.append(source)
    assert "listed twice" in refusal(build.file(other))


def test_a_logistic_with_another_scale():
    build = Builder()
    assert "1/256" in refusal(build.file(build.add("LOGISTIC", [build.input((1, 4))], build.tensor((1, 4), 0.1))))


def test_a_small_file_cannot_ask_for_the_hosts_memory():
    build = Builder()
    output = build.pool(build.input((1, 4, 4, 1)), "MAX_POOL_2D", (60_000, 60_000), (1, 1))
    assert "bytes on the chip" in refusal(build.file(output))

    build = Builder()
    assert "rows, columns and channels" in refusal(build.file(build.concatenate([build.input((1, 1))] * 5000, 0)))

    build = Builder()
    output = build.dense(build.input((1, 1024)), 1024)
    weights = build.operators[0].inputs[1]
    for _ in range(70):
        output = build.add("FULLY_CONNECTED", [output, weights], build.tensor((1, 1024), 0.1))
    assert "counting each use" in refusal(build.file(output))


@pytest.mark.parametrize("seeds", [range(200), pytest.param(range(200, 2500), marks=pytest.mark.long)])
def test_any_absurd_field_compiles_or_is_refused(seeds):
    files = [random_model(seed, (1, 300)) for seed in range(20)]
    for seed in seeds:
        rng, model = random.Random(seed), schema.ModelT.InitFromPackedBuf(files[seed % len(files)])
        graph = model.subgraphs[0]
        tensor, operator = rng.choice(graph.tensors), rng.choice(graph.operators)
        sizes, indices = [-1, 0, 1, 2, 255, 60_000, 2**31 - 1], range(-1, len(graph.tensors))
        owner, field, values = rng.choice(
            [
                (tensor, "shape", sizes),
                (tensor.quantization, "scale", [0, -1, 1e-45, 1e-20, 1e-9, 1e3, 1e30, math.inf, math.nan]),
                (tensor.quantization, "zeroPoint", [-129, 128, 2**62]),
                (operator, rng.choice(["inputs", "outputs"]), indices),
                (graph, rng.choice(["inputs", "outputs"]), indices),
                (operator.builtinOptions, rng.choice(["strideW", "dilationHFactor", "filterWidth", "axis"]), sizes),
            ]
        )
        if (old := getattr(owner, field, None)) is None:
            continue
        new = rng.choice(values)
        if not isinstance(old, int):
            place = rng.randrange(len(old) + 1)
            new = [*old[:place], new, *old[place + 1 :]]
        setattr(owner, field, new)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        with contextlib.suppress(CompileError):
            flash_image(ICEBREAKER, [Program(ICEBREAKER, f"seed {seed}", bytes(builder.Output()))])
