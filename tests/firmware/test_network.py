"""The keypad networks: their accuracy, and the same bytes from TFLite Micro, the Pico and the SoC."""

import itertools

import numpy as np
import pytest

from edgeglyph.engines.fpga import protocol
from edgeglyph_host.compiler.fixed_point import Rescale
from edgeglyph_host.mcu.modelled import ModelledPico
from edgeglyph_host.mcu.network import KEY_DOWN, KEY_UP, SUM_LIMIT
from edgeglyph_host.tasks.keypad.glyphs import Glyphs
from edgeglyph_host.tasks.keypad.scores import score
from firmware.parts import shipped

EVERY_3X5 = np.array(list(itertools.product((False, True), repeat=15)))
SQUARE_DIGITS = """\
### .#. ### ### #.# ### ### ### ### ###
#.# ##. ..# ..# #.# #.. #.. ..# #.# #.#
#.# .#. ### ### ### ### ### ..# ### ###
#.# .#. #.. ..# ..# ..# #.# ..# #.# ..#
### ### ### ### ..# ### ### ..# ### ###"""


def run_on_pico(setup, program, content, line=None):
    """The program reads `given`, and prints lines of hex."""
    with ModelledPico(setup, line) as pico:
        (pico.folder / "given").write_bytes(content)
        pico.start("given = bytearray(open('given', 'rb').read())\n" + program)
        return [bytes.fromhex(text) for text in pico.run(10_000)]


def test_the_papers_network_is_as_good_as_any_can_be():
    model = shipped().keypad
    assert [(len(layer.weights), layer.weights[0].size) for layer in model.layers] == [(12, 15), (10, 12)]
    assert score(model.glyphs, model.scores, [0])["right_percent"] == 100
    noisy = score(model.glyphs, model.scores, [1, 2, 3])
    near = np.isin(model.glyphs.distances(EVERY_3X5), [1, 2, 3])
    assert (noisy["patterns"], noisy["limit_percent"]) == (5750, round(100 * near.any(axis=1).sum() / 5750, 2))
    assert noisy["right_percent"] > max(85, noisy["limit_percent"] - 0.5)


def test_of_all_patterns_exactly_the_ties_are_unsure():
    model = shipped().keypad
    distances, counts = model.glyphs.distances(EVERY_3X5), model.counts(EVERY_3X5)
    assert np.array_equal(distances, (EVERY_3X5[:, None] != model.glyphs.patterns).sum(axis=2))
    nearest, highest = np.sort(distances, axis=1), np.sort(counts, axis=1)
    assert np.array_equal(highest[:, -1] - highest[:, -2] <= model.margin, nearest[:, 0] == nearest[:, 1])
    assert np.array_equal(distances[np.arange(len(counts)), counts.argmax(axis=1)], nearest[:, 0])


def test_square_digits_are_read_right_too():
    drawings = zip(*map(str.split, SQUARE_DIGITS.splitlines()), strict=True)
    square, model = Glyphs.of(dict(zip("0123456789", drawings, strict=True))), shipped().keypad
    scored = score(square, model.scores, [0])
    assert (scored["right_percent"], scored["unsure_percent"]) == (100, 0)


def test_the_5x7_digits_pass_the_papers_figure_among_36_characters():
    model = shipped("keypad_5x7").keypad
    assert score(model.glyphs, model.scores, [0])["right_percent"] == 100
    noisy = score(model.glyphs, model.scores, [2, 3], "0123456789")
    assert (noisy["patterns"], len(model.glyphs.alphabet)) == (71_400, 36)
    assert noisy["right_percent"] > 99.9


