import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph import ModelError, RegionError
from edgeglyph.cards import Card, choose_cards, load_cards
from edgeglyph.readers.plates.regions import load_regions
from edgeglyph.textfiles import decoded


@given(
    st.lists(st.text("aZ1 ,üಕ", min_size=1), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]),
)
def test_text_is_the_same_however_it_was_saved(lines, line_end, encoding):
    assert decoded(("\ufeff" + line_end.join(lines)).encode(encoding)) == "\n".join(lines)


@pytest.mark.parametrize("load", [load_regions, load_cards])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"a." * 400_000 + b"a = 1", "nested too deeply"),
        (b"#" * 1_000_001, "limit"),
        (b'name = "M\xfcller"', "UTF-8"),
        (b"name = Farm", "name: Invalid value"),
    ],
    ids=range(5),
)
def test_a_bad_toml_file_is_named_with_its_fault(tmp_path, load, content, cause):
    (tmp_path / "card.toml").write_bytes(content)
    with pytest.raises((ModelError, RegionError), match=f"card.toml: .*{cause}"):
        load(tmp_path / "card.toml")


def test_a_cards_numbers_are_finite_and_need_no_point():
    card = Card(Path(), {"whole": 1, "threshold": math.nan, "widths": [1.0, math.inf]})
    assert card.require("whole", float) == 1
    for key, kind in ("threshold", float), ("widths", list):
        with pytest.raises(ModelError, match="not finite"):
            card.require(key, kind)


def test_two_models_for_one_task_are_not_chosen_between(tmp_path):
    for name in "digits", "digits-2":
        (tmp_path / name).mkdir()
        (tmp_path / name / "card.toml").write_text('format_version = 1\ntask = "digits"')
    with pytest.raises(ModelError, match="both a digits"):
        choose_cards(["digits"], tmp_path)
