"""Camera frames with a number in them, and a score of the firmware on public digits.

python tests/firmware/scenes.py ../shared/data/digits
"""

import sys
from pathlib import Path

import cv2
import numpy as np

ROW = 0, 80, 320, 64
"""The region that the numbers stand in."""


def typed_inks(text):
    inks = []
    for character in text:
        ink = cv2.putText(np.zeros((40, 40), np.uint8), character, (4, 34), cv2.FONT_HERSHEY_SIMPLEX, 1.3, 255, 3)
        inks.append(ink if character != "-" else ink * (np.arange(40) < 22).astype(np.uint8))
    return inks


def photographed(rng, inks, *, light_on_dark=False):
    """Side by side, under uneven light, a little blurred and noisy."""
    height = int(rng.integers(32, 48))
    ink, left = np.zeros((240, 320), np.float32), int(rng.integers(6, 20))
    for one in inks:
        one = cv2.resize(one, (height, height), interpolation=cv2.INTER_CUBIC)
        start, _, width, _ = cv2.boundingRect((one > 60).astype(np.uint8))
        top = ROW[1] + (ROW[3] - height) // 2 + int(rng.integers(-2, 3))
        ink[top : top + height, left : left + width] = one[:, start : start + width] / 255
        left += width + int(rng.integers(3, 12))
    depth = rng.uniform(0.45, 0.85)
    surface = 1 - depth * (1 - ink if light_on_dark else ink)
    light = cv2.resize(rng.uniform(110, 230, (2, 3)).astype(np.float32), (320, 240))
    return (cv2.GaussianBlur(surface * light, (0, 0), 0.7) + rng.normal(0, 3, ink.shape)).clip(0, 255).astype(np.uint8)


def metered(rng, cells):
    """Pictures of a meter's digits, filling the region from the left."""
    frame = np.full((240, 320), 90, np.uint8)
    row = np.hstack([cv2.resize(cv2.cvtColor(cell, cv2.COLOR_RGB2GRAY), (40, ROW[3])) for cell in cells])
    frame[ROW[1] : ROW[1] + ROW[3], : row.shape[1]] = row
    return (frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8)


def read_frames(frames, region=ROW, cells=0):
    from edgeglyph_host.mcu.sources import Region
    from firmware.parts import CameraPico, QuickBoard, shipped

    program = (
        "import time\nfrom edgeglyph_firmware import app, display, reader\n"
        "camera = reader.Reader(display.Display(app.open_bus()), lambda: None)\ncamera.read()\n"
        "while True: time.sleep_ms(10_000); print(camera.read())"
    )
    setup = shipped(region=Region(*region), cells=cells)
    with CameraPico(setup, np.zeros((240, 320), np.uint8), QuickBoard()) as pico:
        pico.start(program).run(5000)
        for pico.sensor.picture in frames:
            yield from pico.run(5000)


def score(folder, count=2000):
    """For numbers of five digits: how many there are, and the shares that are right and that are wrong with no `?`."""
    rng, scores = np.random.default_rng(0), {}
    with np.load(folder / "mnist/test.npz") as mnist, np.load(folder / "meter/whole.npz") as meter:
        unseen = np.char.startswith(meter["group"], "collected/watermeter/")
        sets = {
            "MNIST's test digits, found by their ink": (mnist["images"], mnist["text"], photographed, ROW, 0),
            "meters that training never saw": (
                meter["images"][unseen], meter["text"][unseen], metered, (*ROW[:2], 200, ROW[3]), 5,
            ),
        }  # fmt: skip
    for name, (images, texts, compose, region, cells) in sets.items():
        numbers = rng.permutation(len(images))[: min(count, len(images) // 5) * 5].reshape(-1, 5)
        reads = read_frames((compose(rng, images[number]) for number in numbers), region, cells)
        pairs = [(read, "".join(texts[number])) for read, number in zip(reads, numbers, strict=True)]
        right = sum(read == label for read, label in pairs)
        wrong = sum(read != label and not {"?", "#"} & set(read) for read, label in pairs)
        scores[name] = len(pairs), round(100 * right / len(pairs), 1), round(100 * wrong / len(pairs), 1)
    return scores


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    for name, (count, right, wrong) in score(Path(sys.argv[1])).items():
        print(f"{name}: {right}% of {count} numbers right, and {wrong}% wrong without a ?")
