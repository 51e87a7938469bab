"""A stand-in for ssh runs the commands in a folder, with a stand-in for the installer."""

import pytest

from edgeglyph_host.flashing.pi import _PARTS

HOST = "pi@pi.invalid"
SSH = 'for command; do :; done; cd "$PI" && HOME=$PI exec sh -c "$command"'


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "check out"
    for part in _PARTS:
        (folder / part).mkdir(parents=True)
    for name in ".env", "device/.secret", "notes.txt", "device/code.py":
        (folder / name).touch()
    (folder / "deploy/install.sh").write_text('cd "$(dirname "$0")/.." && find . -type f | sort; exit "${FAILS:-0}"')
    return folder


@pytest.fixture
def home(tmp_path, fake_tool, monkeypatch):
    (folder := tmp_path / "pi's home").mkdir()
    monkeypatch.setenv("PI", str(folder))
    fake_tool("ssh", SSH)
    fake_tool("sudo", 'exec "$@"')
    return folder


def test_the_checkout_is_installed_and_tested(checkout, home, fake_tool, flash):
    calls = fake_tool("edgeglyph")
    assert (flash("pi", HOST, "--checkout", checkout, "--dry-run")[0], calls()) == (0, [])
    status, printed = flash("pi", HOST, "--checkout", checkout)
    assert (status, calls()[-1], list(home.iterdir())) == (0, "edgeglyph doctor", []), printed
    assert [line for line in printed.splitlines() if line.startswith("./")] == [
        "./deploy/install.sh",
        "./device/code.py",
    ]


def test_each_failure_is_named_and_leaves_nothing(checkout, home, fake_tool, flash, monkeypatch):
    def fails_with(message, host=HOST):
        status, printed = flash("pi", "--checkout", checkout, "--", host)
        assert (status, message in printed, list(home.iterdir())) == (2, True, []), printed

    calls = fake_tool("edgeglyph", "exit 1")
    fails_with("is not a host", "-V")
    assert calls() == []
    fails_with("installed, but the self-test found")
    monkeypatch.setenv("FAILS", "1")
    fails_with("the installer failed")
    fake_tool("ssh", SSH.replace("&& HOME", "&& head -c 999 | HOME"))
    fails_with("differs from what was sent")
    fake_tool("ssh", "echo 'ssh: Could not resolve hostname' >&2; exit 255")
    fails_with("SSH is enabled")
    fake_tool("ssh", "echo 'Permission denied (publickey).' >&2; exit 255")
    fails_with("ssh-copy-id")
    (checkout / "deploy/install.sh").unlink()
    fails_with("name a clone of edgeglyph")
