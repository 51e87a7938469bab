"""Whole photos that are labelled with a text but no box."""

import difflib

from edgeglyph import PlateReader, PlateReading
from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.quads import bounds, box_quad, extent

_SMALLEST_PHOTO_PX = 200


def locate(reader: PlateReader, picture: Pixels, text: str) -> Quad | None:
    """The box of the plate that reads most like `text`, or None if the picture seems to be a crop already."""
    return search(reader, picture, text)[0]


def search(reader: PlateReader, picture: Pixels, text: str) -> tuple[Quad | None, list[PlateReading]]:
    """That box, and every candidate that was read in looking for it."""
    height, width = picture.shape[:2]
    candidates = reader.examine(picture) if min(height, width) >= _SMALLEST_PHOTO_PX else []
    reads = (read for read in candidates if read.verdict.accepted)
    best = max(reads, key=lambda read: difflib.SequenceMatcher(None, read.text, text).ratio(), default=None)
    return box_quad(*bounds(best.quad)) if best and extent(best.quad)[0] < 0.6 * width else None, candidates
