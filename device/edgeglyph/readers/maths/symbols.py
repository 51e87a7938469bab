"""From the symbol network's cells to symbols."""

import heapq
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.engines.network import Network
from edgeglyph.readers.maths.cells import CELL_PX, CLASSES, NO_SYMBOL, Indices, at_cells, ink_cells, neighbours
from edgeglyph.readers.maths.expression import TOKENS
from edgeglyph.readers.maths.pairs import log_chances
from edgeglyph.readers.maths.views import View

_SURE_LINK = 3.5
_AGREEMENT_WEIGHT = 0.25


@dataclass(frozen=True)
class Symbols:
    boxes: Floats
    """(n, 4): left, top, right and bottom of the ink, on the page."""
    logits: Floats
    """(n, CLASSES)"""

    @property
    def tokens(self) -> list[str]:
        return [TOKENS[label] for label in self.logits[:, :NO_SYMBOL].argmax(axis=1).tolist()]

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: Indices) -> "Symbols":
        return Symbols(self.boxes[chosen], self.logits[chosen])


def symbol_height(tokens: Sequence[str], boxes: Floats) -> float:
    """The median of the letters and digits, or else of everything's longer side."""
    sizes = (boxes[:, 2:] - boxes[:, :2]).tolist()
    heights = [size[1] for token, size in zip(tokens, sizes, strict=True) if token.isalnum()]
    return max(1e-3, float(statistics.median(heights or map(max, sizes))))


class Cells:
    """One view's ink cells, in pieces that surely belong together."""

    def __init__(self, network: Network, view: View) -> None:
        self._view = view
        rows, columns = ink_cells(view.pixels)
        output = network.values(at_cells(network.invoke(network.counts(view.pixels)[..., None]), rows, columns))
        near = neighbours(rows, columns)
        cells, offsets = np.nonzero(near >= 0)
        others = near[cells, offsets]
        links = (output[cells, CLASSES + offsets] + output[others, -1 - offsets]) / 2
        touching = np.maximum(abs(rows[cells] - rows[others]), abs(columns[cells] - columns[others])) == 1
        sure = touching & (links > _SURE_LINK)
        self._pieces = pieces = _connected(len(rows), cells[sure], others[sure])
        across = pieces[cells] < pieces[others]
        pairs, which = np.unique(pieces[cells[across]] * len(rows) + pieces[others[across]], return_inverse=True)
        self._pairs = np.stack(np.divmod(pairs, len(rows)))
        self._logits, self._link_counts = output[:, :CLASSES], np.bincount(which)
        # Pieces that take themselves for different symbols need a firmer link, or one of them would be lost.
        chances = np.exp(log_chances(_by_group(np.add, self._logits, pieces) / np.bincount(pieces)[:, None]))
        agreement = np.log(chances[self._pairs].prod(axis=0).sum(axis=1).clip(0.0025))
        self._link_sums = np.bincount(which, links[across]) + _AGREEMENT_WEIGHT * agreement * self._link_counts
        self._corners = _corners(view.pixels, rows, columns)
        piece_map = np.zeros((len(view.pixels) // CELL_PX, view.pixels.shape[1] // CELL_PX), np.float32)
        piece_map[rows, columns] = pieces + 1
        self._piece_map = np.where(piece_map > 0, piece_map, cv2.dilate(piece_map, np.ones((3, 3)))).astype(np.intp) - 1

    def grouped(self, floor: float) -> Indices:
        """Each piece's symbol. The two groups with the best mean link join, while that is above `floor`."""
        groups = np.arange(self._pieces.max() + 1)
        links: list[dict[int, tuple[float, int]]] = [{} for _ in groups]
        queue: list[tuple[float, int, int, int]] = []
        for (first, second), total, count in zip(
            self._pairs.T.tolist(), self._link_sums.tolist(), self._link_counts.tolist(), strict=True
        ):
            links[first][second] = links[second][first] = total, count
            heapq.heappush(queue, (-total / count, count, first, second))
        while queue and -queue[0][0] > floor:
            _, count, kept, gone = heapq.heappop(queue)
            if links[kept].get(gone, (0, 0))[1] != count:  # One of them has joined another since.
                continue
            groups[groups == gone] = kept
            for other, (total, count) in links[gone].items():
                del links[other][gone]
                if other != kept:
                    own_total, own_count = links[kept].get(other, (0, 0))
                    total, count = links[kept][other] = links[other][kept] = total + own_total, count + own_count
                    heapq.heappush(queue, (-total / count, count, kept, other))
            links[gone] = {}
        return np.unique(groups, return_inverse=True)[1]

    def symbols(self, groups: Indices, other_looks: Sequence["Cells"] = ()) -> Symbols:
        """Other looks at the same page add their votes on what each symbol is."""
        owners, logits = [groups[self._pieces]], [self._logits]
        for other in other_looks:
            pieces = self._pieces_at(other._view.on_page(other._corners * (1, 1, -1, -1)))
            owners.append(groups[pieces[pieces >= 0]])
            logits.append(other._logits[pieces >= 0])
        voters = np.concatenate(owners)
        means = _by_group(np.add, np.concatenate(logits), voters) / np.bincount(voters)[:, None]
        boxes = self._view.on_page(_by_group(np.minimum, self._corners, owners[0]) * (1, 1, -1, -1))
        return Symbols(boxes, means)

    def _pieces_at(self, boxes: Floats) -> Indices:
        columns, rows = (self._view.from_page((boxes[:, :2] + boxes[:, 2:]) / 2) // CELL_PX).astype(np.intp).T
        height, width = self._piece_map.shape
        return np.asarray(self._piece_map[rows.clip(0, height - 1), columns.clip(0, width - 1)])


def _connected(count: int, firsts: Indices, seconds: Indices) -> Indices:
    """Labels from 0 for the parts of a graph whose every edge is listed both ways."""
    labels = np.arange(count)
    while (labels[firsts] != labels[seconds]).any():
        np.minimum.at(labels, labels[firsts], labels[seconds])
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return np.unique(labels, return_inverse=True)[1]


def _by_group(combine: np.ufunc, values: Floats, groups: Indices) -> Floats:
    order = np.argsort(groups)
    return np.asarray(combine.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1))))


def _corners(view: Pixels, rows: Indices, columns: Indices) -> Floats:
    """For each cell its ink's left and top, and minus its right and bottom."""
    inked = view.reshape(len(view) // CELL_PX, CELL_PX, -1, CELL_PX)[rows, :, columns] > 0
    axes: list[tuple[Pixels, Indices]] = [(inked.max(axis=1), columns), (inked.max(axis=2), rows)]
    starts = [CELL_PX * cells + ink.argmax(axis=1) for ink, cells in axes]
    ends = [CELL_PX * (cells + 1) - ink[:, ::-1].argmax(axis=1) for ink, cells in axes]
    return np.stack([*starts, *np.negative(ends)], axis=1).astype(np.float32)
