"""Writing a file so that it is either whole or as it was."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgeglyph.errors import EdgeglyphError


@contextlib.contextmanager
def work_folder_for(target: Path, inputs: Iterable[str]) -> Iterator[Path]:
    """A hidden folder beside the target, which goes when the block ends. Refuses a target that is an input."""
    if target.exists():
        if any(os.path.exists(name) and target.samefile(name) for name in inputs):  # noqa: PTH110 (Path's can raise)
            raise EdgeglyphError(f"{target} is an input; choose another --output")
        if not target.is_file():
            raise EdgeglyphError(f"{target} is not a file; --output needs a file's name")
    if not target.parent.is_dir():
        raise EdgeglyphError(f"{target.parent}: no such folder")
    with tempfile.TemporaryDirectory(prefix=".edgeglyph-", dir=target.resolve().parent) as folder:
        yield Path(folder)


def put_in_place(finished: Path, target: Path) -> None:
    with finished.open("rb") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, finished)
    finished.replace(target.resolve())
