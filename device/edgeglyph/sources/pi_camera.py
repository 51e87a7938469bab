"""A Raspberry Pi camera, through picamera2: a small stream to find plates in, and the full one to read them."""

import os
import time
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from libcamera import ColorSpace, Transform
from picamera2 import Picamera2

from edgeglyph.arrays import Pixels
from edgeglyph.sources.frames import SILENCE_LIMIT_S, Frame, Planes, SourceError, YuvFrame

_MANUAL_FOCUS, _CONTINUOUS_FOCUS = 0, 2
_AUTOMATIC = 0
_SETTLING_S = 1.0


@dataclass(frozen=True)
class PiSettings:
    size: tuple[int, int]
    fps: float
    longest_exposure_ms: float
    brightness_stops: float
    focus_m: float
    """0 for autofocus."""
    upside_down: bool


def pi_frames(number: int, settings: PiSettings) -> Generator[Frame, None, None]:
    camera = _open(number)
    try:
        _configure(camera, settings)
        camera.start()
        streams = camera.camera_configuration()  # The camera may have changed the sizes.
        limiter = _ExposureLimiter(camera, round(1000 * settings.longest_exposure_ms))
        while True:
            with camera.captured_request(wait=SILENCE_LIMIT_S) as request:
                full, small = (_planes(request.make_array(name), *streams[name]["size"]) for name in ("main", "lores"))
                metadata = request.get_metadata()
            limiter.update(metadata)
            yield YuvFrame(full, time.monotonic(), small)
    except TimeoutError as error:
        raise SourceError("the Pi camera stopped sending frames; check its cable and the power supply") from error
    except (RuntimeError, OSError) as error:
        raise SourceError(f"the Pi camera failed: {error}") from error
    finally:
        camera.cancel_all_and_flush()  # A capture that timed out is still queued, and would block the rest.
        camera.close()


def _open(number: int) -> Any:
    # In two steps, because a failed one leaves a pipe open, and retrying would use up the process's files.
    camera = Picamera2.__new__(Picamera2)
    try:
        camera.__init__(number)
    except (RuntimeError, IndexError, OSError) as error:
        with suppress(AttributeError, OSError):
            if camera.is_open:
                camera.close()
            elif os.path.sameopenfile(camera.notifyme_r, camera.notifyme_w):
                os.close(camera.notifyme_w)
        raise SourceError(
            f"Pi camera {number} is missing or in use; check its cable, and run: rpicam-hello --list-cameras"
        ) from error
    return camera


def _configure(camera: Any, settings: PiSettings) -> None:
    frame_us = round(1e6 / settings.fps)
    wanted: dict[str, Any] = {"FrameDurationLimits": (frame_us, frame_us), "ExposureValue": settings.brightness_stops}
    if settings.focus_m:
        wanted |= {"AfMode": _MANUAL_FOCUS, "LensPosition": 1 / settings.focus_m}
    else:
        wanted["AfMode"] = _CONTINUOUS_FOCUS
    width, height = settings.size
    configuration = camera.create_video_configuration(
        main={"format": "YUV420", "size": settings.size},
        lores={"format": "YUV420", "size": (width // 4 * 2, height // 4 * 2)},
        transform=Transform(hflip=settings.upside_down, vflip=settings.upside_down),
        colour_space=ColorSpace.Rec709(),  # What YuvFrame decodes. Below 720p the default is another.
        buffer_count=4,
        queue=False,
        controls={name: value for name, value in wanted.items() if name in camera.camera_controls},
    )
    camera.configure(configuration)


def _planes(array: Pixels, width: int, height: int) -> Planes:
    """picamera2 gives (height * 3 / 2, stride), in which a row of U or V is half a stride long."""
    chroma = array[height:].reshape(height, -1)[:, : width // 2]
    return Planes(array[:height, :width], chroma[: height // 2], chroma[height // 2 :])


class _ExposureLimiter:
    """libcamera can fix the exposure but not cap it, and a fixed one burns out by day. So fix it only while dim."""

    def __init__(self, camera: Any, longest_us: int) -> None:
        self._camera, self._longest_us = camera, longest_us
        controls = camera.camera_controls
        self._least_gain = controls["AnalogueGain"][0] if {"ExposureTime", "AnalogueGain"} <= set(controls) else None
        self._fixed = False
        self._changed_s = -_SETTLING_S

    def update(self, metadata: Mapping[str, Any]) -> None:
        if self._least_gain is None or time.monotonic() - self._changed_s < _SETTLING_S:
            return
        if self._fixed:
            dim = metadata.get("AnalogueGain", 0) > 1.05 * self._least_gain
        else:
            dim = metadata.get("ExposureTime", 0) > 1.2 * self._longest_us
        if dim != self._fixed:
            self._camera.set_controls({"ExposureTime": self._longest_us if dim else _AUTOMATIC})
            self._fixed, self._changed_s = dim, time.monotonic()
