import gc
import itertools
import json
import os
import signal
import socket
import sys
import threading
import urllib.request
from contextlib import closing, suppress

import av
import cv2
import pytest

from edgeglyph.cli import main
from edgeglyph.sources import live
from edgeglyph.sources.frames import BgrFrame, Box, SourceError, YuvFrame
from edgeglyph.sources.live import LiveSource
from edgeglyph.station.assembly import frames_from
from edgeglyph.station.bench import camera_planes
from edgeglyph.station.config import CameraConfig
from station import fake_picamera2
from station.parts import FPS, SIZE, Command, Server, free_port, program, scene, wait_for, write_video

PARKED = scene(("AB123CD", (320, 200), 130))


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(live, "_RETRY_S", 0.05)


@pytest.fixture
def board(monkeypatch):
    for name in "picamera2", "libcamera":
        monkeypatch.setitem(sys.modules, name, fake_picamera2)
    monkeypatch.setattr(fake_picamera2.Picamera2, "board", fake_picamera2.Board(PARKED))
    return fake_picamera2.Picamera2.board


def pi_camera(**settings):
    return frames_from(CameraConfig(**{"width": 1000, "height": 562, "fps": 100} | settings))


@pytest.mark.parametrize("scale", [1, 0.5, 0.21])
def test_both_kinds_of_frame_give_the_same_part_in_rgb(scale):
    window = Box(200, 120, 480, 300)
    expected = cv2.resize(PARKED[120:300, 200:480, ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for frame in BgrFrame(PARKED, 0), YuvFrame(camera_planes(PARKED[..., ::-1].copy()), 0):
        assert cv2.absdiff(frame.colour(window, scale), expected).mean() < 6


def test_the_pi_camera_gives_true_colours_from_padded_rows_of_both_streams(board):
    with closing(pi_camera()()) as frames:
        frame = next(frames)
        assert board.camera.config["queue"] is False
    assert board.camera is None
    for scale in 1, 0.5:
        picture = frame.colour(frame.whole, scale)
        assert cv2.absdiff(picture, cv2.resize(PARKED[..., ::-1], picture.shape[1::-1])).mean() < 3


def test_a_small_pi_picture_keeps_its_colours(board):
    board.picture = PARKED.copy()
    board.picture[:] = 40, 30, 220
    with closing(pi_camera(width=640, height=480)()) as frames:
        frame = next(frames)
    assert frame.colour(frame.whole, 1)[0, 0].tolist() == pytest.approx([220, 30, 40], abs=2)


@pytest.mark.parametrize("is_plugged", [False, True])
def test_retrying_a_missing_or_busy_pi_camera_leaves_no_files_open(board, is_plugged):
    def count_files():
        gc.collect()
        return len(os.listdir("/dev/fd"))  # noqa: PTH208

    board.plugged, board.camera = is_plugged, "another program's"
    open_frames, before = pi_camera(), count_files()
    for _ in range(20):
        with pytest.raises(SourceError, match="missing or in use"):
            next(open_frames())
    assert count_files() <= before


def test_the_pi_camera_gets_only_the_controls_that_it_has(board):
    board.controls |= {"AfMode": (0, 2, 0), "LensPosition": (0.0, 32.0, 1.0)}
    with closing(pi_camera(focus_m=4, upside_down=True)()) as frames:
        next(frames)
        assert (board.camera.controls["AfMode"], board.camera.controls["LensPosition"]) == (0, 0.25)
        assert board.camera.config["transform"] == fake_picamera2.Transform(True, True)


def test_the_exposure_is_capped_at_dusk_and_freed_by_day(board, monkeypatch):
    open_frames = pi_camera(longest_exposure_ms=2, width=128, height=64)
    monkeypatch.setattr("edgeglyph.sources.pi_camera._SETTLING_S", 0)
    with closing(open_frames()) as frames:
        for light_us, exposure_us in (500, None), (20_000, 2000), (2300, 2000), (900, 0), (2300, 0):
            board.light_us = light_us
            list(itertools.islice(frames, 3))
            assert board.camera.controls.get("ExposureTime") == exposure_us


def test_a_stalled_or_unplugged_pi_camera_is_noticed_and_reopened(board, start):
    station = start()
    with closing(LiveSource(pi_camera())) as source:
        wait_for(lambda: source.newest(1))
        board.stalled = True
        wait_for(lambda: "stopped sending" in (source.fault or ""))
        board.plugged = False
        wait_for(lambda: "missing" in source.fault)
        board.plugged, board.stalled = True, False
        wait_for(lambda: station.see(wait_for(lambda: source.newest(1))) or station.events)
        assert source.fault is None
    assert [event["text"] for event in station.events] == ["AB123CD"]
    assert board.camera is None


def test_a_slow_reader_gets_the_newest_frame_and_a_hung_driver_ends_the_run():
    drained, released = threading.Event(), threading.Event()

    def frames():
        yield from (BgrFrame(PARKED, number) for number in range(50))
        drained.set()
        released.wait()

    with closing(LiveSource(frames, hang_limit_s=0.1)) as source:
        drained.wait()
        assert source.newest(1).time_s == 49
        with pytest.raises(SourceError, match="hung"):
            source.newest(0.2)
        released.set()


def test_a_missing_usb_camera_is_named():
    with pytest.raises(SourceError, match="/dev/video987: no such camera"):
        next(frames_from(CameraConfig("/dev/video987"))())


def test_a_usb_camera_is_released_when_it_stops(tmp_path, monkeypatch):
    capture = cv2.VideoCapture(str(write_video(tmp_path / "usb.avi", [PARKED] * 3)))
    monkeypatch.setattr(cv2, "VideoCapture", lambda device, api: capture)
    monkeypatch.setattr("os.access", lambda *_: True)
    frames = frames_from(CameraConfig("/dev/video987"))()
    assert [frame.width for frame in itertools.islice(frames, 3)] == [640] * 3
    with pytest.raises(SourceError, match="stopped sending"):
        next(frames)
    assert not capture.isOpened()


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "not a video"), (b"text" * 99, "not a video"), (None, "not a video file")]
)
def test_what_is_not_a_video_is_refused(content, cause, tmp_path, capfd):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    assert main(["watch", str(tmp_path / "clip.mp4")]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line


def test_a_mistyped_address_does_not_show_its_password(capsys):
    assert main(["watch", "rstp://admin:hunter2@127.0.0.1/gate"]) == 2
    assert "hunter2" not in capsys.readouterr().err


class Publisher(threading.Thread):
    """A network camera: it sends `picture` as H.264 for as long as there is a server."""

    def __init__(self, url):
        super().__init__(daemon=True)
        self.url, self.picture, self.stopping = url, scene(), threading.Event()
        self.start()

    def run(self):
        while not self.stopping.wait(0.1):
            with suppress(av.FFmpegError), av.open(self.url, "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
                stream = output.add_stream(
                    "libx264", FPS, options={"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
                )
                stream.width, stream.height = SIZE
                while not self.stopping.wait(1 / FPS):
                    output.mux(stream.encode(av.VideoFrame.from_ndarray(self.picture, "bgr24")))

    def close(self):
        self.stopping.set()
        self.join()


@pytest.fixture
def rtsp(tmp_path):
    port = free_port()
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "admin", "pass": "hunter2!", "permissions": [{"action": "read"}]},
    ]
    options = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
    options |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"paths": {"gate": {}}}
    (tmp_path / "mediamtx.yml").write_text(json.dumps(options))
    server = Server([program("mediamtx"), "mediamtx.yml"], port, tmp_path)
    server.start()
    with closing(Publisher(f"rtsp://127.0.0.1:{port}/gate")) as server.camera:
        yield server
        server.kill()


