"""`host bench`: 720p frames from pixels to text, through edgeglyph and its peers in turn."""

import random
from pathlib import Path
from typing import Any

from edgeglyph import PlateReader
from edgeglyph.arrays import Pixels
from edgeglyph_host.bench import peers
from edgeglyph_host.bench.race import OURS, processor, race, set_up
from edgeglyph_host.errors import DataError
from edgeglyph_host.evaluation.plates import is_among, percent
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.synthetic.samples import sample_scene

_FRAME_SIZE = (1280, 720)
_DRAWN_FRAMES = 20
_NETWORK_ONLY = "YOLOv9-t 384, network alone"
_SLOW_PEER = "platedet + PP-OCRv6 small"

Frame = tuple[Pixels, list[str]]


def run_bench(reader: PlateReader, data: Path | None, rounds: int) -> dict[str, Any]:
    frames = _labelled_frames(data) if data else _drawn_frames()
    contenders: dict[str, peers.Contender] = {OURS: lambda picture: [plate.text for plate in reader.read(picture)]}
    ready, missing = set_up({_NETWORK_ONLY: peers.yolo_network, _SLOW_PEER: peers.platedet_with_rapidocr})
    contenders |= ready
    times_ms, reads = race(contenders, [picture for picture, _ in frames], rounds, run_once=[_SLOW_PEER])
    right = {name: None if name == _NETWORK_ONLY else _exact_percent(reads[name], frames) for name in contenders}
    results = {
        name: {"ms_per_frame": round(ms, 2), "times_ours": round(ms / times_ms[OURS], 1), "exact_percent": right[name]}
        for name, ms in times_ms.items()
    }
    source = data.name if data else "drawn scenes"
    setting = {"processor": processor(), "frames": len(frames), "data": source}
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


def _exact_percent(reads: list[list[str]], frames: list[Frame]) -> float | None:
    pairs = zip(reads, frames, strict=True)
    return percent([is_among(label, texts) for texts, (_, labels) in pairs for label in labels])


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
