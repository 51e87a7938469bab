"""Timing readers in turn on the same pictures."""

import itertools
import math
import platform
import re
import time
from collections.abc import Callable, Container
from pathlib import Path

from tqdm import tqdm

from edgeglyph.arrays import Pixels
from edgeglyph_host.bench.peers import Contender

OURS = "edgeglyph"
_FRAMES_IN_A_TURN = 10


def set_up(peers: dict[str, Callable[[], Contender]]) -> tuple[dict[str, Contender], dict[str, str]]:
    """The peers that can run here, and why the others cannot."""
    ready, missing = {}, {}
    for name, prepare in peers.items():
        try:
            ready[name] = prepare()
        except ModuleNotFoundError as error:
            missing[name] = f"{error.name} is not installed; `make bench` installs the peers"
    return ready, missing


def race(
    contenders: dict[str, Contender], pictures: list[Pixels], rounds: int, run_once: Container[str] = ()
) -> tuple[dict[str, float], dict[str, list[list[str]]]]:
    """Each contender's mean time for a picture in ms, and its reads.

    They take short turns, and each picture counts at its quickest, so that a busy spell of the machine favours nobody.
    """
    quickest_s = {name: [math.inf] * len(pictures) for name in contenders}
    reads: dict[str, list[list[str]]] = {name: [[] for _ in pictures] for name in contenders}
    turns = list(itertools.product(range(rounds), range(0, len(pictures), _FRAMES_IN_A_TURN)))
    for repeat, first in tqdm(turns, "timing", unit="turn", disable=None, leave=False):
        for name, contender in contenders.items():
            if repeat and name in run_once:
                continue
            for index in range(first, min(len(pictures), first + _FRAMES_IN_A_TURN)):
                frame = pictures[index].copy()  # Freshly written, as a decoder or a camera hands it over.
                started = time.perf_counter()
                reads[name][index] = contender(frame)
                quickest_s[name][index] = min(quickest_s[name][index], time.perf_counter() - started)
    return {name: 1000 * sum(times_s) / len(pictures) for name, times_s in quickest_s.items()}, reads


def processor() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"^(?:model name|Model)\s*: (.*)", details.read_text() if details.exists() else "", re.MULTILINE)
    return named[1] if named else platform.machine()
