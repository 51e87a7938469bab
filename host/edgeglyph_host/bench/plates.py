"""`host bench`: 720p frames from pixels to text, through edgeglyph and its peers in turn."""

import platform
import random
import re
import statistics
import time
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from edgeglyph import PlateReader
from edgeglyph.arrays import Pixels
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph_host.bench import peers
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.synthetic.samples import sample_scene

_FRAME_SIZE = (1280, 720)
_DRAWN_FRAMES = 20
_OURS = "edgeglyph"
_NETWORK_ONLY = "YOLOv9-t 384, network alone"
_SLOW_PEER = "platedet + PP-OCRv6 small"

Frame = tuple[Pixels, list[str]]


def run_bench(reader: PlateReader, data: Path | None, rounds: int, threads: int) -> dict[str, Any]:
    cv2.setNumThreads(threads)
    frames = _labelled_frames(data) if data else _drawn_frames()
    contenders: dict[str, peers.Contender] = {_OURS: lambda picture: [plate.text for plate in reader.read(picture)]}
    missing = {}
    for name, set_up in (_NETWORK_ONLY, peers.yolo_network), (_SLOW_PEER, peers.platedet_with_rapidocr):
        try:
            contenders[name] = set_up()
        except ModuleNotFoundError as error:
            missing[name] = f"{error.name} is not installed; `make bench` installs the peers"

    # Taking turns spreads any drift in the machine's speed over all of them.
    means_ms: dict[str, list[float]] = {name: [] for name in contenders}
    right = {}
    turns = [name for turn in range(rounds) for name in contenders if turn == 0 or name != _SLOW_PEER]
    for name in tqdm(turns, "timing", unit="pass", disable=None, leave=False):
        contenders[name](frames[0][0])
        started = time.perf_counter()
        reads = [contenders[name](picture) for picture, _ in frames]
        means_ms[name].append(1000 * (time.perf_counter() - started) / len(frames))
        hits = [
            merge_twins(text) in map(merge_twins, read)
            for read, (_, texts) in zip(reads, frames, strict=True)
            for text in texts
        ]
        right[name] = round(100 * statistics.mean(hits), 1) if hits and name != _NETWORK_ONLY else None
    times_ms = {name: statistics.median(means) for name, means in means_ms.items()}
    results = {
        name: {"ms_per_frame": round(ms, 2), "times_ours": round(ms / times_ms[_OURS], 1), "exact_percent": right[name]}
        for name, ms in times_ms.items()
    }
    source = data.name if data else "drawn scenes"
    setting = {"processor": _processor(), "threads": threads, "frames": len(frames), "data": source}
    return setting | {"results": results, "not_run": missing}


def describe(report: dict[str, Any]) -> str:
    lines = [
        "{frames} frames of 1280x720 from {data}, on {processor}; {threads} thread(s), peers 1".format_map(report),
        f"{'':30}{'ms/frame':>10}{'x ours':>8}{'exact %':>9}",
    ]
    for name, row in report["results"].items():
        exact = "-" if row["exact_percent"] is None else row["exact_percent"]
        lines.append(f"{name:30}{row['ms_per_frame']:>10}{row['times_ours']:>8}{exact:>9}")
    return "\n".join(lines + [f"{name}: not run, as {reason}" for name, reason in report["not_run"].items()])


def _labelled_frames(data: Path) -> list[Frame]:
    frames = [
        (picture, [plate.text for plate in example.plates if plate.text])
        for example in load_dataset(data).examples
        if (picture := example.picture()).shape[1::-1] == _FRAME_SIZE
    ]
    if not frames:
        raise DataError(f"{data}: none of its photos is 1280x720")
    return frames


def _drawn_frames() -> list[Frame]:
    scenes = [sample_scene(seed, _FRAME_SIZE, random.Random(seed).uniform(90, 260)) for seed in range(_DRAWN_FRAMES)]
    return [(scene.pixels, [scene.text]) for scene in scenes]


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"^(?:model name|Model)\s*: (.*)", details.read_text() if details.exists() else "", re.MULTILINE)
    return named[1] if named else platform.machine()
