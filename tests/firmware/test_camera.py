"""Camera mode: the PIO program on an emulator, finding digits, and whole readings through the Verilator SoC."""

import functools

import cv2
import numpy as np
import pytest
from PIL import Image

from edgeglyph.readers.digits.views import cut_view
from edgeglyph_host.mcu.sources import Region
from firmware.parts import CAMERA_ADDRESS, CameraPico, QuickBoard, cut_at_once, cut_cycle_by_cycle, shipped
from firmware.scenes import ROW, photographed, read_frames, score, typed_inks
from support import SHARED_DATA

SETUP = shipped(region=Region(*ROW))


def scene(text, seed=0, **options):
    return photographed(np.random.default_rng(seed), typed_inks(text), **options)


@pytest.mark.parametrize(
    ("region", "cycles_per_bit", "first_cycle", "gated"),
    [
        ((0, 0, 8, 4), 5, 1700, False),  # 25 MHz on a Pico: the fastest that the sensor is clocked.
        ((3, 1, 5, 3), 5, 2301.5, True),  # Not a whole number of words.
        ((2, 2, 4, 2), 125 / 24, 900, False),  # A module with its own crystal, drifting against the Pico.
        ((4, 3, 4, 1), 6, 0, True),  # A Pico 2.
        ((1, 0, 6, 2), 12.5, 5000, False),
    ],
)
def test_the_pio_program_cuts_the_region_from_the_next_frame(region, cycles_per_bit, first_cycle, gated):
    picture = np.random.default_rng(0).integers(256, size=(4, 8), dtype=np.uint8)
    emulated = functools.partial(
        cut_cycle_by_cycle, cycles_per_bit=cycles_per_bit, first_cycle=first_cycle, gated=gated
    )
    program = (
        "from edgeglyph_firmware import app, camera\n"
        f"eye = camera.Camera(app.open_bus(), {region})\neye.capture()\nprint(eye.pixels.hex())"
    )
    left, top, width, height = region
    for cut in emulated, cut_at_once:
        with CameraPico(SETUP, picture, cut=cut) as pico:
            (stored,) = pico.start(program).run(5000)
        assert bytes.fromhex(stored)[: width * height] == picture[top : top + height, left : left + width].tobytes()


def test_a_number_goes_from_the_sensor_through_the_soc(line):
    program = (
        "import time\nfrom edgeglyph_firmware import app, reader\nstep = reader.Reader.step\n"
        "reader.Reader.step = lambda self: (step(self), time.sleep_ms(2000))\napp.run()"
    )
    with CameraPico(SETUP, scene("40.7"), line) as pico:
        pico.start(program)
        assert pico.run(2000) == []
        assert pico.run(2000) == ["40.7"]


def test_it_names_what_is_missing_and_carries_on():
    def until_it_speaks():
        return next(printed for _ in range(100_000) if (printed := pico.run(0.1)))

    board = QuickBoard()

    def slow_board(sent):
        pico.unasked = board(sent)
        return b""

    with CameraPico(SETUP, scene("15"), slow_board) as pico:
        sensor = pico.chips.pop(CAMERA_ADDRESS)
        assert pico.start().run(3000) == ["# no camera answers; check its power, SDA and SCL wires"]
        pico.chips[CAMERA_ADDRESS], pico.line = sensor, None
        assert pico.run(6000) == ["# the FPGA does not answer"]
        pico.line = slow_board
        assert until_it_speaks() == ["15"]
        sensor.registers, sensor.picture = {}, scene("16")  # It lost power for a moment.
        assert until_it_speaks() == ["16"]
        assert pico.longest_unfed_ms < 2500


def test_numbers_are_found_in_either_polarity_with_their_signs():
    texts = ["0123", "456789", "-12.5", "3.14", "1", "111"]
    frames = [scene(text, seed, light_on_dark=dark) for seed, text in enumerate(texts) for dark in (False, True)]
    assert list(read_frames(frames)) == [text for text in texts for _ in range(2)]
    assert list(read_frames(frames[:2], (0, 0, 320, 240))) == ["0123", "0123"]


def test_rules_specks_and_spaces():
    ruled, apart = scene("52"), scene("52")
    ruled[ROW[1] + 61 : ROW[1] + 63], ruled[ROW[1] + 3 : ROW[1] + 5, 200:202] = 40, 40
    apart[:, 160:] = apart[:, :160]
    apart[:, 100:160] = cv2.resize(apart[:, [99, 160]], (60, 240))
    assert list(read_frames([ruled, apart])) == ["52", "52 52"]


def test_nothing_is_read_from_paper_noise_or_a_pattern():
    rng = np.random.default_rng(0)
    chequered = (np.indices((240, 320)) // 4).sum(axis=0) % 2 * 200
    frames = [
        scene(""),
        np.zeros((240, 320)),
        rng.integers(256, size=(240, 320)),
        rng.normal(99, 12, (240, 320)),
        chequered,
    ]
    frames = [frame.astype(np.uint8) for frame in frames]
    assert set(read_frames(frames)) | set(read_frames(frames[:4], cells=6)) == {"# no digits"}


def test_views_are_the_computers():
    picture, boxes = scene("38"), [(8, 84, 44, 140), (-9, 70, 51, 150), (30, 20, 330, 250), (20, 100, 38, 124)]
    program = (
        "from edgeglyph_firmware.views import cut_view\npixels, view = open('given', 'rb').read(), bytearray(768)\n"
        f"for box in {boxes}: cut_view(pixels, 320, 240, box, view); print(view.hex())"
    )
    with CameraPico(SETUP, picture) as pico:
        (pico.folder / "given").write_bytes(picture.tobytes())
        for box, printed in zip(boxes, pico.start(program).run(1), strict=True):
            view = np.frombuffer(bytes.fromhex(printed), np.uint8).reshape(32, 24) ^ 128
            assert (view.min(), view.max()) == (0, 255)
            assert np.corrcoef(view.ravel(), cut_view(picture, box).ravel())[0, 1] > 0.9


def test_a_snapshot_is_the_whole_frame():
    with CameraPico(SETUP, scene("9")) as pico:
        pico.start("from edgeglyph_firmware.camera import snapshot; snapshot()").run(5000)
        assert np.array_equal(Image.open(pico.folder / "snapshot.pgm"), scene("9"))


@pytest.mark.skipif(not (SHARED_DATA / "digits").is_dir(), reason="the public digits are not in ../shared/data")
def test_real_handwriting_and_meters():
    for count, right_percent, _ in score(SHARED_DATA / "digits", 40).values():
        assert count >= 40
        assert right_percent >= 80
