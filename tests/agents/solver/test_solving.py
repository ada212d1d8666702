"""The solver's values and its limits."""

from dataclasses import replace

import numpy as np
import plain_solver
import pytest

from golf_agents import evaluate, load, solve
from golf_agents.play import play_actions
from golf_agents.solver import iteration, solving
from golf_agents.solver.iteration import work_out
from golf_env import Decisions, Rules
from golf_env.engine import Tables, margins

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
        pytest.param({"ranks": "2 10"}, marks=pytest.mark.slow),
        pytest.param(
            {
                "ranks": "5",
                "jokers": 1,
                "joker_value": -100,
                "card_values": {"5": 100},
                "initial_flips": 4,
                "final_turn": True,
            },
            marks=pytest.mark.slow,
        ),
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


def surprises(rules, rounds=500):
    """Play optimally. Return each round's margin without its luck, less the value of its deal."""
    tables, optimal = Tables.dealt(rules, range(rounds), 0), load("optimal")
    playing, first = tables.everyone, tables.public["to_move"].copy()
    expected = np.nanmax(optimal.action_values(tables.decisions(playing)), axis=1)
    luck = np.zeros((rounds, 2))
    while playing.size:
        actions = optimal.choose(tables.decisions(playing))
        result, lucky = play_actions(tables, playing, actions, value=solving.exact_margins)
        luck[playing] += lucky
        playing = playing[~result.round_ended]
    return (margins(tables.score_cards[:, 0]) - luck)[tables.everyone, first] - expected


@pytest.mark.parametrize("flips", [0, 1, 3, 5])
def test_a_position_is_worth_what_its_best_action_leads_to(flips):
    rules = replace(SMALL, initial_flips=flips, num_rounds=1, final_turn=flips == 3)
    deals = Tables.dealt(rules, range(20_000), 0).look()
    worth = np.nanmax(load("optimal").action_values(deals), axis=1).mean()
    assert worth == pytest.approx(solve(rules).first_margin, abs=0.02)
    assert abs(surprises(rules)).max() < 0.002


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
        ({"flip_on_discard": "optional"}, "flip_on_discard=false"),
        ({"flip_as_turn": True}, "flip_as_turn=false"),
        ({"ranks": "A 2 3 4 5 6 7 8", "jokers": 1}, "at most 8 ranks, .* have 9"),
    ],
)
def test_other_rules_are_refused_with_the_reason_before_any_work(change, reason, monkeypatch):
    monkeypatch.setattr(solving, "Model", None)
    for attempt in (solve, load("optimal").check):
        with pytest.raises(ValueError, match=f"cannot be solved: optimal play needs {reason}"):
            attempt(replace(SMALL, **change))


def test_a_low_turn_cap_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(solving, "solution_of", None)
    with pytest.raises(ValueError, match=r"wrong with max_turns=12.*rules\.max_turns=20"):
        solve(replace(SMALL, max_turns=12))


@pytest.mark.parametrize(
    "fields",
    [
        {"card_values": "A:52 2:-86 3:-13"},
        {"card_values": "A:79 2:60 3:41", "final_turn": True},
    ],
    ids=str,
)
def test_decks_whose_values_swing_in_float32_are_solved(fields):
    assert abs(surprises(Rules(endless=True, ranks="A 2 3", **fields))).max() < 0.002
    match = evaluate(["greedy", "random"], 4, endless=True, ranks="A 2 3", **fields)
    assert match.setup.value_function == "optimal"


def test_half_steps_lead_to_the_same_values(monkeypatch):
    model = solving.model_of(SMALL)
    whole_steps = work_out(model, 1, lambda *_: None)
    monkeypatch.setattr(iteration, "_PATIENCE", 1)
    monkeypatch.setattr(iteration, "_FALL", 0)
    half_steps = work_out(model, 1, lambda *_: None)
    assert 0 < abs(half_steps - whole_steps).max() < 0.001
