"""What importing costs, and that each package imports only those above it."""

import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from players import STORED_POLICY

PACKAGES = ["golf_env", "golf_agents", "golf_train", "golf_cli"]
LEARNERS = {"torch", "stable_baselines3", "sb3_contrib", "ray"}


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported_by(code):
    script = f"import atexit, sys\natexit.register(lambda: print(*sys.modules))\n{code}"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


def imports_in(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module or ""


def folder_of(package):
    return Path(import_module(package).__file__).parent


def test_help_imports_neither_numba_nor_torch():
    modules = imported_by("from golf_cli.main import main\nsys.argv[1:] = ['--help']\nmain()")
    assert "typer" in modules and not modules & {"numba", *LEARNERS}


def test_golf_eval_reads_its_rules_without_the_training_package():
    words = ["eval", "greedy", "random", "--games=2", "--no-luck", "--set=rules.num_rounds=1"]
    modules = imported_by(f"from golf_cli.main import main\nsys.argv[1:] = {words}\nmain()")
    assert "golf_agents" in modules and "golf_train" not in modules


def test_evaluating_a_trained_policy_imports_no_torch():
    match = f"golf_agents.evaluate([{str(STORED_POLICY)!r}, 'greedy'], 2, num_rounds=1)"
    modules = imported_by(f"import {', '.join(PACKAGES)}\nprint({match})")
    assert "safetensors" in modules and not modules & LEARNERS


@pytest.mark.parametrize("package", PACKAGES[:-1])
def test_a_package_imports_only_those_above_it(package):
    used = {name.split(".")[0] for name in imports_in(folder_of(package))}
    assert "golf_env" in used and not used & set(PACKAGES[PACKAGES.index(package) + 1 :])


@pytest.mark.parametrize("package", ["golf_env.kernel", "golf_agents.compiled"])
def test_compiled_code_imports_only_what_its_cache_is_keyed_on(package):
    used = set(imports_in(folder_of(package)))
    ours = {name for name in used if name.startswith("golf_")} - {"golf_env.support.errors"}
    assert ours and all(name.startswith(("golf_env.kernel", package)) for name in ours)
    assert not {name.split(".")[0] for name in used} & {"gymnasium", "pettingzoo", *LEARNERS}


def test_without_jax_its_form_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(ImportError, match=r'jax_v0 needs jax.*pip install "\.\[jax\]"'):
        import_module("golf_env.jax_v0")
