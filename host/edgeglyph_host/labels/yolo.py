"""YOLO labels: one text file for each picture, with a line for each box."""

import itertools
from pathlib import Path

import numpy as np
import yaml

from edgeglyph.readers.quads import bounds
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.classes import are_characters, plate_classes, spell
from edgeglyph_host.labels.examples import Box, Example, Plate, blame, checked_box, plate_text, read_text
from edgeglyph_host.labels.folder import Folder


def read_yolo(files: list[Path], folder: Folder) -> list[Example]:
    """Lines are `class x y width height`, perhaps followed by the plate's text, or `class` and a polygon."""
    boxes: dict[Path, list[tuple[int, Box, str | None]]] = {}
    for file in files:
        with blame(file):
            path = folder.picture_beside(file)
        if path:
            boxes[path] = []
            for number, line in enumerate(read_text(file).splitlines(), 1):
                with blame(f"{file}, line {number}"):
                    boxes[path] += [_parse(line.split())] if line.strip() else []
    used = {index for found in boxes.values() for index, _, _ in found}
    names = {index: f"class {index}" for index in used} | (_class_names(folder) if used else {})
    if are_characters([names[index] for index in used]):
        spelt = {path: [(names[index], box) for index, box, _ in found] for path, found in boxes.items()}
        return [Example(path, (spell(characters),)) for path, characters in spelt.items() if characters]
    classes = plate_classes(set(names.values()))
    if used and not classes:
        raise DataError(f"{folder.root}: cannot tell which class is the plate; name it 'plate' in data.yaml")
    return [
        Example(path, tuple(Plate(box, text, box_in_shares=True) for i, box, text in found if names[i] in classes))
        for path, found in boxes.items()
    ]


def _parse(words: list[str]) -> tuple[int, Box, str | None]:
    if len(words) < 5:
        raise ValueError("expected a class and four numbers")
    is_polygon = len(words) >= 9 and len(words) % 2 == 1 and "." in "".join(words[5:])
    numbers = [float(word) for word in (words[1:] if is_polygon else words[1:5])]
    if not all(-0.5 <= number <= 1.5 for number in numbers):
        raise ValueError("YOLO boxes are shares of the picture's size, from 0 to 1")
    if is_polygon:
        return int(words[0]), checked_box(bounds(np.reshape(numbers, (-1, 2)))), None
    x, y, width, height = numbers
    box = checked_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    # A sixth number below 1 is a detector's score.
    text = itertools.takewhile(lambda word: not word.startswith(("0.", "1.0")), words[5:])
    return int(words[0]), box, plate_text("".join(text))


def _class_names(folder: Folder) -> dict[int, str]:
    for file in folder.with_suffix(".yaml", ".yml"):
        try:
            settings = yaml.load(read_text(file), yaml.BaseLoader)  # Keeps names such as Y and N as text.
        except yaml.YAMLError as error:
            raise DataError(f"{file}: {' '.join(str(error).split())}") from error
        if isinstance(settings, dict) and (names := settings.get("names")):
            with blame(file):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(index): str(name) for index, name in pairs}
    for file in folder.with_suffix(".txt", ".names"):
        if file.stem.lower() == "classes" or file.suffix.lower() == ".names":
            return dict(enumerate(name.strip() for name in read_text(file).strip().splitlines()))
    return {}
