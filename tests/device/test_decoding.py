import itertools
import re
import string
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph import RegionError
from edgeglyph.readers.ctc import beam_search, softmax
from edgeglyph.readers.plates.decoding import CLEAR_RATIO, Decoder
from edgeglyph.readers.plates.patterns import layouts
from edgeglyph.readers.plates.regions import Formats, load_regions, region_layouts

ALPHABET = string.digits + string.ascii_uppercase
REGIONS = load_regions()
EU = "at be bg hr cy cz dk ee fi fr de gr hu ie it lv lt lu mt nl pl pt ro sk si es se"


def logits_for(characters):
    """Each entry is a certain character, or chances by character; "" is the blank."""
    rows = []
    for entry in characters:
        for chances in {entry: 1} if isinstance(entry, str) else entry, {"": 1}:
            rows.append(np.log([chances.get(symbol, 1e-9) for symbol in ["", *ALPHABET]]))
    return np.array(rows)


def decode(region, *views):
    formats = Formats(region_layouts([region] if region else REGIONS, REGIONS))
    decoder = Decoder(ALPHABET, formats, formats_expected=bool(region))
    vote = decoder.vote([decoder.view(logits_for(view)) for view in views], [1] * len(views))
    return decoder.candidates(vote)[0].text, vote.character_chances


@given(st.integers(0, 2**32 - 1), st.integers(1, 6))
def test_an_unpruned_search_equals_the_sum_over_all_alignments(seed, steps):
    chances = softmax(np.random.default_rng(seed).normal(0, 2, (steps, 3)))
    chances[np.random.default_rng(seed).random(steps) < 0.3] = 1, 0, 0
    expected = Counter()
    for path in itertools.product(range(3), repeat=steps):
        text = "".join(" AB"[index] for index, _ in itertools.groupby(path) if index)
        expected[text] += chances[range(steps), path].prod()
    found = beam_search(chances, "AB", width=1000, floor=0)
    assert found == pytest.approx(dict(+expected))


@given(st.integers(0, 2**32 - 1), st.floats(0.1, 12))
def test_any_logits_decode_to_consistent_chances(seed, spread):
    decoder = Decoder(ALPHABET, Formats(region_layouts(["de"], REGIONS)), formats_expected=True)
    views = [decoder.view(logits) for logits in np.random.default_rng(seed).normal(0, spread, (2, 64, 37))]
    vote = decoder.vote(views, [0.5, 1])
    candidates = decoder.candidates(vote)
    assert len(vote.character_chances) == len(candidates[0].text)
    assert all(candidates[0].chance - 1e-9 <= chance <= 1 for chance in vote.character_chances)
    assert sum(candidate.chance for candidate in candidates) <= 1 + 1e-6


@pytest.mark.parametrize(
    ("region", "seen", "expected"),
    [
        ("gb", "L05IOMR", "LO51OMR"),
        ("sk", "RK3OOA1", "RK300AI"),
        ("br", "0K12371", "OKI2371"),
        ("in", "0DO1Q4668", "OD01Q4668"),
        ("gb", ["A", {"8": 0.7, "B": 0.3}, *"12CDE"], "AB12CDE"),
        ("fr", [*"AB12", {"S": 0.9, "5": 0.1}, *"CD"], "AB125CD"),
        (None, [{"X": 0.6, "K": 0.4}, *"L34A7564"], "KL34A7564"),
    ],
)
def test_formats_settle_what_is_unclear(region, seen, expected):
    assert decode(region, seen)[0] == expected


@given(st.text("23456789ABCDEFGHKLMS", min_size=2, max_size=9), st.sampled_from(["gb", "de", "in", "us"]), st.data())
def test_formats_never_overrule_a_clear_read(text, region, data):
    doubt = 0.9 / CLEAR_RATIO
    rivals = [data.draw(st.sampled_from(["", *ALPHABET.replace(character, "")])) for character in text]
    position = data.draw(st.integers(0, len(text) - 1))
    seen = [*text[:position], {text[position]: 1 - doubt, rivals[position]: doubt}, *text[position + 1 :]]
    assert decode(region, seen)[0] == text


