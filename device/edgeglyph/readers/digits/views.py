"""The digit network's input. It is kept simple enough for a microcontroller to make with integers."""

import cv2

from edgeglyph.arrays import Box, Pixels

VIEW_SIZE = (24, 32)


def frame(ink: Box) -> Box:
    """The box to view a digit in. A narrow 1 gets as wide a box as the others."""
    left, top, right, bottom = ink
    height = (bottom - top) * 4 // 3
    width = max((right - left) * 4 // 3, height * 5 // 8)
    left, top = (left + right - width) // 2, (top + bottom - height) // 2
    return left, top, left + width, top + height


def cut_view(grey: Pixels, box: Box) -> Pixels:
    """A box that overlaps the picture, at the network's size and stretched to 0..255. The picture's edges repeat."""
    left, top, right, bottom = box
    height, width = grey.shape
    part = grey[max(top, 0) : bottom, max(left, 0) : right]
    if part.shape != (bottom - top, right - left):
        above, below, before, after = (max(0, side) for side in (-top, bottom - height, -left, right - width))
        part = cv2.copyMakeBorder(part, above, below, before, after, cv2.BORDER_REPLICATE)
    view = cv2.resize(part, VIEW_SIZE, interpolation=cv2.INTER_AREA if len(part) > VIEW_SIZE[1] else cv2.INTER_LINEAR)
    return cv2.normalize(view, view, 0, 255, cv2.NORM_MINMAX)
