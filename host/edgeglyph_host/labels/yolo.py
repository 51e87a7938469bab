"""YOLO labels: one text file for each picture, with a line for each box."""

import itertools
from pathlib import Path

import numpy as np
import yaml

from edgeglyph.readers.quads import bounds
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.classes import Thing, examples_from
from edgeglyph_host.labels.examples import Example, blame, checked_box, plate_text, read_text
from edgeglyph_host.labels.folder import Folder


def read_yolo(folder: Folder) -> list[Example]:
    """Lines are `class x y width height`, perhaps followed by the plate's text, or `class` and a polygon."""
    names = _class_names(folder)
    things: dict[Path, list[Thing]] = {}
    for file in folder.with_suffix(".txt"):
        with blame(file):
            path = folder.picture_beside(file)
        if path:
            things[path] = []
            for number, line in enumerate(read_text(file).splitlines(), 1):
                with blame(f"{file}, line {number}"):
                    things[path] += [_parse(line.split(), names)] if line.strip() else []
    with blame(folder.root):
        return examples_from(things, in_shares=True)


def _parse(words: list[str], names: dict[int, str]) -> Thing:
    if len(words) < 5:
        raise ValueError("expected a class and four numbers")
    index = int(words[0])
    if names and index not in names:
        raise ValueError(f"class {index} is not among the {len(names)} class names")
    name = names.get(index, str(index))
    is_polygon = len(words) >= 7 and len(words) % 2 == 1 and "." in "".join(words[5:])
    numbers = [float(word) for word in (words[1:] if is_polygon else words[1:5])]
    if not all(-0.5 <= number <= 1.5 for number in numbers):
        raise ValueError("YOLO boxes are shares of the picture's size, from 0 to 1")
    if is_polygon:
        return Thing(name, checked_box(bounds(np.reshape(numbers, (-1, 2))), in_shares=True))
    x, y, width, height = numbers
    box = checked_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), in_shares=True)
    # A sixth number below 1 is a detector's score.
    text = itertools.takewhile(lambda word: not word.startswith(("0.", "1.0")), words[5:])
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
            return dict(enumerate(name.strip() for name in read_text(file).strip().splitlines()))
        if file.suffix.lower() == ".txt":
            continue
        try:
            settings = yaml.load(read_text(file), yaml.BaseLoader)  # Keeps names such as Y and N as text.
        except yaml.YAMLError as error:
            raise DataError(f"{file}: {' '.join(str(error).split())}") from error
        if isinstance(settings, dict) and (names := settings.get("names")):
            with blame(file):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): str(name) for index, name in pairs}
    return {}
