from dataclasses import replace

import numpy as np
import pytest
from expectations import expected_score, placed, without
from positions import OPENING, mover, new_game, position, random_moves
from referee import DECLINE, DISCARD, DRAW, SLOT, TAKE, random_rules
from scipy.stats import chisquare

from golf_agents import evaluate, load
from golf_env import Phase, Rules, golf_v0, view_of_table


def after_placing(view, card, unseen):
    """Return the mover's expected score after each placement of a card, by action."""
    grid, rules = view.grids[view.seat], view.rules
    slots = [s for s in range(rules.cards) if rules.replace_face_up or grid[s] == -1]
    return {SLOT + s: expected_score(placed(grid, s, card), unseen, rules) for s in slots}


def after_drawing(view, card, unseen):
    kept = expected_score(view.grids[view.seat], unseen, view.rules)
    return {DISCARD: kept, **after_placing(view, card, unseen)}


def brute_force(view, reshuffled):
    """Return the mover's expected score after this turn, for each action."""
    if view.phase is Phase.HOLD_STOCK:
        return after_drawing(view, view.held, view.unseen)
    if view.phase is Phase.HOLD_DISCARD:
        return after_placing(view, view.held, view.unseen)
    drawing = 0
    for card, chance in enumerate(view.stock_odds):
        if chance:
            unseen = view.unseen if reshuffled else without(view.unseen, card, view.rules)
            drawing += chance * min(after_drawing(view, card, unseen).values())
    taking = min(after_placing(view, view.discards[-1], view.unseen).values())
    kept = expected_score(view.grids[view.seat], view.unseen, view.rules)
    return {DRAW: drawing, TAKE: taking} | dict.fromkeys(view.legal_actions[2:], kept)


@pytest.mark.parametrize("seed", range(24))
def test_greedy_minimises_its_expected_score_after_this_turn(seed):
    rules = replace(random_rules(seed), num_rounds=1, max_turns=30)
    env, greedy, every = new_game(seed, rules=rules), load("greedy"), 3 if rules.cards == 6 else 11
    for step, _ in enumerate(random_moves(env, seed)):
        view = mover(env)
        if step % every == 0 and view.phase not in (Phase.OPENING, Phase.FLIP):
            scores = brute_force(view, bool(env.record().rounds[0].reshuffles))
            assert scores[greedy.act(view)] == pytest.approx(min(scores.values()), abs=1e-7)
        assert greedy.act(view) in view.legal_actions


def test_greedy_opens_in_different_columns():
    env, greedy = position("K", cards=9), load("greedy")
    for _ in range(3):
        env.step(greedy.act(mover(env)))
    assert {action % 3 for action in env.record().actions} == {0, 1, 2}


@pytest.mark.parametrize(
    ("grid", "replace_face_up", "action"),
    [
        ("K 9 ? / 3 4 ?", True, SLOT + 2),
        ("K 9 ? / 3 4 ?", False, DECLINE),
        ("K 9 A / 3 4 ?", True, DECLINE),
    ],
)
def test_greedy_takes_an_optional_flip_if_it_can_still_replace_the_card(
    grid, replace_face_up, action
):
    rules = Rules(flip_on_discard="optional", replace_face_up=replace_face_up)
    view = view_of_table(rules, [grid, "5 6 ? / ? ? ?"], "Q", flipping=True)
    assert load("greedy").act(view) == action


def test_greedy_takes_a_discard_that_pairs_and_leaves_one_that_it_cannot_use():
    greedy, grids = load("greedy"), "K 9 A / 3 4 5   2 2 3 / 3 4 4"
    assert greedy.act(mover(position(f"{grids} 9", OPENING))) == TAKE
    assert greedy.act(mover(position(f"{grids} 9", [*OPENING, TAKE]))) == SLOT + 4
    assert greedy.act(mover(position(f"{grids} Q", OPENING))) == DRAW


@pytest.mark.parametrize("seed", range(30))
def test_under_any_rules_the_bots_play_legally_and_greedy_uses_each_discard_it_takes(seed):
    rules = replace(random_rules(seed), max_turns=30)
    batch, greedy, random = (
        golf_v0.BatchEnv(8, seed, rules=rules),
        load("greedy"),
        load("random", 0),
    )
    step, layout, rows = batch.reset(), golf_v0.observation_layout(rules), np.arange(8)
    for _ in range(80):
        actions = greedy.act_batch(batch)
        assert actions[0] == greedy.act(batch.view(0, step.to_move[0]))
        taken = step.observation[:, layout["phase"]][:, Phase.HOLD_DISCARD] == 1
        gains = step.observation[:, layout["held_gain"]][rows, actions - SLOT]
        assert (gains[taken & (rows < 6)] > 0).all()
        step = batch.step(np.where(rows < 6, actions, random.act_batch(batch)))


def test_random_is_uniform_over_the_legal_actions_and_follows_its_seed():
    view = mover(position("K", [*OPENING, DRAW], replace_face_up=False))
    first, again = (
        [agent.act(view) for _ in range(400)] for agent in map(load, ["random"] * 2, [1, 1])
    )
    assert first == again
    assert set(first) == set(view.legal_actions)
    assert chisquare([first.count(action) for action in view.legal_actions]).pvalue > 0.001


def test_greedy_scores_7_4_against_itself_in_about_seven_turns():
    greedy = evaluate(["greedy", "greedy"], games=2000, luck=False).agents[0]
    assert greedy.score.value == pytest.approx(7.4, abs=0.2)
    assert round(greedy.habits["turns_per_round"]) == 7


def test_greedy_scores_at_a_table_of_four_what_other_bots_with_its_strategy_do():
    greedy = evaluate(["greedy"] * 4, games=1000, luck=False).agents[0]
    assert greedy.score.high > 10.5 and greedy.score.low < 10.9  # Two others score these.


def test_random_loses_to_greedy_by_28_5():
    random = evaluate(["random", "greedy"], games=2000, luck=False).agents[0]
    assert random.margin.value == pytest.approx(-28.5, abs=0.5)


def test_an_agent_refuses_a_view_that_is_not_to_move():
    with pytest.raises(ValueError, match="seat 1, which is not to move"):
        load("greedy").act(position("K").view("player_1"))
