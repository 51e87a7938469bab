"""The firmware, with its generated modules, against MicroPython's stubs instead of Python's."""

import subprocess
import sys
from pathlib import Path

from edgeglyph_host.mcu.files import PACKAGE
from edgeglyph_host.mcu.sources import package_sources
from firmware.parts import shipped

STUBS = Path(sys.prefix, "micropython-stubs")
SETTINGS = f"""
[mypy]
strict = True
no_site_packages = True
mypy_path = {STUBS}
custom_typeshed_dir = {STUBS}
# The stubs' own faults are not ours.
follow_imports = silent
follow_imports_for_stubs = True
# Viper gives annotations a meaning of its own, so its functions have only some.
disallow_untyped_defs = False
disallow_incomplete_defs = False
disallow_untyped_calls = False
"""


def test_the_firmware_passes_mypy(tmp_path):
    assert STUBS.is_dir(), f"run: pip install --target {STUBS} micropython-rp2-stubs"
    (tmp_path / PACKAGE).mkdir()
    for name, source in package_sources(shipped()).items():
        (tmp_path / PACKAGE / name).write_text(source)
    (tmp_path / "mypy.ini").write_text(SETTINGS)
    checked = subprocess.run([sys.executable, "-m", "mypy", PACKAGE], cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
