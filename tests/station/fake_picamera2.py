"""A strict stand-in for picamera2 0.3.38 on a Pi 4: its checks, padded rows, byte orders, few buffers and time-outs."""

import contextlib
import time
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Transform:
    hflip: bool = False
    vflip: bool = False


class Board:
    """What is plugged in, and what it sees."""

    def __init__(self, picture):
        self.picture = picture
        self.light_us = 1000
        """The exposure that the scene needs at a gain of 1."""
        self.plugged, self.stalled, self.opened, self.camera = True, False, 0, None
        self.controls = {
            "FrameDurationLimits": (100, 1_000_000, None),
            "ExposureTime": (20, 1_000_000, None),
            "AnalogueGain": (1.0, 16.0, None),
            "ExposureValue": (-8.0, 8.0, 0.0),
        }


class Picamera2:
    board = None

    def __init__(self, camera_num=0):
        if camera_num or not self.board.plugged:
            raise RuntimeError(f"No camera number {camera_num} found")
        if self.board.camera:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.board.camera, self.board.opened = self, self.board.opened + 1
        self.camera_controls, self.controls = self.board.controls, {}
        self.config, self.started, self.held, self.stuck_job = None, False, 0, False

    def create_video_configuration(self, main, lores=None, transform=None, buffer_count=6, controls=(), queue=True):
        for stream in main, lores:
            if set(stream) - {"format", "size", "stride", "preserve_ar"}:
                raise ValueError("Bad key")
        streams = {"main": {"format": "XBGR8888"} | main, "lores": {"format": "YUV420"} | lores}
        return streams | {"transform": transform, "buffer_count": buffer_count, "controls": controls, "queue": queue}

    def configure(self, config):
        main, lores = config["main"], config["lores"]
        if not isinstance(config["transform"], Transform):
            raise RuntimeError("Transform has incorrect type")
        if lores["format"] != "YUV420" or any(np.greater(lores["size"], main["size"])):
            raise RuntimeError("lores stream must be YUV, and may not exceed main")
        for stream in main, lores:
            if type(stream["size"]) is not tuple or any(side % 2 for side in stream["size"]):
                raise RuntimeError("width and height should be even")
            row_bytes = stream["size"][0] * {"YUV420": 1, "RGB888": 3, "BGR888": 3}[stream["format"]]
            stream["stride"] = -(-row_bytes // 64) * 64
        self.set_controls(config["controls"])
        self.config = config

    def camera_configuration(self):
        return self.config

    def set_controls(self, controls):
        if unknown := set(controls) - set(self.camera_controls):
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        self.controls |= controls

    def start(self):
        assert self.config
        self.started = True

    @contextlib.contextmanager
    def captured_request(self, wait=None, flush=None):
        assert self.started
        assert type(wait) in (int, float), "without a time-out, a dead camera blocks for ever"
        if self.board.stalled or self.stuck_job or self.held >= self.config["buffer_count"] - 1:
            self.stuck_job = True
            raise TimeoutError
        time.sleep(self.controls["FrameDurationLimits"][0] / 1e6)
        request, self.held = Request(self), self.held + 1
        try:
            yield request
        finally:
            request.camera, self.held = None, self.held - 1

    def cancel_all_and_flush(self):
        self.stuck_job = False

    def close(self):
        assert not self.stuck_job, "stopping queues up behind the capture that timed out"
        self.started, self.board.camera = False, None


class Request:
    def __init__(self, camera):
        self.camera, self._picture = camera, camera.board.picture
        if camera.config["transform"] == Transform(True, True):
            self._picture = self._picture[::-1, ::-1]

    def get_metadata(self):
        light_us = self.camera.board.light_us
        exposure_us = self.camera.controls.get("ExposureTime") or min(light_us, 33_000)
        return {"ExposureTime": exposure_us, "AnalogueGain": min(16.0, max(1.0, light_us / exposure_us))}

    def make_array(self, name):
        stream = self.camera.config[name]
        (width, height), stride = stream["size"], stream["stride"]
        bgr = cv2.resize(self._picture, (width, height), interpolation=cv2.INTER_AREA)
        if stream["format"] != "YUV420":
            return bgr if stream["format"] == "RGB888" else bgr[..., ::-1].copy()
        packed = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
        luma = np.pad(packed[:height], ((0, 0), (0, stride - width)), constant_values=255)
        chroma = np.pad(packed[height:].reshape(height, -1), ((0, 0), (0, (stride - width) // 2)), constant_values=255)
        return np.concatenate([luma.ravel(), chroma.ravel()]).reshape(height * 3 // 2, stride)
