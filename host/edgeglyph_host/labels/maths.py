"""Labelled mathematics, as pen strokes or as pictures: see docs/maths.md."""

import lzma
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgeglyph.arrays import Floats
from edgeglyph.textfiles import decoded
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import Purpose, is_test_split, read_source_beside, read_sources, unpack
from edgeglyph_host.labels.examples import blame, read_text
from edgeglyph_host.labels.folder import Folder
from edgeglyph_host.labels.jsonl import parse_record

MAX_UNPACKED_BYTES = 1 << 30
_FARTHEST = 10**9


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
    text = _unpacked(file) if file.suffix.lower() == ".xz" else read_text(file)
    expressions = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with blame(f"{file}, line {number}"):
                expressions.append(_expression(parse_record(line), file, folder))
    if not expressions:
        raise DataError(f"{file}: has no expressions")
    name = file.resolve().parent.name
    sources = read_sources(file.parent) | read_source_beside(file)
    return MathsSet(f"{name}-{file.name.partition('.')[0]}", expressions, sources)


def _unpacked(file: Path) -> str:
    try:
        with blame(file), lzma.open(file) as packed:
            data = packed.read(MAX_UNPACKED_BYTES + 1)
            if len(data) > MAX_UNPACKED_BYTES:
                raise ValueError(f"unpacks to more than {MAX_UNPACKED_BYTES} bytes; split it up")
            return decoded(data)
    except (lzma.LZMAError, EOFError) as error:
        raise DataError(f"{file}: damaged, or not an .xz file") from error


def _stroke(values: object) -> Floats:
    numbers = np.array(values, float)
    if not numbers.size or numbers.size % 2 or numbers.shape[1:] not in ((), (2,)):
        raise ValueError("each stroke needs at least one x and y, as [x, y, x, y, ...], with no times or pressures")
    if not (abs(numbers) <= _FARTHEST).all():
        raise ValueError(f"a stroke's numbers must lie from -{_FARTHEST} to {_FARTHEST}")
    return numbers.astype(np.float32).reshape(-1, 2)


def _expression(record: dict[str, Any], file: Path, folder: Folder) -> Labelled:
    label = str(record.get("tokens") or record["latex"]), bool(record.get("tokens")), str(record.get("writer") or "")
    if "strokes" not in record:
        return Labelled(*label, picture=folder.picture_named(record["file"], file))
    if not (strokes := list(map(_stroke, record["strokes"]))):
        raise ValueError('"strokes" is empty')
    symbols = [(str(symbol["label"]), symbol["strokes"]) for symbol in record.get("symbols", ())]
    if any(not own or not all(type(index) is int and 0 <= index < len(strokes) for index in own) for _, own in symbols):
        raise ValueError("a symbol names no stroke, or one that is not there")
    return Labelled(*label, strokes, symbols)
