"""Whole photos that are labelled with a text but no box."""

import difflib

from edgeglyph import PlateReader
from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.quads import bounds, box_quad, extent

_SMALLEST_PHOTO_PX = 200


def locate(reader: PlateReader, picture: Pixels, text: str) -> Quad | None:
    """The box of the plate that reads most like `text`, or None if the picture seems to be a crop already."""
    height, width = picture.shape[:2]
    if min(height, width) < _SMALLEST_PHOTO_PX:
        return None
    reads = reader.read(picture)
    best = max(reads, key=lambda read: difflib.SequenceMatcher(None, read.text, text).ratio(), default=None)
    return box_quad(*bounds(best.quad)) if best and extent(best.quad)[0] < 0.6 * width else None
