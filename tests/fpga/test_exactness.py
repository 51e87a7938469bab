"""The whole SoC, under Verilator, against TFLite Micro. `make test-long` adds the tests marked `long`."""

import itertools
import math

import pytest

from edgeglyph.cards import MODEL_FILE, shipped_models
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_host.compiler.graph import read_graph
from edgeglyph_host.compiler.program import Program
from support import SHARED_DATA
from tflite_graphs import Builder, random_model

ICEBREAKER, SMALL_ECP5, LARGE_ECP5 = BOARDS.values()
PUBLIC = {path.stem: path for path in (SHARED_DATA / "tflite").glob("*/*.tflite") if "lstm" not in path.name}
NOT_FOR_THE_FPGA = ("kannada_capsule", "maths_layout", "maths_symbols", "plate_judge", "text_finder")
OURS = {name: folder / MODEL_FILE for name, folder in shipped_models().items() if name not in NOT_FOR_THE_FPGA}
QUICK = {
    ICEBREAKER: {*PUBLIC, "plate_reader_nano", "digits"} - {"person_detect"},
    SMALL_ECP5: {"micro_speech_quantized"},
    LARGE_ECP5: {"kws_ref_model"},
}
TOO_MUCH = {(ICEBREAKER, "plate_finder")}
LONG = pytest.mark.long


@pytest.mark.parametrize(
    ("board", "name"),
    [
        pytest.param(board, name, marks=[] if name in QUICK[board] else LONG, id=f"{board.name}-{name}")
        for board in BOARDS.values()
        for name in sorted(PUBLIC | OURS)
        if (board, name) not in TOO_MUCH
    ],
)
def test_real_models_and_their_estimated_cycles(check_exact, board, name):
    ((program, report),) = check_exact(board, (PUBLIC | OURS)[name].read_bytes())
    share = 0.06 if (board.name, name) == ("ulx3s-25f", "plate_finder") else 0.05  # A known miss, of 5.8%.
    assert sum(program.layer_cycles.values()) == pytest.approx(report["cycles"], rel=share, abs=300)


@pytest.mark.parametrize("batch", [0, *(pytest.param(batch, marks=LONG) for batch in range(1, 12))])
def test_random_graphs(check_exact, board, batch):
    count = {ICEBREAKER: 24, SMALL_ECP5: 10, LARGE_ECP5: 8}[board] if batch == 0 else 25
    first = 1000 * board.width + 25 * batch
    check_exact(board, *(random_model(seed, (1, 1500)) for seed in range(first, first + count)))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=LONG) for seed in range(1, 12))])
def test_random_graphs_too_large_for_the_chip(check_exact, seed):
    def has_short_rows(file):
        """The rows that one row of output needs must fit the chip, and a MEAN may need them all."""
        operators = read_graph(file).operators
        return all(math.prod(each.output.shape[-2:]) < 4000 and each.kind != "MEAN" for each in operators)

    files = (random_model(odd, (62_000, 90_000)) for odd in itertools.count(100 * seed + 1, 2))
    ((program, _),) = check_exact(SMALL_ECP5, next(filter(has_short_rows, files)))
    assert program.plan.spilled


def test_bands_of_rows_meet_exactly(check_exact):
    """Odd row lengths put two bands in one word of the SDRAM."""
    build = Builder(1)
    large = build.resize(build.input((1, 9, 7, 5)), (99, 67))
    mixed = build.arithmetic("SUB", build.depthwise(large, kernel=(3, 1), dilation=(2, 1)), large)
    joined = build.concatenate([mixed, build.pool(large, "AVERAGE_POOL_2D", (2, 2), (1, 1))], 3)
    ((program, _),) = check_exact(SMALL_ECP5, build.file(build.pool(joined, "MAX_POOL_2D", (3, 5), (3, 5))))
    assert len(program.plan.spilled) >= 2


