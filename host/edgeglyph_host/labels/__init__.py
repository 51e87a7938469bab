"""Reads labelled pictures from JSON lines, CSV, Pascal VOC or YOLO: see docs/training.md."""

import atexit
import json
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import Dataset, Example, blame, read_text
from edgeglyph_host.labels.folder import Folder
from edgeglyph_host.labels.jsonl import read_jsonl
from edgeglyph_host.labels.table import read_table
from edgeglyph_host.labels.voc import read_voc
from edgeglyph_host.labels.yolo import read_yolo

_FILE_READERS = {".jsonl": read_jsonl, ".csv": read_table, ".tsv": read_table}


def load_dataset(path: Path) -> Dataset:
    """`path` is a label file, or a folder or zip file that holds labels and pictures."""
    if not path.exists():
        raise DataError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        folder = Folder(path if path.is_dir() else unpack(path))
        examples = _read_folder(folder, path)
    elif suffix in _FILE_READERS:
        folder = Folder(path.parent)
        examples = _FILE_READERS[suffix](path, folder)
    elif suffix in (".yaml", ".yml"):
        folder = Folder(path.parent)
        examples = read_yolo(folder.with_suffix(".txt"), folder)
    else:
        raise DataError(f"{path}: give a folder, or a .zip, .jsonl, .csv or YOLO .yaml file")
    if not examples:
        raise DataError(f"{path}: found no labelled pictures (JSON lines, CSV, Pascal VOC or YOLO)")
    return Dataset(path.resolve().name, examples, read_sources(folder.root))


def unpack(archive: Path) -> Path:
    """Unpack a zip file into a folder that lasts until the program ends."""
    target = tempfile.mkdtemp(prefix=f"{archive.stem[:50]}-")
    atexit.register(shutil.rmtree, target, ignore_errors=True)
    try:
        with zipfile.ZipFile(archive) as contents:
            if sum(entry.file_size for entry in contents.infolist()) > shutil.disk_usage(target).free:
                raise DataError(f"{archive}: no room to unpack it in {Path(target).parent}")
            contents.extractall(target)
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DataError(f"{archive}: cannot be unpacked: {error}") from error
    return Path(target)


def read_sources(root: Path) -> dict[str, dict[str, object]]:
    """Origin and terms by source, from a folder's sources.json if it has one."""
    file = root / "sources.json"
    if not file.exists():
        return {}
    with blame(file):
        return {name: dict(source) for name, source in json.loads(read_text(file)).items()}


def _read_folder(folder: Folder, shown_as: Path) -> list[Example]:
    for suffix, read in _FILE_READERS.items():
        if files := folder.with_suffix(suffix):
            names = [str(file.relative_to(folder.root)) for file in files]
            if 0 < sum("test" in name.lower() for name in names) < len(names):
                raise DataError(f"{shown_as}: holds test labels and others ({', '.join(names[:5])}); name one file")
            return [example for file in files for example in read(file, folder)]
    return read_voc(folder.with_suffix(".xml"), folder) or read_yolo(folder.with_suffix(".txt"), folder)
