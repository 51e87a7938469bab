"""Finding blobs of ink, dark on light or light on dark, under uneven light."""

from array import array

import micropython
from micropython import const

_LARGEST_TILE_PX = const(80)
_LEAST_CONTRAST = const(14)
_MOST_BLOBS = const(400)
_MOST_RUNS_IN_A_ROW = const(64)


class Blob:
    def __init__(self, left: int, top: int, right: int, bottom: int, area: int) -> None:
        self.left, self.top, self.right, self.bottom, self.area = left, top, right, bottom, area

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def absorb(self, other: "Blob") -> None:
        self.left, self.top = min(self.left, other.left), min(self.top, other.top)
        self.right, self.bottom = max(self.right, other.right), max(self.bottom, other.bottom)
        self.area += other.area


def find_blobs(pixels: bytearray, width: int, height: int) -> list[Blob]:
    """None at all in a blank picture, or in one too busy to be writing."""
    paper, counts = _Paper(pixels, width, height), _new_histogram()
    for y in range(height):
        _count(paper.contrasts(y), 0, width, counts)
    rare = max(12, width * height // 1000)
    darkest, lightest = 128 - _level(counts, rare), _level(counts, width * height - rare) - 128
    contrast = max(darkest, lightest)
    # Noise spreads to both sides of the paper's level, and ink to one.
    other_quartile = _level(counts, width * height * (7 if darkest > lightest else 1) // 8)
    if contrast < max(_LEAST_CONTRAST, 5 * abs(other_quartile - 128)):
        return []
    blobs: list[Blob] = []
    above: list[tuple[int, int, Blob]] = []
    edges = array("H", bytes(2 * (width + 2)))
    for y in range(height):
        count = _find_runs(paper.contrasts(y), -1 if darkest > lightest else 1, contrast * 3 // 8, edges)
        if count > 2 * _MOST_RUNS_IN_A_ROW or len(blobs) > _MOST_BLOBS:
            return []
        row: list[tuple[int, int, Blob]] = []
        for index in range(0, count, 2):
            start, end = edges[index], edges[index + 1]
            row.append((start, end, _join(Blob(start, y, end, y + 1, end - start), above, row, blobs)))
        above = row
    return blobs


def _join(run: Blob, above: list[tuple[int, int, Blob]], row: list[tuple[int, int, Blob]], blobs: list[Blob]) -> Blob:
    """The blob that a run is now part of."""
    owner = None
    for start, end, blob in above:
        if start > run.right or end < run.left or blob is owner:
            continue
        if owner is None:
            owner = blob
            continue
        owner.absorb(blob)
        blobs.remove(blob)
        for runs in above, row:
            for index, (first, last, other) in enumerate(runs):
                if other is blob:
                    runs[index] = first, last, owner
    if owner is None:
        blobs.append(run)
        return run
    owner.absorb(run)
    return owner


class _Paper:
    """The background: each tile's median, blended between the tiles' centres."""

    def __init__(self, pixels: bytearray, width: int, height: int) -> None:
        self._pixels, self._width, self._height = pixels, width, height
        side = min(width, height, _LARGEST_TILE_PX)
        across, down = width // side, height // side
        self._medians = [
            [self._median(_span(column, across, width), _span(row, down, height)) for column in range(across)]
            for row in range(down)
        ]
        self._places = array("H", [_place(x, across, width) for x in range(width)])
        self._levels, self._contrasts = bytearray(across + 1), bytearray(width)

    def contrasts(self, y: int) -> bytearray:
        """128 plus how much lighter than the paper each pixel of a row is."""
        tile, share = divmod(_place(y, len(self._medians), self._height), 256)
        upper, lower = self._medians[tile], self._medians[min(tile + 1, len(self._medians) - 1)]
        for index in range(len(upper)):
            self._levels[index] = (upper[index] * (256 - share) + lower[index] * share) >> 8
        _subtract(self._pixels, y * self._width, self._places, self._levels, self._contrasts)
        return self._contrasts

    def _median(self, columns: range, rows: range) -> int:
        counts = _new_histogram()
        for y in rows:
            _count(self._pixels, y * self._width + columns[0], len(columns), counts)
        return _level(counts, len(columns) * len(rows) // 2)


def _span(tile: int, tiles: int, size_px: int) -> range:
    return range(tile * size_px // tiles, (tile + 1) * size_px // tiles)


def _place(position_px: int, tiles: int, size_px: int) -> int:
    """In 256ths of a tile from the first one's centre."""
    return max(0, min(256 * position_px * tiles // size_px - 128, 256 * (tiles - 1)))


def _new_histogram() -> "array[int]":
    return array("I", bytes(4 * 256))


def _level(counts: "array[int]", rank: int) -> int:
    """Of the pixel with this many darker ones before it."""
    for level in range(256):
        rank -= counts[level]
        if rank < 0:
            break
    return level


@micropython.viper
def _count(values, start: int, length: int, histogram):
    pixels = ptr8(values)
    counts = ptr32(histogram)
    for index in range(start, start + length):
        level = pixels[index]
        counts[level] = counts[level] + 1


@micropython.viper
def _subtract(picture, start: int, column_places, tile_levels, row):
    pixels = ptr8(picture)
    places = ptr16(column_places)
    levels = ptr8(tile_levels)
    contrasts = ptr8(row)
    for x in range(int(len(row))):
        tile = places[x] >> 8
        share = places[x] & 0xFF
        value = 128 + pixels[start + x] - ((levels[tile] * (256 - share) + levels[tile + 1] * share) >> 8)
        contrasts[x] = 0 if value < 0 else 255 if value > 255 else value


@micropython.viper
def _find_runs(row, sign: int, threshold: int, run_edges) -> int:
    """Stores where each run of ink starts and ends, and returns how many such edges there are."""
    contrasts = ptr8(row)
    edges = ptr16(run_edges)
    width = int(len(row))
    count = 0
    for x in range(width):
        if int(sign * (contrasts[x] - 128) > threshold) != count & 1:
            edges[count] = x
            count += 1
    edges[count] = width
    return count + (count & 1)
