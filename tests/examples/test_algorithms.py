"""The four algorithms in `examples/` get all that a run has."""

import ast
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_runs import history, tiny_run, tiny_settings

from golf_agents import evaluate, grade
from golf_train import export, sweep

ROOT = Path(__file__).parents[2]
MEMORY = {"observation": "glimpse", "network.kind": "examples.recurrent_ppo:Recurrent"}
EXAMPLES = {"ppo": {}, "dqn": {}, "expert_iteration": {}, "recurrent_ppo": MEMORY}
STOP_HALFWAY = """
import json, sys, golf_train
for folder, (config, changes) in json.loads(sys.argv[1]).items():
    halfway = [lambda row: row["steps"] < 1024]
    golf_train.train(config, folder, changes, callbacks=halfway, progress=False)
"""


@pytest.fixture(autouse=True)
def in_the_clone(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)


def settings(name):
    budget = {"steps": 2048, "save_every": 512, "eval.every": 2048}
    return {"algorithm": f"examples.{name}:learn"} | budget | EXAMPLES[name]


@pytest.fixture(scope="module")
def halfway(tmp_path_factory):
    """A folder with a run of each example, which another process has stopped halfway."""
    folder = tmp_path_factory.mktemp("halfway")
    runs = {str(folder / x): (tiny_settings(settings(x)), settings(x)) for x in EXAMPLES}
    command = [sys.executable, "-c", STOP_HALFWAY, json.dumps(runs)]
    subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_stopped_and_resumed_it_ends_with_the_same_bytes(name, halfway, tmp_path):
    assert len(history(halfway / name)) == 2
    resumed = tiny_run(halfway / name, settings(name), resume=True)
    assert resumed.read_bytes() == tiny_run(tmp_path, settings(name)).read_bytes()


def test_one_is_swept_over_an_option_and_exported(tmp_path):
    vary = ["options.rate=0.0,0.01"]
    changes = settings("dqn") | {"network.kind": "mlp"}  # It is the quickest to export.
    config = tiny_settings(changes)
    study = sweep(config, tmp_path, changes, seeds=1, vary=vary, games=4, progress=False)
    still, moved = (tmp_path / group.runs[0].name for group in study.groups)
    assert history(still)[-1]["loss"] != history(moved)[-1]["loss"] and not study.failures
    file = export(moved, tmp_path / "policy.onnx")
    scores = [evaluate([agent, "greedy"], 8, luck=False).agents[0].score for agent in (moved, file)]
    assert scores[0] == scores[1]


@pytest.mark.slow
def test_the_recurrent_one_is_swept_and_graded(tmp_path):
    changes = settings("recurrent_ppo")
    study = sweep(tiny_settings(changes), tmp_path, changes, seeds=1, games=4, progress=False)
    agent = f"torch:{tmp_path / study.groups[0].runs[0].name}"
    alone, shared = (grade([agent], 8, workers=n).agents[0].regret for n in (1, 2))
    assert alone == shared and alone.value > 0


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_is_short_and_imports_only_public_names(name):
    text = (ROOT / "examples" / f"{name}.py").read_text()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("golf_"):
            assert {x.name for x in node.names} <= set(importlib.import_module(node.module).__all__)
    assert not re.search(r"\._[a-z]", text) and len(text.splitlines()) <= 110
