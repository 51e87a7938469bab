"""What the class names of object-detection labels mean for plates."""

import re
from collections.abc import Collection, Sequence

from edgeglyph.readers.quads import box_quad
from edgeglyph.readers.reading import reading_order
from edgeglyph_host.labels.examples import Box, Plate, plate_text

_PLATE_CLASS = re.compile(r"plat|licen[cs]e|placa|plaque|kenn?zeichen|kenteken|targa|matr[ií]cula|^lp$", re.IGNORECASE)


def is_plate_class(name: str) -> bool:
    """Whether a label is the word for a plate, where a plate's text could stand too."""
    return bool(re.fullmatch(r"((licen[cs]e|number|vehicle)[ _-]?)?plates?|licen[cs]e", name, re.IGNORECASE))


def plate_classes(names: Collection[str]) -> set[str]:
    """The names that mean "a plate"; failing those, the only name that there is."""
    return set(filter(_PLATE_CLASS.search, names)) or (set(names) if len(names) == 1 else set())


def are_characters(names: Collection[str]) -> bool:
    """Whether each box is one character of a cropped plate."""
    return all(len(name) == 1 for name in names) and any(name.isalpha() for name in names)


def spell(characters: Sequence[tuple[str, Box]]) -> Plate:
    order = reading_order([box_quad(*box) for _, box in characters])
    return Plate(None, plate_text("".join(characters[index][0] for index in order)))
