import re
import subprocess
import sys

import numpy as np
import pytest

from edgeglyph import PlateReader
from edgeglyph.cards import load_cards, shipped_models
from edgeglyph.engines import open_network
from edgeglyph.readers.plates.pipeline import NETWORKS
from edgeglyph_host.tasks import task_class
from edgeglyph_host.training.runs import read_weights
from edgeglyph_host.training.task import predict
from support import SAMPLE, SAMPLE_TEXT, open_picture, texts


@pytest.mark.parametrize("name", NETWORKS)
def test_shipped_networks_run_on_tflite_micro(name, assert_runs_on_tflite_micro):
    assert_runs_on_tflite_micro(shipped_models()[name] / "model.tflite")


@pytest.mark.parametrize("name", NETWORKS)
def test_shipped_float_weights_are_those_of_the_int8_networks(name):
    (card,) = load_cards(name)
    int8, network = open_network(card), task_class(name).blank_network(card)
    network.load_state_dict(read_weights(card.folder / "weights.safetensors"))
    height, width, channels = int8.input.shape
    picture = open_picture() if channels == 3 else open_picture().crop((380, 495, 612, 567)).convert("L")
    pixels = np.array(picture.resize((width, height))).reshape(int8.input.shape)
    lowest, highest = (np.array([-128, 127]) - int8.output.zero_point) * int8.output.scale
    expected = predict(network, pixels[None])[0].numpy().clip(lowest, highest)
    assert np.abs(int8.run(pixels) - expected).mean() < 0.02 * (highest - lowest)


@pytest.mark.parametrize("name", shipped_models())
def test_cards_credit_their_data_and_name_no_local_path(name):
    (card,) = load_cards(name)
    assert all(source["licence"] for source in card.fields["sources"].values())
    assert card.fields["training"][-1]["command"].startswith(f"host train {name}")
    assert not any("/" in re.sub(r"--hold-out \S+", "", stage["command"]) for stage in card.fields["training"])


def test_export_needs_no_arguments_and_no_torch(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from edgeglyph_host.cli import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", code, "export", "--target", "pi"], cwd=tmp_path, check=True)
    assert {path.name for path in (tmp_path / "export/pi").iterdir()} == set(shipped_models())
    assert texts(PlateReader(models=tmp_path / "export/pi").read(SAMPLE)) == [SAMPLE_TEXT]
