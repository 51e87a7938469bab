"""CPU time, memory and search time."""

import http.client
import itertools
import random
import resource
import socket
import string
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from edgeglyph.sources.frames import Planes, YuvFrame
from edgeglyph.station import drawn
from edgeglyph.station.bench import camera_planes
from edgeglyph.station.clock import Clock
from edgeglyph.station.config import Config, LogConfig, WebConfig
from edgeglyph.station.records import Record
from edgeglyph.station.station import Station
from edgeglyph.station.storage.log import insert_visits
from edgeglyph.station.web.app import create_app
from edgeglyph.station.web.server import serving
from edgeglyph_host.trials.scenes import FPS, KINDS, Car, Stage, labelled_photos

_SIZE = (1920, 1080)
_CAR_EVERY_FRAMES, _CAR_FRAMES = 900, 45


class FrameClock(Clock):
    """Time that passes as fast as the frames can be made."""

    now_s = 0.0

    def steady_s(self) -> float:
        return self.now_s

    def next_frame(self, planes: Planes) -> YuvFrame:
        self.now_s += 1 / FPS
        return YuvFrame(planes, self.now_s)


def random_plate(rng: random.Random) -> str:
    letters = "".join(rng.choices(string.ascii_uppercase, k=4))
    return f"{letters[:2]}{rng.randrange(1000):03}{letters[2:]}"


def _station(stack: ExitStack, clock: Clock, events: list[Any], web: WebConfig | None = None) -> Station:
    log = LogConfig(folder=Path(stack.enter_context(tempfile.TemporaryDirectory())))
    return stack.enter_context(closing(Station(Config(log=log, web=web or WebConfig()), events.append, clock=clock)))


def cpu(count: int, data: Sequence[Path]) -> dict[str, Any]:
    """All that the reader does with decoded frames, with the log and its pictures."""
    stage, rng, photos = Stage(_SIZE), random.Random(0), itertools.cycle(labelled_photos(data))

    def traffic() -> Iterator[Any]:
        for kind in itertools.islice(itertools.cycle(KINDS), count):
            cars = [Car.cut_from(next(photos)[1]) for _ in range(2 if kind == "two cars" else 1)]
            yield from stage.drive_by(cars, kind, rng)

    def shaken() -> Iterator[Any]:
        for frame in traffic():
            for left, top in (0, 0), (_SIZE[0] - 200, _SIZE[1] - 200):
                frame[top : top + 200, left : left + 200] = rng.randrange(256)
            yield frame

    scenes = {
        "a still scene": (stage.expose(stage.empty(), rng) for _ in range(15 * count)),
        "car after car": traffic(),
        "car after car, with motion in opposite corners": shaken(),
    }
    report = {}
    for name, scene in scenes.items():
        with ExitStack() as stack:
            clock, cpu_s = FrameClock(), 0.0
            station = _station(stack, clock, [])
            for pixels in tqdm(scene, name, unit="frame", disable=None, leave=False):
                frame = clock.next_frame(camera_planes(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)))
                started_s = time.process_time()
                station.see(frame)
                cpu_s += time.process_time() - started_s
        report[name] = {"frames": round(clock.now_s * FPS), "core_percent": round(100 * cpu_s / clock.now_s, 1)}
    return report


def memory(count: int) -> dict[str, Any]:
    """1080p, with a new car every 30 seconds, and someone who looks at the page whenever one has come."""
    rng, clock, empty = random.Random(0), FrameClock(), camera_planes(drawn.yard(_SIZE))
    events: list[Any] = []
    resident_mb, visits = [], 0
    with socket.create_server(("127.0.0.1", 0)) as probe:
        web = WebConfig(port=probe.getsockname()[1])
    with ExitStack() as stack:
        station = _station(stack, clock, events, web)
        stack.enter_context(serving(station))
        for index in tqdm(range(count), unit="frame", disable=None, leave=False):
            step, planes = index % _CAR_EVERY_FRAMES, empty
            if step == 0:
                car = cv2.cvtColor(drawn.car(random_plate(rng)), cv2.COLOR_RGB2GRAY)
            if step < _CAR_FRAMES:
                planes, part = empty._replace(luma=empty.luma.copy()), cv2.resize(car, (200 + 8 * step, 120 + 5 * step))
                planes.luma[12 * step :, 700:][: part.shape[0], : part.shape[1]] = part
            station.see(clock.next_frame(planes))
            if events:
                visits += len(events)
                events.clear()
                _look_at_page(web.port)
            if (index + 1) % max(1, count // 10) == 0:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                resident_mb.append(round(pages * resource.getpagesize() / 1e6, 1))
    peak_mb = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, 1)
    return {"frames": count, "visits": visits, "resident_mb_after_each_tenth": resident_mb, "peak_mb": peak_mb}


def _look_at_page(port: int) -> None:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        for path in "status", "view.jpg", "detail.jpg", "visits":
            connection.request("GET", f"/api/{path}")
            connection.getresponse().read()


def search(count: int) -> dict[str, Any]:
    """Through the page's own route. Half of the visits are by 50 regulars."""
    rng = random.Random(0)
    regulars = [random_plate(rng) for _ in range(50)]
    with ExitStack() as stack:
        station = _station(stack, Clock(), [])
        for start in tqdm(range(0, count, 10_000), unit="batch", disable=None, leave=False):
            ids = range(start + 1, min(count, start + 10_000) + 1)
            texts = [rng.choice(regulars) if visit_id % 2 else random_plate(rng) for visit_id in ids]
            with station.database.transaction() as connection:
                insert_visits(
                    connection, [Record(n, 1.7e9 + n, text, 1) for n, text in zip(ids, texts, strict=True)], 0
                )
        plates = [*regulars[:20], *(random_plate(rng) for _ in range(20))]
        parts = {plate[start:end] for plate in plates for start, end in itertools.combinations(range(8), 2)}
        # The hardest: pieces that are all common, in an order that no plate has.
        queries = [*sorted(parts), "Ä", "ÄÖ", *(plate[:5] + plate[:5] for plate in regulars), "", "0000000"]
        client, times_ms = create_app(station).test_client(), {}
        for query, before in itertools.product(queries, (count + 1, count // 2)):
            started_s = time.perf_counter()
            client.get("/api/visits", query_string={"plate": query, "before": before}).get_json()["visits"]
            times_ms[query, before] = round(1000 * (time.perf_counter() - started_s), 1)
        ranked = sorted(times_ms.values())
        return {
            "visits": count,
            "searches": len(ranked),
            "median_ms": ranked[len(ranked) // 2],
            "slowest_ms": ranked[-1],
            "log_mb": round(station.database.used_bytes() / 1e6),
        }
