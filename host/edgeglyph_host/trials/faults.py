"""Kills and a full disk, under the real command."""

import json
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from edgeglyph.station import drawn
from edgeglyph.station.storage.database import FILE_NAME, Database
from edgeglyph.station.storage.search import find
from edgeglyph_host.errors import DataError
from edgeglyph_host.trials.load import random_plate

_SIZE = (352, 192)
_CARS_IN_KILLED_RUN = 60
_LARGEST_DISK_BYTES = 200_000_000


@contextmanager
def _watch_command(log_folder: Path, cars: int) -> Iterator[list[str]]:
    """A run over one car after another, whose webhook is down, so that every visit must also wait in the outbox."""
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        video, config, rng = Path(scratch, "cars.avi"), Path(scratch, "config.toml"), random.Random(0)
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 2, _SIZE)
        for _ in range(cars):
            car = drawn.car(random_plate(rng))
            for step in range(3):
                writer.write(cv2.cvtColor(drawn.yard(_SIZE, (car, (120 + 40 * step, 96), 100)), cv2.COLOR_RGB2BGR))
        writer.release()
        url = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        config.write_text(f"log.folder = {json.dumps(str(log_folder))}\nwebhook.url = '{url}'")
        yield [sys.executable, "-m", "edgeglyph", "watch", str(video), "--json", "--config", str(config)]


def _audit(log_folder: Path, lines: list[str]) -> Counter[str]:
    events = [json.loads(line) for line in lines if line.endswith("\n")]
    with tempfile.TemporaryDirectory() as copy:  # So that the next run meets what the kill left.
        for path in log_folder.glob(f"{FILE_NAME}*"):
            shutil.copy(path, copy)
        with closing(Database(Path(copy))) as database:
            sound = database.rows("PRAGMA integrity_check") == [("ok",)]
            waiting = {visit_id for (visit_id,) in database.rows("SELECT id FROM outbox")}
            lost = sum(
                event["id"] not in waiting & {record.id for record in find(database, event["text"])} for event in events
            )
    return Counter({"visits reported": len(events), "visits lost": lost, "damaged logs": int(not sound)})


def kills(count: int) -> dict[str, Any]:
    """Every run continues one log. A tenth are killed while they start, and the rest while cars pass."""
    rng, totals = random.Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, _watch_command(Path(scratch), _CARS_IN_KILLED_RUN) as command:
        for number in tqdm(range(count), unit="kill", disable=None, leave=False):
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
                assert process.stdout
                starting = number % 10 == 9
                lines = [] if starting else [process.stdout.readline()]
                time.sleep(rng.uniform(0, 0.6 if starting else 0.2))
                process.kill()
                lines += process.stdout.readlines()
            unfinished = any(Path(scratch, f"{FILE_NAME}-journal").read_bytes()[:8])
            totals.update({"kills": int(process.returncode < 0), "kills inside a commit": int(unfinished)})
            totals.update(_audit(Path(scratch), lines))
    return dict(totals)


def full_disk(count: int, data: Sequence[Path]) -> dict[str, Any]:
    """Another program fills the disk during one run. The next run starts on the full disk."""
    if shutil.disk_usage(data[0]).total > _LARGEST_DISK_BYTES:
        raise DataError(f"{data[0]}: this trial fills the disk, so give it a file system of its own, under 200 MB")
    totals = Counter[str]()
    with tempfile.TemporaryDirectory(dir=data[0]) as scratch, _watch_command(Path(scratch), count // 2) as command:
        for _ in range(2):
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                assert process.stdout
                lines = []
                for line in process.stdout:
                    lines.append(line)
                    with suppress(OSError), Path(scratch, "filler").open("ab", buffering=0) as filler:
                        while filler.write(bytes(65536)):
                            pass
            totals.update(_audit(Path(scratch), lines))
            totals.update({"failed runs": int(process.returncode != 0)})
        return dict(totals) | {"bytes free": shutil.disk_usage(scratch).free}
