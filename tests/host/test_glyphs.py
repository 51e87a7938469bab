"""Labels, training and scores of the digit and Kannada readers."""

import json
import random
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

from edgeglyph import DigitReader, KannadaReader
from edgeglyph.cards import load_cards
from edgeglyph.engines import open_networks
from edgeglyph.readers.kannada.script import ALPHABET
from edgeglyph.readers.quads import bounds, grow
from edgeglyph_host.cli import main
from edgeglyph_host.errors import DataError
from edgeglyph_host.labels.glyphs import load_glyphs
from edgeglyph_host.synthetic.digits import segment_digits
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.tasks import task_class
from edgeglyph_host.tasks.kannada.capsules import route, squash
from edgeglyph_host.training.runs import read_weights
from edgeglyph_host.training.task import Materials, predict, run_network
from support import ROOT

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def host(command):
    return main(command.split())


def save(picture, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(name)


def write_displays(meters):
    for meter in range(meters):
        for digit, ink in enumerate(segment_digits(random.Random(meter))):
            save(200 - np.pad(ink, 5) // 2, f"displays/meter{meter}/{digit}/0.png")


def write_letters():
    sheet = Image.open(ROOT / "docs/kannada.jpg")
    for reading in KannadaReader().read(sheet):
        save(np.asarray(sheet.crop(bounds(grow(reading.quad, 0.15, 0.2)))), f"letters/{reading.text}/0.png")


def loaded(path, alphabet=string.digits, purpose="training"):
    return [
        (glyph.text, glyph.group) for found in load_glyphs([Path(path)], alphabet, purpose) for glyph in found.glyphs
    ]


DOT = np.zeros((9, 9), np.uint8)


def test_pictures_are_labelled_by_folder_or_name_and_the_test_split_is_kept_apart():
    for name in "gas/3/a.png", "gas/7.0_b.png", "5/c.png", "test/9/d.png":
        save(DOT, f"set/{name}")
    assert sorted(loaded("set")) == [("3", "set/gas"), ("5", ""), ("7", "set/gas")]
    assert loaded("set", purpose="scoring") == [("9", "set/test")]
    assert loaded(shutil.make_archive("set", "zip", "set")) == loaded("set")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "\ufeffMy letters\nFile;Label\n\na.png; ಅಂ\nb.png;ಅ\n"),
        ("labels.jsonl", '{"file": "a.png", "text": "ಅಂ"}\n{"file": "b.png", "text": "ಅ"}'),
    ],
)
def test_label_files_keep_a_letters_sign(name, content):
    save(DOT, "set/a.png")
    save(DOT, "set/b.png")
    Path("set", name).write_text(content, encoding="utf-8")
    assert loaded("set", ALPHABET) == loaded(f"set/{name}", ALPHABET) == [("ಅಂ", ""), ("ಅ", "")]


def test_arrays_carry_their_writers_and_credit():
    Path("set").mkdir()
    np.savez("set/train.npz", images=np.stack([DOT, DOT]), text=[1, 2], writer=[4, 5])
    np.savez("set/test.npz", images=DOT[None], text=["3"])
    Path("set/source.json").write_text('{"licence": "CC0"}')
    assert (loaded("set"), loaded("set", purpose="scoring")) == ([("1", "set/4"), ("2", "set/5")], [("3", "")])
    assert load_glyphs([Path("set")], string.digits, "training")[0].sources == {"set": {"licence": "CC0"}}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": DOT[None], "text": ["12"]}, "'12' is not one of this model's characters"),
        ({"images": DOT[None] / 2, "text": ["1"]}, "images must be uint8"),
        ({"images": DOT[None], "text": ["1", "2"]}, "differ in length"),
        ({"images": DOT[None]}, "text"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    np.savez("set.npz", **arrays)
    with pytest.raises(DataError, match=f"set.npz: .*{message}"):
        loaded("set.npz")


def test_an_unlabelled_picture_is_named():
    save(DOT, "set/3.5_between.png")
    with pytest.raises(DataError, match=r"3\.5_between\.png: has no label"):
        loaded("set")


def test_held_out_meters_are_scored_and_not_learnt():
    write_displays(3)
    task = task_class("digits")(Materials([], FontLibrary([Path(FONT)]), None, [], [Path("displays")], ["*/meter2"]))
    assert {glyph.group for glyph in task.training[0]} == {"displays/meter0", "displays/meter1"}
    assert list(task.validate()) == ["displays_right_percent"]
    first, again = (task.batch(random.Random(1), 300) for _ in range(2))
    assert torch.equal(first["views"], again["views"])
    assert set(first["labels"].tolist()) == set(range(11))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train digits --data displays --hold-out meter0", "matches no writer or meter; they have names such as"),
        ("train digits --network cnn", "digits takes no --network"),
        ("train kannada --network resnet", "no network 'resnet'; choose from"),
        ("train kannada", "give --data"),
        ("eval digits --data displays --half odd", "--half does not apply to digits"),
        ("eval kannada --data displays --condition blur", "--condition is one of plain, sheets"),
        ("eval kannada --data displays", "has no label"),
    ],
)
def test_mistakes_are_refused_in_one_line(command, message, capsys):
    write_displays(1)
    assert host(command) == 2
    assert message in capsys.readouterr().err


