"""Reads labelled pictures from JSON lines, CSV, Pascal VOC or YOLO: see docs/training.md."""

import atexit
import contextlib
import json
import lzma
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Literal

from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import Dataset, Example, Spell, blame, plate_text, read_text
from edgeglyph_host.labels.folder import Folder
from edgeglyph_host.labels.jsonl import read_jsonl
from edgeglyph_host.labels.table import NotLabelsError, read_table
from edgeglyph_host.labels.voc import read_voc
from edgeglyph_host.labels.yolo import read_yolo

_TEST_SPLIT = re.compile("(?<![a-z])test(ing|set)?(?![a-z])", re.IGNORECASE)
_FILE_READERS = {".jsonl": read_jsonl, ".csv": read_table, ".tsv": read_table}
LABEL_SUFFIXES = tuple(_FILE_READERS)
ZIP_ERRORS = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError
_NAME_IS_UTF8 = 1 << 11

Purpose = Literal["training", "scoring"]


def load_dataset(path: Path, purpose: Purpose = "scoring", spell: Spell = plate_text) -> Dataset:
    """`path` is a label file, or a folder or zip file that holds labels and pictures.

    If it has a test split beside others, training leaves that split out and scoring uses it alone.
    """
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        folder = Folder(path if path.is_dir() else unpack(path))
        by_file = _read_folder(folder, spell)
        roots = [folder.root, *(file.parent for file in folder.with_suffix(".json"))]
    elif suffix in (*_FILE_READERS, ".yaml", ".yml"):
        folder = Folder(path.parent)
        by_file = {"": _FILE_READERS[suffix](path, folder, spell) if suffix in _FILE_READERS else read_yolo(folder)}
        roots = [folder.root]
    else:
        raise DataError(f"{path}: give a folder, or a .zip, .jsonl, .csv or YOLO .yaml file")

    splits: dict[bool, list[Example]] = {True: [], False: []}
    for file, examples in by_file.items():
        for example in examples:
            place = f"{file} {os.path.relpath(example.path.parent, folder.root)}"
            splits[is_test_split(place)].append(example)
    wanted, others = splits[purpose == "scoring"], splits[purpose != "scoring"]
    if not wanted and not others:
        raise DataError(f"{path}: found no labelled pictures (JSON lines, CSV, Pascal VOC or YOLO)")
    sources = {name: source for root in dict.fromkeys(roots) for name, source in read_sources(root).items()}
    return Dataset(path.resolve().name, wanted or others, sources, len(others) if wanted else 0)


def is_test_split(place: str) -> bool:
    return bool(_TEST_SPLIT.search(place))


def unpack(archive: Path) -> Path:
    """Unpack a zip file into a folder that lasts until the program ends."""
    target = tempfile.mkdtemp(prefix=f"{archive.stem[:50]}-")
    atexit.register(shutil.rmtree, target, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as contents:
            if sum(entry.file_size for entry in contents.infolist()) > shutil.disk_usage(target).free:
                raise DataError(f"{archive}: no room to unpack it in {Path(target).parent}")
            for entry in contents.infolist():
                if not entry.flag_bits & _NAME_IS_UTF8:  # macOS writes UTF-8 without saying so.
                    with contextlib.suppress(UnicodeError):
                        entry.filename = entry.filename.encode("cp437").decode()
                entry.filename = entry.filename.replace("\\", "/")  # As Windows PowerShell writes them.
                contents.extract(entry, target)
    except (*ZIP_ERRORS, OSError, ValueError, IndexError, OverflowError) as error:
        raise DataError(f"{archive}: cannot be unpacked: {str(error) or 'it is cut short'}") from error
    return Path(target)


def read_sources(root: Path) -> dict[str, dict[str, object]]:
    """Origin and terms by source, from a folder's sources.json if it has one."""
    file = root / "sources.json"
    if not file.exists():
        return {}
    with blame(file):
        return {name: dict(source) for name, source in json.loads(read_text(file)).items()}


def read_source_beside(file: Path) -> dict[str, dict[str, object]]:
    """Origin and terms from a source.json beside this file, under their folder's name."""
    credit = file.with_name("source.json")
    if not credit.exists():
        return {}
    with blame(credit):
        return {file.resolve().parent.name: dict(json.loads(read_text(credit)))}


def _read_folder(folder: Folder, spell: Spell) -> dict[str, list[Example]]:
    """Examples by the label file that they came from, where one file lists many."""
    refusals = []
    for suffix, read in _FILE_READERS.items():
        by_file = {}
        for file in folder.with_suffix(suffix):
            try:
                by_file[str(file.relative_to(folder.root))] = read(file, folder, spell)
            except NotLabelsError as error:
                refusals.append(error)
        if by_file and not refusals:
            return by_file
    examples = read_voc(folder) or read_yolo(folder)
    if refusals and not examples:
        raise refusals[0]
    return {"": examples}