def test_the_command_outlives_a_frozen_and_a_restarted_stream(rtsp, settings, tmp_path, capsys):
    port = free_port()
    config = settings(
        f'camera.source = "rtsp://admin:hunter2!@127.0.0.1:{rtsp.port}/gate"\nweb.port = {port}\ngate.pin = 17'
    )
    pages = []

    def camera_fault():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/api/status"
        ) as answer:
            pages.append(answer.read().decode())
        return json.loads(pages[-1])["faults"].get("camera")

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        with Command("watch", "--json", "--config", config, NOTIFY_SOCKET=str(tmp_path / "notify")) as watch:
            assert systemd.recv(99).split() == [b"READY=1", b"WATCHDOG=1"]
            rtsp.camera.picture = PARKED
            assert watch.event()["text"] == "AB123CD"
            assert main(["doctor", "--config", str(config)]) == 0
            assert "sends 640x360 frames to the running reader" in capsys.readouterr().out

            rtsp.process.send_signal(signal.SIGSTOP)
            wait_for(camera_fault)
            rtsp.kill()
            rtsp.camera.picture = scene(("KL456MN", (250, 150), 130))
            rtsp.start()
            assert watch.event()["text"] == "KL456MN"
            assert camera_fault() is None

            watch.process.terminate()
            assert watch.process.wait(30) == 0
    assert any("trying again" in line for line in watch.errors)
    assert "hunter2" not in "".join(watch.errors + pages) + str((tmp_path / "log/visits.sqlite").read_bytes())


def test_a_wrong_camera_password_is_reported_and_not_shown(rtsp, capfd):
    assert main(["doctor", f"rtsp://admin:hunter3@127.0.0.1:{rtsp.port}/gate?key=hunter3", "--json"]) == 1
    output = capfd.readouterr()
    findings = {finding["part"]: finding for finding in map(json.loads, output.out.splitlines())}
    assert "401" in findings["camera"]["detail"]
    assert "hunter3" not in output.out + output.err
