"""Removing a page's ruled lines."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.components import components

_COLUMNS = 500


@dataclass(frozen=True)
class Ruling:
    """How to tell a ruled line from a stroke."""

    shortest_share: float = 0.4
    """Of the picture's side."""
    slenderness: float = 60
    """The least length, in the line's own thicknesses."""
    pieces: int = 20
    """A line is straight in each of this many parts of the side."""
    may_have_gaps: bool = True
    among_bars: bool = False
    """The writing has long, straight strokes of its own, so a line's strength and company count too."""


UNDER_CHARACTERS = Ruling()
UNDER_MATHS = Ruling(slenderness=25, among_bars=True)
IN_CLOSE_UP = Ruling(shortest_share=0.95, slenderness=12, pieces=3, may_have_gaps=False)


def without_rules(strength: Pixels, floor: int, ruling: Ruling) -> Pixels:
    """Level ink less its long, thin lines both ways. Strokes that cross a line stay whole."""
    across = _without_level_rules(strength, floor, ruling)
    return cv2.transpose(_without_level_rules(cv2.transpose(across), floor, ruling))


def _without_level_rules(strength: Pixels, floor: int, ruling: Ruling) -> Pixels:
    # Lines are thickened, and found piece by piece, since perspective and curled paper bend them.
    # They change slowly along their length, so some of the columns will do.
    step = 1 + strength.shape[1] // _COLUMNS
    thick = cv2.erode(cv2.dilate(strength, np.ones((3, 3), np.uint8)), np.ones((1, step), np.uint8))
    thick = np.ascontiguousarray(thick[:, step // 2 :: step])
    width = thick.shape[1]
    piece = np.ones((1, max(width // ruling.pieces, 15) | 1), np.uint8)
    lines = cv2.morphologyEx(thick, cv2.MORPH_OPEN, piece)
    found = (lines > floor // 2).view(np.uint8)
    if not found.any():
        return strength
    mended = cv2.morphologyEx(found, cv2.MORPH_CLOSE, piece) if ruling.may_have_gaps else found
    _, labels, stats, _ = components(mended)
    lengths = stats[:, cv2.CC_STAT_WIDTH]
    thicknesses = np.maximum(1, stats[:, cv2.CC_STAT_AREA] / np.maximum(1, lengths) - 3)
    slender = step * lengths > ruling.slenderness * thicknesses
    ruled = slender & (lengths >= ruling.shortest_share * width)
    ruled[0] = False
    may_be_rules = np.ones_like(ruled)
    if ruling.among_bars and ruled.any():
        levels = np.full(len(stats), 255.0)
        for label in np.flatnonzero(slender[1:]) + 1:
            left, top, length, height, _ = stats[label]
            part = np.s_[top : top + height, left : left + length]
            levels[label] = np.median((thick[part] * (labels[part] == label)).max(axis=0))
        may_be_rules = _unlike_bars(ruled, lengths / width, levels / np.quantile(thick[thick > floor // 2], 0.97))
        if (ruled & may_be_rules).any():  # A bar that lies along a rule keeps what it has more.
            lines = np.minimum(lines, np.uint8(min(255, 1.3 * np.quantile(levels[ruled & may_be_rules], 0.8))))
    if (ruled & may_be_rules).sum() > 2:  # On ruled paper, light and wear break some lines into shorter ones.
        ruled[1:] |= (slender & (lengths > 2 * piece.size))[1:]
    ruled &= may_be_rules
    if not ruled.any():
        return strength
    lines *= ruled.view(np.uint8)[labels]
    # A stroke that runs along a line is stronger than the line is further on.
    far = np.ones((1, min(4 * piece.size, width // 2) | 1), np.uint8)
    lines = cv2.min(lines, cv2.morphologyEx(cv2.dilate(lines, np.ones((7, 1), np.uint8)), cv2.MORPH_OPEN, far))
    lines = cv2.resize(cv2.convertScaleAbs(lines, alpha=1.15), strength.shape[::-1], interpolation=cv2.INTER_LINEAR)
    bridge = np.ones((round(np.median(thicknesses[ruled])) + 5 | 1, 3), np.uint8)
    return cv2.min(strength, cv2.morphologyEx(cv2.subtract(strength, lines), cv2.MORPH_CLOSE, bridge))


def _unlike_bars(long: NDArray[np.bool_], length_shares: Floats, strength_shares: Floats) -> NDArray[np.bool_]:
    """Lines that are fainter than the pen, or that cross the page in company."""
    crossing = long & (length_shares > 0.97)
    nearly = long & (length_shares > 0.7) & (length_shares > 0.9 * length_shares[long].max())
    faint = strength_shares < np.where(length_shares > 0.85, 0.75, 0.55)
    return np.asarray(faint | (crossing & (crossing.sum() > 1)) | (nearly & (nearly.sum() > 5)))
