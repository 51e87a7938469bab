"""The digit network's input, made with integers. edgeglyph.readers.digits.views does the same on a computer."""

from array import array

import micropython
from micropython import const

from .settings import VIEW_HEIGHT, VIEW_WIDTH

_LEAST_CONTRAST = const(8)


def cut_view(pixels: bytearray, width: int, height: int, box: tuple[int, ...], view: memoryview) -> bool:
    """Resamples the box, and stretches it to all of int8. Returns False if it is blank."""
    left, top, right, bottom = box
    _resample(pixels, width, _spans(left, right, VIEW_WIDTH, width), _spans(top, bottom, VIEW_HEIGHT, height), view)
    return _stretch(view)


def _spans(start: int, end: int, count: int, size: int) -> "array[int]":
    """For each pixel of the view, the first and one past the last that it averages. The picture's edges repeat."""
    spans = array("H")
    for index in range(count):
        first = min(max(start + index * (end - start) // count, 0), size - 1)
        spans.append(first)
        spans.append(min(max(start + (index + 1) * (end - start) // count, first + 1), size))
    return spans


@micropython.viper
def _resample(picture, width: int, column_spans, row_spans, view):
    pixels = ptr8(picture)
    columns = ptr16(column_spans)
    rows = ptr16(row_spans)
    means = ptr8(view)
    index = 0
    for row in range(0, int(len(row_spans)), 2):
        for column in range(0, int(len(column_spans)), 2):
            total = 0
            for y in range(rows[row], rows[row + 1]):
                for x in range(columns[column], columns[column + 1]):
                    total += pixels[y * width + x]
            means[index] = total // ((rows[row + 1] - rows[row]) * (columns[column + 1] - columns[column]))
            index += 1


@micropython.viper
def _stretch(view) -> bool:
    values = ptr8(view)
    size = int(len(view))
    lowest = 255
    highest = 0
    for index in range(size):
        if values[index] < lowest:
            lowest = values[index]
        if values[index] > highest:
            highest = values[index]
    if highest - lowest < _LEAST_CONTRAST:
        return False
    for index in range(size):
        values[index] = ((values[index] - lowest) * 255 // (highest - lowest)) ^ 0x80
    return True