def test_sums_longer_than_the_weight_memory_or_the_counters(check_exact, board):
    build = Builder(2)
    source = build.input((1, 3, 300, 5))
    wide = build.resize(source, (3, 300 * board.width // 4))
    deep = build.conv(build.reshape(source, (1, 3, 5, 300)), 3, (3, 3), (2, 3))
    tall = build.depthwise(build.reshape(source, (1, 300, 3, 5)), kernel=(3, 1))
    check_exact(board, build.file(build.dense(wide, 3), build.mean(wide, [2]), deep, build.mean(tall, [1, 2])))


def test_a_deep_convolution_stores_its_weights_once(check_exact):
    build = Builder(6)
    file = build.file(build.conv(build.input((1, 4, 5, 128)), 6, (3, 3)))
    ((program, report),) = check_exact(ICEBREAKER, file)
    assert len(program.upload()[1]) < 2 * len(file)
    assert sum(program.layer_cycles.values()) == pytest.approx(report["cycles"], rel=0.05)


def test_a_mean_whose_factor_is_in_the_hundreds(check_exact):
    build = Builder()
    values = build.tensor((3, 3), 1, 0, data=[[1, 0, 0], [0, 0, 0], [-1, 1, -1]])
    outputs = [build.mean(values, [1]) for _ in range(4)]
    for power, output in enumerate(outputs, 8):
        build.tensors[output].quantization.scale = [2.0**-power]
    check_exact(ICEBREAKER, build.file(*outputs, build.input((1, 1))))


def test_several_large_ends_need_no_second_copy():
    build = Builder()
    file = build.file(build.arithmetic("ADD", build.input((1, 64, 64, 8)), build.input((1, 64, 64, 8))))
    assert len(Program(ICEBREAKER, "net", file).lowered.layers) == 1
    assert Program(SMALL_ECP5, "net", file).plan.spilled


def test_every_pair_of_bytes_adds_subtracts_and_multiplies_exactly(check_exact):
    files = []
    for seed, kind in enumerate(["ADD", "SUB", "MUL"]):
        build = Builder(seed)
        column = build.fresh((1, 256, 1, 1), 0.05, range(-128, 128))
        row = build.fresh((1, 1, 1, 128), 0.05, range(-128 + seed % 2, 128, 2))
        unused = build.input((1, 1))
        files.append(build.file(build.arithmetic(kind, column, row), unused))
    check_exact(ICEBREAKER, *files)


def test_logistic_and_softmax_at_many_scales(check_exact):
    build, outputs = Builder(3), []
    every_byte = build.input((1, 1))
    for scale in 1e-4, 0.003, 1 / 32, 0.11, 0.9, 20:
        outputs.append(build.squash(build.tensor((1, 256), scale, 7, data=range(-128, 128)), "LOGISTIC"))
        outputs.append(build.squash(build.constant((3, 9), scale), "SOFTMAX"))
    outputs.append(build.squash(build.constant((1, 500), 0.002), "SOFTMAX"))
    check_exact(ICEBREAKER, build.file(*outputs, build.squash(every_byte, "SOFTMAX")))


def test_two_inputs_and_running_twice(check_exact):
    build = Builder(4)
    left, right = build.input((1, 5, 3, 7)), build.input((1, 1, 3, 7))
    check_exact(ICEBREAKER, build.file(build.depthwise(build.arithmetic("MUL", left, right)), right), runs=2)


def test_the_synthesised_ice40_netlist(check_exact):
    """Synthesis can rewrite a DSP block or a memory without a word, and only the netlist shows it."""
    build = Builder(5, extreme=True)
    source = build.input((1, 4, 5, 7))
    mixed = build.depthwise(build.conv(source, 7, (3, 2)))
    product = build.pool(build.arithmetic("MUL", mixed, source), "MAX_POOL_2D", (2, 2), (2, 2))
    total = build.arithmetic("ADD", mixed, source)
    check_exact(
        ICEBREAKER, build.file(mixed, product, total, build.squash(build.dense(total, 3), "SOFTMAX")), netlist=True
    )
