"""Installs the package as a user would, outside the checkout. Needs a package index."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT, SAMPLE, SAMPLE_TEXT


def run(*command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in "device", "gateware", "host", "models":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, folder)
    for step in "init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test":
        run("git", *step.split(), folder=folder).check_returncode()
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_reads_a_plate(source, repository, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, folder=repository).check_returncode()
        (requirement,) = tmp_path.glob("*.whl")
        tops = {name.split("/")[0] for name in zipfile.ZipFile(requirement).namelist() if "dist-info" not in name}
        assert tops == {"edgeglyph", *(f"edgeglyph_{part}" for part in ("firmware", "gateware", "host", "models"))}
    run(sys.executable, "-m", "venv", "venv", folder=tmp_path).check_returncode()
    installed = run("venv/bin/pip", "install", requirement, folder=tmp_path)
    assert installed.returncode == 0, installed.stderr
    assert not {"torch", "litex"} & set(run("venv/bin/pip", "list", folder=tmp_path).stdout.lower().split())

    assert run("venv/bin/edgeglyph", "plates", SAMPLE, folder=tmp_path).stdout.split("\t")[1] == SAMPLE_TEXT
    assert "train" in run("venv/bin/host", "--help", folder=tmp_path).stdout
    for command, extra in (
        ("train plate_reader", "[train]"),
        ("export --target pi", "[host]"),
        ("bench", "[host]"),
        ("label photos --out labels", "[bench]"),
        ("flash fpga", "[fpga]"),
        ("flash mcu", "[mcu]"),
    ):
        refused = run("venv/bin/host", *command.split(), folder=tmp_path)
        assert (refused.returncode, extra in refused.stderr, refused.stderr.count("\n")) == (2, True, 1)
