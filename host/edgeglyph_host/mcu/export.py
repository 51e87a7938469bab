"""`host export --target mcu`: the compiled firmware, its tables and a report."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import mpy_cross

from edgeglyph.errors import EdgeglyphError
from edgeglyph_host.mcu.files import BOARD, MAIN_FILE, MAIN_SOURCE, PACKAGE
from edgeglyph_host.mcu.sources import Setup, package_sources

REPORT_FILE = "report.json"
FORMAT_VERSION = 1
_ARCHITECTURE = "armv6m"
"""The RP2040's. An RP2350 runs it too."""


def export_for_mcu(setup: Setup, out: Path, architecture: str = _ARCHITECTURE) -> dict[str, Any]:
    """Returns the report. Its `sha256` names the files that go on the Pico."""
    sources = package_sources(setup)
    files = {f"{PACKAGE}/{Path(name).stem}.mpy": _compile(name, text, architecture) for name, text in sources.items()}
    files[MAIN_FILE] = MAIN_SOURCE.encode()
    report = {
        "format_version": FORMAT_VERSION,
        "board": BOARD,
        "architecture": architecture,
        "mode": "camera" if setup.region else "keypad",
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    if (out / MAIN_FILE).exists() and (out / MAIN_FILE).read_bytes() != files[MAIN_FILE]:
        raise EdgeglyphError(f"{out / MAIN_FILE} is another program; choose another --out")
    (out / REPORT_FILE).unlink(missing_ok=True)  # It is written last, so a folder that has one is whole.
    readable = {f"tables/{name}": sources[name].encode() for name in ("settings.py", "tables.py")}
    for name, content in (files | readable).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    (out / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n")
    return report


def _compile(name: str, source: str, architecture: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source, encoding="utf-8")
        process = mpy_cross.run(f"-march={architecture}", name, cwd=folder, stderr=subprocess.PIPE, text=True)
        complaint = process.communicate()[1]
        if process.returncode:
            raise EdgeglyphError(f"mpy-cross failed on {name}: {complaint.strip()}")
        return Path(folder, name).with_suffix(".mpy").read_bytes()
