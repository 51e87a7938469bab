import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgeglyph import EdgeglyphError, ModelError, TextReader
from edgeglyph.cards import load_cards, shipped_models
from edgeglyph.cli import main
from edgeglyph.engines import open_network
from edgeglyph.readers.text.lexicon import WORDS_FILE, Lexicon, pack_words
from edgeglyph.readers.text.parts import NETWORKS
from edgeglyph.readers.text.recogniser import VIEW_HEIGHT_PX, Recogniser
from edgeglyph.readers.text.ribbons import Ribbon
from printing import arc, crop, sign
from support import box_overlap, texts


@pytest.fixture(scope="module")
def words():
    return TextReader()


@pytest.fixture(scope="module")
def recogniser():
    (card,) = load_cards("text_reader")
    return Recogniser(card, open_network(card))


@pytest.mark.parametrize("degrees", [0, 25, -40, 90, 180, 270])
def test_words_come_in_reading_order_at_any_angle(words, degrees):
    assert texts(words.read(sign("FRESH BREAD", "Every Morning", degrees=degrees))) == [
        "FRESH",
        "BREAD",
        "Every",
        "Morning",
    ]


def test_words_in_perspective(words):
    slanted = sign("GARDEN CENTRE").transform(
        (800, 600), Image.Transform.QUAD, (0, 150, 0, 450, 800, 700, 800, -200), fillcolor="navy"
    )
    assert texts(words.read(slanted)) == ["GARDEN", "CENTRE"]


@pytest.mark.parametrize("radius_px", [220, -220])
def test_a_curved_word_gets_a_curved_outline(words, radius_px):
    (word,) = words.read(arc("RESTAURANT", radius_px))
    assert word.text == "RESTAURANT"
    assert abs(np.hypot(*(word.quad - 350).T) - 220).max() < 60


def test_a_polygon_fits_its_word_and_starts_at_its_top_left(words):
    picture = Image.new("RGB", (900, 500), "white")
    picture.paste(label := crop("Station", 70), (400, 100))
    (word,) = words.read(picture)
    assert box_overlap(word.polygon, (400, 100, 400 + label.width, 100 + label.height)) > 0.65
    assert word.quad.sum(axis=1).argmin() == 0


@pytest.mark.parametrize(
    "line",
    [
        "Größe Bäckerei ÜBER", "cœur Hôtel français crème", "¿Dónde mañana? ¡Atención!", "Città perché più",
        "São João informação", "België één ideeën", "Ærø København både", "Smörgås Hyvää ÅLAND", "Þingvellir veður",
    ],
)  # fmt: skip
def test_accents_are_kept(words, line):
    assert texts(words.read(crop(line), cropped=True)) == [line]
    assert texts(words.read(sign(line, size=(1000, 400), size_px=50))) == line.split()


@pytest.mark.parametrize("text", ["Hose", "Stret", "Cofee", "B52", "X7K9", "4096"])
def test_the_word_list_does_not_overrule_clear_letters(words, text):
    assert texts(words.read(crop(text), cropped=True)) == [text]


def test_colours_of_one_brightness_are_told_apart(words):
    picture = sign("MARKET", size=(300, 70), colours=((255, 0, 0), (0, 130, 0)))
    assert texts(words.read(picture, cropped=True)) == ["MARKET"]


@pytest.mark.parametrize("size", [(900, 330), (1200, 900)])
def test_a_word_that_fills_the_picture(words, size):
    assert texts(words.read(sign("STOP", size=size, size_px=size[0] * 3 // 10))) == ["STOP"]


def test_small_words_in_a_large_photo_need_more_detail():
    picture = sign("Platform Seven", size=(4000, 3000), size_px=44)
    assert texts(TextReader(detail=3).read(picture)) == ["Platform", "Seven"]
    with pytest.raises(EdgeglyphError, match="at most 4"):
        TextReader(detail=5)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (300, 400), (20, 30_000)])
def test_no_text_gives_no_result(words, shape, cropped):
    assert words.read(np.full(shape, 200, np.uint8), cropped=cropped) == []


def test_threads_may_share_a_reader(words):
    pictures = [sign(text, size=(300 + 40 * index, 200)) for index, text in enumerate(["North", "South", "West"])] * 2
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(words.read, pictures)) == list(map(words.read, pictures))


