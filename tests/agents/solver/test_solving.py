"""The solver's values, its limits and its cache."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import plain_solver
import pytest

from golf_agents import load, solve
from golf_agents.solver import solution_of, solving
from golf_agents.solver.iteration import work_out
from golf_env import Decisions, Rules, golf_v0

SMALL = Rules(endless=True, ranks="2 5 K")


@pytest.mark.parametrize(
    ("rules", "worth"),
    [
        ({"replace_face_up": False}, 2.4152),
        ({"ranks": "A 2 5 8 10 K"}, 2.6355),
        ({"ranks": "A 2 5 10 K"}, 2.2771),
    ],
)
def test_moving_first_has_its_known_worth(rules, worth):
    assert solve(endless=True, **rules).first_margin == pytest.approx(worth, abs=2e-4)


@pytest.mark.parametrize(
    "fields",
    [
        {"ranks": "2 10"},
        {
            "ranks": "5",
            "jokers": 1,
            "joker_value": -100,
            "card_values": {"5": 100},
            "initial_flips": 4,
            "final_turn": True,
        },
        {"ranks": "A 9", "replace_face_up": False, "initial_flips": 4},
    ],
    ids=str,
)
def test_a_plain_solver_that_only_steps_the_environment_agrees_on_every_action(fields):
    rules = Rules(endless=True, num_rounds=1, **fields)
    views, expected = plain_solver.action_values(rules)
    optimal = load("optimal")
    found = np.concatenate([optimal.action_values(Decisions.of(view)) for view in views])
    np.testing.assert_allclose(found, expected, atol=5e-4, rtol=0)
    assert len(views) > 3000


@pytest.mark.parametrize("flips", [0, 1, 3, 5])
def test_a_position_is_worth_what_its_best_action_leads_to(flips):
    rules = replace(SMALL, initial_flips=flips, num_rounds=1, final_turn=flips == 3)
    batch, optimal = golf_v0.BatchEnv(20_000, 0, rules=rules), load("optimal")
    first = batch.reset().to_move
    worth = np.nanmax(optimal.action_values(batch.decisions()), axis=1).mean()
    margins, playing = np.zeros(len(batch)), np.ones(len(batch), bool)
    while playing.any():
        at = batch.decisions()
        actions = at.action_masks().argmax(axis=1)
        actions[playing] = optimal.choose(at.take(playing.nonzero()[0]))
        step = batch.step(actions)
        margins += playing * step.rewards[np.arange(len(batch)), first] * 10
        playing &= ~step.round_ended
    assert worth == pytest.approx(solve(rules).first_margin, abs=0.02)
    assert margins.mean() == pytest.approx(worth, abs=4 * margins.std() / len(batch) ** 0.5)


def test_threads_change_no_value():
    model = solving.model_of(replace(SMALL, ranks="A 2 5 K"))
    alone, shared = (work_out(model, threads, lambda *_: None) for threads in (1, 3))
    assert alone.tobytes() == shared.tobytes()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"endless": False, "ranks": "A 2 5 K"}, "endless=true"),
        ({"num_players": 3}, "num_players=2"),
        ({"cards": 9}, "cards=6"),
        ({"flip_on_discard": True}, "flip_on_discard=false"),
        ({"ranks": "A 2 3 4 5 6 7 8", "jokers": 1}, "at most 8 ranks, .* have 9"),
    ],
)
def test_other_rules_are_refused_with_the_reason_before_any_work(change, reason, monkeypatch):
    monkeypatch.setattr(solving, "Model", None)
    for attempt in (solve, load("optimal").check):
        with pytest.raises(ValueError, match=f"cannot be solved: optimal play needs {reason}"):
            attempt(replace(SMALL, **change))


def test_a_low_turn_cap_gets_a_warning():
    with pytest.warns(UserWarning, match="max_turns=12"):
        solve(replace(SMALL, max_turns=12))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLF_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def worked(rules=SMALL):
    """Solve, and tell whether that took any work."""
    steps = []
    solve(rules, progress=lambda *step: steps.append(step))
    assert steps == sorted(steps) and (not steps or steps[-1][0] == steps[-1][1])
    return bool(steps)


def test_the_cache_has_plain_arrays_for_each_game_that_differs(cache):
    assert worked() and not worked(replace(SMALL, num_rounds=1, max_turns=50, decks=2))
    (file,) = cache.iterdir()
    assert np.array_equal(np.load(file, allow_pickle=False), solution_of(SMALL).values)
    for change in ({"card_values": {"K": 1}}, {"initial_flips": 3}, {"final_turn": True}):
        assert worked(replace(SMALL, **change))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-4],
        lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:],
        lambda data: data.replace(b"<f4", b"<i4"),
        lambda data: data.replace(b"False", b"True "),
        lambda data: data.replace(b"'shape': (", b"'shape': ["),
    ],
)
def test_a_damaged_cache_is_solved_again(cache, damage):
    worked()
    (file,) = cache.iterdir()
    file.write_bytes(damage(whole := file.read_bytes()))
    assert worked() and file.read_bytes() == whole


def test_values_of_another_solver_are_not_used(cache, monkeypatch):
    worked()
    monkeypatch.setattr("golf_agents.solver.model._FORMAT", 0)
    monkeypatch.setattr(solving, "model_of", solving.Model)
    assert worked()


def test_a_cache_that_cannot_be_written_costs_only_a_warning(cache):
    cache.write_text("a file")
    with pytest.warns(UserWarning, match="cannot keep the solution"):
        assert solve(SMALL).first_margin > 0


def test_an_interrupted_solver_leaves_nothing_behind(cache):
    def stop(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(SMALL, progress=stop)
    assert not cache.exists() and worked()


def test_two_processes_may_solve_at_once(cache):
    code = "import golf_agents; print(golf_agents.solve(endless=True, ranks='2 5 K').first_margin)"
    both = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "ab"]
    said = {float(process.communicate()[0]) for process in both}
    assert len(list(cache.iterdir())) == 1 and not worked() and said == {solve(SMALL).first_margin}
