"""The characters that are read, and the network's input."""

import cv2

from edgeglyph.arrays import Pixels

VOWELS = (*"ಅಆಇಈಉಊಋಎಏಐಒಓಔ", "ಅಂ", "ಅಃ")
CONSONANTS = tuple("ಕಖಗಘಙಚಛಜಝಞಟಠಡಢಣತಥದಧನಪಫಬಭಮಯರಲಳವಶಷಸಹ")
NUMERALS = tuple(map(chr, range(0x0CE6, 0x0CF0)))
KINDS = {"vowels": VOWELS, "consonants": CONSONANTS, "numerals": NUMERALS}
CHOICES = {"letters": VOWELS + CONSONANTS, **KINDS}
ALPHABET = VOWELS + CONSONANTS + NUMERALS

VIEW_SIZE = (40, 40)
INK_SIDE_PX = 36
_MOST_STRETCH = 4


def squared(ink: Pixels, side_px: int) -> Pixels:
    """Tight ink stretched to a square: a letter's proportions tell of its writer more than of the letter."""
    height, width = ink.shape
    longest = max(height, width)
    size = [max(1, min(side_px, _MOST_STRETCH * side_px * side // longest)) for side in (width, height)]
    if longest > side_px:
        ink = cv2.resize(ink, (min(width, size[0]), min(height, size[1])), interpolation=cv2.INTER_AREA)
    return cv2.resize(ink, size, interpolation=cv2.INTER_LINEAR)


def ink_view(ink: Pixels) -> Pixels:
    """Tight ink as the network takes it: light on black, with a margin."""
    square = squared(ink, INK_SIDE_PX)
    above, before = ((side - own) // 2 for side, own in zip(VIEW_SIZE, square.shape, strict=True))
    below, after = VIEW_SIZE[1] - above - len(square), VIEW_SIZE[0] - before - square.shape[1]
    view = cv2.copyMakeBorder(square, above, below, before, after, cv2.BORDER_CONSTANT, value=0)
    return cv2.normalize(view, view, 0, 255, cv2.NORM_MINMAX)
