"""The connected marks of a page's ink, sorted into rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Box, Floats, Pixels, weighted_median
from edgeglyph.readers.components import components
from edgeglyph.readers.paper.ink import Ink, isolated

SHORTEST_WRITING_PX = 9

_FULL_HEIGHT_SHARE = 0.68
_SIZES_OF_WRITING = 3


@dataclass(frozen=True)
class Piece:
    """Some marks, or the slice of them that lies in `box`."""

    box: Box
    labels: tuple[int, ...]
    area: int

    @property
    def width_px(self) -> int:
        return self.box[2] - self.box[0]

    @property
    def height_px(self) -> int:
        return self.box[3] - self.box[1]


@dataclass(frozen=True)
class Row:
    pieces: list[Piece]
    """From left to right. Marks that lie above one another are one piece."""
    height_px: float
    """Of a usual character."""


class Page:
    def __init__(self, ink: Ink) -> None:
        self.ink = ink
        _, numbered, stats, _ = components(ink.mask)
        self._labels = np.asarray(numbered, np.int32)
        on_ink = np.flatnonzero(ink.mask)
        labels, areas = self._labels.ravel()[on_ink], stats[:, cv2.CC_STAT_AREA]
        strengths = np.bincount(labels, ink.strength.ravel()[on_ink], len(stats)) / np.maximum(1, areas)
        kept = areas >= max(3, min(0.3 * ink.stroke_px**2, 30))
        kept[0] = False
        self.rows: list[Row] = []
        if not kept.any():
            return
        # Much fainter marks are grain, creases, or writing that shows through from the back.
        kept &= strengths >= 0.33 * weighted_median(strengths[kept], areas[kept] * strengths[kept] ** 2)
        marks = {
            label: Piece((left, top, left + width, top + height), (label,), area)
            for label, (left, top, width, height, area) in zip(
                np.flatnonzero(kept).tolist(), stats[kept].tolist(), strict=True
            )
        }
        # Marks that nearly touch, such as a display's segments, belong to the same row.
        reach = np.ones((round(1.1 * ink.stroke_px) + 1, round(0.5 * ink.stroke_px) + 1), np.uint8)
        cluster_of = np.zeros(len(stats), np.int32)
        cluster_of[labels] = cv2.connectedComponents(cv2.dilate(ink.mask, reach))[1].ravel()[on_ink]
        clusters: dict[int, list[Piece]] = {}
        for label, mark in marks.items():
            clusters.setdefault(cluster_of[label], []).append(mark)
        for members, height_px in _rows(list(map(joined, clusters.values()))):
            if not all(map(self._is_rim, members)):
                pieces = _stacked([marks[label] for member in members for label in member.labels])
                self.rows.append(Row(pieces, height_px))

    @property
    def area(self) -> int:
        """Of the ink in rows."""
        return sum(piece.area for row in self.rows for piece in row.pieces)

    def mask(self, piece: Piece) -> Pixels:
        """1 on the piece's strokes, at the size of its box."""
        left, top, right, bottom = piece.box
        labels = self._labels[top:bottom, left:right]
        return (labels == piece.labels[0] if len(piece.labels) == 1 else np.isin(labels, piece.labels)).view(np.uint8)

    def _is_rim(self, piece: Piece) -> bool:
        """A sliver of the table or the scanner's lid along the picture's edge, as against tightly cropped writing."""
        narrow, long = sorted((piece.width_px, piece.height_px))
        across = 0 if piece.width_px == narrow else 1
        places, size_px = self.ink.outline(piece.box)[:, across], self.ink.picture_size[across]
        at_edge = min(places.min(), size_px - places.max()) < 2 + 0.01 * size_px
        return bool(at_edge and long > 2.2 * narrow and self.ink.mask.shape[1 - across] > 6 * narrow)

    def cut(self, piece: Piece) -> Pixels:
        """A piece's own ink, without whatever else reaches into its box."""
        left, top, right, bottom = piece.box
        return isolated(self.ink.strength[top:bottom, left:right], self.mask(piece))


