"""One event for each visit, from scripted reads and from the real networks."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph.cli import main
from edgeglyph.sources.frames import BgrFrame, Box
from edgeglyph.station.vision.evidence import combine
from edgeglyph.station.vision.spots import PlateSpotter, Spot
from edgeglyph.station.vision.visits import Rules, Tracker
from edgeglyph.station.vision.watcher import Watcher
from station.parts import passing, scene, show, write_video
from support import SHARED_DATA, needs_real_photos, open_picture

PARKED = scene(("AB123CD", (320, 200), 130))


def read(text, confidence=0.999, x=100, width=100, weak=None, **more):
    confidences = tuple(0.3 if position == weak else confidence for position in range(len(text)))
    return Spot(text, confidences, Box(x, 100, x + width, 125), **more)


def track(frames, **options):
    """(frame number, text, sure) for each event. A frame is a list of reads, at ten a second."""
    tracker, events = Tracker(Rules(), **options), []
    for number, spots in enumerate(frames + [[]] * 10):
        for visit, _ in tracker.update(spots, number / 10, lambda box: None) + tracker.expire(number / 10):
            events.append((number, visit.reading.text, visit.sure))
    return events


def texts(station):
    return [event["text"] for event in station.events]


def test_characters_are_combined_although_no_read_was_right():
    consensus = combine(
        [read("8B123CD", weak=0), read("AB723CD", weak=2), read("AB123CO", weak=6), read("AB12CD", weak=3)]
    )
    assert (consensus.text, consensus.frames) == ("AB123CD", 0)
    assert consensus.confidence > 0.9


def test_a_close_read_outweighs_distant_ones_and_sure_reads_that_differ_leave_doubt():
    assert combine([read("A8123CD", width=40)] * 3 + [read("AB123CD", width=120)]).text == "AB123CD"
    assert combine([read("A8123CD"), read("AB123CD")] * 4).confidence < 0.1
    assert combine([read("AB123CD"), read("AB123C")] * 4).confidence < 0.1


@given(st.lists(st.tuples(st.text("AB0O1I", min_size=1, max_size=6), st.floats(0, 1), st.integers(0, 300)), min_size=1))
def test_any_reads_combine_to_a_chance_and_to_characters_that_were_seen(reads):
    consensus = combine([read(text, confidence, width=width) for text, confidence, width in reads])
    assert 0 <= consensus.confidence < 1
    assert set(consensus.text) <= {character for text, _, _ in reads for character in text} | {"0", "1"}


def test_a_clear_plate_is_decided_in_its_third_frame_and_two_frames_are_nothing():
    assert track([[read("AB123CD")]] * 20) == [(2, "AB123CD", True)]
    assert track([[read("AB123CD")]] * 2) == []
    assert track([[read("SALE", accepted=False, score=0.3)]] * 20) == []


def test_a_poor_plate_is_reported_when_it_has_gone_and_is_not_sure():
    ((number, text, sure),) = track([[read("AB123CD", 0.5, x=30 * step)] for step in range(6)])
    assert (number > 5, text, sure) == (True, "AB123CD", False)


def test_a_doubtful_read_becomes_sure_by_agreement_from_many_places_but_not_by_repetition():
    assert track([[read("AB123CD", 0.8, x=10 * step)] for step in range(20)])[-1][2]
    assert [sure for _, _, sure in track([[read("AB123CD", 0.8)]] * 100)] == [False]


def test_a_plate_cut_by_the_edge_is_never_sure():
    assert [sure for _, _, sure in track([[read("AB123C", cut=True)]] * 20)] == [False]


def test_a_known_plate_is_waited_for_until_it_is_sure():
    frames = [[read("AB123CD", 0.88, x=30 * step)] for step in range(5)] + [[read("AB123CD", x=150)]] * 5
    assert [sure for _, _, sure in track(frames)] == [False, True]
    assert [sure for _, _, sure in track(frames, awaited=lambda text: True)] == [True]


def test_a_plate_that_comes_back_is_a_new_visit_only_after_a_while():
    visit = [[read("AB123CD", x=30 * step)] for step in range(5)]
    assert len(track(visit + [[]] * 200 + visit)) == 1
    assert len(track(visit + [[]] * 320 + visit)) == 2


@pytest.mark.parametrize("gap", [0, 3, 10])
@pytest.mark.parametrize("second", ["KL456MN", "AB123CE"])
def test_the_next_car_in_the_same_place_is_its_own_visit(second, gap):
    events = track([[read("AB123CD")]] * 10 + [[]] * gap + [[read(second)]] * 12)
    assert [text for _, text, _ in events] == ["AB123CD", second]


def test_a_car_that_waited_and_drove_off_is_a_new_visit_tomorrow():
    stay = [[read("AB123CD")]] * 80
    leave = [[read("AB123CD", x=100 + 40 * step)] for step in range(5)]
    assert len(track(stay + leave + [[]] * 400 + stay)) == 2


def test_a_car_that_waited_and_left_unseen_is_a_new_visit_when_it_drives_up_again():
    stay = [[read("AB123CD")]] * 80
    arrive = [[read("AB123CD", x=300 - 40 * step)] for step in range(5)]
    assert len(track(stay + [[]] * 400 + arrive + stay)) == 2


def test_a_parked_plate_stays_quiet_when_hidden_half_hidden_or_misread():
    stay = [[read("AB123CD")]] * 80
    frames = stay + [[read("AB12", width=60)]] * 30 + stay + [[]] * 3000 + [[read("AB123CO", 0.9)]] * 30 + stay
    assert len(track(frames)) == 1


def test_a_car_that_drives_through_the_place_where_it_once_waited_is_a_new_visit():
    through = [[read("AB123CD", x=80 + 15 * step)] for step in range(9)]
    assert len(track([[read("AB123CD")]] * 80 + [[]] * 400 + through)) == 2


@pytest.mark.parametrize(("frames_in_the_dark", "sure"), [(200, [False, True]), (2000, [False])])
def test_better_light_lets_in_a_waiting_car_but_not_a_parked_one(frames_in_the_dark, sure):
    events = track([[read("AB123CD", 0.6)]] * frames_in_the_dark + [[read("AB123CD")]] * 20)
    assert [event[2] for event in events] == sure


def test_a_passing_car_does_not_make_the_parked_one_new():
    stay, passer = [[read("AB123CD")]] * 80, [[read("XY7", 0.2, x=120 + 40 * step)] for step in range(2)]
    assert len(track(stay + passer + [[]] * 400 + stay)) == 1


def test_two_cars_at_once_and_a_parked_one_give_an_event_each(start):
    station = start()
    parked = "XY789TR", (320, 50), 80
    show(station, [scene(parked)] * 10)
    show(station, [scene(parked, ("AB123CD", (150, y), 95), ("AB123CE", (490, y), 95)) for y in range(180, 300, 12)])
    assert sorted(texts(station)) == ["AB123CD", "AB123CE", "XY789TR"]


def test_a_two_row_plate_is_a_visit(start):
    station = start()
    show(station, [cv2.cvtColor(np.asarray(open_picture("two-rows.jpg")), cv2.COLOR_RGB2BGR)] * 25)
    assert texts(station) == ["94K1461"]


def test_only_plates_inside_a_zone_count(start):
    station = start("visits.zones = [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]")
    show(station, passing("AB123CD", x=260) + passing("KL456MN", x=450))
    assert texts(station) == ["KL456MN"]


def test_a_car_whose_place_is_left_out_of_a_new_zone_is_let_in_when_it_returns(start):
    station = start('known.plates = ["AB123CD"]')
    show(station, [scene(("AB123CD", (120, 200), 100))] * 10)
    station.choices.set_zones([[[0.6, 0], [1, 0], [1, 1], [0.6, 1]]])
    show(station, [scene()] * 200, fps=5)
    show(station, passing("AB123CD", x=500))
    assert [event["event_type"] for event in station.events] == ["known", "known"]


def test_a_still_scene_with_a_parked_car_is_hardly_looked_at(reader):
    class Counting(PlateSpotter):
        looks = 0

        def spot(self, *arguments):
            self.looks += 1
            return super().spot(*arguments)

    spotter = Counting(reader)
    watcher = Watcher(spotter, Tracker(Rules()), 48)
    assert sum(len(watcher.step(BgrFrame(PARKED, number / 30))) for number in range(1800)) == 1
    assert spotter.looks < 18


def test_a_car_parked_in_view_does_not_open_the_gate_after_a_restart(start, pin):
    settings = 'known.plates = ["AB123CD"]\ngate.pin = 17'
    for events in 1, 0:
        station = start(settings)
        station.recall_parked(0)
        show(station, [PARKED] * 120)
        assert len(station.events) == events
        station.close()


def test_a_video_gives_one_json_line_for_each_car_and_leaves_no_log(tmp_path, capsys):
    video = write_video(tmp_path / "cars.avi", passing("AB123CD") + passing("KL456MN")[:4])
    assert main(["watch", str(video), "--json"]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first["text"], first["video_s"], second["text"]) == ("AB123CD", 0.133, "KL456MN")
    assert first["confidence"] > 0.99
    assert first["time"].startswith("20")
    assert not (tmp_path / "share").exists()


@needs_real_photos
def test_the_real_clip_gives_one_event_within_300_ms_of_its_first_frame(capsys):
    assert main(["watch", str(SHARED_DATA / "plates/video/Video10_2.avi"), "--json"]) == 0
    (event,) = map(json.loads, capsys.readouterr().out.splitlines())
    assert event["text"] == "XSNB23"
    assert event["video_s"] <= 0.3
