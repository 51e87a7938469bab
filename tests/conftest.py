import os

import pytest
from hypothesis import settings

from edgeglyph import PlateReader
from support import ROOT

os.environ["PATH"] += os.pathsep + str(ROOT / ".venv-tools/bin")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reader():
    return PlateReader()
