"""`host bench text` and `host bench page`: pixels to text, through edgeglyph and a peer in turn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2

from edgeglyph import PageReader, TextReader
from edgeglyph.arrays import Pixels
from edgeglyph_host.bench import peers
from edgeglyph_host.bench.race import OURS, processor, race, set_up
from edgeglyph_host.errors import DataError
from edgeglyph_host.evaluation import words
from edgeglyph_host.evaluation.pages import character_error_percent
from edgeglyph_host.labels.pages import labelled_files, true_pages
from edgeglyph_host.labels.words import load_words

Score = Callable[[list[list[str]]], float]


def bench_text(reader: TextReader, data: Path, count: int | None, rounds: int) -> dict[str, Any]:
    (dataset,) = load_words([data], "scoring")
    cropped = dataset.examples[0].cropped
    examples = [example for example in dataset.examples if example.cropped == cropped]
    examples = examples[:: max(1, len(examples) // (count or len(examples)))][:count]
    measure = "exact_percent" if cropped else "f1_percent"
    peer = {"PP-OCRv6 small": peers.rapidocr_words} if cropped else {"RapidOCR": peers.rapidocr_photos}
    return {"data": dataset.name, "measure": measure} | _compare(
        lambda picture: [word.text for word in reader.read(picture, cropped=cropped)],
        peer,
        [example.picture() for example in examples],
        lambda reads: float(words.scores(examples, reads)[measure]),
        rounds,
    )


def bench_pages(reader: PageReader, data: Path, count: int | None, rounds: int) -> dict[str, Any]:
    scans = [
        page for file in labelled_files(data)[:count] if file.suffix.lower() != ".pdf" for page in true_pages(file)
    ]
    if not scans:
        raise DataError(f"{data}: this needs scans with a .txt of the same name")
    return {"data": data.resolve().name, "measure": "character_error_percent"} | _compare(
        lambda picture: [page.text for page in reader.read(picture)],
        {"Tesseract": peers.tesseract},
        [cv2.cvtColor(page.grey, cv2.COLOR_GRAY2RGB) for page in scans],
        lambda reads: character_error_percent((page.text for page in scans), map("".join, reads)),
        rounds,
    )


def describe(report: dict[str, Any]) -> str:
    lines = [
        "{pictures} pictures of {data}, on {processor}; {threads} thread(s), peers 1".format_map(report),
        f"{'':18}{'ms each':>10}{'x ours':>8}  {report['measure'].replace('_percent', ' %').replace('_', ' ')}",
    ]
    lines += [
        "{:18}{ms_each:>10}{times_ours:>8}  {score}".format(name, **row) for name, row in report["results"].items()
    ]
    return "\n".join(lines + [f"{name}: not run, as {reason}" for name, reason in report["not_run"].items()])


def _compare(
    ours: peers.Contender, peer: dict[str, Any], pictures: list[Pixels], score: Score, rounds: int
) -> dict[str, Any]:
    ready, missing = set_up(peer)
    times_ms, reads = race({OURS: ours} | ready, pictures, rounds)
    results = {
        name: {"ms_each": round(ms, 2), "times_ours": round(ms / times_ms[OURS], 1), "score": score(reads[name])}
        for name, ms in times_ms.items()
    }
    return {"processor": processor(), "pictures": len(pictures), "results": results, "not_run": missing}
