"""Pictures and helpers that several tests use. Nothing here needs more than the base install."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "tests" / "pictures"
SAMPLE = ROOT / "docs" / "sample.jpg"
SAMPLE_TEXT = "AB123CD"
SHARED_DATA = ROOT.parent / "shared" / "data"
LABELS = {
    Path(record["file"]).name: record["plates"][0]
    for record in map(json.loads, (PICTURES / "labels.jsonl").read_text().splitlines())
}

needs_real_photos = pytest.mark.skipif(
    not (SHARED_DATA / "plates").is_dir(), reason="the public test sets are not in ../shared/data"
)


def open_picture(name="sample.jpg"):
    return Image.open(SAMPLE if name == "sample.jpg" else PICTURES / name).convert("RGB")


def texts(readings):
    return [reading.text for reading in readings]


def box_overlap(polygon, box):
    """Intersection over union of a polygon's upright box and a labelled one."""
    own = np.concatenate([np.min(polygon, axis=0), np.max(polygon, axis=0)])
    shared = np.prod((np.minimum(own[2:], box[2:]) - np.maximum(own[:2], box[:2])).clip(0))
    return shared / (np.prod(own[2:] - own[:2]) + np.prod(np.subtract(box[2:], box[:2])) - shared)
