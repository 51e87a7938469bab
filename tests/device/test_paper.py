"""Ink from photos of paper, on shapes whose places are known."""

import cv2
import numpy as np
import pytest

from edgeglyph.readers.paper.ink import character_ink, find_ink
from edgeglyph.readers.paper.rows import Page

RINGS = [[(120 + 90 * column, 120 + 100 * row) for column in range(7)] for row in range(3)]
STYLES = {
    "black on white": ((245, 245, 245), (20, 20, 20)),
    "pencil": ((235, 235, 230), (160, 160, 165)),
    "yellow on white": ((245, 245, 245), (235, 200, 30)),
    "blue on yellow": ((245, 235, 150), (30, 50, 170)),
    "chalk": ((35, 70, 50), (230, 230, 225)),
}


def photo(style="black on white", *, rings=RINGS, rules="", tilt_deg=0, shadow=False):
    """The picture, and the (2, 3) turn that it was given."""
    ground, pen = STYLES[style]
    page = np.full((450, 800, 3), ground, np.uint8)
    if "-" in rules:
        page[5::40] = page[6::40] = 130, 150, 200
    if "|" in rules:
        page[:, 15::40] = page[:, 16::40] = 130, 150, 200
    for centre in (centre for row in rings for centre in row):
        cv2.circle(page, centre, 22, pen, 3, cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((400, 225), tilt_deg, 1)
    light = np.linspace(0.55, 1, 800)[:, None] * np.ones((450, 1, 1))
    light[200:, 300:] *= 0.6 if shadow else 1
    lit = cv2.warpAffine(page, turn, (800, 450), borderValue=ground) * cv2.blur(light, (15, 15))[..., None]
    return (lit + np.random.default_rng(0).normal(0, 2, page.shape)).clip(0, 255).astype(np.uint8), turn


def assert_finds_rings(picture, turn):
    ink = find_ink(picture)
    rows = Page(ink).rows
    assert [len(row.pieces) for row in rows] == [7, 7, 7]
    found = [[ink.outline(piece.box).mean(axis=0) for piece in row.pieces] for row in rows]
    assert np.abs(np.array(found) - cv2.transform(np.float32(RINGS), turn)).max() < 4


@pytest.mark.parametrize("style", STYLES)
def test_any_ink_on_any_ground_under_a_shadow(style):
    assert_finds_rings(*photo(style, shadow=True))


@pytest.mark.parametrize("rules", ["", "-", "-|"])
@pytest.mark.parametrize("tilt_deg", [-11, 0, 4])
def test_tilt_is_undone_and_lines_are_removed(rules, tilt_deg):
    assert_finds_rings(*photo(rules=rules, tilt_deg=tilt_deg))


def test_strokes_stay_whole_where_they_cross_a_line():
    page = Page(find_ink(photo(rules="-|")[0]))
    assert {len(piece.labels) for row in page.rows for piece in row.pieces} == {1}


def test_places_refer_to_the_full_size_of_a_large_photo():
    picture, turn = photo()
    large = cv2.resize(picture, None, fx=5, fy=5)
    assert_finds_rings(cv2.resize(large, (800, 450), interpolation=cv2.INTER_AREA), turn)
    ink = find_ink(large)
    assert np.abs(ink.outline(Page(ink).rows[2].pieces[6].box).mean(axis=0) / 5 - RINGS[2][6]).max() < 2


@pytest.mark.parametrize("style", ["black on white", "chalk"])
@pytest.mark.parametrize("rules", ["", "-"])
def test_a_blank_page_has_no_rows(style, rules):
    assert Page(find_ink(photo(style, rings=[], rules=rules, shadow=True)[0])).rows == []


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("margin_px", [24, 30, 42])
def test_one_character_is_cut_tight_however_it_was_cropped(style, margin_px):
    x, y = RINGS[1][3]
    ink = character_ink(photo(style)[0][y - margin_px : y + margin_px + 1, x - margin_px : x + margin_px + 1])
    assert np.abs(np.array(ink.shape) - 49).max() <= 2
    assert ink[24, 24] == 0
    assert ink[24, :6].max() > 180


def test_a_ruled_line_through_one_character_is_removed_but_its_own_bar_is_not():
    x, y = RINGS[0][3]
    assert character_ink(photo(rules="-")[0][y - 30 : y + 31, x - 40 : x + 41]).shape[1] < 53
    barred = np.full((50, 50), 255, np.uint8)
    barred[:3] = barred[:, 24:27] = 0
    assert character_ink(barred)[1].min() > 180