@pytest.mark.parametrize("name", ["keypad", "keypad_5x7"])
def test_the_pico_gives_tflite_micros_bytes(name):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime", reason="no TFLite Micro for this Python")
    setup, rng = shipped(name), np.random.default_rng(0)
    glyphs, oracle = setup.keypad.glyphs, micro.Interpreter.from_bytes(setup.keypad.file)
    patterns = EVERY_3X5 if name == "keypad" else rng.random((3000, 35)) < 0.5
    size = patterns.shape[1]
    inputs = np.vstack([np.where(patterns, KEY_DOWN, KEY_UP), rng.integers(-128, 128, (500, size))]).astype(np.int8)
    expected = []
    for values in inputs:
        oracle.set_input(values.reshape(1, glyphs.height, glyphs.width, 1), 0)
        oracle.invoke()
        expected.append(oracle.get_output(0).tobytes())
    program = (
        "from edgeglyph_firmware.network import Network\nnetwork = Network()\n"
        f"for start in range(0, len(given), {size}): print(network.run(given, start).hex())"
    )
    assert run_on_pico(setup, program, inputs.tobytes()) == expected
    assert setup.keypad.counts(patterns).astype(np.int8).tobytes() == b"".join(expected[: len(patterns)])


def test_the_pico_rescales_exactly_up_to_its_limit():
    rng, cases, expected = np.random.default_rng(0), [], []
    for _ in range(3000):
        shift = int(rng.integers(-23, 3))
        rescale = Rescale(int(rng.choice([1 << 30, (1 << 31) - 1, rng.integers(1 << 30, 1 << 31)])), shift)
        # Sums whose result is near a half, where rounding shows.
        near_half = (rng.integers(-130, 130) + 0.5) * 2.0 ** (31 - shift) / rescale.multiplier
        total = int(np.clip(near_half + rng.integers(-2, 3), 1 - SUM_LIMIT, SUM_LIMIT - 1))
        cases.append((1, 0, 128, 0, 255, total + SUM_LIMIT, rescale.multiplier, max(shift, 0), max(-shift, 0)))
        expected.append(rescale(np.array([total])).clip(-128, 127).astype(np.int8).tobytes())
    program = (
        "from edgeglyph_firmware.network import _fully_connect\nout = bytearray(1)\n"
        "for at in range(0, len(given), 36): _fully_connect(out, 0, out, given[at : at + 36], out); print(out.hex())"
    )
    assert run_on_pico(shipped(), program, np.array(cases, "<u4").tobytes()) == expected


@pytest.mark.parametrize("name", ["keypad", "keypad_5x7"])
def test_the_pico_and_the_soft_cpu_give_the_same_answer_bytes(name, line):
    setup, rng = shipped(name), np.random.default_rng(0)
    clean = setup.keypad.glyphs.patterns[rng.integers(12, size=32) % len(setup.keypad.glyphs.alphabet)]
    grids, size = clean ^ (rng.random(clean.shape) < rng.uniform(0, 0.4, (32, 1))), clean.shape[1]
    program = f"""
from edgeglyph_firmware import answers, network
link, own = answers.open_link(), bytearray(answers.END)
for index in range(16):
    link.request[answers.OPERATION] = b"+-x\\0"[index % 4]
    for side in range(2):
        answers.put_grid(link.request, answers.INPUTS[side], given[(2 * index + side) * {size} :][:{size}])
    assert link.exchange() == 0
    answers.calculate(network.Network(), link.request, own)
    print(link.reply[answers.BEST : answers.END].hex(), own[answers.BEST :].hex(), sep="\\n")
"""
    printed = run_on_pico(setup, program, grids.tobytes(), line)
    assert printed[::2] == printed[1::2]
    answers = [protocol.Answer.from_buffer_copy(content) for content in printed]
    assert {answer.has_result for answer in answers} == {0, 1}
    assert len(answers) == 32


def test_the_picos_frames_are_the_protocols():
    """Random payloads, rich in the bytes that need escaping, there and back."""
    payloads = np.random.default_rng(0).choice([0x7D, 0x7E, 0x5D, 0x5E, 0, 0xFF, 0x20], (200, 32)).astype(np.uint8)

    def echo(sent):
        ((header, payload),) = protocol.Decoder().feed(sent)
        assert protocol.encode(header, payload) == sent
        header.command |= protocol.REPLY
        return protocol.encode(header, payload)

    program = (
        "from edgeglyph_firmware.link import Link\nlink = Link(3, b'~}~}', 32, 10)\n"
        "for at in range(0, len(given), 32):\n"
        " link.request[16:48] = given[at : at + 32]; assert link.exchange() == 0; print(link.reply[16:48].hex())"
    )
    assert run_on_pico(shipped(), program, payloads.tobytes(), echo) == [payload.tobytes() for payload in payloads]
