import io
import json
import os
import pty
import shutil
import subprocess
import sys
import termios

import numpy as np
import pytest
from PIL import Image

from edgeglyph.cli import main
from support import PICTURES, SAMPLE, SAMPLE_TEXT

COMMAND = [sys.executable, "-m", "edgeglyph", "plates"]


@pytest.fixture
def run(capfd):
    def run_plates(*arguments):
        status = main(["plates", *map(str, arguments)])
        output = capfd.readouterr()
        return status, output.out.splitlines(), output.err.splitlines()

    return run_plates


def test_one_photo_gives_one_line_and_nothing_else():
    result = subprocess.run([*COMMAND, SAMPLE], capture_output=True, text=True, check=True)
    source, text, confidence = result.stdout.removesuffix("\n").split("\t")
    assert (source, text, result.stderr) == (str(SAMPLE), SAMPLE_TEXT, "")
    assert 0.9 < float(confidence) <= 1


def test_json_from_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAMPLE.read_bytes())))
    _, (line,), _ = run("--json", "-")
    record = json.loads(line)
    assert list(record) == ["source", "width", "height", "elapsed_ms", "results"]
    assert (record["source"], record["width"], record["height"]) == ("-", 1280, 720)
    (result,) = record["results"]
    assert list(result) == ["text", "confidence", "polygon"]
    assert (result["text"], np.shape(result["polygon"])) == (SAMPLE_TEXT, (4, 2))


def test_threads_change_neither_the_results_nor_their_order(run, tmp_path):
    (tmp_path / "broken.tif").write_bytes(b"II*\0")
    inputs = [*sorted(PICTURES.glob("*.jpg")), tmp_path / "broken.tif", SAMPLE, tmp_path / "missing.jpg"] * 3
    status, lines, errors = run(*inputs)
    assert (status, len(lines), len(errors)) == (1, 12, 6)
    assert run("--threads", 3, *inputs) == (status, lines, errors)


def test_openalpr_format(run):
    _, (line,), _ = run("--format", "openalpr", SAMPLE)
    record = json.loads(line)
    (result,) = record.pop("results")
    assert record.pop("epoch_time") > 1.7e12
    assert record.pop("processing_time_ms") == result.pop("processing_time_ms")
    assert record == {
        "version": 2,
        "data_type": "alpr_results",
        "img_width": 1280,
        "img_height": 720,
        "regions_of_interest": [{"x": 0, "y": 0, "width": 1280, "height": 720}],
    }
    top_left, top_right, bottom_right, _ = result.pop("coordinates")
    assert top_left["x"] < top_right["x"]
    assert top_right["y"] < bottom_right["y"]
    best = result.pop("candidates")[0]
    assert best == {"plate": SAMPLE_TEXT, "confidence": pytest.approx(95, abs=5), "matches_template": 1}
    assert result == best | {"plate_index": 0, "region": "", "region_confidence": 0, "requested_topn": 10}


def test_bad_files_get_one_line_each_and_the_batch_goes_on(run, tmp_path):
    (tmp_path / "1.jpg").write_bytes(b"")
    (tmp_path / "2.png").write_text("no picture")
    (tmp_path / "3.jpg").write_bytes(SAMPLE.read_bytes()[:9000])
    (tmp_path / "empty").mkdir()
    shutil.copy(SAMPLE, tmp_path / "10.jpg")
    inputs = tmp_path, tmp_path / "gone.jpg", tmp_path / "empty"
    status, lines, errors = run(*inputs)
    assert (status, [line.split("\t")[1] for line in lines]) == (1, [SAMPLE_TEXT])
    causes = [
        "1.jpg: the file is empty",
        "2.png: not a JPEG",
        "3.jpg: truncated",
        "gone.jpg: no such",
        "y: no pictures",
    ]
    assert [cause in error for cause, error in zip(causes, errors, strict=True)] == [True] * 5
    status, lines, errors = run("--json", *inputs)
    assert (status, errors) == (1, [])
    assert ["error" in json.loads(line) for line in lines] == [True, True, True, False, True, True]


