"""The eight-neighbour fuzzy edge detector."""

import cv2
import numpy as np

from edgeglyph.arrays import Pixels

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def fuzzy_edges(grey: Pixels) -> Pixels:
    """How far each inner pixel is an edge, from 0 to 255.

    A neighbour is "white" to the degree of its level and "black" to the rest. There are eight rules, one for
    each direction: three adjacent neighbours are white AND the three opposite them are black. Within a side
    AND is the minimum; between sides it is max(0, a + b - 1), so that flat grey is no edge. OR is the maximum.
    """
    height, width = grey.shape
    ring = np.array([grey[row : row + height - 2, column : column + width - 2] for row, column in _RING + _RING[:6]])
    white = np.minimum(np.minimum(ring[0:8], ring[1:9]), ring[2:10])
    not_black = np.maximum(np.maximum(ring[4:12], ring[5:13]), ring[6:14])
    edges: Pixels = (np.maximum(white, not_black) - not_black).max(axis=0)
    return edges


def sharpness(grey: Pixels) -> float:
    """The typical strength of the edges, from 0 to 1, in a picture whose contrast is stretched."""
    edges = fuzzy_edges(grey)
    return cv2.norm(edges, cv2.NORM_L2SQR) / max(1.0, cv2.norm(edges, cv2.NORM_L1)) / 255