def joined(pieces: Iterable[Piece]) -> Piece:
    boxes, labels, areas = zip(*((piece.box, piece.labels, piece.area) for piece in pieces), strict=True)
    return Piece(enclosing(boxes), tuple(dict.fromkeys(label for some in labels for label in some)), sum(areas))


def enclosing(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _rows(clusters: list[Piece]) -> list[tuple[list[Piece], float]]:
    """Each row's clusters and height, from the top. The commonest size of writing goes first, then what is left."""
    rows: list[list[Piece]] = []
    heights_px = []
    for _ in range(_SIZES_OF_WRITING):
        clusters.sort(key=lambda cluster: cluster.box[0])
        boxes = np.array([cluster.box for cluster in clusters]).reshape(-1, 4)
        heights, areas = boxes[:, 3] - boxes[:, 1], np.array([cluster.area for cluster in clusters])
        if not (tall := heights >= SHORTEST_WRITING_PX).any():
            break
        usual_px = weighted_median(heights[tall], np.sqrt(areas[tall]))
        full = np.flatnonzero((heights >= _FULL_HEIGHT_SHARE * usual_px) & (heights < 2.6 * usual_px))
        row_of = _chained(boxes[full])
        found: list[list[Piece]] = [[] for _ in range(row_of.max() + 1)]
        left_over, full_boxes = [], boxes[full]
        own_row = dict(zip(full.tolist(), row_of.tolist(), strict=True))
        for index, cluster in enumerate(clusters):
            if index in own_row:
                found[own_row[index]].append(cluster)
            elif heights[index] < usual_px and (host := _host(boxes[index], full_boxes, usual_px)) is not None:
                found[row_of[host]].append(cluster)
            else:
                left_over.append(cluster)
        rows += found
        heights_px += [_row_height(full_boxes[row_of == row]) for row in range(len(found))]
        clusters = left_over
    return sorted(zip(rows, heights_px, strict=True), key=lambda row: sum(joined(row[0]).box[1::2]))


def _chained(boxes: Floats) -> Floats:
    """A row's number for each box, given from left to right. A row follows its latest boxes, so it may drift."""
    if len(boxes) <= 3:  # Perhaps one character, in parts above one another.
        gaps = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:]).max(axis=2)
        width, height = boxes[:, 2:].max(axis=0) - boxes[:, :2].min(axis=0)
        if gaps.max() < 0.2 * height < 0.34 * width:
            return np.zeros(len(boxes), int)
    bands = np.empty((len(boxes), 2))
    count, row_of = 0, []
    for _, top, _, bottom in boxes.tolist():
        tops, bottoms = bands[:count].T
        shared = (np.minimum(bottoms, bottom) - np.maximum(tops, top)) / np.minimum(bottoms - tops, bottom - top)
        if count and shared.max() > 0.35:
            row = int(shared.argmax())
            bands[row] += 0.4 * ((top, bottom) - bands[row])
        else:
            row, count = count, count + 1
            bands[row] = top, bottom
        row_of.append(row)
    return np.array(row_of)


def _row_height(boxes: Floats) -> float:
    return float(np.median(boxes[:, 3] - boxes[:, 1]))


def _host(box: Floats, others: Floats, usual_px: float) -> int | None:
    """The index of the full-sized box that a small one goes with."""
    across, down = np.maximum(others[:, :2] - box[2:], box[:2] - others[:, 2:]).clip(0).T / usual_px
    distances = 0.25 * across + 2 * down
    return int(distances.argmin()) if distances.min() < 1 else None


def _stacked(marks: list[Piece]) -> list[Piece]:
    pieces: list[Piece] = []
    for mark in sorted(marks, key=lambda mark: mark.box[0]):
        while pieces and _shared_width(pieces[-1].box, mark.box) > 0.75:
            mark = joined([pieces.pop(), mark])
        pieces.append(mark)
    return sorted(pieces, key=lambda piece: piece.box[0] + piece.box[2])


def _shared_width(one: Box, other: Box) -> float:
    return (min(one[2], other[2]) - max(one[0], other[0])) / min(one[2] - one[0], other[2] - other[0])
