"""From a photo or scan of writing to its ink alone: level, evenly lit, and without ruled lines."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Box, Floats, Pixels, Quad
from edgeglyph.readers.components import components
from edgeglyph.readers.frames import shrunk, to_grey
from edgeglyph.readers.paper.rules import IN_CLOSE_UP, UNDER_CHARACTERS, Ruling, without_rules
from edgeglyph.readers.quads import box_quad
from edgeglyph.readers.tilt import levelling, tilt_deg

SHEET_SIDE_PX = 2100
"""Larger pictures are shrunk to this. A ballpoint's line on a whole A4 page is then still two pixels wide."""

_CHARACTER_SIDE_PX = 160
_OVERVIEW_SIDE_PX = 400
_FAINTEST_INK = 14
_EDGE_SHARE = 0.35


@dataclass(frozen=True)
class Ink:
    strength: Pixels
    """0 on bare paper, and up to 255 by how much a pixel differs from it. Writing runs level in it."""
    mask: Pixels
    """1 on strokes."""
    stroke_px: float
    """The strokes' mean width."""
    ground: Pixels
    """The paper without the ink, in grey, at the size of `strength`."""
    to_picture: Floats
    """(2, 3), from places in these arrays to places in the picture."""
    picture_size: tuple[int, int]

    def outline(self, box: Box) -> Quad:
        """Where a box of these arrays lies in the picture."""
        return cv2.transform(box_quad(*box)[None], self.to_picture).reshape(4, 2)


