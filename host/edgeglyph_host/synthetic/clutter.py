"""What looks like ink in pictures without writing."""

from collections.abc import Sequence

from edgeglyph.arrays import Pixels
from edgeglyph.readers.paper.ink import find_ink
from edgeglyph.readers.paper.rows import Page


def stray_marks(scenes: Sequence[Pixels]) -> list[Pixels]:
    """Their tight ink. Plain upright strokes are left out, since they are as good a 1 as any."""
    marks = []
    for scene in scenes:
        page = Page(find_ink(scene))
        inks = (page.cut(piece) for row in page.rows for piece in row.pieces if piece.height_px >= 12)
        marks += [ink for ink in inks if 0.4 < ink.shape[1] / len(ink) < 3]
    return marks