def test_twins_keep_their_looks_where_no_format_fits():
    assert decode("gb", "GO0DI1XYZ")[0] == "GO0DI1XYZ"


def test_doubt_lands_on_the_character_that_has_it():
    text, chances = decode("fr", ["A", {"B": 0.7, "E": 0.3}, *"234CD"])
    assert text == "AB234CD"
    assert chances == pytest.approx([1, 0.7, 1, 1, 1, 1, 1], abs=0.01)


def test_a_character_that_may_be_missing_is_doubt_too():
    text, chances = decode("cy", [*"XYZW", {"": 0.6, "K": 0.4}])
    assert (text, min(chances)) == ("XYZW", pytest.approx(0.6, abs=0.01))


def test_views_that_disagree_are_not_confident():
    assert min(decode("fr", "AB234CD", "AE234CD")[1]) < 0.6


TOKENS = {"@": "[A-Z]", "#": "[0-9]", "?": "[A-Z0-9]", "A": "A", "[A-C7]": "[ABC7]", "#{1,2}": "[0-9]{1,2}"}
TOKENS |= {"@{0,2}": "[A-Z]{0,2}", "(AB|7)": "(AB|7)", "(CD){0,1}": "(CD)?", " ": "", "-": ""}


@given(st.lists(st.sampled_from(list(TOKENS)), max_size=4), st.lists(st.text("ABCD17", max_size=5), max_size=40))
def test_patterns_match_as_regular_expressions_do(tokens, candidates):
    formats = Formats({"x": layouts("?" + "".join(tokens))})
    expression = "[A-Z0-9]" + "".join(TOKENS[token] for token in tokens)
    assert [bool(formats.fits(text)) for text in candidates] == [bool(re.fullmatch(expression, t)) for t in candidates]


@given(st.text("@#?[]{}(),|-^AZ09ä *", max_size=14))
def test_any_pattern_is_understood_or_refused(pattern):
    try:
        assert sum(layout.share for layout in layouts(pattern)) == pytest.approx(1)
    except RegionError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("region", "text"),
    [
        ("de", "MÜAB1234"),
        ("nl", "XK123B"),
        ("pl", "WA56660"),
        ("uk", "AB51CDE"),
        ("us", "7ABC123"),
        ("br", "BRA2E19"),
        ("in", "DL9CAE1359"),
        ("vn", "59P166480"),
        ("eu", "1234BCD"),
    ],
)
def test_real_formats_fit_their_regions(region, text):
    formats = Formats(region_layouts([region], REGIONS))
    assert formats.fits(text)
    assert not formats.fits(text + "XYZ9")


def test_every_eu_country_has_formats():
    assert set(region_layouts(["EU"], REGIONS)) == set(EU.split())


def test_users_add_and_replace_regions(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes(
        b'\xef\xbb\xbf[Farm]\r\nFormats = "tr-##"\r\ninclude = ["DE", "farm"]\r\n[de]\r\nformats = ["#"]\r\n'
    )
    formats = Formats(region_layouts(["farm"], load_regions(file)))
    assert [bool(formats.fits(text)) for text in ("TR12", "7", "BAB123")] == [True, True, False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("formats = ['@']", "must be a table"),
        ("[x]\nformat = ['@']", "unknown key 'format'"),
        ("[x]\nformats = [123]", "quoted strings"),
        ("[x]\nname = 'X'", "needs formats"),
        ("[x\n", "not a TOML file"),
        ("[x]\nformats = ['@+']", "cannot understand '\\+'"),
        ("[x]\nformats = ['@{99}']", "more than 16 characters"),
        ("[x]\nformats = ['" + "(A|B)" * 15 + "']", "variants"),
        ("[x]\nformats = ['@#{0}']", "is 0"),
        ("[x]\nformats = ['@']\n[X]\nformats = ['#']", "'x' is given twice"),
        ("[x]\ninclude = ['x']", "no region that has formats"),
        ("[x]\ninclude = ['y']", "unknown region 'y'"),
    ],
)
def test_a_bad_region_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(RegionError, match=cause):
        region_layouts(["x"], load_regions(tmp_path / "mine.toml"))
