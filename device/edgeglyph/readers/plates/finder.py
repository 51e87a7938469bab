"""Finding plates in a frame of any size.

The network gives five maps with a cell for every 8 pixels: a logit for "a plate's centre is here", the
centre's offset from the cell's middle (x, y), and the logarithms of its width and height, all in cells.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.engines.network import Network
from edgeglyph.readers.frames import PADDING_LEVEL, brighten, scaled
from edgeglyph.readers.quads import box_quad, extent, without_overlaps

CELL_PX = 8
SMALLEST_PLATE_PX = 48
"""Narrower plates have too few pixels to read, so by default they are not looked for."""

_LEAST_SCORE = 0.27
# Where nothing reaches that, the best of the rest is still worth one look.
_LONG_SHOT_SCORE = 0.08
_SMALLEST_SEEN_PX = 12.5
_LARGEST_SEEN_PX = 140
_CROP_ASPECT = 1.9
_TILE_OVERLAP_PX = (64, 40)
# A plate too small for one scale still fits inside the tiles' overlap at the next.
_LARGEST_ZOOM = 3.5


@dataclass(frozen=True)
class Sighting:
    box: Quad
    score: float


class Finder:
    def __init__(self, network: Network, smallest_plate_px: float = SMALLEST_PLATE_PX) -> None:
        self._network = network
        self._height, self._width, _ = network.input.shape
        self._smallest_plate_px = smallest_plate_px

    def find(self, picture: Pixels, smallest_plate_px: float | None = None) -> list[Sighting]:
        """Likely plates in an RGB picture, the likeliest first."""
        height, width = picture.shape[:2]
        sightings: list[Sighting] = []
        frame = picture
        for scale in self._scales(width, height, smallest_plate_px or self._smallest_plate_px):
            frame = scaled(frame, scale * width / frame.shape[1])
            # The network boxes a large plate badly, or misses it, until it stands further back.
            large: list[Sighting] = []
            for sighting in self._search(frame, width, height):
                (sightings if extent(sighting.box)[0] * scale <= _LARGEST_SEEN_PX else large).append(sighting)
        if _any_likely(large) or (width > _CROP_ASPECT * height and not _any_likely(sightings)):
            from_afar = self._search(scaled(frame, 0.4), width, height)
            sightings += from_afar if _any_likely(from_afar) else from_afar + large
        sightings.sort(key=lambda sighting: -sighting.score)
        sightings = [sighting for sighting in sightings if sighting.score >= _LEAST_SCORE] or sightings[:1]
        return [sightings[index] for index in without_overlaps([sighting.box for sighting in sightings], 0.45)]

    def _scales(self, width: int, height: int, smallest_plate_px: float) -> list[float]:
        """From the scale that shows the smallest plates down to the one at which the whole picture fits."""
        whole = min(1.0, self._width / width, self._height / height)
        finest_needed = min(1.0, _SMALLEST_SEEN_PX / smallest_plate_px)
        if whole >= finest_needed:
            return [whole]
        sides = zip((width, height), (self._width, self._height), _TILE_OVERLAP_PX, strict=True)
        # The tiles cost the same however full they are, so fill them.
        finest = min(
            1.0,
            *(
                (_tile_count(side * finest_needed, tile, overlap) * (tile - overlap) + overlap) / side
                for side, tile, overlap in sides
            ),
        )
        zooms = math.ceil(math.log(finest / whole, _LARGEST_ZOOM))
        return [whole * (finest / whole) ** (zoom / zooms) for zoom in range(zooms, -1, -1)]

    def _search(self, frame: Pixels, picture_width: int, picture_height: int) -> list[Sighting]:
        to_picture = np.array([picture_width / frame.shape[1], picture_height / frame.shape[0]], np.float32)
        return [Sighting(box * to_picture, score) for box, score in self._search_tiles(brighten(frame))]

    def _search_tiles(self, frame: Pixels) -> Iterator[tuple[Quad, float]]:
        height, width = frame.shape[:2]
        lefts = _tile_starts(width, self._width, _TILE_OVERLAP_PX[0])
        tops = _tile_starts(height, self._height, _TILE_OVERLAP_PX[1])
        for top, left in itertools.product(tops, lefts):
            tile = frame[top : top + self._height, left : left + self._width]
            spare_rows, spare_columns = self._height - tile.shape[0], self._width - tile.shape[1]
            tile = cv2.copyMakeBorder(
                tile, 0, spare_rows, 0, spare_columns, cv2.BORDER_CONSTANT, value=(PADDING_LEVEL,) * 3
            )
            for (x0, y0, x1, y1), score in peaks(self._network.run(tile)):
                # A plate that a seam cuts is whole in the next tile, or at the next scale.
                cut = (
                    (x0 < 2 and left > 0)
                    or (y0 < 2 and top > 0)
                    or (x1 > self._width - 2 and left < lefts[-1])
                    or (y1 > self._height - 2 and top < tops[-1])
                )
                if not cut and 0 <= left + (x0 + x1) / 2 <= width and 0 <= top + (y0 + y1) / 2 <= height:
                    yield box_quad(left + x0, top + y0, left + x1, top + y1), score


def _any_likely(sightings: list[Sighting]) -> bool:
    return any(sighting.score >= _LEAST_SCORE for sighting in sightings)


def peaks(
    maps: Pixels, least_score: float = _LONG_SHOT_SCORE
) -> Iterator[tuple[tuple[float, float, float, float], float]]:
    """The box (left, top, right, bottom) and score at each local maximum of the network's (rows, columns, 5) maps."""
    logits = np.ascontiguousarray(maps[..., 0])
    least = np.maximum(cv2.dilate(logits, np.ones((3, 3), np.uint8)), math.log(least_score / (1 - least_score)))
    for row, column in (divmod(cell, logits.shape[1]) for cell in (logits >= least).ravel().nonzero()[0].tolist()):
        logit, right, down, log_width, log_height = maps[row, column].tolist()
        x, y = (column + 0.5 + right) * CELL_PX, (row + 0.5 + down) * CELL_PX
        half_width, half_height = math.exp(log_width) * CELL_PX / 2, math.exp(log_height) * CELL_PX / 2
        yield (x - half_width, y - half_height, x + half_width, y + half_height), 1 / (1 + math.exp(-logit))


def _tile_count(side: float, tile: int, overlap: int) -> int:
    return max(1, math.ceil((side - overlap) / (tile - overlap)))


def _tile_starts(side: int, tile: int, overlap: int) -> list[int]:
    count = _tile_count(side, tile, overlap)
    return [index * (side - tile) // max(1, count - 1) for index in range(count)]
