"""Pieces into blocks of rows, in reading order."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from edgeglyph.readers.pages.pieces import Piece

Row = list[Piece]
Block = list[Row]

# All in heights of the page's usual letter.
_NARROWEST_GUTTER = 1.6
_NARROWEST_COLUMN = 13
"""Of the part that most of its rows fill."""
_MARGIN_GAP = 2.2
"""What sets a running head or foot apart from the columns."""
_FEWEST_ROWS = 3


def blocks_of(pieces: Sequence[Piece], letter_px: float) -> list[Block]:
    """Columns are read one after the other. Tables and lists, whose columns are narrow, are read row by row."""
    blocks: list[Block] = []
    bands, plain = _bands(pieces), []
    for run, gutters in _runs_of_bands(bands, letter_px):
        if not gutters:
            plain += run
            continue
        blocks += _paragraphs(plain)
        plain = []
        for left, right in itertools.pairwise([-np.inf, *gutters, np.inf]):
            blocks += blocks_of([piece for piece in run if left < piece.box[0] <= right], letter_px)
    return blocks + _paragraphs(plain)


def _bands(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Groups that level cuts separate."""
    bands: list[list[Piece]] = []
    bottom = -np.inf
    for piece in sorted(pieces, key=lambda piece: piece.middle_px - piece.letter_px / 2):
        if piece.middle_px - piece.letter_px / 2 > bottom:
            bands.append([])
        bands[-1].append(piece)
        bottom = max(bottom, piece.middle_px + piece.letter_px / 2)
    return bands


def _runs_of_bands(bands: list[list[Piece]], letter_px: float) -> Iterator[tuple[list[Piece], list[float]]]:
    """Each longest run of bands that share gutters between columns, with those; and the bands between, with none."""
    if not bands:
        return
    cell_px = letter_px / 4
    inked = np.zeros((len(bands), int(max(piece.box[2] for band in bands for piece in band) / cell_px) + 2), np.int32)
    for counts, band in zip(inked, bands, strict=True):
        for piece in (each for each in band if len(each.letters) > 2):  # Dirt does not close a gutter.
            counts[int(piece.box[0] / cell_px) : int(piece.box[2] / cell_px) + 1] += 1
    spans = np.array([(min(piece.box[1] for piece in band), max(piece.box[3] for piece in band)) for band in bands])
    is_apart = spans[1:, 0] - spans[:-1, 1] > _MARGIN_GAP * letter_px
    is_one_row = inked.max(axis=1) <= 1
    has_head, has_foot = (len(bands) > 2 and bool(is_apart[end] and is_one_row[end]) for end in (0, -1))
    first = 0
    while first < len(bands):
        last, gutters = first, list[int]()
        counts = np.zeros_like(inked[0])
        for end in range(first, len(bands) - has_foot if first or not has_head else 0):
            counts += inked[end]
            strips = _strips(counts)
            found = _gutters(strips, counts)
            # Columns go on for as long as their gutters do, even where later rows alone would not show them.
            if gutters and len(found) < len(gutters) and not counts[gutters].any():
                last = end
            elif found:
                last, gutters = end, found
            elif gutters or (len(strips) < 2 and (end > first + 8 or (counts > 0).mean() > 0.6)):
                break
        yield [piece for band in bands[first : last + 1] for piece in band], [gutter * cell_px for gutter in gutters]
        first = last + 1


def _strips(counts: NDArray[np.int32]) -> list[tuple[int, int]]:
    cells = np.flatnonzero(counts)
    if not len(cells):
        return []
    breaks = np.flatnonzero(np.diff(cells) > 4 * _NARROWEST_GUTTER - 1)
    return list(zip(cells[np.append(0, breaks + 1)].tolist(), cells[np.append(breaks, -1)].tolist(), strict=True))


def _gutters(strips: list[tuple[int, int]], counts: NDArray[np.int32]) -> list[int]:
    """A narrow strip, such as a list's numbers, belongs to the column on its right."""
    filled = ((counts[start : end + 1] > counts[start : end + 1].max() / 2).sum() for start, end in strips)
    columns = [strip for strip, cells in zip(strips, filled, strict=True) if cells > 4 * _NARROWEST_COLUMN]
    rows = sorted(counts[start:end].max() for start, end in columns)
    if len(columns) < 2 or rows[-1] < _FEWEST_ROWS or rows[-2] < 2 or len(strips) > 2 * len(columns):
        return []
    return [next(start for start, _ in strips if start > end) - 3 for _, end in columns[:-1]]


def _paragraphs(pieces: Sequence[Piece]) -> list[Block]:
    rows = _rows(pieces)
    if not rows:
        return []
    mains = [max(row, key=lambda piece: len(piece.letters)) for row in rows]
    steps = np.diff([piece.middle_px for piece in mains])
    usual_step = np.median(steps) if len(steps) > 2 else 3 * mains[0].letter_px
    blocks = [[rows[0]]]
    for (above, row), step, main in zip(itertools.pairwise(rows), steps, mains[1:], strict=True):
        is_indented = row[0].box[0] > above[0].box[0] + main.letter_px
        follows_short_row = above[-1].box[2] < row[-1].box[2] - 2 * main.letter_px
        if step > 1.4 * usual_step or (is_indented and follows_short_row):
            blocks.append([])
        blocks[-1].append(row)
    return blocks


def _rows(pieces: Sequence[Piece]) -> list[Row]:
    """Each piece joins the row whose last piece it follows most nearly in line, so that rows may slope or bend."""
    rows: list[Row] = []
    ends = np.empty((len(pieces), 2))  # Each row's last level, and the height of its letters.
    for piece in sorted(pieces, key=lambda piece: piece.box[0]):
        order = np.argsort(piece.letters[:, 0])
        entry, end = (float(np.mean(piece.letters[part, 1::2])) for part in (order[:6], order[-6:]))
        offsets = abs(ends[: len(rows), 0] - entry) / np.minimum(2 * piece.letter_px, ends[: len(rows), 1]).clip(
            piece.letter_px / 2
        )
        if not rows or offsets.min() > 1:
            ends[len(rows)] = end, piece.letter_px
            rows.append([piece])
        else:
            rows[offsets.argmin()].append(piece)
            if len(piece.letters) > 2:
                ends[offsets.argmin()] = end, piece.letter_px
    return sorted(rows, key=lambda row: max(row, key=lambda piece: len(piece.letters)).middle_px)
