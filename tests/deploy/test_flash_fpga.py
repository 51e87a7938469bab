"""With stand-ins for the programming tools, and the Verilator SoC as the board that they wrote."""

import hashlib
import json
import subprocess
import sys

import pytest

from edgeglyph_gateware.boards import BOARDS
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.compiler.program import flash_image
from edgeglyph_host.fpga.models import compile_models
from support import ROOT

FT2232, FT231X = (0x0403, 0x6010), (0x0403, 0x6015)
ICEBREAKER = BOARDS["icebreaker"]


def write_export(folder, board, model="keypad"):
    programs = compile_models(board, [model])
    files = {"bitstream.bin": b"stands in for a bitstream", "models.bin": flash_image(board, programs)}
    report = {
        "board": board.name,
        "design": board.design,
        "bitstream": "bitstream.bin",
        "image": "models.bin",
        "image_offset": board.image_offset,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
        "models": [{"name": program.name, "sha256": program.sha256.hex()} for program in programs],
    }
    folder.mkdir()
    for name, content in (files | {"report.json": json.dumps(report).encode()}).items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def export(tmp_path):
    return write_export(tmp_path / "my export", ICEBREAKER)


@pytest.fixture
def port(export):
    with SimulatedBoard(ICEBREAKER, (export / "models.bin").read_bytes()) as board:
        yield board.port


def test_an_icebreaker_is_found_written_and_tested(export, port, plug_in, fake_tool, flash):
    plug_in((0x2E8A, 5), "Board in FS mode", "pico")
    plug_in(FT2232, "iCEBreaker V1.0e", "programming", port, serial_number="ib1")
    calls = fake_tool("iceprog")
    status, printed = flash("fpga", export, "--dry-run")
    assert (status, calls(), printed.count("would run: iceprog -d")) == (0, [], 2)

    status, printed = flash("fpga", export)
    assert (status, "keypad: runs in" in printed, "passed its self-test" in printed) == (0, True, True), printed
    assert calls() == [
        f"iceprog -d s:0x0403:0x6010:ib1 -o 0 {export}/bitstream.bin",
        f"iceprog -d s:0x0403:0x6010:ib1 -o 262144 {export}/models.bin",
    ]
    assert (flash("fpga", export, "--check")[0], len(calls())) == (0, 2)


def test_the_self_test_notices_what_was_not_written(export, port, tmp_path, fake_tool, flash):
    fake_tool("iceprog")
    other_model = write_export(tmp_path / "other", ICEBREAKER, "keypad_5x7")
    status, printed = flash("fpga", other_model, "--port", port)
    assert (status, "does not hold keypad_5x7" in printed) == (2, True)
    report = json.loads((export / "report.json").read_text())
    (export / "report.json").write_text(json.dumps(report | {"design": 1}))
    assert "runs another bitstream" in flash("fpga", export, "--port", port)[1]


def test_a_board_that_never_starts_fails(export, plug_in, fake_tool, flash, monkeypatch):
    monkeypatch.setattr("edgeglyph_host.flashing.fpga._START_S", 0)
    plug_in(FT2232, "iCEBreaker", "programming", "dead")
    fake_tool("iceprog")
    status, printed = flash("fpga", export)
    assert (status, "the self-test failed" in printed, "--check" in printed) == (2, True, True)


def test_a_ulx3s_is_written_only_if_it_has_the_right_chip(tmp_path, plug_in, fake_tool, flash, monkeypatch):
    monkeypatch.setattr("edgeglyph_host.flashing.fpga._START_S", 0)
    export = write_export(tmp_path / "export", BOARDS["ulx3s-85f"])
    plug_in(FT231X, "ULX3S FPGA 85K v3.0.8", "ulx3s", serial_number="K0")
    calls = fake_tool("openFPGALoader", r"printf 'index 0:\n\tfamily ECP5\n\tmodel  LFE5U-25\n'")
    assert "the board has LFE5U-25" in flash("fpga", export)[1]
    assert calls() == ["openFPGALoader -b ulx3s --ftdi-serial K0 --detect"]
    fake_tool("openFPGALoader", "echo 'model  LFE5U-85'")
    flash("fpga", export)
    assert calls()[2:] == [
        f"openFPGALoader -b ulx3s --ftdi-serial K0 -f --verify -o {offset} {export}/{name}"
        for offset, name in ((0, "bitstream.bin"), (4194304, "models.bin"))
    ]


def test_a_blank_ulx3s_gets_its_bitstream_and_a_small_flash_is_named(tmp_path, plug_in, fake_tool, flash):
    export, written = write_export(tmp_path / "export", BOARDS["ulx3s-85f"]), tmp_path / "written"
    plug_in(FT231X, "ULX3S FPGA 85K v3.0.3", "ulx3s")
    fake_tool(
        "openFPGALoader",
        f"""case "$*" in *--detect) echo 'model  LFE5U-85'; exit;; *"-o 0 "*) touch {written};; esac
        [ -e {written} ] || {{ echo 'Refresh: FAIL'; exit 1; }}
        case "$*" in *"-o 4194304 "*) echo 'flash overflow'; exit 1;; esac""",
    )
    status, printed = flash("fpga", export)
    assert (status, written.exists(), "the flash is too small" in printed) == (2, True, True), printed


