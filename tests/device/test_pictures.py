import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgeglyph import PictureError
from edgeglyph.sources.pictures import load_picture
from support import SAMPLE_TEXT, open_picture, texts

PLAIN = open_picture().crop((260, 330, 740, 650))
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "HEIF"]
# How a camera stores an upright picture under each EXIF orientation.
STORED_AS = {
    2: Image.FLIP_LEFT_RIGHT,
    3: Image.ROTATE_180,
    4: Image.FLIP_TOP_BOTTOM,
    5: Image.TRANSPOSE,
    6: Image.ROTATE_90,
    7: Image.TRANSVERSE,
    8: Image.ROTATE_270,
}


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_same_as_plain(reader, source):
    grey = cv2.cvtColor(load_picture(source), cv2.COLOR_RGB2GRAY).astype(float)
    assert np.abs(grey - np.asarray(PLAIN.convert("L"))).mean() < 4
    assert texts(reader.read(source)) == [SAMPLE_TEXT]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, "RGB") for kind in FORMATS]
    + [("JPEG", "L"), ("JPEG", "CMYK"), ("TIFF", "CMYK"), ("WEBP", "RGBA"), ("BMP", "P"), ("TIFF", "F")]
    + [("PNG", mode) for mode in ("L", "LA", "P", "RGBA")],
)
def test_formats_and_modes(reader, kind, mode):
    assert_same_as_plain(reader, saved(PLAIN.quantize() if mode == "P" else PLAIN.convert(mode), kind))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_16_bits(reader, suffix, mode):
    deep = np.asarray(PLAIN.convert(mode)).astype(np.uint16) * 257
    assert_same_as_plain(reader, cv2.imencode(suffix, deep[..., ::-1] if mode == "RGB" else deep)[1].tobytes())


def test_12_bits_stored_in_16(reader):
    assert_same_as_plain(
        reader, cv2.imencode(".png", np.asarray(PLAIN.convert("L")).astype(np.uint16) * 16)[1].tobytes()
    )


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_exif_rotation(reader, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(PLAIN.transpose(STORED_AS[orientation]), kind, exif=exif.tobytes())
    assert_same_as_plain(reader, data)
    assert_same_as_plain(reader, Image.open(io.BytesIO(data)))


def test_transparent_pixels_show_white():
    assert load_picture(saved(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "PNG")).min() == 255


def test_arrays_of_other_types_and_layouts(reader):
    array = np.asarray(PLAIN)
    for variant in array / 255, array.astype(np.float32), array.astype(int), np.asfortranarray(array):
        assert np.array_equal(load_picture(variant), array)
    assert_same_as_plain(reader, np.asarray(PLAIN.convert("L")))


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((3, 50, 60)), np.zeros((0, 9, 3)), np.full((9, 9), "a")])
def test_arrays_that_are_no_pictures(array):
    with pytest.raises(PictureError):
        load_picture(array)


@pytest.mark.parametrize("kind", FORMATS)
def test_truncated_files_are_refused(kind):
    data = saved(PLAIN, kind)
    for share in 0.01, 0.5, 0.9:
        with pytest.raises(PictureError, match="damaged"):
            load_picture(data[: int(len(data) * share)])


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"hello", "not a JPEG"), (b"%!PS-Adobe", "not a JPEG")])
def test_files_that_are_no_pictures(data, cause):
    with pytest.raises(PictureError, match=cause):
        load_picture(data)


@pytest.mark.parametrize("size", [(12_000, 10_001), (60_000, 60_000), (70_000, 10)])
def test_huge_pictures_are_refused_by_their_header(size):
    data = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", *size)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(PictureError, match="than the limit"):
        load_picture(bytes(data))


def test_a_108_megapixel_photo_is_read(reader):
    photo = Image.new("L", (12_000, 9_000), 100)
    photo.paste(PLAIN, (7000, 5000))
    assert texts(reader.read(saved(photo, "JPEG"))) == [SAMPLE_TEXT]


SMALL_FILES = [saved(PLAIN.resize((64, 64)), kind) for kind in FORMATS]


@given(st.sampled_from(SMALL_FILES), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=6))
def test_damage_gives_a_picture_or_a_picture_error(data, changes):
    damaged = bytearray(data)
    for position, value in changes:
        damaged[position % len(data)] = value
    try:
        picture = load_picture(bytes(damaged))
    except PictureError as error:
        assert "\n" not in str(error)
    else:
        assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)
