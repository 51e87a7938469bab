"""Labelled mathematics, as pen strokes or as pictures: see docs/maths.md."""

import json
import lzma
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import Purpose, is_test_split, read_source_beside, read_sources, unpack
from edgeglyph_host.labels.examples import blame, read_text
from edgeglyph_host.labels.folder import Folder


@dataclass(frozen=True)
class Labelled:
    latex: str
    is_tokens: bool
    """The LaTeX has every argument in braces, and is scored as it stands."""
    writer: str
    strokes: Sequence[Floats] = ()
    """Each (points, 2), with y downwards."""
    symbols: Sequence[tuple[str, list[int]]] = ()
    """Each one's name and strokes."""
    picture: Path | None = None


@dataclass(frozen=True)
class MathsSet:
    name: str
    expressions: list[Labelled]
    sources: dict[str, dict[str, Any]]


def load_maths(path: Path, purpose: Purpose) -> list[MathsSet]:
    """A .jsonl or .jsonl.xz file, or a folder or zip file of them, whose splits are kept apart as for plates."""
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    root = unpack(path) if path.suffix.lower() == ".zip" else path
    folder = Folder(root if root.is_dir() else root.parent)
    files = folder.with_suffix(".jsonl", ".xz") if root.is_dir() else [root]
    if not files:
        raise DataError(f"{path}: found no .jsonl or .jsonl.xz file")
    of_split = [file for file in files if is_test_split(str(file.relative_to(folder.root))) == (purpose == "scoring")]
    return [_read(file, folder) for file in of_split or files]


def _read(file: Path, folder: Folder) -> MathsSet:
    try:
        with blame(file):
            text = lzma.decompress(file.read_bytes()).decode() if file.suffix.lower() == ".xz" else read_text(file)
    except lzma.LZMAError as error:
        raise DataError(f"{file}: damaged, or not an .xz file") from error
    expressions = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with blame(f"{file}, line {number}"):
                expressions.append(_expression(json.loads(line), file, folder))
    if not expressions:
        raise DataError(f"{file}: has no expressions")
    name = file.resolve().parent.name
    sources = read_sources(file.parent) | read_source_beside(file)
    return MathsSet(f"{name}-{file.name.partition('.')[0]}", expressions, sources)


def _expression(record: dict[str, Any], file: Path, folder: Folder) -> Labelled:
    label = str(record.get("tokens") or record["latex"]), bool(record.get("tokens")), str(record.get("writer") or "")
    if "strokes" not in record:
        return Labelled(*label, picture=folder.picture_named(record["file"], file))
    strokes = [np.array(stroke, np.float32).reshape(-1, 2) for stroke in record["strokes"]]
    if not strokes or not all(stroke.size and np.isfinite(stroke).all() for stroke in strokes):
        raise ValueError("each stroke needs at least one x and y")
    symbols = [(str(symbol["label"]), list(map(int, symbol["strokes"]))) for symbol in record.get("symbols", ())]
    if any(not own or min(own) < 0 or max(own) >= len(strokes) for _, own in symbols):
        raise ValueError("a symbol names no stroke, or one that is not there")
    return Labelled(*label, strokes, symbols)
