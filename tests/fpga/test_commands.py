import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from edgeglyph import PlateReader
from edgeglyph.cards import choose_cards, load_cards
from edgeglyph.cli import main as edgeglyph
from edgeglyph_gateware import bitstream
from edgeglyph_gateware.boards import BOARDS
from edgeglyph_gateware.cache import BuildError
from edgeglyph_gateware.simulator import SimulatedBoard
from edgeglyph_host.cli import main as host
from edgeglyph_host.fpga import export
from support import SAMPLE, SAMPLE_TEXT, texts
from tflite_graphs import Builder, oracle

ICEBREAKER = BOARDS["icebreaker"]


@pytest.fixture
def small(tmp_path, monkeypatch):
    """my net.tflite and in.npy in the working folder. Returns the builder and the expected output."""
    monkeypatch.chdir(tmp_path)
    build = Builder(1)
    file = build.file(build.dense(build.conv(build.input((1, 4, 4, 2)), 3, (3, 3)), 5))
    values = np.arange(-16, 16, dtype=np.int8).reshape(1, 4, 4, 2) * 7
    (tmp_path / "my net.tflite").write_bytes(file)
    np.save("in.npy", values)
    return build, oracle(file, values)[0]


def run(*more):
    return host(["run", "my net.tflite", "--input", "in.npy", "--output", "out.npy", *more])


def test_run_in_the_simulator(small, capsys):
    assert run("--board", "icebreaker", "--port", "sim", "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["clock_hz"], report["simulated"]) == (ICEBREAKER.clock_hz, True)
    assert report["cycles"] > 4 * 4 * 3 * 18 / 16
    np.testing.assert_array_equal(np.load("out.npy"), small[1], strict=True)


def test_the_fpga_commands_need_no_torch(small):
    code = "import sys; sys.modules['torch'] = None; import edgeglyph_host.fpga.export, edgeglyph_host.__main__"
    assert subprocess.run([sys.executable, "-c", code, "run", "my net.tflite"]).returncode == 0


def test_run_uploads_to_a_port_and_refuses_the_wrong_board(small, capsys):
    np.save("in.npy", np.asfortranarray(np.load("in.npy")[0].astype(">i8")))
    with SimulatedBoard(ICEBREAKER) as simulator:
        assert run("--port", simulator.port) == 0
        assert run("--port", simulator.port, "--board", "ULX3S-25F") == 2
    np.testing.assert_array_equal(np.load("out.npy"), small[1])
    assert "use --board icebreaker" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros((1, 2, 4, 4), np.int8), "has the shape (1, 2, 4, 4), but the model takes (1, 4, 4, 2)"),
        (np.zeros((1, 4, 4, 2), np.float32), "holds float32, but the model takes int8"),
        (np.full((1, 4, 4, 2), 200, np.uint8), "cannot take"),
        (np.array([{}]), "is not an array saved by numpy.save"),
    ],
)
def test_run_refuses_an_input_that_does_not_fit(small, capsys, values, message):
    np.save("in.npy", values)
    assert run() == 2
    assert message in capsys.readouterr().err


def test_run_never_overwrites_its_input(small, capsys):
    assert host(["run", "my net.tflite", "--input", "in.npy", "--output", "./in.npy"]) == 2
    assert "a file of its own" in capsys.readouterr().err


def test_a_plate_is_read_through_host_sim(capsys, caplog):
    command = [sys.executable, "-m", "edgeglyph_host", "sim", "--board", "icebreaker", "--model", "plate_reader_nano"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            engine = f"fpga:{process.stdout.readline().strip()}"
            assert edgeglyph(["plates", "--engine", engine, str(SAMPLE)]) == 2
            advice = "host export --target fpga --board icebreaker --model=plate_finder --model=plate_reader"
            assert advice in capsys.readouterr().err
            readers = [PlateReader(models="plate_reader_nano", engine=engine) for _ in range(2)]
            assert texts(readers[0].read(SAMPLE)) == [SAMPLE_TEXT]
            assert "running plate_finder on LiteRT, plate_reader_nano on the icebreaker" in caplog.text
        finally:
            process.send_signal(signal.SIGTERM)


def test_a_variant_stands_in_only_where_it_is_alone():
    everything = load_cards("plate_reader")[0].folder.parent
    assert choose_cards(["plate_reader"], [everything])["plate_reader"].task == "plate_reader"
    assert choose_cards(["plate_reader"], ["plate_reader_nano"])["plate_reader"].task == "plate_reader_nano"


@pytest.fixture
def instant_bitstream(tmp_path, monkeypatch):
    """Place-and-route takes minutes, so `make bitstreams` runs it and not the tests."""
    built = []

    def build(board, progress):
        built.append(board)
        (tmp_path / "bitstream.bin").write_bytes(b"bits")
        return bitstream.Bitstream(tmp_path / "bitstream.bin", 31_000_000, {"ICESTORM_LC": {"used": 1, "available": 2}})

    monkeypatch.setattr(export, "build_bitstream", build)
    return built


def test_export_writes_an_image_that_boots_and_tables_that_compile(small, instant_bitstream, tmp_path):
    assert host(["export", "--target", "fpga", "--model", "my net.tflite"]) == 0
    out = tmp_path / "export" / "fpga"
    report = json.loads((out / "report.json").read_text())
    assert (report["fmax_hz"], report["clock_hz"]) == (31_000_000, ICEBREAKER.clock_hz)
    assert [layer["name"] for layer in report["models"][0]["layers"]] == [
        "layer 0 (CONV_2D)",
        "layer 1 (FULLY_CONNECTED)",
    ]

    weights = small[0].buffers[1].data
    assert bytes.fromhex((out / "tables" / "my_net" / "layer_0_conv_2d_weights.mem").read_text()) == weights.tobytes()
    source = '#include "tables/my_net.h"\nint main(void) { return (uint8_t)my_net_layer_0_conv_2d_weights[17]; }'
    subprocess.run(["g++", "-x", "c++", "-", "-o", "check"], input=source, text=True, cwd=out, check=True)
    assert subprocess.run([out / "check"]).returncode == weights[17]

    with SimulatedBoard(ICEBREAKER, (out / report["image"]).read_bytes()) as simulator:
        assert run("--port", simulator.port) == 0
    np.testing.assert_array_equal(np.load("out.npy"), small[1])


def test_export_refuses_before_any_synthesis(small, instant_bitstream, tmp_path, capsys):
    assert host(["export", "--target", "fpga", "--model", "plate_finder"]) == 2
    assert "bytes on the chip, and the icebreaker has" in capsys.readouterr().err
    assert not instant_bitstream
    assert not (tmp_path / "export").exists()


def test_missed_timing_fails_and_is_not_cached(tmp_path, monkeypatch):
    seeds = []

    def too_slow(board, seed, folder):
        seeds.append(seed)
        (folder / "timing.json").write_text(json.dumps({"fmax": {"any name": {"achieved": 23.9}}}))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(bitstream, "synthesise", lambda *_: tmp_path)
    monkeypatch.setattr(bitstream, "_place_and_route", too_slow)
    with pytest.raises(BuildError, match=r"icebreaker missed timing: 23\.9 MHz of 30"):
        bitstream.build_bitstream(ICEBREAKER, print)
    assert len(set(seeds)) == 3
    assert {path.suffix for path in (tmp_path / "edgeglyph").iterdir()} <= {".lock", ".unfinished"}
