"""Pieces into blocks of rows, in reading order."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from edgeglyph.readers.pages.pieces import Piece

Row = list[Piece]
Block = list[Row]
Run = tuple[list[Piece], list[float]]
"""Some rows' pieces, and the gutters between their columns."""

# All in heights of the page's usual letter.
_NARROWEST_GUTTER = 1.6
_NARROWEST_COLUMN = 13
"""Of the part that most of its rows fill."""
_MARGIN_GAP = 2.2
"""What sets a running head or foot apart from the columns."""
_LONGEST_OVERLAP = 5
"""Of two pieces in one row."""
_FEWEST_ROWS = 3


def blocks_of(pieces: Sequence[Piece], letter_px: float) -> list[Block]:
    """Columns are read one after the other. Tables and lists, whose columns are narrow, are read row by row."""
    blocks: list[Block] = []
    bands, plain = _bands(pieces), []
    for run, gutters in _joined_around_insets(_runs_of_bands(bands, letter_px), letter_px):
        if not gutters:
            plain += run
            continue
        blocks += _paragraphs(plain)
        plain = []
        for column in _columns(run, gutters):
            blocks += blocks_of(column, letter_px)
    return blocks + _paragraphs(plain)


def _columns(pieces: list[Piece], gutters: list[float]) -> list[list[Piece]]:
    limits = itertools.pairwise([-np.inf, *gutters, np.inf])
    return [[piece for piece in pieces if left < piece.box[0] <= right] for left, right in limits]


def _joined_around_insets(runs: Iterable[Run], letter_px: float) -> Iterator[Run]:
    """Columns flow around a caption or a quotation that lies across their gutter, and it is read after them."""
    joined: Run = [], []
    insets: dict[Piece, None] = {}
    for run in runs:
        above, below = _columns(*joined), _columns(*run)
        gutters = min(joined[1], run[1], key=len)
        across = [any(piece.box[0] < x < piece.box[2] for piece in each for x in gutters) for each in above + below]
        outer = 0, len(above) - 1, len(above), -1
        if (
            gutters
            and (insets or any(across))
            and not any(across[index] for index in outer)
            and all(_flows_into(above[side], below[side], letter_px) for side in (0, -1))
        ):
            insets |= dict.fromkeys(itertools.chain(*itertools.compress(above + below, across)))
            joined = [piece for piece in joined[0] + run[0] if piece not in insets], gutters
        else:
            yield from (joined, (list(insets), []))
            joined, insets = run, {}
    yield from (joined, (list(insets), []))


def _flows_into(above: list[Piece], below: list[Piece], letter_px: float) -> bool:
    if not (above and below):
        return False
    return min(piece.box[1] for piece in below) - max(piece.box[3] for piece in above) < _MARGIN_GAP * letter_px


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


def _runs_of_bands(bands: list[list[Piece]], letter_px: float) -> Iterator[Run]:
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
    ends = np.empty((len(pieces), 3))  # Each row's last level, the height of its letters, and how far it reaches.
    for piece in sorted(pieces, key=lambda piece: piece.box[0]):
        order = np.argsort(piece.letters[:, 0])
        entry, end = (float(np.mean(piece.letters[part, 1::2])) for part in (order[:6], order[-6:]))
        levels, heights, rights = ends[: len(rows)].T
        offsets = abs(levels - entry) / np.minimum(2 * piece.letter_px, heights).clip(piece.letter_px / 2)
        offsets[np.minimum(rights, piece.box[2]) - piece.box[0] > _LONGEST_OVERLAP * piece.letter_px] = np.inf
        if not rows or offsets.min() > 1:
            ends[len(rows)] = end, piece.letter_px, piece.box[2]
            rows.append([piece])
        else:
            rows[offsets.argmin()].append(piece)
            if len(piece.letters) > 2:
                ends[offsets.argmin()] = end, piece.letter_px, piece.box[2]
    return sorted(rows, key=lambda row: max(row, key=lambda piece: len(piece.letters)).middle_px)
