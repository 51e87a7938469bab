"""Any picture that a user has, as upright 8-bit RGB."""

import contextlib
import io
import os
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from edgeglyph.arrays import Pixels
from edgeglyph.errors import PictureError
from edgeglyph.native import native_messages_hidden

MAX_PIXELS = 120_000_000
MAX_SIDE_PX = 65_500
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".hif"}
)
# Naming the formats keeps a disguised file away from Pillow's other decoders, one of which runs Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF", "HEIF")
_STRIP_ROWS = 64
_DECODER_FAULTS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, OverflowError, struct.error)

PictureSource: TypeAlias = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | Pixels

pillow_heif.register_heif_opener()


def load_picture(source: PictureSource) -> Pixels:
    """A path, a file or its bytes, a PIL image, or an RGB, RGBA or grey array, as (height, width, 3) uint8 RGB."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        return _decode(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return _decode(io.BytesIO(source))
    if not isinstance(source, str | os.PathLike):
        return _decode(io.BytesIO(source.read()))
    try:
        with Path(source).open("rb") as file:
            return _decode(file if file.seekable() else io.BytesIO(file.read()))
    except OSError as error:
        raise PictureError((error.strerror or str(error)).lower()) from error


def _decode(source: BinaryIO | Image.Image) -> Pixels:
    with decoding():
        image = source if isinstance(source, Image.Image) else open_image(source)
        _check_size(*image.size)
        with native_messages_hidden() if image.format == "TIFF" else contextlib.nullcontext():
            image.load()
        if image is source:
            image = image.copy()
        ImageOps.exif_transpose(image, in_place=True)
        return _from_array(_plain_array(image))


@contextlib.contextmanager
def decoding(other_formats: str = "") -> Iterator[None]:
    """Turn Pillow's faults into PictureError."""
    try:
        with warnings.catch_warnings():
            # Pillow warns of sizes below our limit, and of damaged metadata that it then skips.
            warnings.simplefilter("ignore")
            yield
    except Image.DecompressionBombError as error:
        raise PictureError(f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels") from error
    except UnidentifiedImageError as error:
        formats = f"{other_formats}JPEG, PNG, WebP, TIFF, BMP or HEIC"
        raise PictureError(f"not a {formats} picture, or its header is damaged") from error
    except _DECODER_FAULTS as error:
        raise PictureError(f"truncated or damaged picture ({' '.join(str(error).split())})") from error


def open_image(file: BinaryIO) -> Image.Image:
    if not file.read(1):
        raise PictureError("the file is empty")
    file.seek(0)
    return Image.open(file, formats=_FORMATS)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PictureError(f"{width}x{height} is larger than the limit of {MAX_PIXELS // 1_000_000} megapixels")
    if max(width, height) > MAX_SIDE_PX:
        raise PictureError(f"{width}x{height} is longer than the limit of {MAX_SIDE_PX} pixels a side")
    if not width * height:
        raise PictureError("the picture has no pixels")


def _plain_array(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip deep grey at 255.
        return np.asarray(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    # In strips, because converting a whole picture at once needs two more copies of it.
    array = np.empty((image.height, image.width, len(mode)), np.uint8)
    for top in range(0, image.height, _STRIP_ROWS):
        strip = image.crop((0, top, image.width, min(image.height, top + _STRIP_ROWS)))
        array[top : top + _STRIP_ROWS] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return array


def _from_array(array: Pixels) -> Pixels:
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.dtype.kind not in "buif":
        raise PictureError(f"expected numbers of shape (height, width[, 3 or 4]), not {array.dtype} {array.shape}")
    _check_size(array.shape[1], array.shape[0])
    array = np.ascontiguousarray(array if array.dtype == np.uint8 else _eight_bits(array))
    if array.shape[2] == 1:
        return cv2.cvtColor(array, cv2.COLOR_GRAY2RGB)
    if array.shape[2] == 4:
        with_alpha = Image.fromarray(array)
        on_white = Image.new("RGB", with_alpha.size, "white")
        on_white.paste(with_alpha, mask=with_alpha)
        return np.asarray(on_white)
    return array


def _eight_bits(array: Pixels) -> Pixels:
    """Scale by the depth in use, since cameras store 10 or 12 bits in 16, and floats end at 1 or at 255."""
    values = np.nan_to_num(array.astype(np.float32), copy=False, posinf=0).clip(min=0)
    brightest = float(values[..., :3].max())
    white = 1 if brightest < 2 and array.dtype.kind in "bf" else 2 ** max(8, int(brightest).bit_length()) - 1
    return cv2.convertScaleAbs(values, alpha=255 / white).reshape(array.shape)
