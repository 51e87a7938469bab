"""Setting a registration's characters on a sheet, and the small print around them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Pixels
from edgeglyph_host.labels.examples import Box
from edgeglyph_host.synthetic.fonts import CAPITAL_PX, HEADROOM_PX, Font, FontLibrary, draw_word
from edgeglyph_host.synthetic.sheet import Colour, Sheet, clouds, grey, resize, tint
from edgeglyph_host.synthetic.texts import caption_text, made_up_word

_SMALL_PRINT_CHOICES = 1500


@dataclass(frozen=True)
class Lettering:
    font: Font
    colour: Colour
    gap: float
    """The space between groups, in character heights."""
    mark: str = " "
    """What stands in that space: nothing, "-", ".", "seals" or "emblem"."""
    embossed: bool = False
    uneven: bool = False
    """Groups differ in size, as a sign writer would make them."""


class Letterer:
    def __init__(self, fonts: FontLibrary) -> None:
        self.fonts = fonts
        self._small_print: dict[tuple[int, bool], Pixels] = {}

    def row(self, rng: random.Random, sheet: Sheet, text: str, room: Box, style: Lettering, widest: float) -> Box:
        """Centre `text` in `room`, each character at most `widest` of its height wide. Returns the box used."""
        ink, gaps = self._ink(rng, text, style)
        left, top, right, bottom = room
        height = bottom - top
        fullest = widest * (len(text.replace(" ", "")) + len(gaps) * style.gap * 1.5)
        width = min(right - left, fullest * height * sheet.height / sheet.width)
        left += (right - left - width) * rng.uniform(0.4, 0.6)
        for start, end in gaps:
            x0, x1 = left + width * start / ink.shape[1], left + width * end / ink.shape[1]
            self._mark(rng, sheet, (x0, top, x1, bottom), style)
        headroom = height * HEADROOM_PX / CAPITAL_PX
        ink = resize(ink, width * sheet.width, (height + 2 * headroom) * sheet.height)
        place = np.array([left, top - headroom, left + width, bottom + headroom])
        if style.embossed:
            shift = np.tile([rng.uniform(-1.6, 1.6) / sheet.width, rng.uniform(-2, 2) / sheet.height], 2)
            x0, y0, x1, y1 = place + shift
            sheet.stamp(ink, x0, y0, x1, y1, grey(rng.choice((0, 255))), rng.uniform(0.2, 0.6))
        if rng.random() < 0.12:
            wear = clouds(rng, ink.shape[1], ink.shape[0], rng.randint(8, 60), rng.randint(3, 16))
            ink = ink * np.minimum(1, wear * 2 + rng.uniform(0.1, 0.5))
        x0, y0, x1, y1 = place
        sheet.stamp(ink, x0, y0, x1, y1, style.colour)
        return left, top, left + width, bottom

    def small_print(self, rng: random.Random, sheet: Sheet, box: Box, colour: Colour, *, short: bool = False) -> None:
        """Words that are no part of the registration: a state, a dealer, a month."""
        key = rng.randrange(_SMALL_PRINT_CHOICES), short
        if key not in self._small_print:
            own = random.Random(key[0])
            font = own.choice(self.fonts.all)
            words = " ".join(made_up_word(own, own.randint(4, 9)) for _ in range(own.choice((1, 1, 2))))
            text = own.choice((made_up_word(own, own.randint(1, 3)), str(own.randint(10, 99)))) if short else words
            text = text.title() if not short and "a" in font.characters and own.random() < 0.45 else text.upper()
            ink = draw_word([font.glyph(character) for character in text], own.randint(2, 8))
            _, top, _, height = cv2.boundingRect(ink)
            self._small_print[key] = resize(ink[top : top + max(1, height)], min(160, ink.shape[1] / 2), 24)
        sheet.stamp(self._small_print[key], *box, colour)

    def caption(self, rng: random.Random, sheet: Sheet, box: Box) -> None:
        """A camera's name, date or time, or a maker's badge."""
        font = self.fonts.choose(rng, sign=3, plain=1)
        ink = draw_word([font.glyph(character) for character in caption_text(rng)], rng.randint(3, 9))
        ink = ink[HEADROOM_PX - 2 : HEADROOM_PX + CAPITAL_PX + 2]
        bright = rng.random() < 0.8
        if bright and rng.random() < 0.5:
            left, top, right, bottom = box
            side, above = (right - left) * rng.uniform(0.02, 0.1), (bottom - top) * rng.uniform(0.1, 0.4)
            sheet.box(left - side, top - above, right + side, bottom + above, grey(rng.choice((0, 0, 40))))
        elif rng.random() < 0.5:
            sheet.stamp(cv2.dilate(ink, np.ones((5, 5), np.uint8)), *box, grey(0 if bright else 255))
        sheet.stamp(ink, *box, grey(rng.uniform(200, 255) if bright else rng.uniform(0, 40)))

    def emblem(self, rng: random.Random, sheet: Sheet, box: Box, colour: Colour) -> None:
        """A blob that stands for a coat of arms, a state's outline or a picture."""
        window = np.outer(np.hanning(26)[1:-1], np.hanning(26)[1:-1]) ** 0.4
        shape = window * (0.5 + clouds(rng, 24, 24, rng.randint(2, 7), rng.randint(2, 7)))
        shading = 1 - rng.random() * clouds(rng, 24, 24, 6, 6)
        sheet.stamp(((shape > 0.55) * shading * 255).astype(np.uint8), *box, colour)

    def _ink(self, rng: random.Random, text: str, style: Lettering) -> tuple[Pixels, list[tuple[int, int]]]:
        """The row at the fonts' own size, and where its gaps start and end."""
        typical_px = style.font.glyph("8").shape[1]
        spacing_px = 1 + round(typical_px * rng.uniform(0.08, 0.32))
        narrowest_px = round(typical_px * rng.choice((0, 0.6, 1)))
        gap_px = spacing_px + round(style.gap * typical_px * 1.8)
        pieces: list[Pixels] = []
        gaps = []
        for group in text.split():
            if pieces:
                start = sum(piece.shape[1] for piece in pieces)
                gaps.append((start, start + gap_px))
                pieces.append(np.zeros((pieces[0].shape[0], gap_px), np.uint8))
            word = draw_word(self._glyphs(rng, group, style.font), spacing_px, narrowest_px)
            if style.uneven and len(group) < 3 and rng.random() < 0.5:
                shrink = rng.uniform(0.7, 0.9)
                matrix = np.array([[shrink, 0, 0], [0, shrink, (1 - shrink) * (HEADROOM_PX + CAPITAL_PX)]])
                word = cv2.warpAffine(word, matrix, (round(word.shape[1] * shrink) + 1, word.shape[0]))
            pieces.append(word)
        return _vary_weight(rng, np.hstack(pieces)), gaps

    def _glyphs(self, rng: random.Random, group: str, font: Font) -> Sequence[Pixels]:
        glyphs = []
        for character in group:
            if character in font.characters and rng.random() > 0.06:
                glyphs.append(font.glyph(character))
                continue
            # Real plate fonts differ from ours in a glyph here and there.
            other = self.fonts.choose(rng, real=1, plate_like=1)
            if character not in other.characters:
                other = rng.choice(self.fonts.having(character))
            glyph = other.glyph(character)
            stretch = font.glyph("8").shape[1] / other.glyph("8").shape[1]
            glyphs.append(resize(glyph, glyph.shape[1] * stretch, glyph.shape[0]))
        return glyphs

    def _mark(self, rng: random.Random, sheet: Sheet, gap: Box, style: Lettering) -> None:
        left, top, right, bottom = gap
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        if style.mark == "-":
            half = height * rng.uniform(0.03, 0.07)
            sheet.box(x - width * 0.25, y - half, x + width * 0.25, y + half, style.colour)
        elif style.mark == ".":
            sheet.disc(x, rng.choice((y, bottom - height * 0.08)), height * sheet.height * 0.06, style.colour)
        elif style.mark == "seals":
            radius_px = min(width * sheet.width * 0.38, height * sheet.height * 0.22)
            for side in (-1, 1):
                sheet.disc(x, y + side * height * 0.25, radius_px, tint(rng, 60, 220), rng.choice((-1, -1, 1, 2)))
        elif style.mark == "emblem":
            half = height * rng.uniform(0.18, 0.5)
            colour = style.colour if rng.random() < 0.3 else tint(rng, 50, 190, 60)
            self.emblem(rng, sheet, (left + width * 0.05, y - half, right - width * 0.05, y + half), colour)


def _vary_weight(rng: random.Random, ink: Pixels) -> Pixels:
    cover = cv2.countNonZero(ink) / (ink.shape[1] * CAPITAL_PX)
    if rng.random() < (0.8 if cover < 0.3 else 0.3 if cover < 0.48 else 0):
        return cv2.dilate(ink, np.ones((rng.randint(2, 3), rng.randint(1, 3)), np.uint8))
    if cover > 0.42 and rng.random() < 0.25:
        return cv2.erode(ink, np.ones((2, 2), np.uint8))
    return ink
