import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph.cli import main
from edgeglyph.station.errors import SettingError
from edgeglyph.station.known import KnownPlate, KnownPlates, known_plate
from edgeglyph.station.spreadsheets import csv_lines, read_known
from edgeglyph.station.station import Station
from edgeglyph.station.storage.search import find
from station.parts import passing, scene, show, wait_for, write_video

GATE = 'gate.pin = 17\ngate.pulse_s = 0.05\nknown.plates = { "ab-123 cd" = "Anna" }\n'


def levels(pin):
    return [bool(change.state) for change in pin.states]


def edits(first, second):
    row = range(len(second) + 1)
    for index, one in enumerate(first, 1):
        above, row = row, [index]
        for column, other in enumerate(second):
            row.append(min(above[column] + (one != other), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


@given(st.lists(st.text("AB1", min_size=1, max_size=5), max_size=4), st.text("AB1", min_size=1, max_size=5))
def test_matching_agrees_with_the_edit_distance(plates, text):
    distance = min((edits(plate, text) for plate in plates), default=9)
    outcome, _ = KnownPlates(KnownPlate(plate, "") for plate in plates).match(text, sure=True)
    assert outcome == {0: "known", 1: "near_miss"}.get(distance, "unknown")


@pytest.mark.parametrize(
    ("typed", "text", "outcome"),
    [
        ("ab-123 cd", "AB123CD", "known"),
        ("LO51 OMR", "L0510MR", "known"),
        ("TÜ\u2013AB\u00a0123", "TUAB123", "known"),
        ("\u0430123\u0432\u0441 77", "A123BC77", "known"),
        ("\uff21\uff22\uff11\uff12", "AB12", "known"),
        ("AI 123", "A1123", "near_miss"),
        ("012345", "12345", "near_miss"),
    ],
)
def test_plates_match_as_people_type_them(typed, text, outcome):
    assert KnownPlates([known_plate(typed)]).match(text, sure=True)[0] == outcome


def test_a_known_plate_pulses_the_relay_once(start, pin):
    station = start(GATE)
    show(station, passing("AB123CD"))
    wait_for(lambda: levels(pin) == [False, True, False])
    assert [(event["event_type"], event["name"], event["opened"]) for event in station.events] == [
        ("known", "Anna", True)
    ]


def test_a_near_miss_is_logged_and_opens_only_if_allowed(start, pin):
    station = start(GATE)
    show(station, passing("AB128CD") + passing("KL456MN"))
    assert True not in levels(pin)
    assert [record[4:] for record in find(station.database)] == [
        ("unknown", "", "", 0),
        ("near_miss", "AB-123 CD", "Anna", 0),
    ]
    assert station.events[0]["name"] == ""
    station.close()
    show(start(GATE + "gate.open_for_near_miss = true"), passing("AB128CD"))
    assert True in levels(pin)


def test_a_known_plate_that_becomes_sure_later_opens_then_and_stays_one_visit(start, pin):
    station = start(GATE)
    show(station, [scene(("AB123CD", (40, 200), 100))] * 30)  # At the picture's edge.
    assert ([event["event_type"] for event in station.events], True in levels(pin)) == (["unsure"], False)
    show(station, [scene(("AB123CD", (40 + 15 * step, 200), 100)) for step in range(15)])
    assert [(event["id"], event["event_type"]) for event in station.events] == [(1, "unsure"), (1, "known")]
    assert [(record.outcome, record.opened) for record in find(station.database)] == [("known", True)]


def test_an_active_low_relay_is_never_on_at_the_start(start, pin):
    start(GATE + "gate.active_high = false")
    assert (pin.function, pin.state) == ("output", True)


def test_an_error_during_a_pulse_ends_it(settings, pin, tmp_path, monkeypatch):
    def fail(station):
        if station.relay._output.is_active:
            raise RuntimeError("a bug")

    monkeypatch.setattr(Station, "_tidy", fail)
    config, video = settings(GATE.replace("0.05", "60")), write_video(tmp_path / "car.avi", passing("AB123CD"))
    with pytest.raises(RuntimeError, match="a bug"):
        main(["watch", str(video), "--config", str(config)])
    assert levels(pin) == [False, True, False]


def test_relay_off_ends_a_pulse_that_a_killed_reader_left(settings, pin):
    pin.function, pin.state = "output", True
    assert main(["watch", "--config", str(settings(GATE)), "--relay-off"]) == 0
    assert levels(pin)[-2:] == [True, False]


@pytest.mark.parametrize(
    "table",
    [
        "AB 123 CD,Anna Müller\n012345,Van",
        "\ufeffPlate;Name\r\nab 123 cd;Anna Müller\r\n;\r\n012345 ; Van\r\n",
        "Our cars, 2026\n\nOwner\tFlat\tLicence plate\nAnna Müller\t1\tAB 123 CD\nBo\t2\t\nVan\t3\t'012345\n",
        "plate,name,fee\nAB 123 CD,Anna Müller,5\n012345,Van,5\nTotal,,10",
        "Anna Müller,AB 123 CD\rVan,012345\r",
        'sep=,\n"Reg. No.","Who"\n"AB 123 CD", "Anna Müller"\n"012345","Van",,\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_is_read_as_people_save_it(table, encoding):
    assert read_known(table.encode(encoding)) == [("AB 123 CD", "Anna Müller"), ("012345", "Van")]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"AB1,Anna\n1.23457E+11,Van", "line 2: a spreadsheet turned"),
        (b"AB1,M\xfcller", "CSV UTF-8"),
        (b"PK\3\4\0\0 a workbook", "CSV UTF-8"),
        (b"AB1,Anna\n12345.0,Van", "line 2: a spreadsheet turned"),
        (b"name,plate\nMiller, Anna,AB1", "line 2 has more cells"),
        (b"plate,plate\nAB1,CD2", "twice"),
        (b"Cars 2026\nAB1,Anna", "a heading"),
        (b"1" * 130_000, "needs 1 to 16"),
        (b"1," * 50_000 + b"\n1" * 50_000, "which column"),
        (b"1,AB1,Anna\n2,CD2,Bo", "which column"),
        (b"Flat 1,AB1\nFlat 2,CD2", "which column"),
        (b"Auto,Wer\nAB1,Anna", "a heading"),
        (b"AB123CD Anna", "put a comma"),
        (b"AB*,Anna", "not one plate"),
        (b'AB1,"Anna\nCD2,Bo', "quotes"),
        (b"A" * 2_000_001, "limit"),
    ],
    ids=range(16),
)
def test_an_unclear_table_is_refused_with_its_cause(table, cause):
    with pytest.raises(SettingError, match=cause):
        read_known(table)


def test_exported_text_stays_text_and_comes_back_as_it_was():
    rows = [("012345", "=1+1"), ("12E3", "@x;=2"), ("MAR1", "-3"), ("AB123CD", 'O\'Neil, "Jo"'), ("1-2", "'tis")]
    table = "".join(csv_lines(("plate", "name"), rows))
    _, *cells = csv.reader(io.StringIO(table))
    assert [[cell.startswith("'") for cell in row] for row in cells] == [[True, True]] * 3 + [
        [False, False],
        [True, True],
    ]
    assert read_known(table.encode()) == rows