def find_ink(picture: Pixels, ruling: Ruling = UNDER_CHARACTERS) -> Ink:
    """Dark or light writing of any colour, in an RGB or grey picture. A blank page has an empty mask."""
    small = shrunk(picture, SHEET_SIDE_PX)
    # A fine pen must still show in the overview of a long strip.
    overview = to_grey(shrunk(small, round(_OVERVIEW_SIDE_PX * max(1, small.shape[1] / len(small) / 4))))
    dark, window_px = _kind_of_strokes(overview)
    window_px = round(window_px * len(small) / len(overview))
    strength, ground = _strength(small, max(7, window_px), dark)

    mask = _strokes(strength)
    to_level = np.eye(3)
    if angle_deg := tilt_deg(mask, stroke_width_px(mask)):
        to_level, size = levelling(angle_deg, strength.shape)
        strength = cv2.warpAffine(strength, to_level[:2], size)
        ground = cv2.warpAffine(ground, to_level[:2], size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    floor = _noise_floor(strength if not angle_deg else _middle(strength))
    strength = without_rules(strength, floor, ruling)
    mask = _strokes(strength, floor)
    scale = np.diag([picture.shape[1] / small.shape[1], picture.shape[0] / small.shape[0], 1])
    return Ink(
        strength,
        mask,
        stroke_width_px(mask),
        ground,
        (scale @ np.linalg.inv(to_level))[:2],
        (picture.shape[1], len(picture)),
    )


def character_ink(picture: Pixels) -> Pixels | None:
    """The ink of a picture of one character, cut tight and stretched to 255. None if it is blank."""
    small = shrunk(picture, _CHARACTER_SIDE_PX)
    strength, _ = _strength(small, max(small.shape[:2]) // 2, _is_dark_character(to_grey(small)))
    smooth = cv2.blur(strength, (5, 5))
    if cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _square(7)).max() < 0.5 * smooth.max():
        return None  # Strokes have edges, and uneven light has none.
    floor = _noise_floor(strength)
    mask = _strokes(strength, floor)
    height, width = mask.shape
    if (mask[:, 0].any() and mask[:, -1].any()) or (mask[0].any() and mask[-1].any()):
        # In a tight crop, a line from edge to edge is part of the character.
        unruled = without_rules(strength, floor, IN_CLOSE_UP)
        left, top, box_width, box_height = cv2.boundingRect(others := _strokes(unruled, floor))
        if left > 0 and top > 0 and left + box_width < width and top + box_height < height and box_height > height / 4:
            strength, mask = unruled, others
        elif _is_inset(stronger := _strokes(strength, int(strength.max()) // 2)):  # A faint line that is not level.
            mask = mask & cv2.dilate(stronger, _square(3))
    count, labels, stats, _ = components(mask)
    if count == 1:
        return None
    if count > 2:
        mask = _without_strays(stats[1:], mask.shape)[np.asarray(labels, np.int32)]
    return isolated(strength, mask)


def isolated(strength: Pixels, mask: Pixels) -> Pixels:
    """The strokes of a mask with their soft edges, cut tight and stretched to 255."""
    left, top, width, height = cv2.boundingRect(mask)
    part = np.s_[top : top + height, left : left + width]
    ink = strength[part] * cv2.dilate(mask[part], _square(3))
    return cv2.convertScaleAbs(ink, alpha=255 / max(1, cv2.mean(ink, mask[part])[0] * 1.25))


def _is_dark_character(grey: Pixels) -> bool:
    """Ink is the rarer side of the local mean, and the rim and corners are mostly paper."""
    levels = cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    levels -= cv2.blur(levels, (21, 21))
    levels = (levels - levels.mean()) / (levels.std() + 1e-6)
    rim = levels[::31, ::31].mean() + (levels[::31].mean() + levels[:, ::31].mean()) / 2
    return bool((levels * levels * levels).mean() < 0.7 * rim)


def _kind_of_strokes(overview: Pixels) -> tuple[bool, float]:
    """Whether they are dark, and the narrowest window that wipes them out. The ground then follows shadows best."""
    longest = max(overview.shape)
    # Fine writing shows in the narrow window, where shadows do not. The wide one is for a few large characters.
    narrow, wide = (_thin_parts(overview, max(5, side)) for side in (longest // 25, min(longest // 5, *overview.shape)))
    fine = max(map(_outline, narrow)) > 0.6 * max(map(_outline, wide))
    darker, lighter = narrow if fine else wide
    dark = _outline(darker) >= _outline(lighter)
    parts = wide[0 if dark else 1]
    depths = cv2.distanceTransform(_strokes(parts, max(_FAINTEST_INK, parts.max() // 4)), cv2.DIST_L1, 3)
    ridges = depths[(depths > 0) & (depths == cv2.dilate(depths, _square(3)))]
    return dark, 4 * float(np.quantile(ridges, 0.8)) + 1 if len(ridges) else 5


def _outline(parts: Pixels) -> float:
    """Large for strokes, and small for a solid shape of the same area, such as the paper's corner."""
    return cv2.norm(cv2.morphologyEx(parts, cv2.MORPH_GRADIENT, _square(3)))


def _thin_parts(grey: Pixels, window_px: int) -> tuple[Pixels, Pixels]:
    """How much darker, and how much lighter, each pixel is than most around it, where it fits in the window."""
    usual = cv2.medianBlur(grey, min(255, 2 * window_px + 1))
    darker = cv2.min(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, _square(window_px)), cv2.subtract(usual, grey))
    lighter = cv2.min(cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, _square(window_px)), cv2.subtract(grey, usual))
    return darker, lighter


def _strength(picture: Pixels, window_px: int, dark: bool) -> tuple[Pixels, Pixels]:
    """How far each pixel is from the ground in the channel where that is furthest, and the ground."""
    if max(picture.shape[:2]) > _CHARACTER_SIDE_PX:
        picture = cv2.GaussianBlur(picture, (3, 3), 0.6)
    ground = cv2.morphologyEx(picture, cv2.MORPH_CLOSE if dark else cv2.MORPH_OPEN, _square(window_px))
    difference = cv2.absdiff(ground, picture)
    if picture.ndim == 3:
        red, green, blue = cv2.split(difference)
        difference, ground = cv2.max(cv2.max(red, green), blue), to_grey(ground)
    # Paper in shadow darkens its ink by the same factor. The lower limit keeps noise in the dark from growing.
    strength = cv2.divide(difference, np.maximum(ground, max(20, ground.max() // 3)), scale=255) if dark else difference
    return cv2.subtract(strength, _level(strength, 0.4)), ground  # type: ignore[call-overload]


def _level(values: Pixels, share: float) -> int:
    """The level that this share of the pixels do not exceed."""
    counts = cv2.calcHist([values[:: 1 + len(values) // 300]], [0], None, [256], [0, 256]).cumsum()
    return int(np.searchsorted(counts, share * counts[-1]))


def _noise_floor(strength: Pixels) -> int:
    """Grain's spread is taken from the weaker pixels, so that a picture that is half ink still has a low floor."""
    return min(100, max(_FAINTEST_INK, 12 * _level(strength, 0.5), min(40, 5 * _level(strength, 0.65))))


def _strokes(strength: Pixels, floor: int | None = None) -> Pixels:
    """Pixels above the noise, and not mere blur beside a stronger stroke."""
    edges = cv2.convertScaleAbs(cv2.dilate(strength, _square(5)), alpha=_EDGE_SHARE)
    return (strength > np.maximum(edges, floor or _noise_floor(strength))).view(np.uint8)


def stroke_width_px(mask: Pixels) -> float:
    rim = cv2.countNonZero(
        cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    )
    return max(1, 3.6 * cv2.countNonZero(mask) / max(1, rim))


def _without_strays(stats: Floats, shape: tuple[int, ...]) -> Pixels:
    """For each label, whether it is part of the character: not a far speck, a ruled line, or a cut neighbour."""
    starts, ends, areas = stats[:, :2], stats[:, :2] + stats[:, 2:4], stats[:, 4]
    size = np.array(shape[::-1])
    cut_off = ((starts == 0) & (ends < 0.2 * size)) | ((ends == size) & (starts > 0.8 * size))
    largest, lengths = areas.argmax(), ends - starts
    passing = (starts < starts[largest] - 0.05 * size) & (ends > ends[largest] + 0.05 * size)
    is_rule = (passing & (lengths > 0.9 * size) & (lengths > 5 * lengths[:, ::-1])).any(axis=1)
    main = (areas >= 0.1 * areas.max()) & ~cut_off.any(axis=1) & ~is_rule
    main[largest] = True
    low, high = starts[main].min(axis=0), ends[main].max(axis=0)
    gaps = np.maximum(low - ends, starts - high).max(axis=1) / (high - low).max()
    reach = np.where(areas >= 0.006 * areas.sum(), 0.45, 0.05)
    loose_crop = (low > 0.1 * size) & (high < 0.9 * size)
    near = (gaps < reach) & ~(cut_off & loose_crop).any(axis=1) & ~is_rule
    return np.append(False, main | near).view(np.uint8)


def _is_inset(mask: Pixels) -> bool:
    left, top, width, height = cv2.boundingRect(mask)
    starts = np.array([left, top])
    return bool((np.minimum(starts, mask.shape[::-1] - starts - (width, height)) > 0.06 * max(mask.shape)).all())


def _middle(values: Pixels) -> Pixels:
    height, width = values.shape
    return values[height // 4 : height - height // 4, width // 4 : width - width // 4]


def _square(side_px: int) -> Pixels:
    return np.ones((side_px | 1, side_px | 1), np.uint8)
