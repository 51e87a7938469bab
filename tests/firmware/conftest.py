import contextlib
import shutil

import pytest

from edgeglyph_gateware.boards import BOARDS
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.compiler.program import flash_image
from edgeglyph_host.fpga.models import compile_models
from edgeglyph_host.mcu.modelled import BoardLine


@pytest.fixture(autouse=True)
def needs_micropython():
    if not shutil.which("micropython"):
        pytest.skip("micropython is not installed; with micromamba, `make test` installs it")


@pytest.fixture(scope="package")
def soc():
    board = BOARDS["icebreaker"]
    with SimulatedBoard(board, flash_image(board, compile_models(board, ["keypad", "keypad_5x7", "digits"]))) as soc:
        yield soc


@pytest.fixture
def line(soc):
    with contextlib.closing(BoardLine(soc.port)) as line:
        yield line
