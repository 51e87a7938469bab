"""Finding other people's programs."""

import os
import shutil
import sysconfig
from pathlib import Path

from edgeglyph.errors import EdgeglyphError


class MissingToolError(EdgeglyphError):
    """A program is not installed."""


def find_tool(name: str, how_to_install: str) -> str:
    """On the PATH, or else in this Python's environment, which need not be activated."""
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")]))
    if not found:
        raise MissingToolError(f"{name} is not installed; install it with: {how_to_install}")
    return str(Path(found).absolute())
