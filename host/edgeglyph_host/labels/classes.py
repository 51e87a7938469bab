"""What the names on labelled boxes mean: a plate, a plate's text, one character, or something else."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from edgeglyph.readers.quads import box_quad
from edgeglyph.readers.reading import reading_order
from edgeglyph_host.labels.examples import Box, Example, Plate, blame, plate_text

_PLATE_WORD = re.compile(
    r"(licen[cs]e|number|num|car|vehicle)?plates?|licen[cs]e|lp|plat|placas?|plaque|plaka|kennzeichen|kenteken|targa"
    r"|matr[ií]cula"
)
_OTHER_WORD = re.compile(r"(car|vehicle|truck|lorry|van|bus|auto|(motor)?(bike|cycle)|person|face|background)s?")


class Thing(NamedTuple):
    """One labelled box."""

    name: str
    box: Box
    text: str | None = None
    """The plate's text, where the label gives it apart from the name."""


def examples_from(things: Mapping[Path, Sequence[Thing]], *, in_shares: bool = False) -> list[Example]:
    """Examples from the boxes of each picture. A name can only be understood beside all the others."""
    names = {thing.name for found in things.values() for thing in found}
    if all(len(name) == 1 for name in names) and any(map(str.isalpha, names)) and len(names) > 1:
        return [Example(path, (_spell(found),)) for path, found in things.items() if found]

    classes = {name for name in names if _has_word(name, _PLATE_WORD)}
    unknown = {name for name in names - classes if not _has_word(name, _OTHER_WORD)}
    # A class is a word or a small number. Where some names are clearly registrations, the rest are personal ones.
    texts = unknown if any(sum(map(str.isdigit, name)) > 1 and len(name) > 3 for name in unknown) else set()
    if names and not classes and not texts:
        if len(unknown) != 1:
            raise ValueError(f"cannot tell which class is the plate among {sorted(names)[:10]}; name it 'plate'")
        classes = unknown

    wanted = classes | texts
    examples = []
    for path, found in things.items():
        with blame(path):
            plates = [
                Plate(thing.box, thing.text or (plate_text(thing.name) if thing.name in texts else None), in_shares)
                for thing in found
                if thing.name in wanted
            ]
        # A car whose plate nobody boxed is no proof that there is none.
        if plates or not found:
            examples.append(Example(path, tuple(plates)))
    return examples


def keep(things: dict[Path, list[Thing]], picture: Path, found: list[Thing]) -> None:
    """For the formats with one label file to a picture."""
    if things.setdefault(picture, found) != found:
        raise ValueError(f"another file labels {picture} differently; remove one, or restore its own picture")


def _has_word(name: str, words: re.Pattern[str]) -> bool:
    return sum(map(str.isdigit, name)) < 2 and any(map(words.fullmatch, re.findall(r"[^\W\d_]+", name.lower())))


def _spell(characters: Sequence[Thing]) -> Plate:
    order = reading_order([box_quad(*character.box) for character in characters])
    return Plate(None, plate_text("".join(characters[index].name for index in order)))
