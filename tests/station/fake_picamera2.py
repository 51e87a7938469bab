"""A strict stand-in for picamera2 0.3.36 on a Pi 4: its checks, padded rows, colours, few buffers and time-outs."""

import contextlib
import os
import time
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Transform:
    hflip: bool = False
    vflip: bool = False


class ColorSpace:
    """Each is the share of red and of blue in its luma. Both have video's limited range."""

    Rec709 = staticmethod(lambda: (0.2126, 0.0722))
    Smpte170m = staticmethod(lambda: (0.299, 0.114))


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
        # The real one also makes its pipe first, and only an open camera's `close` closes the writing end.
        self.notifyme_r, self.notifyme_w = os.pipe()
        self.is_open = False
        if camera_num or not self.board.plugged:
            raise IndexError("list index out of range")
        if self.board.camera:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.board.camera, self.board.opened = self, self.board.opened + 1
        self.camera_controls, self.controls = self.board.controls, {}
        self.config, self.started, self.held, self.stuck_job = None, False, 0, False
        self.is_open = True

    def __del__(self):
        os.close(self.notifyme_r)

    def create_video_configuration(
        self, main, lores=None, transform=None, colour_space=None, buffer_count=6, controls=(), queue=True
    ):
        for stream in main, lores:
            if set(stream) - {"format", "size", "stride", "preserve_ar"}:
                raise ValueError("Bad key")
        streams = {"main": {"format": "XBGR8888"} | main, "lores": {"format": "YUV420"} | lores}
        is_small = any(np.less(main["size"], (1280, 720)))
        streams["colour_space"] = colour_space or (ColorSpace.Smpte170m() if is_small else ColorSpace.Rec709())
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
        if self.is_open:
            os.close(self.notifyme_w)
            self.is_open, self.started, self.board.camera = False, False, None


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
        red, blue = self.camera.config["colour_space"]
        luma = bgr @ np.array([blue, 1 - red - blue, red])
        differences = (bgr[..., 0] - luma) / (1 - blue), (bgr[..., 2] - luma) / (1 - red)
        chroma = np.vstack([cv2.resize(plane, (width // 2, height // 2)) for plane in differences])
        luma = np.pad(16 + luma * 219 / 255, ((0, 0), (0, stride - width)), constant_values=255)
        chroma = np.pad(128 + chroma * 112 / 255, ((0, 0), (0, (stride - width) // 2)), constant_values=255)
        return np.concatenate([luma.ravel(), chroma.ravel()]).round().astype(np.uint8).reshape(-1, stride)