def test_odd_file_names(run, tmp_path):
    names = [
        "A B.JPG",
        "-dash.Jpeg",
        "100%{x}.jpg",
        "Čé車.jpg",
        "new\nline\x1b[2J.jpg",
        os.fsdecode(b"\xff.jpg"),
        "png.PNG",
    ]
    for name in [*names, "._A B.JPG", "notes.txt"]:
        shutil.copy(SAMPLE, tmp_path / name)
    status, lines, _ = run(tmp_path, "--annotate", tmp_path / "drawn")
    assert (status, [line.split("\t")[1] for line in lines]) == (0, [SAMPLE_TEXT] * len(names))
    assert "\x1b" not in "".join(lines)
    assert {json.loads(line)["source"] for line in run("--json", tmp_path, "--annotate", tmp_path / "drawn")[1]} == {
        str(tmp_path / name) for name in names
    }


def test_finding_nothing_is_not_an_error(run, tmp_path):
    Image.new("RGB", (300, 200), "grey").save(tmp_path / "wall.png")
    assert run(tmp_path) == (0, [], [f"{tmp_path / 'wall.png'}: no plate found"])


def test_explain_gives_the_rule_for_accepted_and_rejected_reads(run, tmp_path):
    assert "accepted: clearly detected" in run("--explain", SAMPLE)[1][0]
    Image.open(SAMPLE).crop((390, 501, 602, 561)).resize((18, 5), Image.BOX).save(tmp_path / "tiny.png")
    _, (line,), _ = run("--explain", "--cropped", tmp_path / "tiny.png")
    assert line.split("\t")[1] == "-"
    assert "too small" in line
    record = json.loads(run("--explain", "--cropped", "--json", tmp_path / "tiny.png")[1][0])
    assert (record["results"], record["rejected"][0]["rule"]) == ([], line.split(": ")[-1])


def test_annotating_draws_the_plate_and_overwrites_nothing(run, tmp_path):
    shutil.copy(SAMPLE, tmp_path / "car.jpg")
    run(tmp_path / "car.jpg", "--annotate", tmp_path)
    assert (tmp_path / "car.jpg").read_bytes() == SAMPLE.read_bytes()
    drawn = np.asarray(Image.open(tmp_path / "car-2.jpg")).astype(int)
    rows, columns = np.nonzero(drawn[..., 1] - np.maximum(drawn[..., 0], drawn[..., 2]) > 90)
    assert (columns.mean(), rows.mean()) == pytest.approx((495, 510), abs=40)


def test_a_region_of_ones_own(run, tmp_path):
    (tmp_path / "farm.toml").write_text('[farm]\nformats = ["@##@ #@@"]')
    _, (line,), _ = run(PICTURES / "british.jpg", "--region-file", tmp_path / "farm.toml", "--region", "FARM")
    assert line.split("\t")[1] == "L05I0MR"


@pytest.mark.parametrize("options", [["--region", "xx"], ["--model", "nowhere"], ["--annotate", SAMPLE]])
def test_bad_options_give_one_line(run, options):
    status, lines, errors = run(SAMPLE, *options)
    assert (status, lines, len(errors)) == (2, [], 1)


def test_a_folder_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    result = subprocess.run([*COMMAND, PICTURES], stdout=subprocess.PIPE, stderr=theirs, check=True)
    assert b"2/3" in os.read(ours, 65536)
    assert len(result.stdout.splitlines()) == 3


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-"])
def test_closed_streams_do_no_harm(closing):
    result = subprocess.run(["sh", "-c", f'"$@" {closing}', "sh", *COMMAND, SAMPLE], capture_output=True, check=True)
    assert (SAMPLE_TEXT.encode() in result.stdout, result.stderr) == (closing != ">&-", b"")


def test_a_damaged_tiff_gets_one_line(run, tmp_path):
    Image.open(SAMPLE).save(tmp_path / "a.tif", compression="tiff_adobe_deflate")
    data = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(data[:8] + b"\xff" * 500 + data[508:])
    status, lines, errors = run(tmp_path)
    assert (status, lines, len(errors)) == (1, [], 1)


def test_linked_folders_are_read_once(run, tmp_path):
    (tmp_path / "link").symlink_to(PICTURES)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(run(tmp_path)[1]) == 3


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*COMMAND, SAMPLE], stdout=writing, stderr=subprocess.PIPE, check=False)
    assert (result.returncode, result.stderr) == (141, b"")
