"""Scenes, a clock, and real servers on loopback for the station's tests."""

import functools
import json
import os
import queue
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgeglyph.sources.frames import BgrFrame
from edgeglyph.station import drawn
from edgeglyph.station.clock import Clock

SIZE = (640, 360)
FPS = 15
PATIENCE_S = 30
car = functools.cache(drawn.car)


def scene(*cars, size=SIZE):
    """BGR. Each car is (text, plate's centre, plate's width)."""
    return np.ascontiguousarray(drawn.yard(size, *((car(text), *rest) for text, *rest in cars))[..., ::-1])


def passing(text, x=320, count=8):
    """A car that comes closer and goes, and then an empty yard."""
    return [scene((text, (x, 90 + 20 * step), 90 + 5 * step)) for step in range(count)] + [scene()] * 14


def write_video(path, frames, fps=FPS):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


class SetClock(Clock):
    def __init__(self, wall_s=1.8e9, trusted=False):
        self.now_s, self.date_offset_s, self.synchronised = 0.0, wall_s, trusted

    def steady_s(self):
        return self.now_s

    def wall_s(self):
        return self.now_s + self.date_offset_s

    def trusted(self):
        return self.synchronised


def show(station, frames, fps=FPS):
    for pixels in frames:
        station.clock.now_s += 1 / fps
        station.see(BgrFrame(pixels, station.clock.now_s))


def wait_for(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return found or pytest.skip(f"{name} is not installed; `make test` installs it")


class Server:
    def __init__(self, command, port, folder):
        self.command, self.port, self.folder, self.process = command, port, folder, None

    def start(self):
        self.process = subprocess.Popen(
            self.command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        wait_for(self._listens)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    def __init__(self, port):
        self.messages = []
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set("reader", "broker secret")
        self.client.on_message = lambda client, data, message: self.messages.append(message)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#", 1)
        self.client.loop_start()
        assert subscribed.wait(PATIENCE_S)

    def raw(self, ending):
        return [message.payload for message in list(self.messages) if message.topic.endswith(ending)]

    def json(self, ending):
        return list(map(json.loads, self.raw(ending)))

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class Hook(ThreadingHTTPServer):
    """A webhook's receiver, which answers with `status` and notes each post."""

    def __init__(self):
        self.status, self.posts, self.requests = 200, [], []
        super().__init__(("127.0.0.1", 0), _HookHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class _HookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        self.server.requests.append((self.path, self.headers))
        self.server.posts.append((status, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Command:
    """`edgeglyph` in a process of its own."""

    def __init__(self, *arguments, **environment):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "edgeglyph", *map(str, arguments)],
            env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        )  # fmt: skip
        self.errors, self._lines = [], queue.Queue()
        self._readers = [
            threading.Thread(target=lambda: list(map(self._lines.put, self.process.stdout)), daemon=True),
            threading.Thread(target=lambda: list(map(self.errors.append, self.process.stderr)), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def event(self):
        return json.loads(self._lines.get(timeout=PATIENCE_S))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        with self.process:
            for reader in self._readers:
                reader.join()
