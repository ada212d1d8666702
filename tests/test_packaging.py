"""The versions that the project asks for, and the environments that the Makefile makes."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest
from command_line import golf
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NEEDED = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["train"]]


def ranges(lines):
    found = [Requirement(line) for line in lines if not line.startswith("#")]
    return {canonicalize_name(requirement.name): requirement.specifier for requirement in found}


def pins(text):
    return {name: str(pin).removeprefix("==") for name, pin in ranges(text.splitlines()).items()}


def test_the_oldest_environment_pins_every_dependency_to_its_floor():
    floors = pins(subprocess.check_output([sys.executable, ROOT / ".ci/floors"], text=True))
    assert floors.keys() == ranges(NEEDED).keys()
    for name, allowed in ranges(NEEDED).items():
        assert f">={floors[name]}" in map(str, allowed)


@pytest.mark.parametrize("file", ["constraints.txt", "constraints-pipelines.txt"])
def test_the_tested_versions_are_allowed(file):
    tested = pins((ROOT / file).read_text("utf-8"))
    assert [name for name, allowed in ranges(NEEDED).items() if tested[name] not in allowed] == []


def test_a_required_option_is_enforced(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Missing option '--out'" in golf(capfd, "train", "demo").error


def test_no_python_is_allowed_that_a_dependency_refuses():
    allowed = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}" for n in range(30)))
    for name in ranges(NEEDED):
        theirs = SpecifierSet(metadata.metadata(name).get("Requires-Python", ""))
        assert list(theirs.filter(allowed)) == allowed, name
    assert f"Python {allowed[0]} to {allowed[-1]}" in (ROOT / "README.md").read_text("utf-8")


def prepare_venv(folder):
    with mock.patch.object(sys, "argv", ["prepare-venv", str(folder)]):
        runpy.run_path(str(ROOT / ".ci/prepare-venv"))


@pytest.mark.parametrize("minor", [9, 15])
def test_a_python_that_cannot_work_is_named_before_anything_is_made(minor, tmp_path):
    refusal = rf"needs Python 3\.11 to 3\.14, but .* is Python 3\.{minor};"
    with pytest.raises(SystemExit, match=refusal), mock.patch("sys.version_info", (3, minor, 0)):
        prepare_venv(tmp_path / ".venv")
    assert not list(tmp_path.iterdir())


def test_an_intel_mac_is_told_why_there_is_no_torch(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match="Intel Mac"):
        prepare_venv(tmp_path / ".venv")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_rebuilds_an_environment_of_another_python_and_then_leaves_it_alone(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    # An installed environment whose Python says no to every question, and a pip that only counts.
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(shutil.which("false"))
    for name in ("pyvenv.cfg", "left_over", ".train"):
        (tmp_path / ".venv" / name).touch()
    (tmp_path / "fake").mkdir()
    (tmp_path / "fake/python").write_text("#!/bin/sh\necho pip >> installs\n")
    (tmp_path / "fake/python").chmod(0o755)

    command = ["make", "install", f"PYTHON={sys.executable}", "BIN=fake"]
    for _ in range(2):
        subprocess.run(command, cwd=tmp_path, check=True, env=os.environ | {"MAKEFLAGS": ""})
    made = subprocess.check_output([tmp_path / ".venv/bin/python", "-V"], text=True)
    assert made.split()[1] == sys.version.split()[0]
    assert not (tmp_path / ".venv/left_over").exists()
    assert (tmp_path / "installs").read_text() == "pip\n"
