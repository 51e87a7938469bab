"""Glyph files, and a user's own set from training to the firmware."""

import io
import re

import numpy as np
import pytest

from edgeglyph.cards import load_cards
from edgeglyph_host.cli import main
from edgeglyph_host.errors import DataError
from edgeglyph_host.tasks import task_class
from edgeglyph_host.tasks.keypad.glyphs import Glyphs, read_glyphs

CLEAN = "é    ಕ    T\n###  #..  ###\n##.  #.#  .#.\n"


def read(tmp_path, text):
    (tmp_path / "glyphs.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_glyphs([tmp_path / "glyphs.txt"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff// Mine\r\n\r\n" + CLEAN.replace("\n", "  \r\n\r\n"),
        CLEAN.replace("  ", "\t").replace("#", "X").replace(".", "-").replace("é", "e\u0301"),
        "é:\n111\n110\nಕ:\n100\n101 // ka\n\nT:\n111\n010",
    ],
)
def test_a_file_reads_alike_however_it_was_typed(text, tmp_path):
    assert read(tmp_path, text).card_fields()["glyphs"] == {"é": "### ##.", "ಕ": "#.. #.#", "T": "### .#."}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "2 to 128 characters, not 0"),
        ("My font\n" + CLEAN, "line 1: 'M' is no pixel"),
        ("###\n" + CLEAN, "line 1: 1 rows of pixels stand under 0 names"),
        (CLEAN + "###  ###\n", "line 4: 2 rows of pixels stand under 3 names"),
        (CLEAN + "T\n#..\n#..\n", "line 4: 'T' is named twice"),
        (CLEAN + "U\n#.#\n", "'U' must have 2 rows of 3 pixels"),
        (CLEAN + "U\n#.##\n##\n", "'U' must have 2 rows of 3 pixels"),
        (CLEAN + "U\n...\n...\n", "'U' is blank"),
        (CLEAN + "U\n###\n.#.\n", "'T' and 'U' are drawn alike"),
        (CLEAN.replace("#.#", "#o#"), "line 3: 'o' is no pixel"),
        ("A\n# . #\n# # #\n", "without spaces"),
        ("A B\n" + "########### ##########.\n" * 3, "2 to 10 keys each way, but 'A' is 11x3"),
        (CLEAN.encode() + b"\xfc", "save it again as UTF-8"),
        pytest.param("\n" * (2 << 20), "at most 1048576 bytes", id="huge"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message, tmp_path):
    with pytest.raises(DataError, match=re.escape(message)):
        read(tmp_path, text)


def test_digits_come_first_and_only_all_ten_can_be_added():
    drawings = {name: [f"{index:04b}", "11.."] for index, name in enumerate("B9876A543210")}
    assert (Glyphs.of(drawings).alphabet, Glyphs.of(drawings).has_digits) == ("0123456789BA", True)
    del drawings["3"]
    assert not Glyphs.of(drawings).has_digits


@pytest.mark.parametrize("name", ["keypad", "keypad_5x7"])
def test_the_shipped_models_are_of_the_shipped_glyphs(name):
    from_card, from_file = Glyphs.from_card(load_cards(name)[0]), read_glyphs([task_class(name).glyph_file])
    assert from_card.alphabet == from_file.alphabet
    assert np.array_equal(from_card.patterns, from_file.patterns)


def test_a_users_glyphs_go_from_training_to_the_firmware(tmp_path, monkeypatch, capsys):
    """Too wide for two grids, and with digits whose places among the outputs are not their values."""
    monkeypatch.chdir(tmp_path)
    rows = ["#" * (2 + index) + "." * (8 - index) for index in range(3)]
    read(tmp_path, "7 ಕ 2\n" + "".join(f"{row} {row[::-1]} {row[4:] + row[:4]}\n" for row in rows))
    assert main(["train", "keypad", "--data", "glyphs.txt", "--steps", "300"]) == 0
    assert "clean_right_percent: 100.0" in capsys.readouterr().out
    monkeypatch.setattr("sys.stdin", io.StringIO("ಕ\n7\n2\n"))
    assert main(["keypad", "--no-fpga", "--model", "runs/keypad"]) == 0
    assert capsys.readouterr().out.split() == ["ಕ", "7", "2"]
