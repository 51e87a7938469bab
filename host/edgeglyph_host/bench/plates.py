"""`host bench`: 720p frames from pixels to text, through edgeglyph and its peers in turn."""

import itertools
import math
import platform
import random
import re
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
_FRAMES_IN_A_TURN = 10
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

    times_ms, reads = _race(contenders, [picture for picture, _ in frames], rounds)
    right = {name: None if name == _NETWORK_ONLY else _exact_percent(reads[name], frames) for name in contenders}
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


def _race(
    contenders: dict[str, peers.Contender], pictures: list[Pixels], rounds: int
) -> tuple[dict[str, float], dict[str, list[list[str]]]]:
    """Each contender's mean time for a picture in ms, and its reads.

    They take short turns, and each picture counts at its quickest, so that a busy spell of the machine favours nobody.
    """
    quickest_s = {name: [math.inf] * len(pictures) for name in contenders}
    reads: dict[str, list[list[str]]] = {name: [[] for _ in pictures] for name in contenders}
    turns = list(itertools.product(range(rounds), range(0, len(pictures), _FRAMES_IN_A_TURN)))
    for repeat, first in tqdm(turns, "timing", unit="turn", disable=None, leave=False):
        for name, contender in contenders.items():
            if repeat and name == _SLOW_PEER:
                continue
            for index in range(first, min(len(pictures), first + _FRAMES_IN_A_TURN)):
                frame = pictures[index].copy()  # Freshly written, as a decoder or a camera hands it over.
                started = time.perf_counter()
                reads[name][index] = contender(frame)
                quickest_s[name][index] = min(quickest_s[name][index], time.perf_counter() - started)
    return {name: 1000 * sum(times_s) / len(pictures) for name, times_s in quickest_s.items()}, reads


def _exact_percent(reads: list[list[str]], frames: list[Frame]) -> float | None:
    pairs = zip(reads, frames, strict=True)
    hits = [merge_twins(label) in map(merge_twins, texts) for texts, (_, labels) in pairs for label in labels]
    return round(100 * sum(hits) / len(hits), 1) if hits else None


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
