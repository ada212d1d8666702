"""The notebook runs, and its objects show as pictures and tables."""

import html
import re
from pathlib import Path

import gymnasium
import nbclient
import nbformat
import pytest

from golf_env import golf_v0, render_ansi
from golf_train.sb3 import GolfVecEnv


@pytest.mark.slow
def test_the_tour_runs_with_a_tiny_budget_and_floods_no_cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "tour.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    cells[0].source = "STEPS, GAMES, ROUNDS = 50_000, 4, 8"
    often = '{"steps": STEPS, "eval.every": 10_000, "eval.games": 2, "ppo.tables": 256}'
    cells[3].source = cells[3].source.replace('{"steps": STEPS}', often)
    nbclient.execute(notebook, cwd=tmp_path)

    assert [len(cell.outputs) for cell in cells] == [0, 1, 1, 1, 1, 1, 1]
    env, view, bar, match, grading = (cell.outputs[0].data for cell in cells[1:6])
    assert "<img" in env["text/html"] and "<img" in view["text/html"]
    assert "100%" in bar["text/plain"] and "against greedy" in bar["text/plain"]
    assert "<table" in match["text/html"] and "regret" in grading["text/html"]
    assert "would play action" in cells[6].outputs[0].text


def words_of(thing):
    return html.unescape(re.search(r'alt="([^"]*)"', thing._repr_html_())[1])


def test_a_drawn_card_shows_in_its_holders_view_and_nowhere_else():
    env = golf_v0.env(initial_flips=0)
    env.reset(seed=0)
    env.step(0)
    holder = env.view(env.agent_selection)
    other = env.view(env.agents[1 - holder.seat])
    assert words_of(holder) == render_ansi(holder) != words_of(env) == words_of(other)


@pytest.mark.parametrize(
    "make",
    [
        golf_v0.env,
        lambda: golf_v0.BatchEnv(2),
        lambda: gymnasium.make("Golf-v0"),
        lambda: gymnasium.make_vec("Golf-v0", 2),
        lambda: GolfVecEnv(2),
    ],
)
def test_every_environment_shows_before_and_after_its_first_reset(make):
    env = make()
    assert "call <code>reset()" in env._repr_html_()
    env.reset()
    assert "Round 1 of 9" in words_of(env)
