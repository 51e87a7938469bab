"""MQTT against a real mosquitto, and the webhook against a real HTTP server."""

import signal

import pytest

from edgeglyph.cli import main
from edgeglyph.sources.frames import Box
from edgeglyph.sources.pictures import load_picture
from edgeglyph.station.delivery import courier, mqtt
from edgeglyph.station.delivery.webhook import Webhook
from edgeglyph.station.errors import DeliveryError
from edgeglyph.station.vision.evidence import Consensus
from edgeglyph.station.vision.visits import Event, Visit
from station.parts import Command, free_port, passing, scene, show, wait_for

KNOWN = 'known.plates = { AB123CD = "Anna" }\n'


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(courier, "_FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(courier, "_LAST_RETRY_S", 0.1)


def delivered(station):
    wait_for(lambda: not station.database.rows("SELECT * FROM outbox"))


def test_home_assistant_finds_a_trigger_the_last_plate_and_its_picture(broker, start, reader):
    present, station = broker.subscribe(), start(broker.settings + KNOWN)
    show(station, passing("AB123CD"))
    delivered(station)
    (event,) = wait_for(lambda: present.json("/event"))
    assert (event["event_type"], event["name"], event["late"]) == ("known", "Anna", False)

    later = broker.subscribe()  # As Home Assistant after a restart.
    wait_for(lambda: len(later.messages) == 8)
    entities = {
        topic.split("/")[1]: later.json(topic)[0] for topic in (m.topic for m in later.messages) if "config" in topic
    }
    assert set(entities) == {"event", "sensor", "image", "binary_sensor"}
    assert event["event_type"] in entities["event"]["event_types"]
    assert present.json(entities["event"]["state_topic"]) == [event]
    assert later.raw(entities["event"]["state_topic"]) == []
    assert later.json(entities["sensor"]["state_topic"])[0]["text"] == "AB123CD"
    assert reader.read(load_picture(later.raw(entities["image"]["image_topic"])[0]))[0].text == "AB123CD"
    station.close()
    wait_for(lambda: later.raw(entities["event"]["availability_topic"]) == [b"online", b"offline"])


def test_two_readers_with_the_same_settings_share_a_broker(broker, start):
    seen = broker.subscribe()
    for folder, text in ("one", "AB123CD"), ("two", "KL456MN"):
        show(start(broker.settings, folder=folder), passing(text))
    wait_for(lambda: len(seen.json("/event")) == 2)
    assert len({entity["unique_id"] for entity in seen.json("/config")}) == 8
    assert len({message.topic for message in seen.messages if message.topic.endswith("/event")}) == 2
    assert seen.raw("/status") == [b"online"] * 2


@pytest.mark.parametrize("reader_restarts", [False, True])
def test_visits_wait_through_a_broker_restart_and_are_no_triggers_then(broker, start, reader_restarts, monkeypatch):
    before, station = broker.subscribe(), start(broker.settings + KNOWN)
    wait_for(lambda: before.raw("/camera"))
    broker.kill()
    show(station, passing("AB123CD") + passing("KL456MN"))
    wait_for(lambda: "mqtt" in station.faults())
    if reader_restarts:
        station.close()
    else:
        station.clock.now_s += 10
        station.clock.date_offset_s -= 10  # The date hides the outage.
    listening, connect = [], mqtt.connect
    monkeypatch.setattr(mqtt, "connect", lambda *arguments: wait_for(lambda: listening) and connect(*arguments))
    broker.start()
    listening.append(seen := broker.subscribe())
    if reader_restarts:
        station = start(broker.settings + KNOWN)
    delivered(station)
    show(station, passing("XY789TR"))
    assert [event["text"] for event in wait_for(lambda: seen.json("/event"))] == ["XY789TR"]
    visits = [(visit["text"], visit["late"], visit["name"]) for visit in seen.json("/visit")]
    assert visits == [("AB123CD", True, ""), ("KL456MN", True, ""), ("XY789TR", False, "")]
    assert len(seen.json("/config")) == 4


def test_a_frozen_broker_does_not_deliver_a_trigger_when_it_thaws(broker, start):
    seen, station = broker.subscribe(), start(broker.settings + KNOWN)
    wait_for(lambda: seen.raw("/camera"))
    broker.process.send_signal(signal.SIGSTOP)
    show(station, passing("AB123CD"))
    station.clock.now_s += 10
    broker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: seen.raw("/picture") or seen.raw("/last"))
    assert (seen.json("/visit")[0]["text"], seen.raw("/event")) == ("AB123CD", [])


def test_a_dead_camera_and_a_killed_reader_show_on_the_broker(broker, settings):
    seen = broker.subscribe()
    with Command("watch", "/dev/video987", "--config", settings(f"{broker.settings}web.port = {free_port()}")):
        wait_for(lambda: b"fault" in seen.raw("/camera"))
    wait_for(lambda: seen.raw("/status") == [b"online", b"offline"])


def test_the_doctor_tries_the_broker_s_password(broker, settings, capsys):
    for password, verdict in ("secret", "ok    broker"), ("wrong", "FAIL  broker   the broker refused us"):
        config = settings(broker.settings.replace("secret", password) + "web.enabled = false")
        main(["doctor", "/dev/video987", "--config", str(config)])
        output = capsys.readouterr().out
        assert verdict in output
        assert f"broker {password}" not in output


def test_the_webhook_gets_each_visit_with_its_login(hook, start):
    station = start(f'{KNOWN}webhook.url = "{hook.url.replace("//", "//me:p%40ss@")}/gate?key=1"')
    show(station, passing("AB123CD"))
    delivered(station)
    ((_, post),), ((path, headers),) = hook.posts, hook.requests
    assert (post["text"], post["event_type"], post["late"], post["station"]) == ("AB123CD", "known", False, "Gate")
    assert (path, headers["Authorization"]) == ("/gate?key=1", "Basic bWU6cEBzcw==")


def test_a_post_that_failed_is_repeated_but_never_as_a_trigger(hook, start, caplog):
    hook.status = 503
    station = start(f'{KNOWN}webhook.url = "{hook.url}/hunter2"')
    show(station, [*passing("AB123CD"), scene()])
    wait_for(lambda: len(hook.posts) > 1)
    hook.status = 200
    delivered(station)
    assert [post["event_type"] for _, post in hook.posts] == ["known"] + ["late"] * (len(hook.posts) - 1)
    assert [(post["outcome"], post["name"]) for status, post in hook.posts if status == 200] == [("known", "")]
    assert "HTTP 503" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_second_event_of_a_visit_outlasts_an_outage_that_begins_after_the_first(hook, start, monkeypatch):
    station, sent = start(f'{KNOWN}webhook.url = "{hook.url}"'), []
    visit = Visit(Consensus("AB123CD", 0.9, 3), Box(0, 0, 100, 25), sure=False, seen_s=0)

    def send(self, record, jpeg, is_live):
        if not visit.sure:  # The car is let in while the first message is on its way.
            visit.sure = True
            station._act(Event(visit, None), 0)
        elif is_live():
            station.clock.now_s += 60
            raise DeliveryError("cannot be reached")
        sent.append(record.outcome)

    monkeypatch.setattr(Webhook, "send", send)
    station._act(Event(visit, None), 0)
    wait_for(lambda: station.clock.now_s)
    delivered(station)
    assert sent == ["unsure", "known"]
