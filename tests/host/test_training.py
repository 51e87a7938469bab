import json
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from edgeglyph import PlateReader
from edgeglyph.cards import load_cards
from edgeglyph.readers.plates.judge import Judge, Measures
from edgeglyph.readers.quads import bounds
from edgeglyph_host.cli import main
from edgeglyph_host.labels import load_dataset
from edgeglyph_host.synthetic.fonts import FontLibrary
from edgeglyph_host.synthetic.plates import PlateDrawer
from edgeglyph_host.synthetic.samples import sample_scene
from edgeglyph_host.tasks.plate_judge.task import Anfis
from edgeglyph_host.tasks.plate_reader.crops import collect_crops
from edgeglyph_host.tasks.plate_reader.task import PlateReaderTask
from edgeglyph_host.training.layers import Depthwise
from edgeglyph_host.training.optimiser import Muon
from edgeglyph_host.training.runs import read_weights
from support import SAMPLE, SAMPLE_TEXT, texts


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def host(command):
    return main(command.split())


def card(folder):
    return tomllib.loads(Path(folder, "card.toml").read_text())


def write_crops(name, seeds):
    """Plates that each hold an Ä or a Č."""
    drawer = PlateDrawer(FontLibrary([Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")]))
    Path(name).mkdir()
    rows = ["file;text"]
    for seed in seeds:
        rng = random.Random(seed)
        text = f"{rng.choice('KMRT')}{'ÄČ'[seed % 2]} {rng.randint(222, 999)} {rng.choice('AC')}{rng.choice('EHX')}"
        Image.fromarray(drawer.european(rng, text).pixels).save(f"{name}/{seed}.png")
        rows.append(f"{seed}.png;{text}")
    Path(name, "labels.csv").write_text("\n".join(rows))


def write_photos(name, count):
    Path(name).mkdir()
    with Path(name, "labels.jsonl").open("w") as labels:
        for seed in range(count):
            scene = sample_scene(seed, (480, 270), 110)
            Image.fromarray(scene.pixels if seed % 3 else scene.pixels[:30]).save(f"{name}/{seed}.jpg")
            plates = [{"box": bounds(scene.outline), "text": scene.text}] if seed % 3 else []
            print(json.dumps({"file": f"{seed}.jpg", "plates": plates}), file=labels)


def test_fine_tuning_on_50_crops_teaches_new_characters_and_keeps_the_old(capsys, assert_runs_on_tflite_micro):
    write_crops("mine", range(50))
    write_crops("unseen", range(100, 130))
    assert host("train plate_reader --from plate_reader --data mine --steps 250") == 0
    assert host("export --target pi --model runs/plate_reader") == 0
    capsys.readouterr()
    assert host("eval export/pi --data unseen --json") == host("eval plates --data unseen --json") == 0
    tuned, shipped = map(json.loads, capsys.readouterr().out.splitlines())
    assert shipped["exact_percent"] == 0
    assert tuned["exact_percent"] >= 80
    assert texts(PlateReader(models="export/pi").read(SAMPLE)) == [SAMPLE_TEXT]

    assert host("export --target pi") == 2
    exported = card("export/pi/plate_reader")
    assert exported["alphabet"].endswith("XYZÄČ")
    assert exported["training"][-1]["command"].startswith("host train plate_reader --data mine --from plate_reader")
    assert exported["sources"].keys() == {"mine", *load_cards("plate_reader")[0].fields["sources"]}
    assert_runs_on_tflite_micro(Path("export/pi/plate_reader/model.tflite"))


def test_photos_labelled_with_text_alone_are_scored_and_cut_to_their_plates(capsys):
    Path("labels.csv").write_text(f"file,text\n{SAMPLE},{SAMPLE_TEXT}")
    assert host("eval plates --data labels.csv --json") == 0
    assert json.loads(capsys.readouterr().out)["exact_percent"] == 100
    (crop,) = collect_crops([load_dataset(Path("labels.csv"))]).training
    assert texts(PlateReader().read(crop.pixels, cropped=True)) == [SAMPLE_TEXT]


def test_a_fine_tuned_finder_exports_and_finds(assert_runs_on_tflite_micro):
    write_photos("gate", 9)
    assert host("train plate_finder --from plate_finder --data gate --steps 10 --batch-size 8 --out run") == 0
    assert host("export --target pi --model run --out out") == 0
    assert texts(PlateReader(models="out/plate_finder").read(SAMPLE)) == [SAMPLE_TEXT]
    assert_runs_on_tflite_micro(Path("out/plate_finder/model.tflite"))


def test_the_judge_trains_and_the_device_agrees_with_torch():
    write_photos("gate", 30)
    assert host("train plate_judge --data gate --steps 200 --out run") == 0
    assert host("export --target pi --model run --out out") == 0
    assert texts(PlateReader(models="out").read(SAMPLE)) == [SAMPLE_TEXT]
    network, judge = Anfis(), Judge(load_cards("out")[0])
    network.load_state_dict(read_weights(Path("out/plate_judge/weights.safetensors")))
    measures = np.random.default_rng(0).uniform((0, -5, -5, 4, 0, 0), (1, 5, 5, 7, 0.5, 1), (50, 6))
    expected = network(torch.tensor(measures).float()).sigmoid().tolist()
    assert [judge.judge(Measures(*row)).score for row in measures] == pytest.approx(expected, abs=0.005)


def test_an_interrupted_run_resumes_to_the_same_weights(monkeypatch):
    command = "train plate_reader --steps 6 --batch-size 4"
    assert host(command) == 0
    calls, losses = iter(range(99)), PlateReaderTask.losses

    def interrupted_once(task, batch):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return losses(task, batch)

    monkeypatch.setattr(PlateReaderTask, "losses", interrupted_once)
    assert host(command) == 130
    assert not Path("runs/plate_reader-2/card.toml").exists()
    assert host("train plate_reader --resume --from plate_reader") == 2
    assert host("train plate_reader --resume") == 0
    assert next(calls) == 7
    whole, resumed = (load_file(f"runs/{name}/weights.safetensors") for name in ("plate_reader", "plate_reader-2"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert host(f"{command} --out runs/plate_reader") == 2


def test_blending_goes_part_of_the_way():
    command = "train plate_reader --from plate_reader --steps 3 --batch-size 4 --learning-rate 0.01"
    assert host(f"{command} --out whole") == host(f"{command} --blend 0.25 --out part") == 0
    start, whole, part = (
        load_file(Path(folder, "weights.safetensors"))["characters.weight"].float()
        for folder in (load_cards("plate_reader")[0].folder, "whole", "part")
    )
    assert (part - start).norm() / (whole - start).norm() == pytest.approx(0.75, abs=0.02)


def test_training_from_scratch_lowers_the_loss(monkeypatch):
    seen, losses = [], PlateReaderTask.losses
    monkeypatch.setattr(PlateReaderTask, "losses", lambda *call: seen.append(losses(*call)) or seen[-1])
    assert host("train plate_reader --steps 30 --batch-size 8") == 0
    assert seen[-1]["text"] < 0.6 * seen[0]["text"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train plate_reader --from plate_finder", "not a model for plate_reader"),
        ("train plate_reader --from nothing.safetensors", "cannot read the weights"),
        ("train plate_reader --data nowhere", "no such file"),
        ("train plate_reader --resume", "no run to resume"),
        ("train plate_judge", "needs photos without plates"),
        ("export --target pi --model nowhere", "no such file"),
    ],
)
def test_what_cannot_start_says_why_and_leaves_nothing(capsys, command, cause):
    assert host(command) == 2
    assert cause in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("kernel", [(3, 5), (1, 7), (5, 5), (3, 7)])
def test_the_tiled_gradient_equals_torchs_own(kernel):
    layer, features = Depthwise(8, kernel), torch.randn(2, 8, 2, 9, requires_grad=True)
    tiled, plain = (
        torch.autograd.grad(layer.train(mode)(features).square().sum(), (features, layer.weight))
        for mode in (True, False)
    )
    torch.testing.assert_close(tiled, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("shape", [(24, 200), (64, 16)])
def test_our_muon_takes_the_steps_that_torchs_takes(shape):
    torch.manual_seed(0)
    ours = torch.randn(shape)
    start, theirs = ours.clone(), ours.clone()
    optimisers = Muon([ours], {"lr": 0.01}), torch.optim.Muon([theirs], 0.01, 0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
