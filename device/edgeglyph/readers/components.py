"""The connected parts of a mask."""

import cv2

from edgeglyph.arrays import Pixels


def components(mask: Pixels) -> tuple[int, Pixels, Pixels, Pixels]:
    """As cv2.connectedComponentsWithStats, whose default algorithm takes half as long again."""
    return cv2.connectedComponentsWithStatsWithAlgorithm(mask, 8, cv2.CV_32S, cv2.CCL_BBDT)
