"""The judge's examples: what the exported networks make of plates, spoilt plates and things that are not plates."""

import difflib
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.readers.frames import scaled
from edgeglyph.readers.plates.decoding import merge_twins
from edgeglyph.readers.plates.pipeline import MeasuredRead, Pipeline
from edgeglyph.readers.quads import extent, overlap
from edgeglyph_host.evaluation.conditions import blur, darken, tilt
from edgeglyph_host.labels.examples import Example, held_out
from edgeglyph_host.synthetic import camera
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.synthetic.scenes import Scene, draw_scene, paste_plate, with_caption

RIGHT, NEARLY, WRONG, NO_PLATE, NOTHING = range(5)
"""Outcomes. NEARLY is one character off. NOTHING records a picture without plates, whatever was read in it."""
_SYNTHETIC_SCENES = 600
_SURE = 0.995


class Cases(NamedTuple):
    measures: Floats
    outcomes: Floats
    pictures: Floats
    """Which picture each case is from."""
    validation: Floats
    whole_photo: Floats
    """False for crops, which have no detection score and so only serve to calibrate."""


def collect_cases(pipeline: Pipeline, examples: Sequence[Example], drawer: PlateDrawer) -> Cases:
    rows = []
    for index in tqdm(range(len(examples) + _SYNTHETIC_SCENES), "reading", unit="picture", disable=None, leave=False):
        rng = random.Random(index)
        example = examples[index] if index < len(examples) else None
        trials = _real_trials(rng, pipeline, example, drawer) if example else _drawn_trials(rng, pipeline, drawer)
        for trial, cases in enumerate(trials):
            place = 10 * index + trial, index % 3 == 0, not (example and example.cropped)
            rows += [(read.measures if read else (0,) * 6, outcome, *place) for read, outcome in cases]
    return Cases(*map(np.array, zip(*rows, strict=True)))


Trial = list[tuple[MeasuredRead | None, int]]


def _real_trials(rng: random.Random, pipeline: Pipeline, example: Example, drawer: PlateDrawer) -> Iterator[Trial]:
    if example.cropped:
        # Only crops that were kept out of the reader's fine-tuning say how far it can be trusted.
        if (text := example.plates[0].text) and held_out(text):
            picture = example.picture()
            for variant in (picture, _spoil(rng, picture, [example.plates[0].quad(picture)])[0]):
                yield [(read, _outcome(read, text)) for read in pipeline.read(variant, cropped=True)]
        return
    picture = example.picture()
    if not example.plates:
        zoomed = scaled(picture, rng.uniform(1, 2.2))
        for variant in (picture, with_caption(rng, drawer.letterer, zoomed)):
            yield [(None, NOTHING), *((read, NO_PLATE) for read in pipeline.read(variant))]
        if min(picture.shape[:2]) > 200 and rng.random() < 0.2:
            # The finder knows its training photos too well. A plate on no car shows what a weak detection is worth.
            yield _graded(rng, pipeline, paste_plate(rng, drawer.draw(rng), zoomed, 55 * 2 ** rng.uniform(0, 1.8)))
        return
    quads = [plate.quad(picture) for plate in example.plates]
    if max(extent(quad)[0] for quad in quads) < 50:
        return
    texts = [plate.text for plate in example.plates]
    plain = _on_plates(pipeline.read(picture), quads)
    yield [(read, _outcome(read, text)) for read, index in plain if (text := texts[index])]
    # Where the labels give no text, a sure read of the plain photo stands in for it (model-labelled).
    for read, index in plain:
        texts[index] = texts[index] or (read.candidates[0].text if read.vote.weakest > _SURE else None)
    for _ in range(2 * any(texts)):
        spoilt, moved = _spoil(rng, picture, quads)
        reads = _on_plates(pipeline.read(spoilt), moved)
        yield [(read, _outcome(read, text)) for read, index in reads if (text := texts[index])]


def _drawn_trials(rng: random.Random, pipeline: Pipeline, drawer: PlateDrawer) -> Iterator[Trial]:
    yield _graded(rng, pipeline, draw_scene(rng, drawer.draw(rng), (640, 360), 50 * 2 ** rng.uniform(0, 2.5)))


def _graded(rng: random.Random, pipeline: Pipeline, scene: Scene) -> Trial:
    picture, quads = scene.pixels, [scene.outline]
    if rng.random() < 0.5:
        picture, quads = _spoil(rng, picture, quads)
    return [(read, _outcome(read, scene.text)) for read, _ in _on_plates(pipeline.read(picture), quads)]


def _spoil(rng: random.Random, picture: Pixels, quads: list[Quad]) -> tuple[Pixels, list[Quad]]:
    roll = rng.random()
    if roll < 0.45:
        scale = min(1, rng.uniform(16, 70) / extent(quads[0])[0])
        return camera.compress(scaled(picture, scale), rng.randint(50, 95)), [quad * scale for quad in quads]
    if roll < 0.65:
        return camera.compress(blur(picture, quads, rng.uniform(0.03, 0.16)), rng.randint(60, 98)), quads
    if roll < 0.85:
        return darken(picture, rng, rng.uniform(0.04, 0.2), 3), quads
    return tilt(picture, quads, rng.uniform(-25, 25))


def _on_plates(reads: list[MeasuredRead], quads: list[Quad]) -> list[tuple[MeasuredRead, int]]:
    """Reads with the labelled plate that each covers. The rest say nothing, as not every plate is labelled."""
    pairs = ((read, index) for read in reads for index in range(len(quads)))
    return [(read, index) for read, index in pairs if overlap(quads[index], read.outline, 0.3)]


def _outcome(read: MeasuredRead, label: str) -> int:
    text, truth = merge_twins(read.candidates[0].text), merge_twins(label)
    shared = sum(block.size for block in difflib.SequenceMatcher(None, text, truth).get_matching_blocks())
    return RIGHT if text == truth else NEARLY if max(len(text), len(truth)) - shared <= 1 else WRONG
