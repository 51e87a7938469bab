import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edgeglyph import EdgeglyphError, MathsReader
from edgeglyph.cards import load_cards
from edgeglyph.cli import main
from edgeglyph.readers.maths.expression import TOKENS, Item, Relation, as_latex, as_mathml
from edgeglyph.readers.maths.layout import best_layout
from edgeglyph.readers.maths.marks import pen_mask
from edgeglyph.readers.maths.pairs import LINK_CHANNELS
from edgeglyph.readers.paper.ink import find_ink
from pen import EXPRESSIONS, written
from support import ROOT, SAMPLE, texts

QUADRATIC, SUM, INTEGRAL, FRACTIONS, POLYNOMIAL = EXPRESSIONS
PHOTO = ROOT / "docs" / "maths.jpg"


@pytest.fixture(scope="module")
def maths():
    return MathsReader()


@pytest.mark.parametrize("latex", EXPRESSIONS)
@pytest.mark.parametrize(
    "style", [{}, {"margin_px": 1}, {"zoom": 0.5}, {"zoom": 4, "pen_px": 1}, {"pen_px": 4}], ids=str
)
def test_any_pen_size_and_margin(maths, latex, style):
    assert texts(maths.read(written(latex, **style))) == [latex]


def test_chalk_reads_like_ink(maths):
    assert texts(maths.read(255 - written(QUADRATIC))) == [QUADRATIC]


def test_each_line_of_a_page_is_an_expression(maths):
    readings = maths.read(written(*EXPRESSIONS))
    assert texts(readings) == list(EXPRESSIONS)
    assert all(a.polygon[3][1] < b.polygon[0][1] for a, b in itertools.pairwise(readings))
    assert len(maths.read(written(POLYNOMIAL, FRACTIONS), cropped=True)) == 1


def test_ruled_lines_go_and_fraction_bars_stay(maths):
    assert texts(maths.read(PHOTO)) == [QUADRATIC, SUM]


def test_specks_that_compression_leaves_beside_strokes_are_no_dots():
    page = np.full((150, 150), 240, np.uint8)
    page[50:100, 50:54] = page[50:100, 90:94] = 20
    page[70:74, 58:62] = page[110:114, 70:74] = 165
    mask = pen_mask(find_ink(page))
    assert not mask[70:74, 58:62].any()
    assert mask[110:114, 70:74].any()


@pytest.mark.parametrize("cropped", [False, True])
def test_no_writing_gives_no_result(maths, cropped):
    grain = np.random.default_rng(0).normal(200, 3, (300, 400)).astype(np.uint8)
    ruled = grain - np.uint8(60) * (np.arange(300) % 40 < 2)[:, None]
    specks = grain.copy()
    specks[100:103, 50:53] = specks[200:202, 300:303] = 40
    noise = np.random.default_rng(117).integers(0, 256, (117, 77), np.uint8)
    for picture in np.full((60, 60), 255, np.uint8), grain, ruled, specks, noise, np.asarray(Image.open(SAMPLE))[:300]:
        assert maths.read(picture, cropped=cropped) == []


@settings(max_examples=25)
@given(st.integers(1, 120), st.integers(1, 300), st.integers(1, 30))
def test_any_picture_is_read_without_a_fault(maths, height, width, blotch_px):
    coarse = np.random.default_rng(height).integers(0, 256, (1 + height // blotch_px, 1 + width // blotch_px), np.uint8)
    for reading in maths.read(Image.fromarray(coarse).resize((width, height))):
        assert 0 <= reading.confidence <= 1
        assert all(0 <= x <= width and 0 <= y <= height for x, y in reading.polygon)


def test_threads_share_a_reader(maths):
    with ThreadPoolExecutor(4) as pool:
        readings = list(pool.map(maths.read, [written(latex) for latex in EXPRESSIONS] * 3))
    assert list(map(texts, readings)) == [[latex] for latex in EXPRESSIONS] * 3


@given(st.integers(1, 14), st.integers(0, 10_000))
def test_whatever_the_network_says_the_output_parses(count, seed):
    mathtext = pytest.importorskip("matplotlib.mathtext")
    rng = np.random.default_rng(seed)
    favoured = np.isin(TOKENS, [r"\frac", r"\sqrt", "]", "<", r"\{", "l", "n"])
    layout = best_layout(
        rng.normal(0, 5, (count, count, LINK_CHANNELS)), rng.normal(2.0 * favoured, 1, (count, len(TOKENS)))
    )
    mathtext.MathTextParser("path").parse(f"${as_latex(layout.row)}$")
    assert ElementTree.fromstring(as_mathml(layout.row)).tag == "{http://www.w3.org/1998/Math/MathML}math"

    def size(row):
        return sum(1 + sum(map(size, item.rows.values())) for item in row)

    assert size(layout.row) == count


def test_latex_and_mathml():
    def items(tokens):
        return list(map(Item, tokens.split()))

    row = [
        Item(r"\lim", {Relation.SUB: items(r"x \rightarrow a")}),
        *items("l n 1 . 5 <"),
        Item(r"\sqrt", {Relation.INDEX: items("3"), Relation.INSIDE: items(r"\pi"), Relation.SUP: items("2")}),
    ]
    assert as_latex(row) == r"\lim_{x\rightarrow a}\ln1.5<\sqrt[3]{\pi}^{2}"
    assert as_mathml(row).partition(">")[2] == (
        "<mrow><munder><mi>lim</mi><mrow><mi>x</mi><mo>→</mo><mi>a</mi></mrow></munder><mi>ln</mi><mn>1.5</mn>"
        "<mo>&lt;</mo><msup><mroot><mrow><mi>π</mi></mrow><mrow><mn>3</mn></mrow></mroot><mrow><mn>2</mn></mrow></msup>"
        "</mrow></math>"
    )


def test_the_command_prints_latex_or_mathml(capfd):
    assert main(["maths", str(PHOTO)]) == 0
    assert [line.split("\t")[1] for line in capfd.readouterr().out.splitlines()] == [QUADRATIC, SUM]
    assert main(["maths", str(PHOTO), "--mathml", "--json"]) == 0
    first, _ = json.loads(capfd.readouterr().out)["results"]
    assert "".join(ElementTree.fromstring(first["text"]).itertext()) == "x=-b+b2-4ac2a".replace("-", "\N{MINUS SIGN}")


def test_annotations_show_the_typeset_result_beside_the_photo(tmp_path):
    pytest.importorskip("matplotlib")
    assert main(["maths", str(PHOTO), "--annotate", str(tmp_path)]) == 0
    beside = np.asarray(Image.open(tmp_path / "maths.jpg").convert("L"))[:, Image.open(PHOTO).width + 8 :]
    assert 0.005 < (beside < 100).mean() < 0.2


def test_annotating_without_matplotlib_names_the_extra(tmp_path, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["maths", str(PHOTO), "--annotate", str(tmp_path)]) == 2
    assert "[maths] extra" in capfd.readouterr().err


def test_the_fpga_is_refused():
    with pytest.raises(EdgeglyphError, match="cannot run on the FPGA"):
        MathsReader(engine="fpga:/dev/null")


def test_the_two_networks_total_under_3_mb():
    assert sum(len(load_cards(name)[0].model()) for name in ("maths_symbols", "maths_layout")) < 3e6
