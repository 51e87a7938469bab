import csv
import io
import random
import sqlite3
from contextlib import closing

import pytest

from edgeglyph.cli import main
from edgeglyph.station.config import LogConfig
from edgeglyph.station.errors import LogError
from edgeglyph.station.records import Record
from edgeglyph.station.storage.database import Database
from edgeglyph.station.storage.log import VisitLog, insert_visits
from edgeglyph.station.storage.search import find, find_all
from edgeglyph_host.trials.faults import kills
from station.parts import SetClock, passing, show

DAY_S = 86400


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "log")) as database:
        yield database


def add(log, clock, text="AB123CD", jpeg=b"jpeg"):
    return log.save(Record(log.next_id(), clock.wall_s(), text, 0.99), jpeg, ["mqtt"])


def ids(database, typed=""):
    return [record.id for record in find_all(database, typed)]


def test_search_agrees_with_a_plain_scan(database):
    rng = random.Random(0)
    texts = ["".join(rng.choices("ABC23Ж", k=rng.randint(1, 7))) for _ in range(1500)]
    with database.transaction() as connection:
        insert_visits(connection, [Record(number, 0, text, 1) for number, text in enumerate(texts, 1)], 0)
    for part in ["", "Z", *("".join(rng.choices("ABC23Ж", k=rng.randint(1, 5))) for _ in range(60))]:
        assert ids(database, part.lower()) == [number for number, text in enumerate(texts, 1) if part in text][::-1]


def test_search_takes_any_typing_and_follows_a_correction(database):
    log = VisitLog(database, LogConfig(), SetClock())
    log.save(Record(1, 0, "LO51AND", 0.9), None)
    for typed in "lo-51", "L05I", 'and"*', "%51_", "AND":
        assert ids(database, typed) == [1]
    log.save(Record(1, 0, "LO51ANB", 0.99), None)
    assert (ids(database, "AND"), ids(database, "ANB")) == ([], [1])


def test_old_visits_go_with_their_pictures_and_messages(database):
    clock = SetClock()
    log = VisitLog(database, LogConfig(), clock)
    for days in 0, 2, 29:
        clock.now_s += days * DAY_S
        add(log, clock)
    log.tidy()
    assert ids(database) == ids(database, "123") == [3, 2]
    assert (log.picture(1), log.picture(2), len(database.rows("SELECT * FROM outbox"))) == (None, b"jpeg", 2)


def test_the_file_keeps_to_its_size_and_to_the_newest_visits(database):
    clock = SetClock()
    log = VisitLog(database, LogConfig(max_mb=10), clock)
    for _ in range(60):
        add(log, clock, jpeg=bytes(200_000))
        log.tidy()
    assert database.path.stat().st_size < 10.3e6
    assert ids(database)[:25] == list(range(60, 35, -1))


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize("jump_days", [-20_000, 400])
def test_a_jumping_date_deletes_and_reorders_nothing(database, jump_days, trusted):
    clock = SetClock(trusted=trusted)
    log = VisitLog(database, LogConfig(), clock)
    add(log, clock)
    clock.date_offset_s += jump_days * DAY_S
    add(log, clock)
    log.tidy()
    log.close()
    clock.synchronised = False
    VisitLog(database, LogConfig(), clock).tidy()
    assert ids(database) == [2, 1]


def test_a_time_server_mends_the_dates_since_the_start_and_counts_the_time_switched_off(database):
    clock = SetClock(1.8e9, trusted=True)
    log = VisitLog(database, LogConfig(), clock)
    add(log, clock)
    log.close()

    clock = SetClock(0)  # It wakes in 1970, 40 days later.
    log = VisitLog(database, LogConfig(), clock)
    add(log, clock)
    assert ids(database) == [2, 1]
    clock.now_s, clock.date_offset_s, clock.synchronised = 60, 1.8e9 + 40 * DAY_S, True
    log.tidy()
    assert [(record.id, record.wall_s) for record in find(database)] == [(2, 1.8e9 + 40 * DAY_S)]


def test_a_full_disk_costs_pictures_but_no_visit(database, monkeypatch):
    clock = SetClock()
    log = VisitLog(database, LogConfig(), clock)
    database.rows("PRAGMA max_page_count = 1")  # It cannot grow.
    monkeypatch.setattr(log, "free_bytes", lambda: 0)
    assert all(add(log, clock, f"AB{number}CD") for number in range(300))
    assert (len(ids(database, "AB")), log.picture(300)) == (300, None)
    assert database.rows("PRAGMA integrity_check") == [("ok",)]


def test_the_gate_opens_while_the_log_cannot_be_written_and_the_visit_is_saved_later(start, pin):
    station = start('gate.pin = 17\nknown.plates = ["AB123CD"]')
    station.database.rows("PRAGMA query_only = ON")
    show(station, passing("AB123CD"))
    assert [(event["opened"], event["logged"]) for event in station.events] == [(True, False)]
    assert "log" in station.faults()
    station.database.rows("PRAGMA query_only = OFF")
    show(station, passing("AB123CD")[-1:] * 20)
    assert (ids(station.database), station.faults()) == ([1], {})


def test_a_fault_in_housekeeping_is_withdrawn_without_waiting_for_a_visit(database):
    clock = SetClock()
    log = VisitLog(database, LogConfig(), clock)
    database.rows("PRAGMA query_only = ON")
    clock.now_s += DAY_S
    for _ in range(2):
        log.tidy()
        assert log.fault
    database.rows("PRAGMA query_only = OFF")
    log.tidy()
    assert log.fault is None


def test_a_visit_that_waited_in_memory_gets_its_true_time_too(database):
    clock = SetClock(0)
    log = VisitLog(database, LogConfig(), clock)
    database.rows("PRAGMA query_only = ON")
    clock.now_s = 10
    assert not add(log, clock)
    clock.now_s, clock.date_offset_s, clock.synchronised = 60, 1.8e9, True
    database.rows("PRAGMA query_only = OFF")
    log.tidy()
    assert [record.wall_s for record in find(database)] == [1.8e9 + 10]


def test_kills_lose_no_reported_visit():
    report = kills(3)
    assert (report["kills"], report["visits lost"], report["damaged logs"]) == (3, 0, 0)
    assert report["visits reported"] >= 3


def test_a_log_in_use_a_newer_one_and_a_damaged_one_are_refused_and_left_alone(database):
    folder = database.path.parent
    with pytest.raises(LogError, match="another reader"):
        Database(folder)
    database.close()
    with closing(sqlite3.connect(database.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(LogError, match="newer edgeglyph"):
        Database(folder)
    database.path.write_bytes(b"not a database" * 99)
    with pytest.raises(LogError, match="move it aside"):
        Database(folder)
    assert database.path.read_bytes() == b"not a database" * 99


def test_the_command_exports_while_the_reader_runs(start, tmp_path, capsys):
    station = start('known.plates = { AB123CD = "=Anna" }')
    show(station, passing("AB123CD") + passing("KL456MN"))
    assert main(["visits", "b12", "--config", str(tmp_path / "config.toml")]) == 0
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out.removeprefix("\ufeff")))
    assert (row["id"], row["text"], row["name"], row["time"]) == ("1", "AB123CD", "'=Anna", station.events[0]["time"])
