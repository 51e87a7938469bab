"""The installer in a folder of its own, with stand-ins for the commands that would change this machine."""

import configparser
import os
import subprocess
import sys
from pathlib import Path

import pytest

from edgeglyph.station.config import load_config
from station.parts import program
from support import ROOT

INSTALLER, UNIT = ROOT / "deploy/install.sh", ROOT / "deploy/edgeglyph.service"
STAND_INS = dict.fromkeys(("apt-get", "systemctl", "useradd", "usermod", "chgrp", "sync"), "") | {
    "id": "echo 0",
    "dpkg": "echo arm64",
    "getent": '[ "$2" = gpio ]',
    "apt-cache": "echo Version: 1",
    "pip": 'cat "$8" >>"$CALLS"; [ -z "${PIP_FAILS:-}" ]',
    "edgeglyph": f'exec "{sys.executable}" -m edgeglyph "$@"',
    "python": f'[ "$2" = venv ] || exec "{sys.executable}" "$@"; ln -s "$(dirname "$0")" "$4/bin"',
}


@pytest.fixture
def install(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, script in STAND_INS.items():
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >>"$CALLS"\n{script}\n')
        (tmp_path / "bin" / name).chmod(0o755)
    wheel = tmp_path / "edge glyph.whl"
    wheel.touch()
    places = {"DESTDIR": tmp_path / "root", "PYTHON": tmp_path / "bin/python", "CALLS": tmp_path / "calls"}
    environment = os.environ | places | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    return lambda source=wheel, **more: subprocess.run(
        [INSTALLER, source],
        env=environment | more,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def test_installing_again_keeps_the_settings_and_a_failure_keeps_the_release(install, tmp_path):
    first = install()
    assert first.returncode == 0, first.stderr
    path, home = tmp_path / "root/etc/edgeglyph/config.toml", tmp_path / "root/opt/edgeglyph"
    config, calls = load_config(path), (tmp_path / "calls").read_text()
    assert len(config.web.password) > 16
    assert config.web.password in first.stdout
    assert (config.log.folder, config.mqtt.password, path.stat().st_mode & 0o777) == (
        Path("/var/lib/edgeglyph"),
        "",
        0o640,
    )
    for call in (
        "python3-picamera2",
        "--system-site-packages",
        "numpy==",
        "glyph.whl[station]",
        "--groups gpio",
        "restart",
    ):
        assert call in calls

    path.write_text("# mine")
    assert install().returncode == 0
    release = (home / "current").resolve()
    assert install(PIP_FAILS="1").returncode != 0
    assert (path.read_text(), (home / "current").resolve()) == ("# mine", release)
    assert [folder for folder in home.iterdir() if folder.is_dir() and not folder.is_symlink()] == [release]


def test_a_wrong_source_is_refused_before_anything_changes(install, tmp_path):
    refused = install(tmp_path / "bin")
    assert (refused.returncode, "not a wheel or a checkout" in refused.stderr) == (2, True)
    assert not (tmp_path / "root").exists()


def test_shellcheck_passes():
    subprocess.run([program("shellcheck"), INSTALLER], check=True)


def test_the_service_is_unprivileged_and_watched():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    service = unit["Service"]
    assert (service["User"], service["Type"], service["Restart"]) == ("edgeglyph", "notify", "always")
    assert int(service["WatchdogSec"]) > 5
    assert service["ExecStopPost"].endswith("--relay-off")
