import json
import unicodedata

import numpy as np
import pytest
from PIL import Image

from edgeglyph import EdgeglyphError, KannadaReader
from edgeglyph.cards import shipped_models
from edgeglyph.cli import main
from edgeglyph.output.annotate import drawable
from edgeglyph.readers.kannada.script import ALPHABET, CONSONANTS, NUMERALS, VOWELS
from edgeglyph.readers.quads import bounds, grow
from support import ROOT, SHARED_DATA, texts

SHEET = ROOT / "docs" / "kannada.jpg"
ROWS = [row.split() for row in ("ಅ ಆ ಇ ಈ ಉ ಅಂ ಅಃ", "ಕ ಖ ಗ ಘ ಠ ಥ ಮ", "೧ ೨ ೩ ೪ ೫ ೬ ೯")]
TEXTS = [text for row in ROWS for text in row]


@pytest.fixture(scope="module")
def kannada():
    return KannadaReader()


def test_the_alphabet_has_49_letters_and_10_numerals():
    assert (len(VOWELS), len(CONSONANTS), len(set(ALPHABET))) == (15, 34, 59)
    assert [unicodedata.digit(numeral) for numeral in NUMERALS] == list(range(10))
    assert all(unicodedata.name(part).startswith("KANNADA") for text in ALPHABET for part in text)


@pytest.mark.parametrize("model", KannadaReader.tasks)
def test_each_model_reads_a_ruled_and_tilted_sheet(model):
    readings = KannadaReader(models=model).read(SHEET)
    assert [[reading.text for reading in readings if reading.row == row] for row in range(3)] == ROWS


def test_chalk_reads_like_ink(kannada):
    assert texts(kannada.read(255 - np.asarray(Image.open(SHEET)))) == TEXTS


@pytest.mark.parametrize("cropped", [False, True])
def test_one_character_is_read_with_or_without_saying_so(kannada, cropped):
    sheet = Image.open(SHEET)
    crops = [sheet.crop(bounds(grow(reading.quad, 0.15, 0.2))) for reading in kannada.read(sheet)]
    assert [texts(kannada.read(crop, cropped=cropped)) for crop in crops] == [[text] for text in TEXTS]


def test_a_ruled_line_below_a_character_is_no_part_of_it_however_the_crop_falls(kannada):
    sheet = Image.open(SHEET)
    box = bounds(grow(kannada.read(sheet)[-1].quad, 0.15, 0.2))
    crops = (sheet.crop(tuple(box + shift)) for shift in np.random.default_rng(0).integers(-3, 4, (60, 4)))
    assert {reading.text for crop in crops for reading in kannada.read(crop, cropped=True)} == {TEXTS[-1]}


@pytest.mark.parametrize("cropped", [False, True])
def test_the_blank_part_of_a_sheet_gives_nothing(kannada, cropped):
    sheet = np.asarray(Image.open(SHEET))
    assert kannada.read(sheet[: len(sheet) // 6], cropped=cropped) == []
    assert kannada.read(np.full((60, 60), 255, np.uint8), cropped=cropped) == []


def test_only_limits_the_answers():
    found = texts(KannadaReader("numerals").read(SHEET))
    assert set(found) <= set(NUMERALS)
    assert found[-7:] == ROWS[2]
    with pytest.raises(EdgeglyphError, match="only must be one of letters, vowels, consonants, numerals, not 'digits'"):
        KannadaReader("digits")


def test_a_folder_of_all_models_gives_the_default(kannada):
    assert KannadaReader(models=shipped_models()["kannada"].parent).read(SHEET) == kannada.read(SHEET)


def test_the_command_prints_unicode(capfd, tmp_path):
    assert main(["kannada", str(SHEET), "--annotate", str(tmp_path)]) == 0
    assert [line.split("\t")[1] for line in capfd.readouterr().out.splitlines()] == TEXTS
    assert (tmp_path / "kannada.jpg").exists()
    assert main(["kannada", str(SHEET), "--json"]) == 0
    assert [result["text"] for result in json.loads(capfd.readouterr().out)["results"]] == TEXTS


def test_annotations_need_no_kannada_font():
    assert [drawable(text) for text in ("ಕ", "ಅಂ", "ಅಃ", "೭", "AÄ1")] == ["ka", "am", "ah", "7", "AÄ1"]
    assert len(set(map(drawable, ALPHABET))) == len(ALPHABET)


@pytest.mark.skipif(not (SHARED_DATA / "kannada").is_dir(), reason="no Kannada sets in ../shared/data")
def test_unseen_writers(kannada):
    data = np.load(SHARED_DATA / "kannada/chars74k/base.npz")
    for kind, target in (VOWELS, 0.97), (CONSONANTS, 0.98):
        chosen = (data["writer"] > 20) & np.isin(data["text"], kind)
        pairs = zip(data["images"][chosen], data["text"][chosen], strict=True)
        assert np.mean([texts(kannada.read(image, cropped=True)) == [text] for image, text in pairs]) >= target
