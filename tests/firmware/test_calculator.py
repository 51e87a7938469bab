"""The unchanged firmware on MicroPython, with modelled keys, against the Verilator SoC."""

import itertools
import operator
import random
import string

import numpy as np
import pytest

from edgeglyph.engines.fpga import protocol
from edgeglyph.engines.fpga.protocol import Answer, Header
from edgeglyph.errors import EdgeglyphError
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.mcu.modelled import BoardLine, ModelledPico
from firmware.parts import DISPLAY_ADDRESS, Screen, hold, operate, pixel_keys, shipped

OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul}
WITH_FPGA, ALONE = "# the FPGA answers", "# the FPGA does not answer; the Pico works alone"
HELD, TOGGLING = shipped(keys_toggle=False), shipped()


def sum_line(left, sign, right):
    return f"{left} {sign} {right} = {OPERATIONS[sign](int(left), int(right))}"


def started(pico, greeting=WITH_FPGA):
    """From here on, any allocation by the firmware stops it."""
    printed = pico.start().run(3)
    pico.forbids_allocation = True
    assert printed + pico.run(150) == [greeting, "_ _"]
    return pico


def test_the_soc_gets_all_300_sums_right(line):
    results = []

    def tapped(sent):
        received = line(sent)
        ((_, payload),) = protocol.Decoder().feed(received)
        results.append(Answer.from_buffer_copy(payload).result)
        return received

    with ModelledPico(HELD, tapped) as pico:
        started(pico)
        for sign in OPERATIONS:
            operate(pico, sign)
            for left, right in itertools.product(string.digits, repeat=2):
                assert hold(pico, left, right) == [sum_line(left, sign, right)]
                assert results[-1] == OPERATIONS[sign](int(left), int(right))
        assert 0 < pico.longest_unfed_ms < 50


@pytest.mark.parametrize("viper", [True, False])
def test_the_pico_alone_gets_all_300_sums_right(viper):
    with ModelledPico(HELD, viper=viper and None) as pico:
        pico.start().run(100)
        pico.forbids_allocation = viper
        for left, right in itertools.product(string.digits, repeat=2):
            hold(pico, left, right)
            for sign in OPERATIONS:
                assert operate(pico, sign) == [sum_line(left, sign, right)]


def test_bouncing_keys_without_diodes_toggle_once(line):
    rng = random.Random(0)

    def bounce_to(key, is_down):
        printed = []
        for is_closed, duration_ms in [(index % 2 != is_down, rng.randint(1, 4)) for index in range(6)] + [
            (is_down, 15)
        ]:
            pico.contacts = {key} if is_closed else set()
            printed += pico.run(duration_ms)
        return printed

    with ModelledPico(TOGGLING, line) as pico:
        started(pico)
        keys = [*pixel_keys(TOGGLING, 0, "7"), TOGGLING.matrix.operator_key("x"), *pixel_keys(TOGGLING, 1, "4")]
        slip = TOGGLING.matrix.pixel_key(1, 1)
        for key in slip, *keys, slip:
            printed = bounce_to(key, True) + bounce_to(key, False)
            assert len(printed) == 1
        assert printed == ["7 x 4 = 28"]
        assert operate(pico, "C") == ["_ _"]


def test_ghosts_and_glitches_toggle_nothing():
    with ModelledPico(TOGGLING) as pico:
        started(pico, ALONE)
        for contacts, duration_ms in ({0}, 4), (set(), 20), ({0, 1, 3}, 50), (set(), 20):
            pico.contacts = {TOGGLING.matrix.pixel_key(0, pixel) for pixel in contacts}
            assert pico.run(duration_ms) == []


def test_a_pattern_between_two_digits_is_unsure(line):
    three, five = (pixel_keys(HELD, 0, digit) for digit in "35")
    with ModelledPico(HELD, line) as pico:
        started(pico)
        assert operate(pico, "+") == ["_ + _ = ?"]
        others = [pixel_keys(HELD, 0, digit) for digit in "01246789"]
        steps = len(three ^ five) // 2
        halfway = (three ^ set(flips) for flips in itertools.combinations(sorted(three ^ five), steps))
        between = next(keys for keys in halfway if all(len(keys ^ other) > steps for other in others))
        pico.contacts = between | pixel_keys(HELD, 1, "1")
        assert pico.run(20) in (["5/3? + 1 = ?"], ["3/5? + 1 = ?"])


def test_letters_are_read_but_not_added(line):
    with ModelledPico(shipped("keypad_5x7", keys_toggle=False), line) as pico:
        started(pico)
        assert hold(pico, "O", "K") == ["O K"]
        assert operate(pico, "x") == ["O x K = ?"]
        assert hold(pico, "9", "6") == ["9 x 6 = 54"]


