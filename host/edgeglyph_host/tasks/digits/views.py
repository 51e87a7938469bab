"""Training views: digits among their neighbours, framed well (a digit) or badly (not a digit)."""

import random
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels
from edgeglyph.readers.digits.views import VIEW_SIZE, cut_view
from edgeglyph.readers.digits.written import ink_view
from edgeglyph.readers.frames import to_grey
from edgeglyph_host.labels.glyphs import Glyph
from edgeglyph_host.synthetic.clutter import stray_marks
from edgeglyph_host.synthetic.digits import INK_PX, continental_digit, printed_digits, segment_digits, tight
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.warps import noise, smooth_field, warped_view

NOT_A_DIGIT = 10

_UNLIKE_DIGITS = "ACEFHKMNPRTUVWXYacdefhkmnprtuvwxy+++=:?%#*"
_BADLY_FRAMED_SHARE = 0.14
_STYLES = 600
_CANVAS = (4 * INK_PX, 8 * INK_PX)
_TOP, _MIDDLE = (_CANVAS[0] - INK_PX) // 2, _CANVAS[1] // 2
_CELL_SIZE = (28, 40)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

View = tuple[Floats, int]


class DigitViews:
    def __init__(self, glyphs: Sequence[Glyph], scenes: Sequence[Pixels], fonts: FontLibrary) -> None:
        rng = random.Random("styles")
        self._hands: list[tuple[Pixels, int]] = []
        meters = defaultdict(list)
        for glyph in glyphs:
            if (ink := _plain_ink(glyph.pixels)) is not None:
                self._hands.append((ink, int(glyph.text)))
            else:
                cell = cv2.resize(np.atleast_3d(glyph.pixels), _CELL_SIZE, interpolation=cv2.INTER_AREA)
                meters[glyph.group].append((cell if cell.ndim == 3 else cv2.merge([cell] * 3), int(glyph.text)))
        self._meters = list(meters.values())
        self._meter_weights = np.cumsum([len(cells) ** 0.7 for cells in self._meters]).tolist()
        chosen = [fonts.choose(rng, plate_like=2, sign=1, plain=2) for _ in range(_STYLES)]
        self._prints = [printed_digits(rng, font) for font in chosen]
        self._letters = [tight(font.glyph(rng.choice(_UNLIKE_DIGITS))) for font in chosen]
        self._displays = [segment_digits(rng) for _ in range(_STYLES)]
        self._continental = [(continental_digit(rng, digit), digit) for digit in (1, 7) * _STYLES]
        self._scenes = list(map(to_grey, scenes))
        self._strays = list(map(ink_view, stray_marks(scenes)))
        # Real pictures of either kind get their full share once there are a few hundred.
        self._kinds = {
            self._handwritten: 0.42 * min(1, len(self._hands) / 100),
            self._photographed: 0.24 * min(1, sum(map(len, self._meters)) / 100),
            self._wheel: 0.17,
            self._display: 0.13,
            self._clutter: 0.05,
            self._touching: 0.025 * bool(self._hands),
            self._scenery: 0.05 * bool(scenes),
        }

    def draw(self, rng: random.Random) -> tuple[Pixels, int]:
        view, label = rng.choices(list(self._kinds), list(self._kinds.values()))[0](rng)
        return cv2.normalize(-view if rng.random() < 0.5 else view, view, 0, 255, cv2.NORM_MINMAX).astype(
            np.uint8
        ), label

    def _handwritten(self, rng: random.Random) -> View:
        ink, label = rng.choice(self._continental if rng.random() < 0.015 else self._hands)
        row = [rng.choice(self._hands)[0], ink, rng.choice(self._hands)[0]]
        badly = rng.random() < 0.6 * _BADLY_FRAMED_SHARE
        canvas, pitch = _in_a_row(rng, row, rng.randint(1, 14), 0.9 if badly else 0.25)
        if (roll := rng.random()) < 0.4:
            canvas = cv2.erode(canvas, _CROSS) if roll < 0.3 and ink.mean() > 60 else cv2.dilate(canvas, _CROSS)
        if rng.random() < 0.08:
            canvas[rng.randint(_TOP - 4, _TOP + INK_PX + 4)] |= rng.randint(40, 200)
        view = _framed(rng, canvas, ink.shape[1], pitch, badly, widest=1.05, turn_deg=7, slant=0.12, bend=0.025)
        return _through_camera(rng, view, rng.choice((0, 0.3, 0.7))), NOT_A_DIGIT if badly else label

    def _wheel(self, rng: random.Random) -> View:
        digits, label = rng.choice(self._prints), rng.randrange(10)
        badly = rng.random() < _BADLY_FRAMED_SHARE
        width = digits[0].shape[1]
        ink = _centred(digits[label], width)
        row = [_centred(rng.choice(digits), width), ink, _centred(rng.choice(digits), width)]
        gap = rng.randint(2, 24)
        canvas, pitch = _in_a_row(rng, row, gap, 0.85)
        if not badly and rng.random() < 0.3:
            step = INK_PX + rng.randint(5, 12)
            rolled = round(step * rng.choice((rng.uniform(-0.3, 0.6), rng.uniform(-0.1, 0.1))))
            canvas[:, _MIDDLE - width // 2 - 1 : _MIDDLE + width // 2 + 2] = 0
            for turn in -1, 0, 1:
                _stamp(canvas, digits[(label + turn) % 10], _MIDDLE, _TOP + turn * step - rolled)
        if rng.random() < 0.2:
            canvas = cv2.dilate(canvas, _CROSS)
        scene = _housed(rng, canvas, pitch, gap)
        view = _framed(rng, scene, ink.shape[1], pitch, badly, widest=0.85, turn_deg=3.5, slant=0.04, bend=0.006)
        return _through_camera(rng, view, 1), NOT_A_DIGIT if badly else label

    def _display(self, rng: random.Random) -> View:
        digits, label = rng.choice(self._displays), rng.randrange(10)
        badly = rng.random() < _BADLY_FRAMED_SHARE
        gap, width = rng.randint(1, 10), digits[0].shape[1]
        # Boxes come from a display's cells or from the ink, and these differ for a 1.
        ink = tight(digits[1]) if label == 1 and (badly or rng.random() < 0.4) else digits[label]
        canvas, pitch = _in_a_row(rng, [rng.choice(digits), ink, rng.choice(digits)], gap, 0.85)
        if rng.random() < 0.25:
            cv2.circle(canvas, (_MIDDLE + rng.choice((-1, 1)) * (width + gap) // 2, _TOP + INK_PX - 1), 2, 255, -1)
        scene = _housed(rng, canvas, pitch, 0)
        view = _framed(rng, scene, ink.shape[1], pitch, badly, widest=0.85, turn_deg=3, slant=0.05, bend=0.005)
        return _through_camera(rng, view, 1.2), NOT_A_DIGIT if badly else label

    def _photographed(self, rng: random.Random) -> View:
        cells = rng.choices(self._meters, cum_weights=self._meter_weights)[0]
        cell, label = rng.choice(cells)
        three = [rng.choice(cells)[0], cell, rng.choice(cells)[0]]
        housing = np.full_like(cell, rng.randrange(256))
        past_the_end = rng.random() < 0.05
        if past_the_end or rng.random() < 0.2:
            three[end := rng.choice((0, 2))] = housing
        row = cv2.hconcat(three)
        if past_the_end or rng.random() < 0.3:
            row = cv2.vconcat([rim := cv2.hconcat([housing] * 3), row, rim])
        mix = np.array([[rng.uniform(0, 0.6), rng.uniform(0.3, 0.9), rng.uniform(0, 0.3)]])
        width, height = _CELL_SIZE
        across, scale = rng.gauss(0, 0.06), rng.uniform(0.85, 1.2)
        if past_the_end:
            across, label = (end - 1) * rng.uniform(0.55, 1), NOT_A_DIGIT
        elif rng.random() < _BADLY_FRAMED_SHARE and label != 1:
            across, label = rng.choice((-1, 1)) * rng.uniform(0.42, 0.58), NOT_A_DIGIT
        centre = width * (1.5 + across), len(row) / 2 + height * rng.gauss(0, 0.05)
        extent = width * scale * rng.uniform(0.85, 1.2), height * scale
        grey = cv2.transform(row.astype(np.float32), mix)
        view = warped_view(
            rng, grey, centre, extent, VIEW_SIZE, turn_deg=3, slant=0.06, bend=0.01, border=cv2.BORDER_REPLICATE
        )
        return _through_camera(rng, cv2.normalize(view, view, 0, 255, cv2.NORM_MINMAX), 0.6), label

    def _touching(self, rng: random.Random) -> View:
        """Two digits framed as one."""
        first, second = (rng.choice(self._hands)[0] for _ in range(2))
        canvas = np.zeros(_CANVAS, np.uint8)
        _stamp(canvas, first, _MIDDLE, _TOP)
        _stamp(
            canvas,
            second,
            _MIDDLE + (first.shape[1] + second.shape[1]) // 2 + rng.randint(-3, 3),
            _TOP + rng.randint(-3, 3),
        )
        return ink_view(tight(canvas)).astype(np.float32), NOT_A_DIGIT

    def _scenery(self, rng: random.Random) -> View:
        if self._strays and rng.random() < 0.4:
            return rng.choice(self._strays).astype(np.float32), NOT_A_DIGIT
        scene = rng.choice(self._scenes)
        height = max(2, round(min(scene.shape) * rng.uniform(0.1, 1)))
        width = max(1, round(height * rng.uniform(0.5, 1)))
        left, top = rng.randint(0, max(0, scene.shape[1] - width)), rng.randint(0, max(0, len(scene) - height))
        return cut_view(scene, (left, top, left + width, top + height)).astype(np.float32), NOT_A_DIGIT

    def _clutter(self, rng: random.Random) -> View:
        canvas = np.zeros(_CANVAS, np.uint8)
        width = INK_PX // 2
        if (roll := rng.random()) < 0.45:
            row = rng.choices(self._letters, k=3)
            canvas, width = _in_a_row(rng, row, rng.randint(1, 8), 0.6)[0], row[1].shape[1]
        elif roll < 0.6:
            radii = rng.randint(4, 16), rng.randint(4, 12)
            cv2.ellipse(canvas, (_MIDDLE, _TOP + rng.randint(0, INK_PX)), radii, 0, 0, 360, 255, -1)
        elif roll < 0.85:
            # Edges and rules, which unlike a 1 run on out of the view.
            for _ in range(rng.randint(1, 3)):
                across, start = rng.random() < 0.5, rng.randint(-16, 16)
                start += _MIDDLE if across else _CANVAS[0] // 2
                (canvas.T if across else canvas)[start : start + rng.choice((1, 2, 4, 8, 60))] = rng.randint(80, 255)
        view = _framed(rng, canvas, width, width, False, widest=0.9, turn_deg=5, slant=0.1, bend=0.02)
        return _through_camera(rng, view, 1), NOT_A_DIGIT


def _plain_ink(pixels: Pixels) -> Pixels | None:
    """The ink of a digit that stands alone on an even ground, as on a scan; None for any other picture."""
    grey = to_grey(pixels)
    ink = cv2.absdiff(grey, np.full_like(grey, np.median(grey)))
    strongest = int(ink.max())
    rim = np.concatenate([ink[0], ink[-1], ink[:, 0], ink[:, -1]])
    if not strongest or rim.mean() > 0.03 * strongest or (ink < 0.05 * strongest).mean() < 0.55:
        return None
    return tight(cv2.convertScaleAbs(ink, alpha=255 / strongest))


def _centred(ink: Pixels, width: int) -> Pixels:
    spare = max(0, width - ink.shape[1])
    return cv2.copyMakeBorder(ink, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_CONSTANT, value=0)


def _stamp(canvas: Pixels, ink: Pixels, middle: int, top: int) -> None:
    left = middle - ink.shape[1] // 2
    ink = ink[max(0, -top) : len(canvas) - top]
    place = canvas[max(0, top) :][: len(ink), left : left + ink.shape[1]]
    np.maximum(place, ink, out=place)


def _in_a_row(rng: random.Random, row: Sequence[Pixels], gap: int, neighbour_chance: float) -> tuple[Pixels, int]:
    """Three inks side by side, and the distance from the middle one to the last."""
    canvas = np.zeros(_CANVAS, np.uint8)
    _stamp(canvas, row[1], _MIDDLE, _TOP)
    for side in -1, 1:
        pitch = (row[1].shape[1] + row[1 + side].shape[1]) // 2 + gap
        if rng.random() < neighbour_chance:
            _stamp(canvas, row[1 + side], _MIDDLE + side * pitch, _TOP + rng.randint(-1, 1))
    return canvas, pitch


def _housed(rng: random.Random, ink: Pixels, pitch: int, gap: int) -> Floats:
    """With the bars between wheels, and the edges of the window."""
    scene = ink.astype(np.float32)
    if gap > 5 and rng.random() < 0.7:
        half_width, level = rng.randint(1, max(1, gap // 2 - 2)), rng.uniform(-150, 300)
        for middle in _MIDDLE - pitch // 2, _MIDDLE + pitch // 2:
            scene[:, middle - half_width : middle + half_width] = level
    if rng.random() < 0.6:
        level, depth = rng.uniform(-200, 350), rng.choice((2, 4, 30))
        top, bottom = _TOP - rng.randint(2, 12), _TOP + INK_PX + rng.randint(2, 12)
        scene[top - depth : top] = scene[bottom : bottom + depth] = level
    return scene


def _framed(
    rng: random.Random, canvas: Pixels, ink_width: int, pitch: int, badly: bool, *, widest: float, **distortion: float
) -> Floats:
    height = INK_PX / rng.triangular(0.52, 1.02, 0.75)
    width = max(ink_width / rng.uniform(0.65, 1), height * rng.uniform(0.5, widest))
    across = rng.gauss(0, 0.05) * width
    down = rng.uniform(-0.5, 0.5) * min(height - 0.92 * INK_PX, 0.3 * height)
    if badly:
        if (roll := rng.random()) < 0.55:
            across = max(pitch * rng.uniform(0.42, 0.58), 0.3 * width)
            width = min(width, 2.8 * across)
        elif roll < 0.7:
            across, width = pitch / 2, (pitch + ink_width) * rng.uniform(1.05, 1.4)
        elif roll < 0.92:
            scale = rng.uniform(0.45, 1)
            width, height = width * max(scale, 0.7), height * scale
            down = rng.choice((-1, 1)) * (height / 2 + INK_PX * rng.uniform(-0.05, 0.15))
        else:
            width, height = width * 2.4, INK_PX * rng.uniform(3, 4)
    centre = _MIDDLE + across, _CANVAS[0] / 2 + down
    view = warped_view(rng, canvas, centre, (width, height), VIEW_SIZE, border=cv2.BORDER_REPLICATE, **distortion)
    return np.asarray(view, np.float32)


def _through_camera(rng: random.Random, view: Floats, severity: float) -> Floats:
    """Blur, uneven light, glare and noise on a view whose ink is about 255 strong."""
    if not severity:
        return view
    if rng.random() < 0.6:
        view = cv2.GaussianBlur(view, (5, 5), 0.3 + severity * rng.uniform(0, 0.9))
    light = smooth_field(rng, VIEW_SIZE)
    view = view * (1 + light[..., 0] * (severity * rng.uniform(0, 0.22))).clip(0.25)
    view += light[..., 1] * (severity * 80 * rng.random() ** 2)
    if rng.random() < 0.25 * severity:
        view += _ramp(rng) * rng.uniform(0, 500)
    grain = noise(rng, VIEW_SIZE) * (severity * (1 + 24 * rng.random() ** 2))
    view += cv2.blur(grain, (2, 2)) * 1.5 if rng.random() < 0.5 else grain
    if rng.random() < 0.3:
        view += (view - cv2.blur(view, (5, 5))) * rng.uniform(0, 1.2)  # Cameras sharpen.
    return np.asarray(view)


def _ramp(rng: random.Random) -> Floats:
    corners = np.array([[rng.random(), rng.random()], [rng.random(), rng.random()]], np.float32)
    return cv2.resize(corners, VIEW_SIZE, interpolation=cv2.INTER_CUBIC)
