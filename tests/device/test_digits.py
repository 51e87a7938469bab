import json
import string
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from edgeglyph import DigitReader, KannadaReader, ModelError
from edgeglyph.cli import main
from edgeglyph.readers.digits.views import cut_view, frame
from support import ROOT, SHARED_DATA, texts

needs_digits = pytest.mark.skipif(not (SHARED_DATA / "digits").is_dir(), reason="no digit sets in ../shared/data")


@pytest.fixture(scope="module")
def digits():
    return DigitReader()


def printed(text, size=50, pen="black", paper="white"):
    font = ImageFont.load_default(size)
    _, _, width, height = ImageDraw.Draw(Image.new("L", (1, 1))).multiline_textbbox(
        (0, 0), text, font, spacing=size // 2
    )
    image = Image.new("RGB", (int(width) + 2 * size, int(height) + 2 * size), paper)
    ImageDraw.Draw(image).multiline_text((size, size), text, pen, font, spacing=size // 2)
    return image


def wheels(text):
    """Light digits on dark wheels, the last one red, between bright bars that touch a bright housing."""
    image = Image.new("RGB", (48 * len(text) + 24, 96), "silver")
    draw = ImageDraw.Draw(image)
    for index, digit in enumerate(text):
        left = 14 + 48 * index
        draw.rectangle((left, 14, left + 42, 82), "darkred" if index == len(text) - 1 else "#222")
        draw.text((left + 21, 48), digit, "white", ImageFont.load_default(60), anchor="mm")
    return image


@pytest.mark.parametrize("number", ["0", "7", "1234567890", "3.14", "-12,5", "2027-01-02", "1100", "12:45"])
def test_a_number_keeps_its_points_and_signs(digits, number):
    assert texts(digits.read(printed(number))) == [number]


@pytest.mark.parametrize(("pen", "paper"), [("navy", "lightyellow"), ("white", "darkgreen")])
def test_numbers_come_in_reading_order_from_a_tilted_page(digits, pen, paper):
    page = printed("4096      73      580\n12      9934      61\n805      27      146", pen=pen, paper=paper)
    tilted = page.rotate(7, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    assert texts(digits.read(tilted)) == ["4096", "73", "580", "12", "9934", "61", "805", "27", "146"]


@pytest.mark.parametrize("number", ["004512", "98760", "1133779"])
def test_a_meters_window_is_one_number(digits, number):
    (reading,) = digits.read(wheels(number))
    assert reading.text == number
    assert len(reading.digit_confidences) == len(number)


def test_a_number_with_a_blot_in_it_is_never_sure(digits):
    image = printed("2834563")
    ImageDraw.Draw(image).ellipse((136, 58, 164, 102), "black")
    assert all(reading.confidence <= 0.5 for reading in digits.read(image))


@pytest.mark.parametrize("digit", string.digits)
def test_a_cropped_digit_may_be_framed_in_any_way(digits, digit):
    loose = printed(digit)
    tight = loose.crop(Image.eval(loose, lambda level: 255 - level).getbbox())
    for picture in loose, tight, printed(digit, 14, "white", "black"):
        assert texts(digits.read(picture, cropped=True)) == [digit]


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("grain", [0, 3, 40])
def test_no_writing_gives_no_result(digits, cropped, grain):
    blank = np.random.default_rng(grain).normal(np.linspace(120, 200, 320), grain, (240, 320)).clip(0, 255)
    assert digits.read(blank.astype(np.uint8), cropped=cropped) == []


@settings(max_examples=60)
@given(st.integers(1, 90), st.integers(1, 200), st.integers(1, 30), st.booleans())
def test_any_picture_is_read_without_a_fault(digits, height, width, blotch_px, cropped):
    coarse = np.random.default_rng(width).integers(0, 2, (1 + height // blotch_px, 1 + width // blotch_px), np.uint8)
    picture = cv2.resize(coarse * 255, (width, height), interpolation=cv2.INTER_NEAREST)
    for reader in digits, KannadaReader():
        for reading in reader.read(picture, cropped=cropped):
            assert 0 <= reading.confidence <= 1
            assert ((reading.quad >= 0) & (reading.quad <= (width, height))).all()


def test_a_view_is_framed_and_stretched_as_documented():
    assert frame((10, 10, 13, 40)) == (-1, 5, 24, 45)
    view = cut_view(np.tile(np.arange(100, 124, dtype=np.uint8), (32, 1)), (0, 0, 24, 32))
    assert np.abs(view - np.arange(24) * 255 // 23).max() <= 1


def test_the_command_prints_json_annotates_and_goes_on_past_a_bad_input(tmp_path, capfd):
    status = main(["digits", "--json", "--annotate", str(tmp_path), "missing.jpg", str(ROOT / "docs/numbers.jpg")])
    missing, sample = map(json.loads, capfd.readouterr().out.splitlines())
    assert (status, list(missing)) == (1, ["source", "error"])
    assert list(sample) == ["source", "width", "height", "elapsed_ms", "results"]
    assert [result["text"] for result in sample["results"]] == ["2027", "418", "65", "90352"]
    assert list(sample["results"][0]) == ["text", "confidence", "polygon"]
    assert (tmp_path / "numbers.jpg").exists()


def test_another_readers_model_is_refused():
    with pytest.raises(ModelError, match="plate_reader: not a model for digits"):
        DigitReader(models="plate_reader")


def test_reading_plates_imports_no_other_reader():
    code = "import sys, edgeglyph.cli; sys.exit('edgeglyph.readers.classifier' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_digits
def test_mnist_and_unseen_meters(digits):
    mnist, meters = np.load(SHARED_DATA / "digits/mnist/test.npz"), np.load(SHARED_DATA / "digits/meter/whole.npz")
    water = np.char.startswith(meters["group"], "collected/watermeter/")
    for images, labels, target in (
        (mnist["images"], mnist["text"], 0.992),
        (meters["images"][water], meters["text"][water], 0.98),
    ):
        right = [
            texts(digits.read(image, cropped=True)) == [label] for image, label in zip(images, labels, strict=True)
        ]
        assert np.mean(right) >= target