def test_line_noise_never_changes_an_answer(line):
    rng, spoilt = random.Random(1), []

    def spoil(frame):
        content, place = bytearray(frame), rng.randrange(len(frame) + 1)
        if frame and rng.random() < 0.3:
            content[place : place + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 2))
        spoilt.append(content != frame)
        return rng.randbytes(rng.randint(0, 9)).replace(b"}", b"") + bytes(content)

    with ModelledPico(HELD, line) as pico:
        started(pico).line = lambda sent: spoil(line(spoil(sent)))
        operate(pico, "-")
        pico.run(100)
        printed = []
        for left, right in rng.sample(list(itertools.product(string.digits, repeat=2)), 30):
            printed += (lines := hold(pico, left, right, 100))
            assert [text for text in lines if text not in (ALONE, WITH_FPGA)] == [sum_line(left, "-", right)]
        assert sum(spoilt) > 15
        assert printed.count(ALONE) < 5  # Most damage is made good by asking again.


@pytest.mark.parametrize("lost", ["request", "reply"])
def test_a_reset_in_mid_frame_costs_one_attempt(lost, soc, line):
    def interrupted(sent):
        pico.line = line
        half = line(sent[: len(sent) // 2]) if lost == "request" else line(sent)[:15]
        soc.reset()
        return half + (line(sent[len(sent) // 2 :]) if lost == "request" else b"")

    with ModelledPico(HELD, line) as pico:
        hold(started(pico), "6", "7")
        pico.line = interrupted
        assert operate(pico, "x") == []
        assert pico.run(20) == ["6 x 7 = 42"]


def test_the_pico_answers_while_the_fpga_is_away(line):
    with ModelledPico(HELD, line) as pico:
        operate(started(pico), "+")
        pico.line = None
        assert hold(pico, "2", "3", 100) == [ALONE, "2 + 3 = 5"]
        assert hold(pico, "2", "4", 8) == ["2 + 4 = 6"]
        pico.line = line
        assert hold(pico, "2", "5") == ["2 + 5 = 7", WITH_FPGA]
        assert hold(pico, "2", "6") == ["2 + 6 = 8"]


def test_an_fpga_without_the_model_is_named_as_the_cause():
    with SimulatedBoard(BOARDS["icebreaker"]) as blank, ModelledPico(HELD, BoardLine(blank.port)) as pico:
        started(pico, "# the FPGA does not hold this model; the Pico works alone").line.close()


def test_other_replies_on_the_line_are_ignored(line):
    def crowded(sent):
        received = line(sent)
        ((header, payload),) = protocol.Decoder().feed(received)
        others = [Header.from_buffer_copy(header) for _ in range(4)]
        others[0].sender, others[1].token, others[2].command = protocol.Sender.HOST, header.token - 1, 0x83
        lies = [bytes(range(len(payload)))] * 3 + [bytes(600)]
        return b"".join(map(protocol.encode, others, lies)) + received

    with ModelledPico(HELD, crowded) as pico:
        operate(started(pico), "x")
        pico.unasked = protocol.encode(Header(), bytes(protocol.CHUNK_BYTES))
        assert hold(pico, "3", "5") == ["3 x 5 = 15"]


def test_the_display_shows_the_grids_and_may_be_pulled_out():
    with ModelledPico(HELD) as pico:
        screen = pico.chips[DISPLAY_ADDRESS] = Screen()
        operate(started(pico, ALONE), "x")
        assert hold(pico, "7", "8", 100) == ["7 x 8 = 56"]
        for digit, left in ("7", 18), ("8", 82):
            cells = screen.pixels[:45, left : left + 27].reshape(5, 9, 3, 9).mean(axis=(1, 3))
            assert np.array_equal(cells.ravel() > 0.5, HELD.keypad.glyphs.patterns[int(digit)])
        inked = screen.pixels[56:].reshape(8, 16, 8).any(axis=(0, 2))
        assert inked.tolist() == [character != " " for character in "7 x 8 = 56".ljust(16)]
        assert pico.longest_unfed_ms < 5
        pico.forbids_allocation, pico.chips = False, {}
        assert hold(pico, "7", "9") + hold(pico, "7", "1") == ["7 x 9 = 63", "7 x 1 = 7"]


def test_a_fault_is_printed_and_left_to_the_watchdog():
    program = "from edgeglyph_firmware import app, keys\nkeys.Keys.scan = lambda _: 1 // 0\napp.run()"
    with ModelledPico(HELD) as pico, pytest.raises(EdgeglyphError, match=r"ZeroDivisionError.*watchdog would restart"):
        pico.start(program).run(5)


def test_ctrl_c_stops_the_watchdog():
    program = (
        "import os\nfrom edgeglyph_firmware import app, keys\n"
        "def interrupt(_): raise KeyboardInterrupt\n"
        "class Name: machine = 'Raspberry Pi Pico with RP2040'\n"
        "class Os: uname = lambda: Name\n"
        "keys.Keys.scan, app.os = interrupt, Os\n"
        "try: app.run()\nexcept KeyboardInterrupt: print(machine.mem32)"
    )
    with ModelledPico(HELD) as pico:
        assert pico.start(program).run(5) == [str({0x4005B000: 1 << 30})]
