"""`host keypad` and `host export --target mcu`, as users run them."""

import fcntl
import hashlib
import io
import json
import os
import re
import select
import struct
import subprocess
import sys
import termios

import pyte
import pytest

from edgeglyph_host.cli import main
from edgeglyph_host.mcu.wiring import KEY_PINS, KeyMatrix


def test_sums_can_be_piped_through_the_firmware_and_the_soc(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("7x8\n\n3 - 9 =\n12+\n4*4\n5\n2/1\n"))
    assert main(["keypad"]) == 2
    printed = capsys.readouterr()
    assert printed.out.splitlines() == ["7 x 8 = 56", "3 - 9 = -6", "1 + 2 = 3", "4 x 4 = 16", "5 _"]
    assert "'/' is neither an operator nor" in printed.err


def test_the_terminal_takes_typing_arrows_and_clicks():
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    screen = pyte.Screen(80, 24)
    stream = pyte.ByteStream(screen)

    def see(keys, text):
        os.write(ours, keys)
        while not any(text in row for row in screen.display):
            assert select.select([ours], [], [], 60)[0], "\n".join(screen.display)
            stream.feed(os.read(ours, 4096))

    command = [sys.executable, "-m", "edgeglyph_host", "keypad"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=os.environ | {"TERM": "linux"}) as process:
        try:
            see(b"", "# the FPGA answers")
            see(b"7x8", "7 x 8 = 56")
            assert screen.display[2].split() == ["#"] * 6
            see(b"\x1b[B\x1b[C ", ".  #  #      #  .  #")
            see(b"\x1b[M" + bytes([32, 33 + 3, 33 + 8]), "7 + 8 = 15")
            os.write(ours, b"q")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_the_score_gives_the_limit_and_the_simulated_time(capsys):
    assert main(["keypad", "--score"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"^1,2,3 +5750 +8\d\.\d\d% +86\.02%", printed, re.MULTILINE)
    # Simulated time, which this computer's speed does not change. The line alone takes 0.3 ms.
    assert 0.3 < float(re.search(r"simulated icebreaker: (\S+) ms", printed)[1]) < 5


def test_the_export_is_arm_code_and_needs_neither_torch_nor_litex(tmp_path):
    code = (
        "import sys; sys.modules.update(torch=None, migen=None); from edgeglyph_host.cli import main; sys.exit(main())"
    )
    options = ["export", "--target", "mcu", "--model", "keypad_5x7", "--keys", "held"]
    done = subprocess.run([sys.executable, "-c", code, *options], cwd=tmp_path, capture_output=True, text=True)
    assert "rows: GP14 GP15 GP16 GP17 GP18 GP19 GP20 GP21\n" in done.stdout, done.stderr
    folder = tmp_path / "export/mcu"
    for name, sha256 in json.loads((folder / "report.json").read_text())["sha256"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == sha256
    assert (folder / "edgeglyph_firmware/network.mpy").read_bytes()[:3] == bytes([ord("M"), 6, 4 << 2 | 3])
    assert "KEYS_TOGGLE = False\nWIDTH = 5\n" in (folder / "tables/settings.py").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target mcu --camera 10,0,320,80", "must lie within the camera's 320x240"),
        ("--target mcu --camera 0,0,30,80 --digits 5", "at least 40x12"),
        ("--target mcu --camera 0,0,320,80 --digits 17", "at most 16 digits"),
        ("--target mcu --digits 5", "--digits needs --camera"),
        ("--target mcu --keys held --camera 0,0,320,80", "either the keys or the camera"),
        ("--target mcu --model plate_reader", "this is neither"),
        ("--target mcu --model keypad --model keypad_5x7", "several of these are keypad models"),
        ("--target pi --keys held", "are for --target mcu"),
        ("--target mcu", "is another program"),
    ],
)
def test_a_wrong_export_is_refused_and_writes_nothing(options, message, tmp_path, capsys):
    (tmp_path / "main.py").write_text("mine")
    assert main(["export", *options.split(), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("main.py", "mine")]


def test_every_grid_size_gets_pins_of_its_own():
    for width in range(2, 11):
        for height in range(2, 11):
            matrix = KeyMatrix.for_grid(width, height)
            keys = [matrix.pixel_key(side, pixel) for side in range(matrix.grids) for pixel in range(width * height)]
            keys += map(matrix.operator_key, matrix.operators)
            assert len(set(keys)) == len(keys)
            assert len({*matrix.rows, *matrix.columns} & {*KEY_PINS}) == height + 1 + matrix.grids * width
