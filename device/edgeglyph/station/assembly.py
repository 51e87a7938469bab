"""From settings to the parts that see: the source of frames and the watcher."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2

from edgeglyph.errors import RegionError, needs_extra
from edgeglyph.readers.plates.reader import PlateReader
from edgeglyph.readers.text.reader import TextReader
from edgeglyph.sources.frames import SourceError
from edgeglyph.sources.live import OpenFrames
from edgeglyph.sources.video import file_frames, usb_frames
from edgeglyph.station.config import CameraConfig, Config
from edgeglyph.station.errors import SettingError, StationError
from edgeglyph.station.vision.spots import PlateSpotter, Spotter, TextSpotter
from edgeglyph.station.vision.visits import Rules, Tracker
from edgeglyph.station.vision.watcher import Watcher

_PI_CAMERA = re.compile(r"picamera2?(?::(\d))?", re.IGNORECASE)
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_DEVICES = ("/dev/video", "/dev/v4l/")


def is_live(source: str) -> bool:
    return bool(_PI_CAMERA.fullmatch(source) or _STREAM.match(source)) or source.startswith(_DEVICES)


def frames_from(camera: CameraConfig) -> OpenFrames:
    source, size = camera.source, (camera.width, camera.height)
    if pi_camera := _PI_CAMERA.fullmatch(source):
        try:
            from edgeglyph.sources.pi_camera import PiSettings, pi_frames
        except (ImportError, ValueError) as error:  # ValueError: it was built for another numpy.
            raise StationError(
                f"the Pi camera needs picamera2 ({error}); run deploy/install.sh, or give another source"
            ) from error
        settings = PiSettings(
            size, camera.fps, camera.longest_exposure_ms, camera.brightness_stops, camera.focus_m, camera.upside_down
        )
        return partial(pi_frames, int(pi_camera[1] or 0), settings)
    if scheme := _STREAM.match(source):
        with needs_extra("station"):
            from edgeglyph.sources.streams import stream_frames

        return partial(stream_frames, scheme[0].lower() + source[scheme.end() :])
    if source.startswith(_DEVICES):
        return partial(usb_frames, source, size, camera.fps)
    if not os.path.isfile(source):  # noqa: PTH113 (Path.is_file can raise)
        shown = "the source" if re.search("[@:=]", source) else repr(source)  # A mistyped address, with its password.
        raise SourceError(f"{shown} is not a video file, picamera, /dev/videoN or an address that starts with rtsp://")
    return partial(file_frames, Path(source))


def open_reader(config: Config) -> PlateReader:
    reader = config.reader
    cv2.setNumThreads(reader.threads)
    try:
        return PlateReader(
            ",".join(reader.region) or None,
            region_file=reader.region_file,
            models=reader.models,
            smallest_plate_px=reader.smallest_plate_px,
            threads=reader.threads,
            engine=reader.engine,
        )
    except RegionError as error:
        raise SettingError(f"reader.region: {error}") from error


def open_spotter(config: Config) -> Spotter:
    if config.mode == "text":
        if config.gate.pin is not None:
            raise SettingError('gate.pin: anyone can hold up a word, so mode = "text" opens no gate; remove the pin')
        reader = config.reader
        cv2.setNumThreads(reader.threads)
        return TextSpotter(TextReader(models=reader.models, threads=reader.threads, engine=reader.engine))
    return PlateSpotter(open_reader(config))


def new_watcher(config: Config, spotter: Spotter, awaited: Callable[[str], bool] = lambda text: False) -> Watcher:
    rules = Rules(config.gate.confidence, config.gate.frames, config.visits.repeat_after_s)
    return Watcher(spotter, Tracker(rules, awaited), config.reader.smallest_plate_px, config.visits.zones)