def test_the_command(tmp_path, capfd):
    sign("Café Ouvert").save(tmp_path / "sign.png")
    (tmp_path / "empty.png").touch()
    assert main(["text", str(tmp_path), "--json", "--annotate", str(tmp_path / "drawn")]) == 1
    failed, read = map(json.loads, capfd.readouterr().out.splitlines())
    assert failed["error"] == "the file is empty"
    assert [word["text"] for word in read["results"]] == ["Café", "Ouvert"]
    assert (tmp_path / "drawn" / "sign.jpg").exists()
    assert main(["text", str(tmp_path / "sign.png"), "--explain"]) == 0
    assert capfd.readouterr().out.splitlines()[0].split("\t")[1::2] == ["Café", "accepted: sure"]


def test_a_network_of_fixed_width_reads_a_long_line_in_windows(recogniser):
    """As one on the FPGA does."""
    (card,) = load_cards("text_reader")
    network = open_network(card)
    network.takes_any_size = False
    for text, width in ("The quick brown fox jumps over the lazy dog", 560), ("Exit", 80):
        view = np.asarray(crop(text).convert("L").resize((width, VIEW_HEIGHT_PX)))
        for each in recogniser, Recogniser(card, network):
            assert texts(each.spans(each.chances(view))) == text.split()


@given(st.lists(st.text("abcXYZ019é", min_size=1, max_size=7), max_size=5), st.randoms())
def test_clear_steps_decode_to_their_words(recogniser, line, rng):
    classes = [0]
    for letter in " ".join(line):
        classes += [1 + recogniser.alphabet.index(letter)] * rng.randint(1, 3) + [0] * rng.randint(1, 2)
    sureness = rng.choice((0.9, 1))
    chances = sureness * np.eye(1 + len(recogniser.alphabet))[classes] + (1 - sureness) / (1 + len(recogniser.alphabet))
    spans = recogniser.spans(chances)
    assert texts(spans) == line
    assert (places := [place for span in spans for place in (span.start, span.end)]) == sorted(places)


@given(st.dictionaries(st.text("abcdéß", min_size=1, max_size=8), st.integers(1, 15).map(lambda level: level / 2)))
def test_the_word_list_gives_back_what_was_packed(zipfs):
    lexicon = Lexicon(pack_words(zipfs))
    assert {word: lexicon.zipf(word.upper()) for word in zipfs} == zipfs
    assert lexicon.zipf("xyz") == 0


def test_a_view_of_a_box_is_that_part_of_the_picture():
    picture = np.random.default_rng(0).integers(0, 256, (50, 80), np.uint8)
    box = Ribbon.of_box(10, 5, 70, 37)
    assert np.array_equal(box.view(picture, 60, 32), picture[5:37, 10:70])
    assert np.array_equal(box.upside_down().view(picture, 60, 32), np.rot90(picture[5:37, 10:70], 2))
    assert np.array_equal(box.turned().view(picture, 32, 60), np.rot90(picture[5:37, 10:70]))


def test_a_damaged_word_list_is_refused(tmp_path):
    folder = shutil.copytree(shipped_models()["text_reader"], tmp_path / "model")
    (folder / WORDS_FILE).write_bytes(b"1234")
    with pytest.raises(ModelError, match=r"words\.bin is damaged"):
        TextReader(models=folder)


def test_the_models_are_under_5_mb():
    files = [file for name in NETWORKS for file in shipped_models()[name].iterdir() if file.suffix != ".safetensors"]
    assert sum(file.stat().st_size for file in files) < 5e6
