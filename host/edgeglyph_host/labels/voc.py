"""Pascal VOC labels: one XML file for each picture."""

import re
from pathlib import Path
from xml.etree import ElementTree

from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.classes import are_characters, plate_classes, spell
from edgeglyph_host.labels.examples import Box, Example, Plate, blame, checked_box, plate_text
from edgeglyph_host.labels.folder import Folder

_TEXT_ATTRIBUTE = re.compile("text|number|plate", re.IGNORECASE)


def read_voc(files: list[Path], folder: Folder) -> list[Example]:
    """A plate's text is its object's name, or an attribute as CVAT writes it."""
    annotations = {}
    for file in files:
        with blame(file):
            root = ElementTree.parse(file).getroot()
        if root.tag == "annotation":
            annotations[file] = root
    names = {_name(item) for root in annotations.values() for item in root.iter("object")}
    # Class names are words ("car"); a plate's text has digits, or is in capitals beside others that have.
    texts = {name for name in names if sum(map(str.isdigit, name)) > 1}
    classes = plate_classes(names) - texts
    if texts and not classes:
        texts |= {name for name in names if name.isupper() or name.isdigit()}
    if names and not (classes or texts or are_characters(names)):
        raise DataError(f"{folder.root}: cannot tell which of {sorted(names)[:10]} is the plate; name it 'plate'")

    examples = []
    for file, root in annotations.items():
        with blame(file):
            path = folder.picture_beside(file) or folder.picture_named(root.findtext("filename", ""), file)
            items = list(root.iter("object"))
            if items and are_characters(names):
                plates = [spell([(_name(item), _box(item)) for item in items])]
            else:
                wanted = [item for item in items if _name(item) in classes | texts]
                plates = [Plate(_box(item), _text(item, classes)) for item in wanted]
            examples.append(Example(path, tuple(plates)))
    return examples


def _name(item: ElementTree.Element) -> str:
    return item.findtext("name", "").strip()


def _box(item: ElementTree.Element) -> Box:
    corners = {child.tag: child.text for child in item.findall("bndbox/*")}
    return checked_box(corners[name] for name in ("xmin", "ymin", "xmax", "ymax"))


def _text(item: ElementTree.Element, classes: set[str]) -> str | None:
    for attribute in item.iter("attribute"):
        if _TEXT_ATTRIBUTE.search(_name(attribute)):
            return plate_text(attribute.findtext("value", ""))
    return None if _name(item) in classes else plate_text(_name(item))
