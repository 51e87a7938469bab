import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgeglyph import TextReader
from edgeglyph.cards import load_cards
from edgeglyph.engines import open_network
from edgeglyph.readers.text.finder import CORE, GAINS, MAPS, sightings
from edgeglyph.readers.text.ribbons import Ribbon
from edgeglyph_host.classic.anfis import Anfis
from edgeglyph_host.cli import main
from edgeglyph_host.evaluation.pages import character_error_percent
from edgeglyph_host.evaluation.words import scores
from edgeglyph_host.labels.agreement import Labeller, label_folder
from edgeglyph_host.labels.examples import Example, Plate, Word
from edgeglyph_host.labels.words import load_words, ribbon_of
from edgeglyph_host.synthetic import phrases
from edgeglyph_host.tasks.text_finder.tiles import target_maps
from edgeglyph_host.tasks.text_reader.network import TextReaderNetwork
from edgeglyph_host.training.layers import run_settled
from edgeglyph_host.training.runs import read_weights
from edgeglyph_host.training.task import predict
from printing import OTHER_PROSE, PROSE, crop, page, sign, typed_pdf
from support import SHARED_DATA, needs_real_photos, texts

DEJAVU = "/usr/share/fonts/truetype/dejavu"


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def host(capsys):
    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    return run


def write_crops(name, labels):
    Path(name).mkdir()
    for number, label in enumerate(labels):
        crop(label).save(f"{name}/{number}.png")
    Path(name, "labels.csv").write_text("file;text\n" + "".join(f"{n}.png;{label}\n" for n, label in enumerate(labels)))


def write_photos(name):
    Path(name).mkdir()
    sign("Harbour").save(f"{name}/1.png")
    word = {"polygon": [[270, 275], [530, 275], [530, 325], [270, 325]], "text": "Harbour"}
    Path(name, "labels.jsonl").write_text(json.dumps({"file": "1.png", "words": [word]}))


@given(st.floats(-180, 180), st.floats(16, 40), st.floats(3, 5), st.floats(-2.6, 2.6))
def test_the_maps_of_a_word_decode_to_its_outline(degrees, height_px, aspect, turn_rad):
    headings = np.exp(1j * (np.radians(degrees) + np.linspace(-0.5, 0.5, 9) * turn_rad * aspect / 5))
    spine = np.append(0, (headings[1:] + headings[:-1]).cumsum() / 2) * height_px * aspect / 8
    edges = spine - spine.mean() + 128 + 128j + np.outer([-0.5j, 0.5j], headings) * height_px
    word = Ribbon(*np.stack([edges.real, edges.imag], axis=-1))
    maps = target_maps([word], [], 256)[..., :MAPS] * GAINS
    maps[..., CORE] = 10 * maps[..., CORE] - 5
    ((found),) = (sighting.ribbon for sighting in sightings(maps))
    shares = np.linspace(0, 1, 9)
    assert (
        min(abs(each.at(shares) - word.at(shares)).max() for each in (found, found.upside_down()))
        < 3 + 0.25 * height_px
    )


@given(st.integers(0, 5), st.booleans())
def test_a_labelled_polygon_may_start_anywhere_and_run_either_way(first, backwards):
    points = np.array([[0, 20], [50, 0], [100, 20], [95, 40], [50, 22], [5, 40]], np.float32)
    ribbon = ribbon_of(Word(np.roll(points, first, axis=0)[:: -1 if backwards else 1], "bent"))
    assert np.array_equal(ribbon.polygon, points)


def test_synthetic_text_stays_within_the_alphabet_and_uses_all_of_it():
    rng = random.Random(0)
    text = "".join(phrases.sign_word(rng) + phrases.running_text(rng, 30) for _ in range(20_000))
    assert set(text + phrases.capitals(text)) == set(phrases.ALPHABET)


