"""Sheets of characters as a phone would photograph them: tilted, unevenly lit, on ruled paper or a board."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgeglyph.arrays import Floats, Pixels, Quad
from edgeglyph.readers.quads import box_quad
from edgeglyph_host.synthetic.camera import compress

GROUNDS = ("plain", "ruled", "squared", "board")

_PENS = ((25, 25, 30), (25, 45, 160), (190, 35, 40), (20, 115, 60), (105, 105, 110), (110, 40, 140))
_CHALKS = ((235, 235, 230), (235, 225, 130), (235, 170, 190))
_PAPERS = ((245, 245, 242), (240, 232, 210), (245, 238, 170), (225, 232, 245))
_BOARDS = ((35, 38, 40), (35, 75, 55))

Word = Sequence[Pixels]
"""The tight ink of each character."""


@dataclass(frozen=True)
class Sheet:
    pixels: Pixels
    outlines: list[Quad]
    """One for each word, in reading order."""


def photographed_sheet(rng: random.Random, rows: Sequence[Sequence[Word]], ground: str, height_px: int = 0) -> Sheet:
    """`height_px` is that of a character; by default, anything from 36 to 80."""
    height_px = height_px or rng.randint(36, 80)
    pitch_px = round(height_px * rng.uniform(1.6, 2.2))
    return _sheet(rng, *_written(rng, rows, height_px, pitch_px), ground, pitch_px)


def photographed(rng: random.Random, ink: Pixels, ground: str) -> Pixels:
    """Light ink on black, with letters about 40 pixels high, as a photo."""
    return _sheet(rng, np.pad(ink, 90).astype(np.float32) / 255, [], ground, rng.randint(64, 88)).pixels


def _sheet(rng: random.Random, ink: Floats, boxes: Sequence[Quad], ground: str, pitch_px: int) -> Sheet:
    page = _on_ground(rng, ink, ground, pitch_px)

    height, width = ink.shape
    corners = box_quad(0, 0, width, height)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-7, 7), 1)
    skew = np.array([[rng.uniform(-0.015, 0.015) * side for side in (width, height)] for _ in range(4)])
    moved = cv2.transform(corners[None], turn)[0] + skew
    moved -= moved.min(axis=0)
    to_photo = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    size = np.ceil(moved.max(axis=0)).astype(int).tolist()
    table = rng.choice((page[0, 0].tolist(), (110, 75, 45), (50, 50, 55)))
    photo = cv2.warpPerspective(page, to_photo, size, borderValue=table)
    outlines = [cv2.perspectiveTransform(box[None], to_photo)[0] for box in boxes]
    return Sheet(_through_camera(rng, photo), outlines)


def _written(
    rng: random.Random, rows: Sequence[Sequence[Word]], height_px: int, pitch_px: int
) -> tuple[Floats, list[Quad]]:
    placed: list[tuple[Pixels, int, int]] = []
    boxes = []
    for number, words in enumerate(rows):
        x = round(height_px * rng.uniform(1.5, 2))
        for word in words:
            start = len(placed)
            for character in word:
                height = round(height_px * rng.uniform(0.85, 1.1))
                width = max(2, round(height * character.shape[1] / len(character)))
                bottom = (number + 2) * pitch_px + round(height_px * rng.uniform(-0.12, 0.08))
                placed.append(
                    (cv2.resize(character, (width, height), interpolation=cv2.INTER_CUBIC), x, bottom - height)
                )
                x += width + round(height_px * rng.uniform(0.03, 0.3))
            points = np.array(
                [(left + a * ink.shape[1], top + a * len(ink)) for ink, left, top in placed[start:] for a in (0, 1)]
            )
            boxes.append(box_quad(*points.min(axis=0), *points.max(axis=0)))
            x += round(height_px * (rng.uniform(1.1, 1.6) if len(word) > 1 else rng.uniform(0.4, 1)))
    width = max((int(box[2, 0]) for box in boxes), default=12 * height_px) + 2 * height_px
    page = np.zeros(((len(rows) + 3) * pitch_px, width), np.uint8)
    for ink, left, top in placed:
        place = page[top : top + len(ink), left : left + ink.shape[1]]
        np.maximum(place, ink, out=place)
    return page.astype(np.float32) / 255, boxes


def _on_ground(rng: random.Random, ink: Floats, ground: str, pitch_px: int) -> Floats:
    board = ground == "board"
    page = np.full((*ink.shape, 3), rng.choice(_BOARDS if board else _PAPERS), np.float32)
    if board:
        page += 7 * _clouds(rng, ink.shape, 14)[..., None]  # Wiped chalk.
        ink = ink * (0.8 + 0.2 * _clouds(rng, ink.shape, max(ink.shape) // 2)).clip(0.2, 1)
    elif ground != "plain":
        colour, width_px = np.array(rng.choice(((150, 175, 215), (160, 160, 165), (110, 130, 180)))), rng.randint(1, 2)
        step_px = pitch_px // 2 if ground == "squared" else pitch_px
        page[np.arange(len(page)) % step_px < width_px] = colour
        if ground == "squared":
            page[:, np.arange(ink.shape[1]) % step_px < width_px] = colour
        else:
            page[:, pitch_px // 2 : pitch_px // 2 + width_px] = 220, 120, 130
    pen = np.array(rng.choice(_CHALKS if board else _PENS), np.float32)
    page += ink[..., None] * (pen - page)
    return page


def _through_camera(rng: random.Random, photo: Floats) -> Pixels:
    shape = photo.shape[:2]
    light = (0.8 + 0.13 * _clouds(rng, shape, 3)).clip(0.4, 1.02)
    if rng.random() < 0.5:  # The shadow of a hand or a phone.
        edge = _clouds(rng, shape, 3) - rng.uniform(0, 1)
        light *= 1 - rng.uniform(0.2, 0.45) * (edge * rng.uniform(3, 25)).clip(0, 1)
    photo = cv2.GaussianBlur(photo * light[..., None], (0, 0), rng.uniform(0.5, 1.1))
    photo += rng.uniform(1, 4) * np.random.default_rng(rng.getrandbits(32)).standard_normal(photo.shape, np.float32)
    return compress(photo.clip(0, 255).astype(np.uint8), rng.randint(70, 92))


def _clouds(rng: random.Random, shape: tuple[int, ...], across: int) -> Floats:
    coarse = np.random.default_rng(rng.getrandbits(32)).standard_normal((across, across), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)
