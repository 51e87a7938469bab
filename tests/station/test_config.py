import json
import re
import subprocess
import sys
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from edgeglyph.cli import main
from edgeglyph.station.config import EXAMPLE_FILE, Config, load_config
from edgeglyph.station.errors import SettingError
from printing import sign
from station.parts import free_port, passing, write_video

EXAMPLES = ("region", "region_file", "models", "zones", "plates", "file", "pin", "folder", "host", "username")
EXAMPLES += ("password", "ca_file", "port", "url", "hosts")


def loaded(tmp_path, text):
    (tmp_path / "config.toml").write_bytes(text.encode())
    return load_config(tmp_path / "config.toml")


def test_the_example_shows_every_setting_and_the_true_defaults(tmp_path):
    example = EXAMPLE_FILE.read_text()
    assert loaded(tmp_path, example) == Config()
    assert loaded(tmp_path, re.sub(rf"(?m)^# (?!(?:{'|'.join(EXAMPLES)}) =)(\w+ = )", r"\1", example)) == Config()
    assert loaded(tmp_path, re.sub(r"(?m)^# (\w+ = )", r"\1", example)).known.file == tmp_path / "known.csv"
    for section in (spec for spec in fields(Config) if is_dataclass(spec.default)):
        text = example.partition(f"\n[{section.name}]\n")[2].partition("\n[")[0]
        assert set(re.findall(r"(?m)^# (\w+) = ", text)) == {spec.name for spec in fields(section.default)}


def test_a_file_from_windows_with_other_letter_case_and_bare_digits_is_read(tmp_path):
    config = loaded(tmp_path, '\ufeff[Gate]\r\nPulse-s = 2\r\n[known]\r\nplates = [123456, "ab 1"]\r\n')
    assert (config.gate.pulse_s, config.known.plates) == (2, (("123456", ""), ("AB 1", "")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gate]\npuls_s = 1", "gate.puls_s is not a setting; did you mean pulse_s?"),
        ("pin = 17", "pin is not a setting; move it below [gate]"),
        ('[web]\nmode = "plates"', "web.mode is not a setting; move it to the top"),
        ('[gate]\npin = "17"', "gate.pin: must be a whole number from 0 to 27, without quotes"),
        ("[gate]\npulse_s = nan", "gate.pulse_s: must be a number from 0.05 to 60"),
        ('[gate]\nactive_high = "no"', "gate.active_high: must be true or false"),
        ("gate = 17", "gate must be a section: write [gate]"),
        ("[known]\nplates = [012345]", "plates: Unclosed array (at line 2"),
        ("[known]\nplates = [12E3]", "known.plates: must be like"),
        ("[camera]\nsource = rtsp://a:hunter2@b", "source: Invalid value (at line 2"),
        ("[camera]\nwidth = 641", "camera.width: must be an even number"),
        ('[mqtt]\nhost = "mqtt://a:hunter2@b"', "mqtt.host: must be a name or address"),
        ('[web]\npassword = "hunter2"', "web.password: must be 8 characters or longer"),
        ('[webhook]\nurl = "ftp://hunter2"', "webhook.url: must be an address that starts with http"),
        ("[visits]\nzones = [[[10, 10], [500, 10], [500, 300]]]", "visits.zones: zone 1 needs 3 to 64 corners"),
        ("[visits]\nzones = [[[0, 0], [0.5, 0.5], [1, 1]]]", "zone 1 encloses nothing"),
        ('known.plates = { Anna = "AB 123 CD" }', "known.plates: must be the plate, in capitals, and then the name"),
        pytest.param("gate.pin = " + "1" * 5000, "5000 digits", id="a huge number"),
        ("version = 2\nnew = 1", "newer edgeglyph"),
    ],
)
def test_an_error_names_the_key_and_the_fix_but_no_password(text, message, tmp_path):
    with pytest.raises(SettingError, match=re.escape(message)) as error:
        loaded(tmp_path, text)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('mode = "text"\ngate.pin = 17', "opens no gate"),
        ('known.file = "gone.csv"', "known.file: "),
        ('reader.engine = "abacus"', "abacus"),
        ('reader.region = "atlantis"', "unknown region"),
    ],
)
def test_what_cannot_run_ends_with_one_line(text, message, settings, tmp_path, capsys):
    video = write_video(tmp_path / "car.avi", passing("AB123CD")[:1])
    assert main(["watch", str(video), "--config", str(settings(text))]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_installed_settings_apply_unless_a_source_is_named(tmp_path, capsys):
    video = write_video(tmp_path / "car.avi", passing("AB123CD"))
    (tmp_path / "known.csv").write_text("Name;Plate\nAnna;ab 123 cd\n")
    (tmp_path / "etc.toml").write_text('camera.source = "car.avi"\nknown.file = "known.csv"')
    assert main(["watch"]) == main(["watch", str(video)]) == 0
    assert capsys.readouterr().out == "0.13\tAB123CD\t0.99\tknown\tAnna\n0.13\tAB123CD\t0.99\tunknown\n"


def test_the_doctor_passes_a_sound_setup_and_changes_nothing(settings, tmp_path, pin, hook, capsys):
    video = write_video(tmp_path / "car.avi", passing("AB123CD")[:1])
    config = settings(f'gate.pin = 17\nweb.port = {free_port()}\nwebhook.url = "{hook.url}"')
    assert main(["doctor", str(video), "--config", str(config)]) == 0
    assert "640x360" in capsys.readouterr().out
    assert not ((tmp_path / "log").exists() or hook.posts or any(change.state for change in pin.states))


def test_the_bench_reads_its_cars(settings, capsys):
    assert main(["bench", "--json", "--config", str(settings("camera = { width = 640, height = 360, fps = 10 }"))]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["still"]["visits"], report["traffic"]["visits"]) == ([], ["AB123CD", "KL456MN", "XY789TR"])


def test_other_commands_do_not_load_the_station():
    script = "import sys, edgeglyph.cli; print(*[name for name in sys.modules if 'station.' in name or name == 'av'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["edgeglyph.station.commands"]


def test_text_mode_logs_each_word_once(settings, tmp_path, capsys):
    still, shown = (np.asarray(sign(*rows, size=(640, 360), size_px=44)) for rows in ([], ["Parcel Service"]))
    video = write_video(
        tmp_path / "van.avi", [still] * 3 + [np.roll(shown, 6 * step, 1) for step in range(10)] + [still] * 14
    )
    config = str(settings('mode = "text"'))
    assert main(["watch", str(video), "--json", "--config", config]) == 0
    assert sorted(json.loads(line)["text"] for line in capsys.readouterr().out.splitlines()) == ["Parcel", "Service"]
    assert main(["doctor", str(video), "--config", config]) == 0
