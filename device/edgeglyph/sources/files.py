"""From the paths that a user gives to the files to read."""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path

from edgeglyph.sources.pictures import SUFFIXES

STANDARD_INPUT = "-"


def files_under(folder: Path, unreadable: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """Every file below a folder, in natural order (2 before 10), without hidden files and macOS's debris."""
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # Links may form a loop.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = _visible(folders)
        yield from (Path(parent, name) for name in _visible(files))


def expand_inputs(inputs: Iterable[str], skip: Path | None = None, suffixes: Container[str] = SUFFIXES) -> list[str]:
    """Replace each folder by the pictures below it, but for those in the subfolder `skip`.

    A folder that is unreadable or has no pictures stays in the list, so that it is reported.
    """
    names: list[str] = []
    skipped = skip.resolve() if skip else None
    for name in inputs:
        count = len(names)
        if name not in ("", STANDARD_INPUT) and os.path.isdir(name):  # noqa: PTH112 (Path.is_dir can raise)
            inside = skipped if skipped and Path(name).resolve() in skipped.parents else None
            for path in files_under(Path(name), lambda error: names.append(error.filename)):
                if path.suffix.lower() in suffixes and not (inside and inside in path.resolve().parents):
                    names.append(str(path))
        if len(names) == count:
            names.append(name)
    return names


def _visible(names: list[str]) -> list[str]:
    shown = (name for name in names if not name.startswith(".") and name != "__MACOSX")
    return sorted(shown, key=lambda name: (re.sub("[0-9]+", lambda number: number[0].zfill(20), name.lower()), name))
