"""YOLO labels: one text file for each picture, with a line for each box."""

import re
from pathlib import Path

import numpy as np
import yaml

from edgeglyph.readers.quads import bounds
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.classes import Thing, examples_from, keep
from edgeglyph_host.labels.examples import Example, blame, checked_box, plate_text, read_text
from edgeglyph_host.labels.folder import Folder

_NUMBER = re.compile(r"-?[\d.]+(e[+-]?\d+)?")
_SCORE = re.compile(r"0?\.\d+|1\.0+|\d(\.\d+)?e-\d+")


def read_yolo(folder: Folder) -> list[Example]:
    """Lines are `class x y width height`, perhaps followed by the plate's text, or `class` and a polygon."""
    names = _class_names(folder)
    things: dict[Path, list[Thing]] = {}
    for file in folder.with_suffix(".txt"):
        with blame(file):
            path = folder.picture_beside(file)
        if path:
            found: list[Thing] = []
            for number, line in enumerate(read_text(file).splitlines(), 1):
                with blame(f"{file}, line {number}"):
                    found += [_parse(line.split(), names)] if line.strip() else []
            with blame(file):
                keep(things, path, found)
    with blame(folder.root):
        return examples_from(things, in_shares=True)


def _parse(words: list[str], names: dict[int, str]) -> Thing:
    if len(words) < 5:
        raise ValueError("expected a class and four numbers")
    index = int(words[0])
    if names and index not in names:
        raise ValueError(f"class {index} is not among the {len(names)} class names")
    name = names.get(index, str(index))
    more = list(filter(_NUMBER.fullmatch, words[5:]))
    is_polygon = len(more) > 1 and more[:2] == words[5:7] and "." in "".join(more)
    if is_polygon and len(more) < len(words[5:]):
        raise ValueError("a polygon cannot be followed by a text; give a box")
    numbers = [float(word) for word in (words[1:] if is_polygon else words[1:5])]
    if not all(-0.5 <= number <= 1.5 for number in numbers):
        raise ValueError("YOLO boxes are shares of the picture's size, from 0 to 1")
    if is_polygon:
        points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))  # An odd number left over is a score.
        return Thing(name, checked_box(bounds(points), in_shares=True))
    x, y, width, height = numbers
    box = checked_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), in_shares=True)
    # A number up to 1 is a detector's score.
    text = (word for word in words[5:] if not _SCORE.fullmatch(word))
    return Thing(name, box, plate_text("".join(text)))


def _class_names(folder: Folder) -> dict[int, str]:
    # One split of an export has its names in a folder above it.
    above = [parent / name for parent in folder.root.resolve().parents[:2] for name in ("data.yaml", "classes.txt")]
    for file in [
        *folder.with_suffix(".yaml", ".yml"),
        *folder.with_suffix(".txt", ".names"),
        *filter(Path.exists, above),
    ]:
        if file.name.lower() == "classes.txt" or file.suffix.lower() == ".names":
            return dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))
        if file.suffix.lower() == ".txt":
            continue
        try:
            settings = yaml.load(read_text(file), yaml.BaseLoader)  # Keeps names such as Y and N as text.
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
            raise DataError(f"{file}: {' '.join(str(error).split())}") from error
        if isinstance(settings, dict) and (names := settings.get("names")):
            with blame(file):
                pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
                if isinstance(names, str) or not all(isinstance(name, str) for _, name in pairs):
                    raise ValueError("write the names as a list, such as names: [car, plate]")
                return {int(index): name for index, name in pairs}
    return {}
