"""The real mpremote, against MicroPython's Unix port behind a Pico's raw REPL."""

import os
import platform
import shutil
import subprocess
import tty
from pathlib import Path

import pytest

from edgeglyph_host.mcu.export import export_for_mcu
from edgeglyph_host.mcu.modelled import find_micropython
from firmware.parts import RP2, shipped
from support import ROOT

PICO = 0x2E8A, 0x0005
pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("micropython"), reason="no MicroPython that loads machine code"
)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    export_for_mcu(shipped(), folder := tmp_path_factory.mktemp("my export"), "x64")
    return folder


@pytest.fixture
def pico(tmp_path, plug_in):
    """Its flash."""
    (tmp_path / "flash").mkdir()
    shutil.copy(ROOT / "device/firmware/modelled/machine.py", tmp_path)
    shutil.copy(RP2, tmp_path / "rp2.py")
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    plug_in(PICO, "Board in FS mode", os.ttyname(theirs))
    command = [find_micropython(), Path(__file__).with_name("raw_repl.py")]
    environment = {"PICO_CHANNEL": "2", "MICROPYPATH": tmp_path}
    with subprocess.Popen(command, stdin=ours, stdout=ours, cwd=tmp_path, env=environment) as process:
        yield tmp_path / "flash"
        process.kill()
    os.close(ours)
    os.close(theirs)


def test_a_pico_is_written_verified_and_tested_and_keeps_its_program(export, pico, flash):
    (pico / "main.py").write_text("mine")
    (pico / "main.py.1").write_text("older")
    (pico / "edgeglyph_firmware").mkdir()
    (pico / "edgeglyph_firmware/app.py").write_text("would hide app.mpy")
    assert (flash("mcu", export, "--dry-run")[0], len(list(pico.rglob("*")))) == (0, 4)

    status, printed = flash("mcu", export)
    assert status == 0, printed
    for text in "kept on the Pico as main.py.2", "Pico: answers in", "FPGA: not used", "passed its self-test":
        assert text in printed
    assert [(pico / name).read_text() for name in ("main.py.1", "main.py.2", "was reset")] == ["older", "mine", ""]
    for folder in "main.py", "edgeglyph_firmware":
        subprocess.run(["diff", "-r", export / folder, pico / folder], check=True)

    (pico / "edgeglyph_firmware/tables.mpy").write_bytes(b"worn out")
    status, printed = flash("mcu", export, "--check")
    assert (status, "tables.mpy on the Pico differs" in printed) == (2, True)


def test_code_for_another_processor_is_refused(pico, flash, tmp_path):
    export_for_mcu(shipped(), tmp_path / "arm")
    status, printed = flash("mcu", tmp_path / "arm")
    assert (status, "the board has another" in printed) == (2, True)
    assert [file.name for file in pico.iterdir()] == ["was reset"]


def test_it_does_not_guess_and_says_what_to_do(export, plug_in, fake_tool, flash):
    calls = fake_tool("mpremote", "echo 'mpremote: failed to access it (it may be in use by another program)'; exit 1")
    assert "hold BOOTSEL" in flash("mcu", export)[1]
    assert "was built for the pico" in flash("fpga", export)[1]
    plug_in(PICO, "Board in FS mode", "tty0")
    assert "close other programs" in flash("mcu", export)[1]
    before = calls()
    plug_in(PICO, "Board in FS mode", "tty1")
    assert "choose one with --port" in flash("mcu", export)[1]
    assert calls() == before