def test_fine_tuning_digits_records_its_data():
    write_displays(2)
    assert host(f"train digits --from digits --data displays --fonts {FONT} --steps 3 --hold-out */meter1") == 0
    (card,) = load_cards("runs/digits")
    assert card.fields["validation"]["displays_right_percent"] >= 90
    assert card.fields["training"][-1]["command"].endswith("--hold-out '*/meter1'")
    assert {"displays", "mnist"} <= card.fields["sources"].keys()


def test_a_capsule_network_is_tuned_exported_and_scored(capsys):
    write_letters()
    assert host(f"train kannada_capsule --from kannada_capsule --data letters --fonts {FONT} --steps 2") == 0
    assert host("export --target pi --model runs/kannada_capsule") == 0
    capsys.readouterr()
    assert host("eval export/pi --data letters --json") == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["labels"], summary["kinds"]["vowels"]["labels"]) == (21, 7)
    assert summary["exact_percent"] > 90


def test_the_small_network_is_taught_by_the_large_one():
    write_letters()
    task = task_class("kannada_nano")(Materials([], FontLibrary([Path(FONT)]), None, [], [Path("letters")]))
    batch = task.batch(random.Random(0), 64)
    assert (batch["taught"].argmax(1) == batch["labels"]).float().mean() > 0.7
    assert task.losses(batch)["teacher"] > 1


@pytest.mark.parametrize("condition", ["plain", "sheets", "windows"])
def test_scores_count_every_label(condition, capsys):
    write_displays(3)
    shutil.move("displays/meter0/8/0.png", "displays/meter0/3/1.png")
    assert host(f"eval digits --data displays --groups */meter[01] --condition {condition} --json") == 0
    summary = json.loads(capsys.readouterr().out)
    if condition == "plain":
        assert (summary["labels"], summary["right"], summary["confusions"]) == (20, 19, {"3 as 8": 1})
        assert Path(summary["contact_sheet"]).exists()
    assert summary["right"] >= summary["labels"] / 2 > 0


def test_routing_is_that_of_sabour_frosst_and_hinton():
    votes = 3 * torch.randn(1, 5, 12, 8, generator=torch.Generator().manual_seed(0))
    priors = np.zeros((5, 12))
    for _ in range(3):
        shares = np.exp(priors) / np.exp(priors).sum(axis=0)
        totals = np.einsum("jk,jkd->jd", shares, votes[0])
        lengths = np.linalg.norm(totals, axis=1, keepdims=True)
        capsules = lengths**2 / (1 + lengths**2) * totals / lengths
        priors += np.einsum("jkd,jd->jk", votes[0], capsules)
    assert np.allclose(squash(route(votes))[0, :, 0], capsules, atol=0.01)


@pytest.mark.parametrize("name", [*DigitReader.tasks, *KannadaReader.tasks])
def test_shipped_int8_networks_agree_with_their_float_weights(name):
    write_letters() if name != "digits" else write_displays(2)
    materials = Materials([], FontLibrary([Path(FONT)]), None, [], list(Path().iterdir()))
    views = task_class(name)(materials).batch(random.Random(0), 200)["views"].numpy()
    (card,) = load_cards(name)
    (int8,), network = open_networks([card]), task_class(name).blank_network(card)
    network.load_state_dict(read_weights(card.folder / "weights.safetensors"))
    expected = predict(network, views).flatten(1).softmax(1).numpy()
    chances = torch.tensor(np.array([int8.run(view).ravel() for view in views])).softmax(1).numpy()
    assert np.mean(chances.argmax(1) == expected.argmax(1)) >= 0.97
    assert np.abs(chances.max(1) - expected.max(1)).mean() < 0.03


@pytest.mark.parametrize(("name", "most_weights"), [("digits", 60_000), ("kannada_nano", 150_000)])
def test_small_networks_fit_the_icebreaker(name, most_weights, assert_runs_on_tflite_micro):
    (card,) = load_cards(name)
    assert_runs_on_tflite_micro(card.folder / "model.tflite")
    operators = {code.builtinCode for code in schema.ModelT.InitFromPackedBuf(card.model()).operatorCodes}
    allowed = "CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "PAD", "RESHAPE"
    assert operators <= {getattr(schema.BuiltinOperator, operator) for operator in allowed}

    network, products = task_class(name).blank_network(card).eval(), []
    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)]
    for layer in layers:
        layer.register_forward_hook(lambda layer, _, output: products.append(output.numel() * layer.weight[0].numel()))
    run_network(network, torch.zeros(1, card.fields["input"]["height"], card.fields["input"]["width"], 1))
    assert sum(layer.weight.numel() for layer in layers) <= most_weights
    assert sum(products) <= 4_000_000
