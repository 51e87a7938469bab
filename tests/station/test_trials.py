"""The long trials at tiny counts, so that their commands keep working."""

import json

import pytest

from edgeglyph_host.cli import main
from support import PICTURES


@pytest.fixture
def trial(capsys):
    def run(name, count, *more):
        assert main(["trial", name, "--count", str(count), *map(str, more)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_drive_bys_of_every_kind_give_one_event_for_each_car(trial):
    report = trial("drive-bys", 4, "--data", PICTURES)["all"]
    assert report["cars"] == report["one event for each car"] == report["log has the right text"] == 5


def test_a_parked_car_gives_one_event_while_someone_passes_and_the_light_fades(trial):
    report = trial("parked", 20, "--data", PICTURES)
    assert report["events"] == [report["plate"]]


def test_the_memory_and_search_trials_count_what_they_did(trial):
    assert trial("memory", 1000)["visits"] == 2
    assert trial("search", 500)["searches"] > 1000


def test_the_full_disk_trial_will_not_fill_a_real_disk(tmp_path, capsys):
    assert main(["trial", "full-disk", "--data", str(tmp_path)]) == 2
    assert "a file system of its own" in capsys.readouterr().err
