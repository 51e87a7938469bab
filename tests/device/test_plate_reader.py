import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from edgeglyph import EdgeglyphError, ModelError, PlateReader
from edgeglyph.cards import shipped_models
from edgeglyph.readers.plates.decoding import merge_twins
from support import LABELS, SAMPLE, SAMPLE_TEXT, box_overlap, open_picture, texts


@pytest.mark.parametrize("name", LABELS)
def test_drawn_plates_are_read_and_outlined(reader, name):
    (plate,) = reader.read(open_picture(name))
    assert merge_twins(plate.text) == merge_twins(LABELS[name]["text"])
    assert box_overlap(plate.polygon, LABELS[name]["box"]) > 0.6
    assert plate.confidence == min(plate.character_confidences) > 0.9


def test_every_kind_of_source_gives_the_same_reading(reader):
    sources = [SAMPLE, str(SAMPLE), SAMPLE.read_bytes(), io.BytesIO(SAMPLE.read_bytes())]
    sources += [Image.open(SAMPLE), np.asarray(open_picture())]
    readings = [reader.read(source) for source in sources]
    assert texts(readings[0]) == [SAMPLE_TEXT]
    assert all(reading == readings[0] for reading in readings)


def test_several_plates_come_in_reading_order(reader):
    names = ["american.jpg", "two-rows.jpg", "british.jpg", "american.jpg"]
    sheet = Image.new("RGB", (1280, 720), "grey")
    for index, name in enumerate(names):
        left, top, right, bottom = LABELS[name]["box"]
        x, y = (left + right) // 2, (top + bottom) // 2
        part = open_picture(name).crop((x - 140, y - 50, x + 140, y + 50))
        sheet.paste(part, (200 + 600 * (index % 2), 150 + 300 * (index // 2) - 8 * index))
    assert list(map(merge_twins, texts(reader.read(sheet)))) == [merge_twins(LABELS[name]["text"]) for name in names]


@pytest.mark.parametrize("size", [(1920, 1080), (4032, 3024), (1080, 2400)])
def test_a_small_plate_is_found_once_anywhere_in_a_large_frame(reader, size):
    car = open_picture().resize((427, 240), Image.LANCZOS)  # Its plate is 70 px wide.
    rng = np.random.default_rng(0)
    for _ in range(8):
        frame = Image.new("RGB", size, (90, 90, 95))
        frame.paste(car, tuple(rng.integers(0, np.subtract(size, car.size)).tolist()))
        assert texts(reader.read(frame)) == [SAMPLE_TEXT]


def test_a_large_plate_is_read_whole_anywhere_in_a_large_frame(reader):
    car = open_picture().crop((340, 450, 660, 610)).resize((1280, 640), Image.BICUBIC)
    rng = np.random.default_rng(0)
    for _ in range(12):
        frame = Image.new("RGB", (3840, 2160), (170, 170, 250))
        frame.paste(car, tuple(rng.integers(0, np.subtract(frame.size, car.size)).tolist()))
        assert texts(reader.read(frame)) == [SAMPLE_TEXT]


def test_a_lit_plate_in_a_black_frame_is_not_washed_out(reader):
    frame = Image.new("RGB", (1280, 720))
    frame.paste(open_picture().crop((340, 450, 660, 610)).reduce(3), (600, 300))
    assert texts(reader.read(frame)) == [SAMPLE_TEXT]


@pytest.mark.parametrize("zoom", [1, 4, 10])
def test_a_close_up_is_read_whole(reader, zoom):
    left, top, right, bottom = LABELS["sample.jpg"]["box"]
    part = open_picture().crop((left - 45, top - 60, right + 45, bottom + 60))
    assert texts(reader.read(part.resize((part.width * zoom, part.height * zoom), Image.BICUBIC))) == [SAMPLE_TEXT]


@pytest.mark.parametrize("degrees", [-20, -12, 15])
def test_a_tilted_plate_is_read_and_its_polygon_tilts_with_it(reader, degrees):
    def slope(plate):
        across = np.subtract(plate.polygon[1], plate.polygon[0])
        return -np.degrees(np.arctan2(across[1], across[0]))

    (upright,), (tilted,) = reader.read(SAMPLE), reader.read(open_picture().rotate(degrees, Image.BICUBIC))
    assert tilted.text == SAMPLE_TEXT
    assert slope(tilted) - slope(upright) == pytest.approx(degrees, abs=4)


def test_motion_blur_and_darkness_are_undone(reader):
    picture = np.asarray(open_picture())
    noise = np.random.default_rng(0).normal(0, 3, picture.shape)
    assert texts(reader.read(cv2.blur(picture, (21, 1)))) == [SAMPLE_TEXT]
    assert texts(reader.read((picture * 0.1 + noise).clip(0).astype(np.uint8))) == [SAMPLE_TEXT]


def test_one_smudged_character_lowers_the_confidence(reader):
    picture = open_picture()
    smudge = (498, 505, 524, 555)
    picture.paste(picture.filter(ImageFilter.GaussianBlur(7)).crop(smudge), smudge)
    (plate,) = reader.examine(picture)
    assert plate.confidence < 0.9
    assert plate.character_confidences[0] > 0.95


def test_captions_and_lettering_are_not_plates(reader):
    picture = open_picture()
    draw = ImageDraw.Draw(picture)
    for place, caption in ((20, 12), "2026-03-14 09:26:53"), ((1080, 670), "CAM 01"), ((700, 400), "TURBO 320"):
        draw.text(place, caption, "white", ImageFont.load_default(30), stroke_width=1, stroke_fill="black")
    assert texts(reader.read(picture)) == [SAMPLE_TEXT]


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2), (7, 9), (720, 1280)])
@pytest.mark.parametrize("cropped", [False, True])
def test_blank_and_noisy_pictures_of_any_shape_hold_nothing(reader, shape, cropped):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    for picture in noise, np.zeros_like(noise), np.full_like(noise, 255):
        assert reader.read(picture, cropped=cropped) == []


