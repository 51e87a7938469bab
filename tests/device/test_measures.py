import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph.cards import load_cards
from edgeglyph.readers.fuzzy_edges import fuzzy_edges, sharpness
from edgeglyph.readers.motion import find_smear, unsmear
from edgeglyph.readers.plates.judge import Judge, Measures
from edgeglyph.readers.quads import bounds, box_quad, tilt_inside
from support import open_picture

GREY = np.asarray(open_picture().crop((330, 470, 660, 590)).resize((220, 80)).convert("L"))
GOOD = Measures(detection=0.85, likeness=6, certainty=6, size=7, sharpness=0.4, format=1)


@pytest.fixture(scope="module")
def judge():
    return Judge(load_cards("plate_judge")[0])


@given(st.lists(st.integers(0, 255), min_size=9, max_size=9))
def test_fuzzy_edges_follow_their_eight_rules(levels):
    ring = [levels[index] / 255 for index in (0, 1, 2, 5, 8, 7, 6, 3)] * 2
    rules = [max(0, min(ring[i : i + 3]) + min(1 - level for level in ring[i + 4 : i + 7]) - 1) for i in range(8)]
    assert fuzzy_edges(np.array(levels, np.uint8).reshape(3, 3)).item() == round(255 * max(rules))


def test_blur_lowers_sharpness():
    values = [sharpness(cv2.GaussianBlur(GREY, (0, 0), sigma)) for sigma in (0.3, 1, 2, 4)]
    assert values == sorted(values, reverse=True)
    assert sharpness(np.full((9, 9), 128, np.uint8)) == 0


@pytest.mark.parametrize("length_px", [7, 11, 17])
def test_a_smear_is_measured_and_undone(length_px):
    smeared = cv2.blur(GREY, (length_px, 1)).astype(np.float32)
    smear = find_smear(smeared, 6, 20)
    assert smear.length_px == pytest.approx(length_px, rel=0.04)
    assert smear.evidence > 0.5 > find_smear(GREY.astype(np.float32), 6, 20).evidence
    assert np.std(unsmear(smeared, smear.length_px, 0.002) - GREY) < 0.5 * np.std(smeared - GREY)


def test_a_tilted_outline_is_recovered_from_its_box():
    outline = cv2.transform(box_quad(0, 0, 200, 50)[None], cv2.getRotationMatrix2D((0, 0), 17, 1))[0]
    assert tilt_inside(box_quad(*bounds(outline)), outline * 0.8 + 5) == pytest.approx(outline, abs=0.01)


def test_the_judge_gives_its_reasons(judge):
    accepted = judge.judge(GOOD)
    assert accepted.accepted
    assert accepted.rule == "clearly detected, like a plate, easy to read, large enough, sharp and in a known format"
    tiny = judge.judge(GOOD._replace(size=4, sharpness=0.05, certainty=-4))
    assert (tiny.accepted, tiny.rule) == (False, "hard to read, too small and blurred")
    sign = judge.judge(GOOD._replace(detection=0.22, likeness=-6, format=0))
    assert (sign.accepted, sign.rule) == (False, "weakly detected, unlike a plate and in no known format")


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6), st.integers(0, 5))
def test_a_better_measure_never_counts_against_a_plate(judge, shares, better):
    worst = np.array(Measures(detection=0.2, likeness=-6, certainty=-6, size=4, sharpness=0.05, format=0))
    values = worst + np.array(shares) * (GOOD - worst)
    improved = np.where(np.arange(6) == better, GOOD, values)
    assert judge.judge(Measures(*improved)).score >= judge.judge(Measures(*values)).score - 0.01
