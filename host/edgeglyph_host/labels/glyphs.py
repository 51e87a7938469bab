"""Labelled pictures of single characters: see docs/training.md."""

import contextlib
import fnmatch
import os
import tokenize
import unicodedata
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.readers.frames import shrunk
from edgeglyph.readers.quads import bounds
from edgeglyph.sources.pictures import SUFFIXES
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import (
    LABEL_SUFFIXES,
    ZIP_ERRORS,
    Purpose,
    is_test_split,
    load_dataset,
    read_source_beside,
    read_sources,
    unpack,
)
from edgeglyph_host.labels.examples import Example, Plate, Spell, blame
from edgeglyph_host.labels.folder import Folder

# Sets are held in memory, and no reader looks at one character in more detail.
_KEPT_SIDE_PX = 256
_SCENE_SIDE_PX = 640
MAX_ARRAY_BYTES = 4 << 30


@dataclass(frozen=True)
class Glyph:
    pixels: Pixels
    text: str
    group: str
    """The writer or meter, as "SET/NAME", or "" if that is not known."""


@dataclass(frozen=True)
class GlyphSet:
    name: str
    glyphs: list[Glyph]
    sources: dict[str, dict[str, Any]]
    model_labelled: int = 0
    scenes: Sequence[Pixels] = ()
    """Pictures without any writing."""

    def where(self, patterns: Sequence[str], *, matching: bool = True) -> Self:
        """The part whose groups match any of these shell patterns, or else the rest."""
        groups = {glyph.group for glyph in self.glyphs}
        chosen = {group for pattern in patterns for group in fnmatch.filter(groups, pattern)}
        return replace(self, glyphs=[glyph for glyph in self.glyphs if (glyph.group in chosen) == matching])


def load_glyphs(paths: Sequence[Path], alphabet: Collection[str], purpose: Purpose) -> list[GlyphSet]:
    """Each path is an .npz or label file, or a folder or zip file of those, or of pictures filed by character.

    Where there is a test split beside others, training leaves it out and scoring uses it alone.
    """
    return [found for path in paths for found in _load(path, alphabet, purpose)]


def check_patterns(sets: Sequence[GlyphSet], patterns: Sequence[str]) -> None:
    """A mistyped pattern must not let test data into training unnoticed."""
    groups = sorted({glyph.group for found in sets for glyph in found.glyphs} - {""})
    for pattern in patterns:
        if not fnmatch.filter(groups, pattern):
            known = f"they have names such as {groups[0]}" if groups else "this data names none"
            raise DataError(f"{pattern!r} matches no writer or meter; {known}")


def _load(path: Path, alphabet: Collection[str], purpose: Purpose) -> list[GlyphSet]:
    def spell(label: str) -> str:
        text = unicodedata.normalize("NFC", label).strip().removesuffix(".0")
        if text not in tuple(alphabet):
            raise ValueError(f"{label[:40]!r} is not one of this model's characters ({' '.join(alphabet)})")
        return text

    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    name, suffix = path.resolve().stem if path.is_file() else path.resolve().name, path.suffix.lower()
    if suffix == ".npz":
        return [_read_arrays(path, spell)]
    if path.is_file() and suffix not in (".zip", *LABEL_SUFFIXES):
        raise DataError(f"{path}: give a folder, or a .zip, .npz, .jsonl or .csv file")
    source = unpack(path) if suffix == ".zip" else path
    folder = Folder(source if source.is_dir() else source.parent)
    if source.is_file() or folder.with_suffix(*LABEL_SUFFIXES):
        dataset = load_dataset(source, purpose, spell)
        examples, sources = dataset.examples, dataset.sources
    elif arrays := folder.with_suffix(".npz"):
        beside = [
            [file for file in arrays if file.parent == parent] for parent in dict.fromkeys(f.parent for f in arrays)
        ]
        return [_read_arrays(file, spell) for files in beside for file in _of_split(files, folder.root, purpose)]
    else:
        files = _of_split(folder.with_suffix(*SUFFIXES), folder.root, purpose)
        examples, sources = [_filed(file, spell) for file in files], read_sources(folder.root)
    glyphs = [glyph for example in examples if example.plates for glyph in _cut(example, folder.root, name)]
    scenes = [
        shrunk(example.picture(), _SCENE_SIDE_PX) for example in examples if not example.plates and not example.words
    ]
    if not glyphs and not scenes:
        raise DataError(f"{path}: found no labelled pictures")
    return [GlyphSet(name, glyphs, sources, sum(example.model_labelled for example in examples), scenes)]


def _of_split(files: list[Path], root: Path, purpose: Purpose) -> list[Path]:
    places = [
        file.relative_to(root) if file.suffix.lower() == ".npz" else file.parent.relative_to(root) for file in files
    ]
    return [
        file for file, place in zip(files, places, strict=True) if is_test_split(str(place)) == (purpose == "scoring")
    ] or files


def _filed(file: Path, spell: Spell) -> Example:
    """A picture in a folder named after its character, or with a name such as 7_kitchen.jpg."""
    for label in file.parent.name, file.stem.partition("_")[0] if "_" in file.stem else "":
        with contextlib.suppress(ValueError):
            return Example(file, (Plate(None, spell(label)),))
    raise DataError(f"{file}: has no label; put it in a folder named after its character, or list it in labels.csv")


def _cut(example: Example, root: Path, name: str) -> list[Glyph]:
    picture, glyphs = example.picture(), []
    for label in example.plates:
        if not label.text:
            raise DataError(f"{example.path}: a box has no text")
        left, top, right, bottom = (max(0, round(side)) for side in bounds(label.quad(picture)))
        pixels = shrunk(picture[top : max(bottom, top + 1), left : max(right, left + 1)], _KEPT_SIDE_PX).copy()
        folders = [part for part in Path(os.path.relpath(example.path.parent, root)).parts if part != label.text]
        glyphs.append(Glyph(pixels, label.text, "/".join([name, *folders]) if folders else ""))
    return glyphs


def _read_arrays(file: Path, spell: Spell) -> GlyphSet:
    name = file.resolve().parent.name
    try:
        with blame(file), zipfile.ZipFile(file) as archive, np.load(file) as arrays:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_ARRAY_BYTES:
                raise ValueError(f"unpacks to more than {MAX_ARRAY_BYTES} bytes; split it up")
            # A "run" is a stretch of one hand's samples, in a set that does not know its writers.
            keys = [key for key in ("group", "run", "writer") if key in arrays][:1]
            images, texts, *writers = (np.asarray(arrays[key]) for key in ("images", "text", *keys))
    except (*ZIP_ERRORS, MemoryError, tokenize.TokenError) as error:  # The last two come of an array's bad header.
        raise DataError(f"{file}: damaged, or not an .npz file") from error
    if images.dtype != np.uint8 or not images.size or images.ndim < 3 or images.shape[3:] not in ((), (3,)):
        raise DataError(f"{file}: images must be uint8 (n, height, width[, 3]), not {images.dtype} {images.shape}")
    if any(array.shape != images.shape[:1] for array in (texts, *writers)):
        raise DataError(f"{file}: its arrays differ in length; give one text for each of its {len(images)} images")
    with blame(file):
        labels = [spell(str(text)) or "" for text in texts.tolist()]
    groups = [f"{name}/{group}" for group in writers[0].tolist()] if writers else [""] * len(labels)
    return GlyphSet(name, list(map(Glyph, images, labels, groups)), read_source_beside(file))
