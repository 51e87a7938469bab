"""Reading the folder that `host export` wrote."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from edgeglyph_host.errors import DataError
from edgeglyph_host.flashing.steps import FlashError
from edgeglyph_host.labels.examples import blame, read_text

_REPORT_FILE = "report.json"
_FORMAT_VERSION = 1


def read_report(folder: Path, target: str, boards: Collection[str]) -> dict[str, Any]:
    """Only if it is for one of these boards, and every file that it lists is whole."""
    path, again = folder / _REPORT_FILE, f"run: host export --target {target}"
    if not path.is_file():
        raise FlashError(f"{folder} holds no export; {again}")
    with blame(path):
        report: dict[str, Any] = json.loads(read_text(path))
        if report.get("format_version", 1) > _FORMAT_VERSION:
            raise ValueError("written by a newer edgeglyph; upgrade to flash it")
        if report["board"] not in boards:
            raise FlashError(f"{folder} was built for the {report['board']}, not for {' or '.join(boards)}; {again}")
        for name, sha256 in report["sha256"].items():
            file = folder / name
            if not file.resolve().is_relative_to(folder.resolve()):
                raise DataError(f"{path} lists {name}, which is outside its folder")
            if not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != sha256:
                raise FlashError(f"{file} is missing, or has changed since the export; {again}")
    return report
