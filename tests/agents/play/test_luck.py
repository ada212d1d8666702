from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from players import STORED_POLICY
from positions import legal_choices
from referee import random_rules

from golf_agents import evaluate
from golf_agents.play.luck import champion_margins, expected_margins, play_with_luck
from golf_env import Phase, Rules
from golf_env.engine.tables import StepResult, Tables

HOUSE_RULES = [replace(random_rules(seed), num_rounds=1, max_turns=7) for seed in range(8)]
RESHUFFLING = Rules(num_players=4, cards=9, decks=1, num_rounds=1, max_turns=12, final_turn=True)


def superstition(rules, positions, hands):
    """A senseless value function, which is exact only where it must be."""
    top = positions["pile"][np.arange(len(positions)), positions["pile_size"] - 1]
    whim = np.outer(hands + top + positions["grids"].sum(axis=(1, 2)), range(rules.num_players))
    over = positions["phase"] == Phase.OVER
    return np.where(over[:, None], expected_margins(rules, positions, hands), whim)


@pytest.mark.parametrize(
    ("rules", "value"),
    [(rules, expected_margins) for rules in [*HOUSE_RULES, RESHUFFLING]]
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


def test_the_adjusted_margin_agrees_with_the_raw_one_and_is_narrower():
    match = evaluate([STORED_POLICY, "greedy"], games=600, num_rounds=1)
    raw, adjusted = match.agents[0].margin, match.agents[0].adjusted_margin
    luck = match.per_deal["margin"][:, 0] - match.per_deal["adjusted_margin"][:, 0]
    assert abs(luck.mean()) < 3.5 * luck.std() / np.sqrt(luck.size)
    assert adjusted.half_width < 0.8 * raw.half_width
    assert np.allclose(match.per_deal["adjusted_margin"].sum(axis=1), 0, atol=1e-4)


@pytest.mark.parametrize(
    ("rules", "judge", "rounding"),
    [(rules, expected_margins, 0) for rules in [*HOUSE_RULES, RESHUFFLING]]
    + [(Rules(num_players=n, num_rounds=1, max_turns=7), champion_margins, 1e-12) for n in (2, 4)],
)
def test_a_fused_call_finds_the_luck_that_the_general_path_does(rules, judge, rounding):
    fused, general = (Tables(rules, np.arange(30), 0) for _ in range(2))
    index, rng = fused.everyone, np.random.default_rng(0)
    fused.begin(index), general.begin(index)
    while index.size:
        actions = legal_choices(fused.decisions(index).action_masks(), rng)
        found = []
        for tables, value in (fused, judge), (general, partial(judge)):
            result = StepResult.empty(index.size, rules.num_players)
            found.append((play_with_luck(tables, index, actions, 0, result, value), *result))
        assert all(map(partial(np.allclose, rtol=0, atol=rounding), *found))
        index = index[~result.terminated]