@pytest.mark.parametrize(
    ("boards", "options", "message"),
    [
        ([], "", "no FPGA board was found"),
        ([(FT231X, "ULX3S FPGA 85K", "K0")], "", "this export is for the icebreaker, but the board is ULX3S"),
        ([(FT2232, "iCEBreaker", "a"), (FT2232, "iCEBreaker", "b")], "", "choose one with --port"),
        ([(FT2232, "iCEBreaker", None), (FT2232, "iCEBreaker", "b")], "--port tty0", "no serial number of its own"),
        ([(FT2232, "Dual RS232-HS", None)], "", "if it is the icebreaker, add --board icebreaker"),
        ([(FT2232, "iCEBreaker", "a"), ((0x2E8A, 5), "Pico", "b")], "--port tty1", "is not an iCEBreaker"),
        ([(FT2232, "iCEBreaker", "a")], "--port nothing", "no such serial port"),
        ([(FT2232, "iCEBreaker", "a")], "--port calls", "is not the USB port of"),
        ([(FT2232, "iCEBreaker", "a")], "--board ulx3s-25f", "was built for the icebreaker"),
    ],
)
def test_doubt_about_the_board_writes_nothing(boards, options, message, export, plug_in, fake_tool, flash, monkeypatch):
    monkeypatch.chdir(export.parent)
    for index, (usb_id, product, serial_number) in enumerate(boards):
        plug_in(usb_id, product, f"tty{index}", serial_number=serial_number)
    calls = fake_tool("iceprog")
    status, printed = flash("fpga", export, *options.split())
    assert (status, calls(), message in printed) == (2, [], True), printed


def test_a_running_soc_gives_away_another_board(port, tmp_path, fake_tool, flash):
    calls = fake_tool("openFPGALoader")
    export = write_export(tmp_path / "ulx3s", BOARDS["ulx3s-25f"])
    assert "is a icebreaker" in flash("fpga", export, "--port", port, "--board", "ulx3s-25f")[1]
    assert calls() == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("models.bin", "changed", "has changed since the export"),
        ("report.json", "{", "report.json: Expecting"),
        ("report.json", "[]", "report.json: "),
        ("report.json", '{"board": "pico"}', "was built for the pico"),
        ("report.json", '{"format_version": 2}', "newer edgeglyph"),
        ("report.json", '{"board": "icebreaker", "sha256": {}}', "'bitstream' is missing"),
        ("report.json", '{"board": "icebreaker", "sha256": {"../calls": ""}}', "outside its folder"),
    ],
)
def test_a_damaged_export_is_refused(name, content, message, export, flash):
    (export / name).write_text(content)
    status, printed = flash("fpga", export, "--dry-run")
    assert (status, message in printed) == (2, True), printed


def test_faults_come_with_their_cure(export, plug_in, fake_tool, flash, monkeypatch, tmp_path):
    plug_in(FT2232, "iCEBreaker", "tty")
    for complaint, cure in ("Can't find iCE FTDI USB device", "plugdev"), ("Found difference between", "another cable"):
        fake_tool("iceprog", f'echo "{complaint}" >&2; exit 2')
        status, printed = flash("fpga", export)
        assert (status, complaint in printed, cure in printed) == (2, True, True)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "sudo apt install fpga-icestorm" in flash("fpga", export)[1]
    assert flash("fpga", export, "--dry-run")[0] == 0
    monkeypatch.setattr("os.access", lambda *_: False)
    assert "usermod -aG dialout" in flash("fpga", export)[1]


def test_the_script_passes_its_arguments_on_from_any_folder(tmp_path):
    (tmp_path / "flash").symlink_to(ROOT / "deploy/flash.sh")

    def run(*words):
        environment = {"PYTHON": sys.executable, "PATH": "/usr/bin:/bin"}
        return subprocess.run(["./flash", *words], cwd=tmp_path, env=environment, capture_output=True, text=True)

    refused = run("fpga", "no export")
    assert (refused.returncode, "no export holds no export" in refused.stderr) == (2, True)
    assert "deploy/install.sh" in run("pi", "pi@pi.invalid", "--dry-run").stdout
    subprocess.run(["shellcheck", ROOT / "deploy/flash.sh"], check=True)


def test_the_script_prefers_the_active_environment_to_the_clones_own(tmp_path):
    python = tmp_path / "bin/python"
    python.parent.mkdir()
    python.write_text('#!/bin/sh\necho "active: $*"\n')
    python.chmod(0o755)
    environment = {"VIRTUAL_ENV": str(tmp_path), "PATH": "/usr/bin:/bin"}
    printed = subprocess.check_output([ROOT / "deploy/flash.sh", "mcu", "--dry-run"], env=environment, text=True)
    assert printed.endswith("active: -m edgeglyph_host flash mcu --dry-run\n")
