"""Flat plates in the main national styles."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edgeglyph.arrays import Pixels, Quad
from edgeglyph.readers.quads import bounds, box_quad
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.examples import Box
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.lettering import Letterer, Lettering
from edgeglyph_host.synthetic.sheet import Colour, Sheet, clouds, grey, texture, tint
from edgeglyph_host.synthetic.texts import Registrations

_BLUE = (10, 55, 160)
_YELLOW = (240, 195, 30)


@dataclass(frozen=True)
class FlatPlate:
    pixels: Pixels
    text: str
    text_view: Quad
    """The view that frames the registration best, in this picture's pixels."""


class PlateDrawer:
    def __init__(
        self,
        fonts: FontLibrary,
        photos: Sequence[Pixels] = (),
        extra_shares: Mapping[str, float] | None = None,
        *,
        in_colour: bool = False,
    ) -> None:
        """`photos` (grey) lend their texture to printed backgrounds."""
        if missing := [character for character in extra_shares or () if not fonts.having(character)]:
            raise DataError(f"no font has {' '.join(missing)}; install one (fonts-dejavu-core) or pass --fonts")
        self.letterer = Letterer(fonts)
        self._fonts = fonts
        self._photos = photos
        self._texts = Registrations(extra_shares or {})
        self._in_colour = in_colour

    def draw(self, rng: random.Random) -> FlatPlate:
        styles = (self.european, self.american, self.indian, self.banded, self.two_rows)
        return rng.choices(styles, (20, 32, 19, 9, 20))[0](rng)

    def european(self, rng: random.Random, text: str | None = None) -> FlatPlate:
        text = text or self._texts.choose(rng, "europe" if rng.random() < 0.8 else None, free_share=0.15)
        sheet, ink = self._blank(rng, 272, rng.uniform(4.0, 4.8), dark_share=0.06)
        left, right = rng.uniform(0.02, 0.06), 1 - rng.uniform(0.02, 0.06)
        band = rng.uniform(0.07, 0.1)
        if rng.random() < 0.8:
            self._country_band(rng, sheet, 0, band, _BLUE if rng.random() < 0.85 else tint(rng, 120, 230))
            left = band + rng.uniform(0.012, 0.05)
            if rng.random() < 0.15:
                self._country_band(rng, sheet, 1 - band, 1, _BLUE)
                right = 1 - left
        bottom = rng.uniform(0.76, 0.89)
        if bottom < 0.81:
            sheet.box(0, 0.9, 1, 1, tint(rng, 0, 60))
            self.letterer.small_print(rng, sheet, (0.25, 0.91, 0.75, 0.99), tint(rng, 150, 255))
        font = self._fonts.choose(rng, real=55, plate_like=35, sign=10)
        mark = rng.choice((" ", " ", " ", " ", "-", "-", "emblem", "emblem", "seals", "."))
        style = Lettering(font, ink, rng.uniform(0.12 if mark == " " else 0.3, 0.6), mark, rng.random() < 0.3)
        used = self.letterer.row(rng, sheet, text, (left, rng.uniform(0.1, 0.19), right, bottom), style, 0.78)
        self._screws(rng, sheet, 0.25, rng.uniform(0.1, 0.6))
        return self._finish(rng, sheet, ink, text, [used])

    def american(self, rng: random.Random) -> FlatPlate:
        text = self._texts.choose(rng, rng.choice(("us",) * 8 + ("ca", "mx", "au")), free_share=0.25)
        text = text.replace(" ", "") if rng.random() < 0.2 else text
        sheet, ink = self._blank(rng, 208, rng.uniform(1.9, 2.1), dark_share=0.07, ink_limit=105)
        if rng.random() < 0.6:
            scenery = texture(rng, self._photos, sheet.width, sheet.height)
            sheet.stamp(scenery, 0, 0, 1, 1, tint(rng, 60, 200, 60), rng.uniform(0.15, 0.7))
        if rng.random() < 0.3:
            x, half = rng.choice((0.5, 0.5, rng.random())), rng.uniform(0.08, 0.22)
            self.letterer.emblem(rng, sheet, (x - half, 0.2, x + half, 0.85), tint(rng, 110, 200, 60))
        top = rng.uniform(0.25, 0.39)
        bottom = min(0.9, top + rng.uniform(0.41, 0.53))
        self._american_small_print(rng, sheet, ink, top, bottom)
        left, right = rng.uniform(0.035, 0.1), 1 - rng.uniform(0.035, 0.1)
        if rng.random() < 0.14:
            side = rng.uniform(0.12, 0.28)
            self.letterer.emblem(rng, sheet, (0.03, top, side, bottom), tint(rng, 30, 170, 60))
            left = side + 0.01
        font = self._fonts.choose(rng, american=45, real=10, plate_like=42, sign=3)
        mark = rng.choice((" ", " ", " ", "-", ".", "emblem", "emblem", "emblem"))
        style = Lettering(font, ink, rng.uniform(0.3 if mark == "emblem" else 0.2, 0.65), mark, rng.random() < 0.6)
        used = self.letterer.row(rng, sheet, text, (left, top, right, bottom), style, rng.uniform(0.48, 0.62))
        if rng.random() < 0.45:
            self._dealer_frame(rng, sheet, used)
        self._screws(rng, sheet, 0.8, rng.uniform(0.08, 0.14))
        return self._finish(rng, sheet, ink, text, [used])

    def indian(self, rng: random.Random) -> FlatPlate:
        groups = self._texts.choose(rng, "in", free_share=0.08).split()
        joins = rng.choice((0, 0.4, 0.4, 1))
        text = groups[0] + "".join(("" if rng.random() < joins else " ") + group for group in groups[1:])
        sheet, ink = self._blank(rng, 272, rng.uniform(3.4, 4.8), dark_share=0.03)
        left, right = rng.uniform(0.02, 0.09), 1 - rng.uniform(0.02, 0.09)
        official = rng.random() < 0.5
        if official or rng.random() < 0.25:
            band = rng.uniform(0.06, 0.09)
            if rng.random() < 0.35:
                self._country_band(rng, sheet, 0, band, _BLUE)
            else:
                sheet.box(0.025, 0.25, band - 0.01, 0.45, tint(rng, 90, 200))
                self.letterer.small_print(rng, sheet, (0.02, 0.52, band, 0.68), tint(rng, 30, 140), short=True)
            left = band + rng.uniform(0.01, 0.04)
        shares = {"real": 45, "plate_like": 45, "sign": 10} if official else {"sign": 60, "plate_like": 20, "plain": 20}
        mark = " " if official else rng.choice("   -.")
        uneven = not official and rng.random() < 0.15
        style = Lettering(self._fonts.choose(rng, **shares), ink, rng.uniform(0.12, 0.5), mark, official, uneven)
        margin = rng.uniform(0.14, 0.29)
        used = self.letterer.row(rng, sheet, text, (left, margin, right, 1 - margin), style, 0.95)
        if rng.random() < 0.15:
            self.letterer.small_print(rng, sheet, (0.35, 1.04 - margin, 0.7, 0.96), ink)
        self._screws(rng, sheet, 0.6, rng.uniform(0.1, 0.3))
        return self._finish(rng, sheet, ink, text, [used])

    def banded(self, rng: random.Random) -> FlatPlate:
        """South American plates, with a heading over the registration."""
        text = self._texts.choose(rng, rng.choice(("br", "br", "br", "ar", "cl", None)), free_share=0.1)
        sheet, ink = self._blank(rng, 256, rng.uniform(2.4, 3.2), dark_share=0.15)
        top = rng.uniform(0.28, 0.38)
        blue = rng.random() < 0.5
        if blue:
            sheet.box(0, 0, 1, top - 0.07, _BLUE)
        half = rng.uniform(0.1, 0.33)
        self.letterer.small_print(rng, sheet, (0.5 - half, 0.09, 0.5 + half, top - 0.11), grey(240) if blue else ink)
        font = self._fonts.choose(rng, real=70, plate_like=25, sign=5)
        style = Lettering(font, ink, rng.uniform(0.15, 0.45), " " if blue else rng.choice(".- "), rng.random() < 0.5)
        margin = rng.uniform(0.04, 0.1)
        used = self.letterer.row(rng, sheet, text, (margin, top, 1 - margin, rng.uniform(0.82, 0.92)), style, 0.85)
        self._screws(rng, sheet, 0.6, 0.12)
        return self._finish(rng, sheet, ink, text, [used])

    def two_rows(self, rng: random.Random) -> FlatPlate:
        region = rng.choice(("vn", "vn", "vn", "in", "in", "europe", "europe", "br", None))
        text = self._texts.choose(rng, region, free_share=0.1)
        groups = text.split() if " " in text else [text[: len(text) // 2], text[len(text) // 2 :]]
        split = 2 if region == "vn" and len(groups) == 3 else rng.randint(len(groups) // 2, (len(groups) + 1) // 2)
        rows = [" ".join(groups[:split]), " ".join(groups[split:])]
        if region == "vn" and len(rows[1]) == 5:
            rows[1] = f"{rows[1][:3]} {rows[1][3:]}"
        sheet, ink = self._blank(rng, 160, rng.uniform(1.15, 1.5 if region == "vn" else 2.1), dark_share=0.08)
        font = self._fonts.choose(rng, real=50, plate_like=35, sign=15)
        margin, between, side = rng.uniform(0.06, 0.13), rng.uniform(0.03, 0.07), rng.uniform(0.04, 0.12)
        band = 0.14 if region == "europe" and rng.random() < 0.6 else 0
        if band:
            sheet.box(0, 0, band, 0.5, _BLUE)
        rooms = (side + band, margin, 1 - side, 0.5 - between), (side, 0.5 + between, 1 - side, 1 - margin)
        marks = "-." if region == "vn" else rng.choice(("  ", "  ", "--", ".."))
        widest, embossed = rng.uniform(0.52, 0.85), rng.random() < 0.4
        used = [
            self.letterer.row(
                rng, sheet, row, room, Lettering(font, ink, rng.uniform(0.2, 0.5), mark, embossed), widest
            )
            for row, room, mark in zip(rows, rooms, marks, strict=True)
        ]
        self._screws(rng, sheet, 0.7, rng.uniform(0.08, 0.3))
        return self._finish(rng, sheet, ink, text, used)

    def lettering_on(self, rng: random.Random, pixels: Pixels) -> Pixels:
        """A grey picture with a camera's caption or a badge written straight on it, which is not a plate."""
        sheet = Sheet(pixels.shape[1], pixels.shape[0], grey(0), in_colour=False)
        sheet.pixels[:] = pixels
        self.letterer.caption(rng, sheet, (0.12, rng.uniform(0.22, 0.35), 0.88, rng.uniform(0.65, 0.78)))
        return sheet.pixels.astype(np.uint8)

    def _blank(
        self, rng: random.Random, width: int, aspect: float, dark_share: float, ink_limit: float = 65
    ) -> tuple[Sheet, Colour]:
        paper, ink = _YELLOW if rng.random() < 0.12 else tint(rng, 175, 255, 8), tint(rng, 0, ink_limit, 15)
        if rng.random() < dark_share:
            paper, ink = ink, paper
        return Sheet(width, round(width / aspect), paper, in_colour=self._in_colour), ink

    def _country_band(self, rng: random.Random, sheet: Sheet, left: float, right: float, colour: Colour) -> None:
        sheet.box(left, 0, right, 1, colour)
        sheet.disc((left + right) / 2, 0.3, (right - left) * sheet.width * 0.3, (190, 170, 70), 1)
        inset = (right - left) * rng.uniform(0.15, 0.3)
        letters = grey(245) if colour == _BLUE else grey(30)
        self.letterer.small_print(rng, sheet, (left + inset, 0.62, right - inset, 0.86), letters, short=True)

    def _american_small_print(self, rng: random.Random, sheet: Sheet, ink: Colour, top: float, bottom: float) -> None:
        for start, end, chance in ((0.05, top - 0.03, 0.95), (bottom + 0.03, 0.96, 0.75)):
            colour = ink if rng.random() < 0.5 else tint(rng, 40, 140, 60)
            if rng.random() < 0.22:
                band: Box = (0, 0, 1, end + 0.01) if start < top else (0, start - 0.01, 1, 1)
                sheet.box(*band, tint(rng, 50, 190, 60))
                colour = grey(rng.choice((20, 245)))
            if rng.random() < chance:
                half, inset = rng.uniform(0.17, 0.36), (end - start) * rng.uniform(0, 0.22)
                self.letterer.small_print(rng, sheet, (0.5 - half, start + inset, 0.5 + half, end - inset), colour)
            for x in (0.04, 0.83):
                if rng.random() < (0.55 if start < top else 0.15):
                    sheet.box(x, start, x + 0.13, min(end, start + 0.18), tint(rng, 60, 220, 70))
                    box = (x + 0.015, start + 0.03, x + 0.115, min(end, start + 0.18) - 0.02)
                    self.letterer.small_print(rng, sheet, box, grey(rng.choice((10, 10, 245))), short=True)

    def _dealer_frame(self, rng: random.Random, sheet: Sheet, used: Box) -> None:
        left, top, right, bottom = used
        dark = rng.random() < 0.65
        colour = grey(rng.uniform(0, 50) if dark else rng.uniform(120, 255))
        side = rng.uniform(0.5, 1) * min(left, 1 - right, 0.06)
        upper, lower = rng.uniform(0.05, top - 0.04), bottom + (1 - bottom) * rng.uniform(0, 0.6)
        bars: list[Box] = [(0, 0, side, 1), (1 - side, 0, 1, 1), (0, 0, 1, upper), (0, lower, 1, 1)]
        for bar in bars:
            sheet.box(*bar, colour)
        for start, end in ((0.02, upper - 0.02), (lower + 0.02, 0.98)):
            if end - start > 0.06 and rng.random() < 0.8:
                half = rng.uniform(0.2, 0.42)
                self.letterer.small_print(rng, sheet, (0.5 - half, start, 0.5 + half, end), grey(230 if dark else 20))

    def _screws(self, rng: random.Random, sheet: Sheet, chance: float, y: float) -> None:
        if rng.random() < chance:
            x, radius_px, colour = rng.uniform(0.1, 0.38), rng.uniform(1.5, 4), tint(rng, 10, 210, 5)
            for side in (x, 1 - x):
                sheet.disc(side + rng.uniform(-0.02, 0.02), y, radius_px, colour)

    def _finish(self, rng: random.Random, sheet: Sheet, ink: Colour, text: str, rows: list[Box]) -> FlatPlate:
        if rng.random() < 0.7:
            inset = rng.uniform(0, 3) / sheet.width
            down = inset * sheet.width / sheet.height
            colour = ink if rng.random() < 0.6 else tint(rng, 60, 200, 5)
            sheet.box(inset, down, 1 - inset, 1 - down, colour, rng.randint(1, 2))
        if rng.random() < 0.2:
            dirt = clouds(rng, sheet.width, sheet.height, rng.randint(4, 40), rng.randint(3, 14)) ** 3
            sheet.stamp(dirt * 255, 0, 0, 1, 1, tint(rng, 30, 150), rng.uniform(0.3, 0.8))
        left, top, right, bottom = bounds(np.reshape(rows, (-1, 2)))
        side, above = (right - left) * 0.07, (bottom - top) * (0.2 if len(rows) == 1 else 0.07)
        # Short texts keep most of the plate in view, so that their characters are not stretched out of shape.
        view = box_quad(min(left - side, 0.14), top - above, max(right + side, 0.86), bottom + above)
        size = np.array([sheet.width, sheet.height], np.float32)
        return FlatPlate(sheet.pixels.astype(np.uint8), text.replace(" ", ""), view * size)
