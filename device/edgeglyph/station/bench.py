"""Timing this board on drawn frames, at the camera's size and rate."""

import platform
import resource
import statistics
import time
from collections.abc import Iterable, Iterator
from typing import Any

import cv2

from edgeglyph.arrays import Pixels
from edgeglyph.sources.frames import Planes, YuvFrame
from edgeglyph.station import drawn
from edgeglyph.station.assembly import new_watcher, open_reader
from edgeglyph.station.config import Config
from edgeglyph.station.vision.spots import PlateSpotter
from edgeglyph.station.vision.visits import Visit
from edgeglyph.station.vision.watcher import Watcher

_PHOTO_ROUNDS = 9
_STILL_S, _PASS_S = 10, 2
_PASSING = ("AB123CD", "KL456MN", "XY789TR")


def run_bench(config: Config) -> dict[str, Any]:
    size, fps = (config.camera.width, config.camera.height), config.camera.fps
    reader = open_reader(config)
    photo = drawn.yard(size, (drawn.car(), (size[0] / 2, size[1] / 2), 150))
    photo_ms = []
    for _ in range(_PHOTO_ROUNDS):
        started_s = time.perf_counter()
        reader.read(photo)
        photo_ms.append(1000 * (time.perf_counter() - started_s))
    report: dict[str, Any] = {"machine": platform.machine(), "width": size[0], "height": size[1], "fps": fps}
    report["photo_ms"] = round(statistics.median(photo_ms), 1)
    still = [camera_planes(drawn.yard(size))] * round(_STILL_S * fps)
    for name, scene in ("still", still), ("traffic", _traffic(size, round(_PASS_S * fps))):
        watcher = new_watcher(Config(reader=config.reader), PlateSpotter(reader))
        report[name] = time_watcher(watcher, scene, fps)
    return report | {"peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)}


def time_watcher(watcher: Watcher, scene: Iterable[Planes], fps: float) -> dict[str, Any]:
    cpu_s, frames = 0.0, 0
    texts: dict[Visit, str] = {}
    for planes in scene:
        started_s = time.process_time()
        events = watcher.step(YuvFrame(planes, frames / fps))
        cpu_s, frames = cpu_s + time.process_time() - started_s, frames + 1
        texts |= {event.visit: event.visit.reading.text for event in events}
    return {
        "ms_per_frame": round(1000 * cpu_s / frames, 2),
        "core_percent": round(100 * cpu_s * fps / frames, 1),
        "visits": list(texts.values()),
    }


def describe(report: dict[str, Any]) -> str:
    lines = [
        "{width}x{height} at {fps} frames a second on {machine}, capture and decoding aside".format_map(report),
        f"one whole frame     {report['photo_ms']:6.1f} ms",
    ]
    for name, title in ("still", "a still scene"), ("traffic", "car after car"):
        lines.append(
            f"{title:<20}{{ms_per_frame:6.2f}} ms a frame, {{core_percent}}% of a core".format_map(report[name])
        )
    right = len(set(report["traffic"]["visits"]) & set(_PASSING))
    lines += [f"cars read           {right} of {len(_PASSING)}", f"peak memory         {report['peak_memory_mb']} MB"]
    if report["traffic"]["core_percent"] > 100:
        lines.append("Frames will be skipped while cars pass. A zone or a higher reader.smallest_plate_px saves time.")
    return "\n".join(lines)


def camera_planes(picture: Pixels) -> Planes:
    height, width = picture.shape[:2]
    packed = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
    return Planes(packed[:height], *packed[height:].reshape(2, height // 2, width // 2))


def _traffic(size: tuple[int, int], frames_a_car: int) -> Iterator[Planes]:
    for text in _PASSING:
        car = drawn.car(text)
        for index in range(frames_a_car):
            way = index / frames_a_car
            place = size[0] * (0.4 + 0.2 * way), size[1] * (0.2 + 0.7 * way)
            yield camera_planes(drawn.yard(size, (car, place, 50 + 150 * way)))
