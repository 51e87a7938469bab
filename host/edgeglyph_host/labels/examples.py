"""Labelled pictures, whatever format their labels came in."""

import math
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.errors import PictureError
from edgeglyph.readers.plates.patterns import MAX_PLATE_LENGTH, SPOILT_NUMBER
from edgeglyph.readers.quads import box_quad
from edgeglyph.sources.pictures import MAX_SIDE_PX, load_picture
from edgeglyph.textfiles import decoded
from edgeglyph_host.errors import DataError

Box = tuple[float, float, float, float]
Spell = Callable[[str], str | None]
"""From a label as it was typed to its text. Raises ValueError if it cannot be used."""
_LARGEST_TEXT_BYTES = 10**9
_FEWEST_TO_SPLIT = 200
_ONE_IN = 20

# What people call the field with a plate's text, from the most to the least telling, as `bare_name` gives it.
TEXT_NAMES = (
    "text", "platetext", "numberplatetext", "licenseplatetext", "licenceplatetext", "platenumber", "licenseplate",
    "licenceplate", "numberplate", "plate", "registration", "ocr", "number",
)  # fmt: skip
BOX_LIKE_NAME = re.compile(
    "box|polygon|points|corners|^([xy](min|max|[0-4]|c|cent(er|re))?|(c|cent(er|re))[xy]|left|top)$"
)


@dataclass(frozen=True)
class Plate:
    box: Box | None
    """Left, top, right and bottom in pixels, or None where only the text is known."""
    text: str | None
    box_in_shares: bool = False
    """The box is in shares of the picture's size, as YOLO writes it."""
    original_text: str | None = None
    """A benchmark's first label, which scores are taken against, where `text` corrects it."""

    def quad(self, picture: Pixels) -> Quad:
        height, width = picture.shape[:2]
        if self.box is None:
            return box_quad(0, 0, width, height)
        return box_quad(*self.box) * box_quad(0, 0, width, height)[2] if self.box_in_shares else box_quad(*self.box)


@dataclass(frozen=True, eq=False)
class Word:
    polygon: Floats
    text: str | None
    """Empty if it was not transcribed, and None for a region to ignore."""


@dataclass(frozen=True)
class Example:
    path: Path
    plates: tuple[Plate, ...] = ()
    words: tuple[Word, ...] = ()
    """Text that is not a plate."""
    model_labelled: bool = False

    @property
    def cropped(self) -> bool:
        return any(plate.box is None for plate in self.plates)

    def picture(self) -> Pixels:
        try:
            picture = load_picture(self.path)
        except PictureError as error:
            raise DataError(f"{self.path}: {error}") from error
        height, width = picture.shape[:2]
        for plate in self.plates:
            if plate.box and (plate.quad(picture)[0] >= (width, height)).any():
                raise DataError(f"{self.path}: the box {plate.box} lies outside this {width}x{height} picture")
        return picture


@dataclass(frozen=True)
class Dataset:
    name: str
    examples: list[Example]
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Origin and terms by source, from the sources.json beside the labels."""
    left_out: int = 0
    """How many pictures belong to another split."""

    def describe(self) -> str:
        plates = [plate for example in self.examples for plate in example.plates]
        counts = {
            "pictures": len(self.examples),
            "plates with a box": sum(bool(plate.box) for plate in plates),
            "with text": sum(bool(plate.text) for plate in plates),
            "pictures without plates": sum(not example.plates for example in self.examples),
        }
        note = f"; left out {self.left_out} pictures, to keep training and test apart" if self.left_out else ""
        return f"{self.name}: " + ", ".join(f"{count} {what}" for what, count in counts.items()) + note


def held_out(key: str, examples: float = math.inf) -> bool:
    """Whether this text or file name is for validation. It stays so however the data is split or ordered.

    A set of few `examples` has none to spare.
    """
    return examples >= _FEWEST_TO_SPLIT and zlib.crc32(key.encode(errors="replace")) % _ONE_IN == 0


def bare_name(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def plate_text(label: str) -> str | None:
    """Capitals and digits only, so that "ab-123 cd" and "AB123CD" are one label."""
    if re.search("[?*#]", label):
        raise ValueError(f"{label[:40]!r} has unknown characters; complete the text or remove the label")
    if SPOILT_NUMBER.fullmatch(label.strip()):
        raise ValueError(f"a spreadsheet turned this plate into {label[:40]}; format the column as text")
    text = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", label).upper()))
    if len(text) > MAX_PLATE_LENGTH:
        raise ValueError(f"{label[:40]!r} is longer than a plate's {MAX_PLATE_LENGTH} characters")
    return text or None


def word_text(label: str) -> str | None:
    return " ".join(unicodedata.normalize("NFC", label).split()) or None


def checked_box(values: Iterable[Any], *, in_shares: bool = False) -> Box:
    numbers = [float(value) for value in values]
    if len(numbers) != 4 or not all(abs(number) <= 2 * MAX_SIDE_PX for number in numbers):
        raise ValueError(f"a box needs four numbers within its picture, not {numbers[:8]}")
    left, top, right, bottom = numbers
    if right <= max(left, 0) or bottom <= max(top, 0):
        raise ValueError(f"the box {numbers} is empty; the order is left, top, right, bottom")
    if max(numbers) <= 1 and not in_shares:
        raise ValueError(f"the box {numbers} must be in pixels, not in shares of the picture")
    if right - left < 0.5 and not in_shares:
        raise ValueError(f"the box {numbers} is less than a pixel wide; write thousands without a point")
    return left, top, right, bottom


@contextmanager
def blame(place: object) -> Iterator[None]:
    """Report what goes wrong in the block as a fault of this file or line."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: {error} is missing") from error
    except (
        OSError,
        ValueError,
        TypeError,
        AttributeError,
        SyntaxError,
        RecursionError,
        LookupError,
        OverflowError,
    ) as error:
        raise DataError(f"{place}: {error}") from error


def read_text(path: Path) -> str:
    with blame(path):
        if path.stat().st_size > _LARGEST_TEXT_BYTES:
            raise ValueError(f"larger than the limit of {_LARGEST_TEXT_BYTES // 10**9} GB")
        return decoded(path.read_bytes())
