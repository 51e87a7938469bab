"""Keeps what takes minutes to build: bitstreams and simulators."""

import hashlib
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from edgeglyph.errors import EdgeglyphError


class BuildError(EdgeglyphError):
    """A tool is missing or failed, or the design missed its clock."""


def cached(name: str, inputs: Iterable[object], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills, for these inputs. It appears whole or not at all."""
    root = user_cache_path("edgeglyph", ensure_exists=True)
    folder = root / f"{name}-{hashlib.sha256(repr(list(inputs)).encode()).hexdigest()[:16]}"
    unfinished = folder.with_suffix(".unfinished")
    with FileLock(folder.with_suffix(".lock")):  # A second process waits for the first one's result.
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            build(unfinished)
            unfinished.rename(folder)
    return folder


def run_tool(name: str, command: Sequence[str], folder: Path) -> None:
    """Its output goes to NAME.log in the folder."""
    log = folder / f"{name}.log"
    with log.open("w") as output:
        status = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output).returncode
    if status:
        last_lines = log.read_text(errors="replace").splitlines()[-8:]
        raise BuildError(f"{name} failed: {' | '.join(last_lines)} (all of it is in {log})")