@pytest.mark.parametrize("name", LABELS)
def test_a_crop_is_read_as_one_plate(reader, name):
    crop = open_picture(name).crop(LABELS[name]["box"])
    (plate,) = reader.read(crop, cropped=True)
    assert merge_twins(plate.text) == merge_twins(LABELS[name]["text"])
    assert plate.polygon == ((0, 0), (crop.width, 0), crop.size, (0, crop.height))


def test_a_region_spells_twins_and_leaves_other_plates_alone():
    british = PlateReader("uk")
    assert texts(british.read(open_picture("british.jpg"))) == ["LO51OMR"]
    assert texts(british.read(open_picture("american.jpg"))) == [LABELS["american.jpg"]["text"]]


def test_threads_may_share_a_reader(reader):
    pictures = [np.asarray(open_picture(name)) for name in LABELS] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reader.read, pictures)) == list(map(reader.read, pictures))


def test_the_two_networks_total_under_2_mb():
    assert (
        sum((shipped_models()[name] / "model.tflite").stat().st_size for name in ("plate_finder", "plate_reader")) < 2e6
    )


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.tflite", lambda data: data[:5000] + bytes(100) + data[5100:], "is damaged"),
        ("card.toml", lambda data: data.replace(b"format_version = 1", b"format_version = 99"), "newer edgeglyph"),
        ("card.toml", lambda data: data.replace(b'"0123', b'"123'), "alphabet does not fit"),
        ("card.toml", lambda data: b"= 1", "cannot be read"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, damage, cause):
    folder = shutil.copytree(shipped_models()["plate_reader"], tmp_path / "model")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(ModelError, match=cause):
        PlateReader(models=folder)


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"engine": "gpu"}, {"region": "atlantis"}, {"region": ""}, {"smallest_plate_px": 0}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(EdgeglyphError):
        PlateReader(**options)


def test_the_library_imports_nothing_of_the_host():
    code = "import edgeglyph.cli, json, sys; edgeglyph.PlateReader(); print(json.dumps(list(sys.modules)))"
    modules = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert not {"torch", "litex", "edgeglyph_host"} & set(modules)
