"""Lines of books and articles, as a renderer or a scanner gives them."""

import random
import string

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph.readers.text.recogniser import VIEW_HEIGHT_PX
from edgeglyph_host.synthetic import camera
from edgeglyph_host.synthetic.fonts import BASELINE_PX, CAPITAL_PX, LINE_PX, Font, FontLibrary
from edgeglyph_host.synthetic.phrases import running_text
from edgeglyph_host.synthetic.sheet import clouds, resize
from edgeglyph_host.synthetic.signs import font_for

_LIGATURES = {"ffi": "ﬃ", "ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ"}
_ROOM_PX = 12


class Typesetter:
    def __init__(self, fonts: FontLibrary) -> None:
        self._usual, self._all = fonts.for_print(), fonts.all

    def line(self, rng: random.Random, width: int) -> tuple[Pixels, str]:
        """A view for the reader of this width, and its text."""
        above, below = (CAPITAL_PX * rng.uniform(*shares) for shares in ((1.12, 1.55), (0.28, 0.55)))
        squeeze = rng.triangular(0.52, 1.1, 0.66)
        ink, text = self._set(rng, round(width * (above + below) / VIEW_HEIGHT_PX / squeeze))
        ink = np.pad(ink, ((_ROOM_PX, _ROOM_PX), (0, 0)))
        if rng.random() < 0.6:  # The tails of the line above, and the heads of the one below.
            own, leading = ink.copy(), round(CAPITAL_PX * rng.uniform(1.5, 1.9))
            np.maximum(ink[:-leading], np.roll(own, rng.randrange(400), 1)[leading:], out=ink[:-leading])
            np.maximum(ink[leading:], np.roll(own, rng.randrange(400), 1)[:-leading], out=ink[leading:])
        baseline = _ROOM_PX + BASELINE_PX
        if rng.random() < 0.05:
            ink[baseline + rng.randint(3, 14) :][: rng.randint(2, 3)] = 255
        slope = rng.gauss(0, 2.5) / ink.shape[1]
        matrix = np.array([[1, 0, 0], [slope, 1, above - baseline - slope * ink.shape[1] / 2]])
        ink = cv2.warpAffine(ink, matrix, (ink.shape[1], round(above + below)))
        page = _scanned(rng, ink) if rng.random() < 0.45 else _rendered(rng, ink)
        return resize(page, width, VIEW_HEIGHT_PX), text

    def _set(self, rng: random.Random, width: int) -> tuple[Pixels, str]:
        fonts = self._usual if rng.random() < 0.85 else self._all
        font, text = font_for(rng, fonts, running_text(rng, width // 20))
        loosening_px = rng.choice((0, rng.uniform(-4, 6), rng.uniform(-2, 12), rng.uniform(5, 35)))
        spacing_px = rng.uniform(-1.5, 3) if rng.random() < 0.1 else 0
        is_old = rng.random() < 0.2
        ink, end, words = np.zeros((LINE_PX, width), np.uint8), 0, list[str]()
        for word in text.split():
            if rng.random() < 0.06 and (other := font_for(rng, fonts, text))[1] == text:
                font = other[0]
            piece = _word(rng, font, word, spacing_px, is_old)
            if word[-1] not in string.digits and rng.random() < 0.04:
                piece, word = _with_script(rng, font, piece, word)
            gap_px = max(10, font.space_px(words[-1][-1], word[0]) + loosening_px + 2 * spacing_px) if words else 0
            start = end + round(gap_px or rng.uniform(2, 25))
            if start + piece.shape[1] <= width:
                end = start + piece.shape[1]
                ink[:, start:end] = piece
                words.append(word)
        return ink, " ".join(words)


def _with_script(rng: random.Random, font: Font, ink: Pixels, word: str) -> tuple[Pixels, str]:
    """A note's number before or after a word, or an index below it."""
    place = rng.choice(("before", "after", "after", "below"))
    note = rng.choice(("{}", "{}", "{},", "{}*", "{},2", "*") if place == "after" else ("{}",))
    note = note.format(int(30 ** rng.random()))
    small = resize(whole := font.line(note), 0.68 * whole.shape[1], 0.68 * LINE_PX)
    top = LINE_PX - len(small) if place == "below" else rng.randint(0, 5)
    script = np.pad(small, ((top, LINE_PX - top - len(small)), (3, 3)))
    return (np.hstack([script, ink]), note + word) if place == "before" else (np.hstack([ink, script]), word + note)


def _word(rng: random.Random, font: Font, word: str, spacing_px: float, is_old: bool) -> Pixels:
    """Old books leave a gap inside quotation marks and before tall punctuation, which is no space."""
    if is_old and len(word) > 2 and (cut := 1 if word[0] in "“‘" else -1 if word[-1] in ";:!?”" else 0):
        gap = np.zeros((LINE_PX, rng.randint(6, 18)), np.uint8)
        return np.hstack([font.line(word[:cut], spacing_px), gap, font.line(word[cut:], spacing_px)])
    for letters, ligature in _LIGATURES.items():
        if ligature in font.characters and not spacing_px and rng.random() < 0.7:
            word = word.replace(letters, ligature)
    return font.line(word, spacing_px)


def _rendered(rng: random.Random, ink: Pixels) -> Pixels:
    scale = rng.triangular(11, 36, 28) / CAPITAL_PX
    page = 255 - resize(ink, ink.shape[1] * scale, len(ink) * scale)
    if rng.random() < 0.3:
        blurred = cv2.GaussianBlur(page.astype(np.float32), (0, 0), rng.uniform(0.3, 1.6) * scale + 0.1)
        page = camera.develop(rng, blurred * rng.uniform(0.5, 0.8) + 40)
    return page if rng.random() < 0.95 else 255 - page


def _scanned(rng: random.Random, ink: Pixels) -> Pixels:
    """In black and white, with strokes that are broken or clogged."""
    scale = rng.uniform(18, 36) / CAPITAL_PX
    soft = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.6, 1.7))
    cover = resize(soft, ink.shape[1] * scale, len(ink) * scale).astype(np.float32) / max(1, soft.max())
    grain = cv2.GaussianBlur(camera.noise(rng, cover), (0, 0), rng.uniform(0.6, 1.3)) * rng.uniform(0, 0.4)
    pressure = clouds(rng, cover.shape[1], len(cover), rng.randint(2, 30), 2)
    page = (cover + grain * (0.3 + cover) < rng.uniform(0.18, 0.5) + 0.15 * pressure).astype(np.uint8) * 255
    for _ in range(rng.choice((0, 0, 0, 2, 6))):
        cv2.circle(page, (rng.randrange(page.shape[1]), rng.randrange(len(page))), rng.choice((0, 0, 1)), (0,), -1)
    return page
