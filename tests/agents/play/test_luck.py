from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from players import STORED_POLICY
from positions import legal_choices
from referee import random_rules

from golf_agents import evaluate, load
from golf_agents.models import by_card, successors_of
from golf_env import Phase, Rules
from golf_env.engine import expected_margins, play_with_luck
from golf_env.engine.tables import StepResult, Tables

HOUSE_RULES = [replace(random_rules(seed), num_rounds=1, max_turns=7) for seed in range(1, 9)]
RESHUFFLING = Rules(num_players=4, cards=9, decks=1, num_rounds=1, max_turns=12, final_turn=True)
FREE_FLIPS = replace(RESHUFFLING, flip_as_turn=True, flip_on_discard="optional")


def superstition(at, actions):
    """A senseless value function, which is exact only where it must be."""
    chances, values = expected_margins(at, actions)
    after = successors_of(at, actions, certain_too=False)
    whim = np.outer(after.cards + after.rows % 7, range(at.rules.num_players))
    goes_on = after.positions.public["phase"] != Phase.OVER
    values[after.rows[goes_on], after.cards[goes_on]] = whim[goes_on]
    return chances, values


@pytest.mark.parametrize(
    ("rules", "value"),
    [(rules, expected_margins) for rules in [*HOUSE_RULES, RESHUFFLING, FREE_FLIPS]]
    + [(RESHUFFLING, superstition)],
)
def test_luck_has_a_mean_of_zero_in_every_phase(rules, value):
    tables, rng = Tables(rules, np.arange(600), 0), np.random.default_rng(0)
    tables.begin(index := tables.everyone)
    lucks, situations = [], []
    while index.size:
        masks = tables.decisions(index).action_masks()
        stalling = rng.random(index.size) < 0.6
        actions = np.where(stalling, masks.argmax(axis=1), legal_choices(masks, rng))
        public, outcome = tables.public[index], StepResult.empty(index.size, rules.num_players)
        luck = play_with_luck(tables, index, actions, 0, outcome, value)
        lucks.append(luck[np.arange(index.size), public["to_move"]])
        situations.append(public["phase"] + 10 * public["reshuffled"])
        index = index[~outcome.terminated]
    lucks, situations = np.concatenate(lucks), np.concatenate(situations)
    for situation in np.unique(situations):
        sample = lucks[situations == situation]
        assert abs(sample.sum()) <= 4 * np.sqrt(np.square(sample).sum()), situation
    assert lucks.std() > 0.5
    assert situations.max() > 10 or rules is not RESHUFFLING


@pytest.mark.parametrize("rules", [*HOUSE_RULES[:4], RESHUFFLING])
def test_the_loop_that_plays_estimates_as_the_value_function_does(rules):
    tables, rng = Tables.dealt(rules, range(50), 0), np.random.default_rng(0)
    index, twin = tables.everyone, tables.snapshot()
    while index.size:
        actions = legal_choices(tables.decisions(index).action_masks(), rng)
        move = index, actions, 0, (outcome := StepResult.empty(index.size, rules.num_players))
        asked = play_with_luck(twin, *move, partial(expected_margins))
        assert np.array_equal(play_with_luck(tables, *move), asked)
        index = index[~outcome.terminated]


@pytest.mark.parametrize("max_turns", [2, 12])
def test_the_estimate_has_the_cards_of_the_successors_and_the_same_values_for_any_flip(max_turns):
    rules = replace(FREE_FLIPS, max_turns=max_turns)
    tables, rng = Tables.dealt(rules, range(30), 0), np.random.default_rng(0)
    index = tables.everyone
    while index.size:
        actions = legal_choices((at := tables.decisions(index)).action_masks(), rng)
        chances, values = expected_margins(at, actions)
        after, listed = successors_of(at, actions, certain_too=False), np.zeros_like(chances)
        listed[after.rows, after.cards] = after.chances
        assert np.allclose(chances, listed)

        flips = (at.public["phase"] == Phase.DRAW) & (actions > 2)
        after_discard = at.take(flips.nonzero()[0])
        after_discard.public["phase"] = Phase.FLIP
        assert np.array_equal(values[flips], expected_margins(after_discard, actions[flips])[1])
        tables.play(index, actions, 0, result := StepResult.empty(index.size, rules.num_players))
        index = index[~result.terminated]


def test_the_adjusted_margin_agrees_with_the_raw_one_and_is_narrower():
    match = evaluate([STORED_POLICY, "greedy"], games=600, num_rounds=1)
    raw, adjusted = match.agents[0].margin, match.agents[0].adjusted_margin
    luck = match.per_deal["margin"][:, 0] - match.per_deal["adjusted_margin"][:, 0]
    assert abs(luck.mean()) < 3.5 * luck.std() / np.sqrt(luck.size)
    assert adjusted.half_width < 0.8 * raw.half_width
    assert np.allclose(match.per_deal["adjusted_margin"].sum(axis=1), 0, atol=1e-4)


@pytest.mark.parametrize("players", [2, 4])
def test_the_champions_one_call_values_cards_as_the_general_path_does(players):
    tables = Tables.dealt(Rules(num_players=players, num_rounds=1, max_turns=7), range(30), 0)
    index, rng = tables.everyone, np.random.default_rng(0)
    network = load("champion").under(tables.rules).network
    while index.size:
        actions = legal_choices((at := tables.decisions(index)).action_masks(), rng)
        found = network.evaluate_cards(at, actions), by_card(network.margins, at, actions)
        assert all(map(partial(np.allclose, rtol=0, atol=1e-12), *found))
        tables.play(index, actions, 0, result := StepResult.empty(index.size, players))
        index = index[~result.terminated]
