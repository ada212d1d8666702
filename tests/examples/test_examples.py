"""Runs each example briefly. Those that need more time or libraries are in tests/pipelines."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import golf_agents

ROOT = Path(__file__).parents[2]
STEPS = {
    "aec_loop": 10_000,
    "own_agent": 10,
    "own_network": 1,
    "ppo": 1,
    "dqn": 1,
    "expert_iteration": 1,
    "recurrent_ppo": 1,
    "sb3_single": 1,
    "sb3_batched": 1,
    "sb3_self_play": 10_000,
    "sb3_plain_ppo": 1,
    "clone_champion": 500,
    "open_spiel_mcts": 2,
}


def run(monkeypatch, name, *arguments):
    script = str(ROOT / "examples" / f"{name}.py")
    monkeypatch.setattr(sys, "argv", [script, "--games", "2", *map(str, arguments)])
    runpy.run_path(script, run_name="__main__")


@pytest.mark.parametrize("name", STEPS)
def test_an_example_ends_in_a_comparison_with_greedy(name, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    save = ["--save", "model.zip"] if name == "sb3_batched" else []
    run(monkeypatch, name, "--steps", STEPS[name], *save)
    slow = name == "open_spiel_mcts"
    ending = "2 rounds each.* minus greedy" if slow else r"vs greedy-v\d+\n2 games"
    assert re.search(ending, capsys.readouterr().out, re.DOTALL)
    if save:
        assert golf_agents.load("sb3:model.zip").sha256


def test_every_example_is_run_by_a_test_and_is_in_the_docs():
    heavy = (ROOT / "tests/pipelines/test_heavy_examples.py").read_text()
    docs = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    for script in (ROOT / "examples").glob("*.py"):
        assert script.stem in STEPS or f'"{script.stem}"' in heavy
        assert script.name in docs
