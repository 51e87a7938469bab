"""Where the digits of one row are, and the signs between them."""

from .ink import Blob, find_blobs

_LOWEST_DIGIT_PX = 8


def meter_cells(width: int, height: int, count: int) -> list[str | tuple[int, ...]]:
    """As `written_row` gives them."""
    return [(index * width // count, 0, (index + 1) * width // count, height) for index in range(count)]


def written_row(pixels: bytearray, width: int, height: int) -> list[str | tuple[int, ...]]:
    """From left to right: a box (left, top, right, bottom) to view each digit in, or a point, a minus or a space."""
    # What crosses the whole region is a ruled line or a frame.
    blobs = [blob for blob in find_blobs(pixels, width, height) if blob.area > 2 and blob.width < width - 1]
    if not blobs:
        return []
    blobs = _characters(blobs)
    main = max(blobs, key=lambda blob: blob.area * min(blob.height, 4 * blob.width))
    if main.height < _LOWEST_DIGIT_PX:
        return []
    blobs = [blob for blob in blobs if blob.top < main.bottom + main.height // 4 and blob.bottom > main.top]
    digits = [blob for blob in blobs if 2 * blob.height >= main.height]
    row: list[str | tuple[int, ...]] = []
    end = None
    for blob in blobs:
        found: list[str | tuple[int, ...]] = _boxes(blob) if blob in digits else _sign(blob, digits)
        if found:
            row += [" "] if end is not None and blob.left - end > main.height else []
            row += found
            end = blob.right
    return row


def _characters(blobs: list[Blob]) -> list[Blob]:
    """Joins the strokes that lie above one another, and sorts from left to right."""
    joined: list[Blob] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        for other in joined:
            overlap = min(blob.right, other.right) - max(blob.left, other.left)
            gap = max(blob.top, other.top) - min(blob.bottom, other.bottom)
            if 2 * overlap > min(blob.width, other.width) and 3 * gap < max(other.height, other.width):
                other.absorb(blob)
                break
        else:
            joined.append(blob)
    return sorted(joined, key=lambda blob: blob.left + blob.right)


def _boxes(ink: Blob) -> list[str | tuple[int, ...]]:
    """With the margins that the network learnt. Ink too wide for one digit is cut evenly."""
    count = 1 if 10 * ink.width < 14 * ink.height else (10 * ink.width + 4 * ink.height) // (8 * ink.height)
    height = ink.height * 4 // 3
    width = max(ink.width // count * 4 // 3, height * 5 // 8)
    top = (ink.top + ink.bottom - height) // 2
    lefts = [ink.left + ((2 * index + 1) * ink.width // count - width) // 2 for index in range(count)]
    return [(left, top, left + width, top + height) for left in lefts]


def _sign(mark: Blob, digits: list[Blob]) -> list[str | tuple[int, ...]]:
    """A sign stands just before a digit, and is no thinner than a fair part of its stroke."""
    for digit in digits:
        if digit.left + digit.right > mark.left + mark.right:
            level_percent = 50 * (mark.top + mark.bottom - 2 * digit.top) // digit.height
            if mark.area * 150 < digit.height**2 or 4 * (digit.left - mark.right) > 3 * digit.height:
                break
            if 25 < level_percent < 75 and 2 * mark.width > 3 * mark.height and 5 * mark.width > digit.height:
                return ["-"]
            if level_percent >= 75 and 3 * mark.width < digit.height:
                return ["."]
            break
    return []
