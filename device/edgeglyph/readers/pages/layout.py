"""From a page's pixels to the places of its lines, in reading order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.errors import PictureError
from edgeglyph.readers.pages.columns import blocks_of
from edgeglyph.readers.pages.layers import Layers, inside_any, split_layers
from edgeglyph.readers.pages.lines import Cut, cuts_of
from edgeglyph.readers.pages.pieces import Piece, find_pieces
from edgeglyph.readers.pages.turning import lines_deg, turned
from edgeglyph.readers.quads import bounds
from edgeglyph.readers.text.ribbons import Ribbon

MAX_LETTERS = 150_000
"""A broadsheet newspaper's page has about 50,000."""
_SLIGHT_TILT_DEG, _OTHER_WAY_DEG = 0.45, 20
_CLEAR_AGREEMENT = 0.3


@dataclass(frozen=True)
class Layout:
    layers: Layers
    degrees: float
    to_page: Floats
    """(2, 3), from places in the layers to places on the page."""

    @classmethod
    def of(cls, grey: Pixels) -> Self:
        layers = split_layers(grey)
        if len(layers.letters) > MAX_LETTERS:
            raise PictureError(f"more than {MAX_LETTERS} marks: this is noise, or too much for one page")
        layout, degrees = cls(layers, 0, np.eye(2, 3)), lines_deg(layers.letters, layers.letter_px)
        return layout.turned(degrees) if abs(degrees) > _SLIGHT_TILT_DEG else layout

    def of_the_rest(self, read: Sequence[Ribbon]) -> Self | None:
        """The layout of what has not been read, if it is text that runs another way."""
        layers = self.layers
        rest = layers.letters[~inside_any(layers.letters, np.array([bounds(each.polygon) for each in read]))]
        degrees = lines_deg(rest, layers.letter_px, _CLEAR_AGREEMENT)
        if abs(degrees) < _OTHER_WAY_DEG:
            return None
        erased = layers.foreground.copy()
        for ribbon in read:
            cv2.fillPoly(erased, [ribbon.polygon.astype(np.int32)], (255,))
        left, top, right, bottom = (
            np.add(bounds(rest.reshape(-1, 2)), np.repeat([-2, 2], 2) * layers.letter_px).clip(0).astype(int)
        )
        part = replace(layers, foreground=erased[top:bottom, left:right])
        return type(self)(part, self.degrees, self.to_page @ [[1, 0, left], [0, 1, top], [0, 0, 1]]).turned(degrees)

    def turned(self, degrees: float) -> Self:
        level, back = turned(self.layers.foreground, degrees)
        return type(self)(split_layers(level), self.degrees + degrees, self.to_page @ np.vstack([back, [0, 0, 1]]))

    def on_page(self, points: Floats) -> Floats:
        return np.asarray(points @ self.to_page[:, :2].T + self.to_page[:, 2])

    @cached_property
    def pieces(self) -> list[Piece]:
        return find_pieces(self.layers.letters, self.layers.letter_px)

    @cached_property
    def blocks(self) -> list[list[list[Cut]]]:
        """The rows of each block, and the cuts of each row."""
        return [[cuts_of(row, self.layers) for row in block] for block in blocks_of(self.pieces, self.layers.letter_px)]
