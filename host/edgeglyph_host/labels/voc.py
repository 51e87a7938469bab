"""Pascal VOC labels: one XML file for each picture."""

from pathlib import Path
from xml.etree import ElementTree

from edgeglyph_host.labels.classes import Thing, examples_from, keep
from edgeglyph_host.labels.examples import TEXT_NAMES, Example, bare_name, blame, checked_box, plate_text
from edgeglyph_host.labels.folder import Folder


def read_voc(folder: Folder) -> list[Example]:
    """A plate's text is its object's name, or an attribute as CVAT writes it."""
    things: dict[Path, list[Thing]] = {}
    for file in folder.with_suffix(".xml"):
        with blame(file):
            root = ElementTree.parse(file).getroot()
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2].lower()
            if root.tag == "annotation":
                path = folder.picture_beside(file) or folder.picture_named(root.findtext("filename", ""), file)
                keep(things, path, [_thing(item) for item in root.iter("object")])
    with blame(folder.root):
        return examples_from(things)


def _thing(item: ElementTree.Element) -> Thing:
    corners = {child.tag: child.text for child in item.findall("bndbox/*") if child.text}
    box = checked_box(corners[name] for name in ("xmin", "ymin", "xmax", "ymax"))
    attributes = {bare_name(each.findtext("name", "")): each.findtext("value", "") for each in item.iter("attribute")}
    text = next((attributes[name] for name in TEXT_NAMES if name in attributes), "")
    return Thing(item.findtext("name", "").strip(), box, plate_text(text))