def test_folded_norms_change_nothing():
    (card,) = load_cards("text_reader")
    network = TextReaderNetwork(len(card.fields["alphabet"])).eval()
    network.load_state_dict(read_weights(card.folder / "weights.safetensors"))
    views = torch.rand(2, 1, 32, 64, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(run_settled(network.trunk, views), network.trunk(views), atol=1e-3)
    pixels = np.array(crop("Harbour").convert("L").resize((160, 32)))[..., None]
    agreeing = open_network(card).run(pixels).argmax(2) == predict(network, pixels[None])[0].numpy().argmax(2)
    assert agreeing.mean() > 0.9


def test_fine_tuning_teaches_a_new_letter_and_keeps_the_old(host, assert_runs_on_tflite_micro):
    stems = [word for word in dict.fromkeys(f"{PROSE} {OTHER_PROSE}".split()) if word.isalpha() and len(word) > 3]
    labels = [f"{word[:2]}{'ł' * (number % 4 > 0)}{word[2:]}" for number, word in enumerate(stems)]
    write_crops("mine", labels[:50])
    write_crops("unseen", labels[50:])
    host(f"train text_reader --from text_reader --data mine --fonts {DEJAVU} --steps 60 --batch-size 12")
    host("export --target pi --model runs/text_reader")
    tuned, shipped = (json.loads(host(f"eval {model} --data unseen --json")) for model in ("export/pi", "text"))
    assert shipped["with_case_and_marks_percent"] < 35
    assert tuned["with_case_and_marks_percent"] > 70
    assert texts(TextReader(models="export/pi").read(sign("Grüße 2048"))) == ["Grüße", "2048"]
    assert_runs_on_tflite_micro(Path("export/pi/text_reader/model.tflite"))


def test_a_fine_tuned_finder_takes_pictures_of_any_size(host):
    write_photos("mine")
    host(f"train text_finder --from text_finder --data mine --fonts {DEJAVU} --steps 3 --batch-size 8")
    host("export --target pi --model runs/text_finder")
    assert json.loads(host("eval export/pi --data mine --json"))["f1_percent"] == 100
    assert texts(TextReader(models="export/pi").read(sign("Tall", size=(300, 900)))) == ["Tall"]


def test_the_word_scores():
    box = np.zeros((4, 2))
    crops = [Example(Path(), (Plate(None, "Café's", original_text=label),)) for label in ("CAFS", "CAFE")]
    assert scores(crops, [["Café's"], ["cafs"]]) == {"crops": 2, "exact_percent": 50, "with_case_and_marks_percent": 50}
    photo = Example(Path(), words=tuple(Word(box, text) for text in ("EXIT", "exit", "to", None, "Rome")))
    summary = scores([photo], [["Exit! Rome", "of", "home", "Rome"]])
    assert [summary[f"{name}_percent"] for name in ("precision", "recall", "f1")] == [50, 66.7, 57.1]


def test_the_page_scores(host):
    assert character_error_percent(["“An example”--it’s"], ['"An exam-\nple"—it\'s\n']) == 0
    assert character_error_percent(["kitten", "four"], ["sitting", "four"]) == 30
    page(PROSE).save("scan.png")
    Path("scan.txt").write_text(PROSE.replace("keeper", "keepers"))
    Path("typed.pdf").write_bytes(typed_pdf(OTHER_PROSE))
    summary = json.loads(host("eval page --data . --json"))
    assert summary["character_error_percent"] == round(100 / (len(PROSE) + 1), 2)
    assert summary["layouts"] == {"any layout": {"pages": 1, "words": len(OTHER_PROSE.split()), "exact_percent": 100}}


def test_bench_times_us_and_names_the_peers_that_it_could_not_run(host, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    monkeypatch.setenv("PATH", "")
    write_photos("photos")
    page(PROSE).save("scan.png")
    Path("scan.txt").write_text(PROSE)
    for command, score, peer in ("text --data photos", 100, "RapidOCR"), ("page --data .", 0, "Tesseract"):
        report = json.loads(host(f"bench {command} --json"))
        assert (report["results"]["edgeglyph"]["score"], list(report["not_run"])) == (score, [peer])


@pytest.mark.parametrize(("peers_text", "kept"), [("Harbour", True), ("Xqzzvk", False)])
def test_only_plausible_model_labels_are_kept(peers_text, kept, monkeypatch):
    monkeypatch.setattr("edgeglyph_host.labels.agreement._KNOWN_CONFIDENCE", 2)
    Path("photos").mkdir()
    sign("Harbour").save("photos/1.png")
    labeller = Labeller(lambda crop: [peers_text], (), "litert", 1)
    assert label_folder(labeller, Path("photos"), Path("labels")) == (kept, 1)
    if kept:
        ((example,),) = (dataset.examples for dataset in load_words([Path("labels")], "training"))
        assert (example.model_labelled, example.words[0].text) == (True, "Harbour")


def test_anfis_learns_what_no_line_separates():
    points = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    labels = points.prod(axis=1) > 0
    assert (Anfis(8).fit(points[:600], labels[:600]).predict(points[600:]) == labels[600:]).mean() > 0.9


def test_the_pdf_papers_method(host):
    for seed in range(2):
        Path(f"{seed}.pdf").write_bytes(typed_pdf(" ".join(random.Random(seed).sample(PROSE.split(), 60)), OTHER_PROSE))
    (table,) = json.loads(host("classic pdf --data . --count 400")).values()
    assert table["svm"].keys() == table["bpnn"].keys() == {"basic", "geometric", "shape", "fractal", "all"}
    assert min(table["svm"].values()) > 70


def test_the_fuzzy_papers_chain(host):
    labels = ["".join(random.Random(seed).choices("ABCEHKMRT2345", k=5)) for seed in range(70)]
    write_crops("known", labels[:55])
    write_crops("unseen", labels[55:])
    report = json.loads(host("classic fuzzy words --data known --test unseen"))["unseen"]
    assert min(report["exact_percent"], report["edgeglyph_exact_percent"]) > 80


@needs_real_photos
@pytest.mark.parametrize(
    ("command", "score", "least", "most"),
    [
        ("text --data text/test-words-svt.zip", "exact_percent", 89, 100),
        ("text --data text/test-photos-totaltext.zip", "f1_percent", 70, 100),
        ("page --data pages/old-books", "character_error_percent", 0, 1.7),
    ],
)
def test_scores_on_real_pictures(host, command, score, least, most):
    assert (
        least <= json.loads(host(f"eval {command.replace('--data ', f'--data {SHARED_DATA}/')} --json"))[score] <= most
    )
