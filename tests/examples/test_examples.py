"""Runs each example briefly. Those that need more time or libraries are in tests/pipelines."""

import re

import pytest
from manual import EXAMPLE_STEPS, ROOT, run_example

import golf_agents


@pytest.mark.parametrize("name", EXAMPLE_STEPS)
def test_an_example_ends_in_a_comparison_with_greedy(name, monkeypatch, capsys, tmp_path):
    save = ["--save", "model.zip"] if name == "sb3_batched" else []
    run_example(ROOT / "examples" / f"{name}.py", tmp_path, monkeypatch, *save)
    slow = name == "open_spiel_mcts"
    ending = "2 rounds each.* minus greedy" if slow else r"vs greedy-v\d+\n2 games"
    assert re.search(ending, capsys.readouterr().out, re.DOTALL)
    if save:
        assert golf_agents.load("sb3:model.zip").sha256


def test_every_example_is_run_by_a_test_and_is_in_the_docs():
    heavy = (ROOT / "tests/pipelines/test_heavy_examples.py").read_text()
    docs = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    for script in (ROOT / "examples").glob("*.py"):
        assert script.stem in EXAMPLE_STEPS or f'"{script.stem}"' in heavy
        assert script.name in docs
