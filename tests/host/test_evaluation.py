import json
import shutil
import sys

import pytest
from PIL import Image

from edgeglyph import PlateReader
from edgeglyph_host.cli import main
from edgeglyph_host.evaluation.plates import evaluate, summarise
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.labels.examples import Dataset, Example, Plate
from support import LABELS, PICTURES, SAMPLE, SHARED_DATA, needs_real_photos


def test_scores_count_what_they_say_and_misses_are_pictured(tmp_path, capsys):
    shutil.copy(SAMPLE, tmp_path / "car.jpg")
    shutil.copy(PICTURES / "american.jpg", tmp_path)
    box = LABELS["sample.jpg"]["box"]
    lines = [{"file": "car.jpg", "plates": [{"box": box, "text": text}]} for text in ("AB123CD", "XB123CD", "ABI23CD")]
    lines.append({"file": "american.jpg", "plates": []})
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert main(["eval", "plates", "--data", str(tmp_path), "--out", str(tmp_path / "misses"), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    expected = {
        "plates": 3,
        "boxes_found_percent": 100,
        "exact_percent": 66.7,
        "unmerged_percent": 33.3,
        "photos_with_invented_plates": 1,
    }
    expected |= {"exact_even_lines_percent": 100, "exact_odd_lines_percent": 0, "sure_reads_right_percent": 66.7}
    assert {key: summary[key] for key in expected} == expected
    assert Image.open(summary["contact_sheet"]).size == (2 * 306, 196)


def test_bench_times_us_and_names_the_peers_that_it_could_not_run(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["bench", "--rounds", "1", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["results"]["edgeglyph"]["exact_percent"] >= 90
    assert len(report["not_run"]) == 2


def real_scores(name, condition="plain", region=None):
    reader = PlateReader(region)
    return summarise(evaluate(reader, load_dataset(SHARED_DATA / name), condition), reader)


@needs_real_photos
@pytest.mark.parametrize(
    ("name", "region", "least_percent"),
    [
        ("openalpr-eu", "sk", 99),
        ("openalpr-us", "us", 93),
        ("openalpr-br", "br", 98),
        ("india-olx", "in", 88),
        ("vietnam-motorbike", "vn", 96),
    ],
)
def test_real_plates_are_read(name, region, least_percent):
    assert real_scores(f"plates/test-{name}.zip")["exact_percent"] >= least_percent
    regional = real_scores(f"plates/test-{name}.zip", region=region)
    assert regional["in_format_unmerged_percent"] >= regional["in_format_exact_percent"] - 3


@needs_real_photos
def test_a_whole_continent_settles_fewer_twins_than_one_country():
    """Also, labels with an O typed for a 0 fit some other country's format, and so count as misses."""
    assert real_scores("plates/test-openalpr-eu.zip", region="europe")["in_format_unmerged_percent"] >= 93


@needs_real_photos
@pytest.mark.parametrize("name", ["eu", "us"])
def test_hard_conditions_cost_at_most_10_points(name):
    conditions = "plain", "tilt-left", "tilt-right", "dark", "blur"
    plain, *hard = (real_scores(f"plates/test-openalpr-{name}.zip", each)["exact_percent"] for each in conditions)
    assert min(hard) >= plain - 10


@needs_real_photos
def test_shop_signs_are_not_plates():
    scores = real_scores("text/test-photos-totaltext.zip")
    assert scores["photos_without_plates"] == 149
    assert scores["photos_with_invented_plates"] <= 3


def test_a_whole_photo_labelled_with_its_text_alone_is_read_once():
    class Counting(PlateReader):
        looks = 0

        def examine(self, source, *, cropped=False):
            self.looks += 1
            return super().examine(source, cropped=cropped)

    reader = Counting()
    (outcome,) = evaluate(reader, Dataset("texts", [Example(SAMPLE, (Plate(None, "AB123CD"),))]))
    assert (outcome.found("AB123CD"), reader.looks) == (True, 1)
