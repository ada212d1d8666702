"""Seeded games under random rules, in which the kernel must agree with the plain referee."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from positions import finished_game, new_game, referee_for, views
from referee import DECLINE, SLOT, random_rules

from golf_env import Phase, Rules


def compare_with_referee(rules, seed):
    """Check every seat's view, mask, reward and info at every step. Return what came up."""
    reward = ("margin", "score", "win")[seed // 3 % 3]
    record = finished_game(seed, rules=rules).record()
    env, referee, met = new_game(seed, rules=rules, reward=reward), referee_for(record), Counter()
    assert views(env) == [referee.view(seat) for seat in referee.seats]
    for action in record.actions:
        mask = env.observe(env.agent_selection)["action_mask"]
        assert tuple(np.flatnonzero(mask)) == referee.legal_actions()
        rounds, nothing = len(referee.round_scores), (0,) * rules.num_players
        met["flipped as a turn"] += referee.phase is Phase.DRAW and action >= SLOT
        met["declined a flip"] += referee.phase is Phase.FLIP and action == DECLINE
        env.step(action)
        referee.play(action)
        assert views(env) == [referee.view(seat) for seat in referee.seats]
        ended, info = len(referee.round_scores) > rounds, env.infos["player_0"]
        paid = list(env.rewards.values())
        assert paid == pytest.approx(referee.rewards(reward)) if ended else not any(paid)
        assert (info["round_ended"], tuple(info["totals"])) == (ended, referee.totals)
        assert tuple(info["round_scores"]) == (referee.round_scores[-1] if ended else nothing)
        assert set(env.terminations.values()) == {referee.phase is Phase.OVER}
        met[referee.phase.name] += 1
    met["capped"] = sum(out is None for out, _ in referee.endings)
    met["went out"] = len(referee.endings) - met["capped"]
    met["reshuffled"] = sum(bool(played.reshuffles) for played in record.rounds)
    met["reshuffled twice"] = sum(len(played.reshuffles) > 1 for played in record.rounds)
    return met


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_base_game(players):
    rules = Rules(num_players=players, num_rounds=2, max_turns=45)
    met = sum((compare_with_referee(rules, seed) for seed in range(9)), Counter())
    assert {"capped", "went out", "reshuffled", "reshuffled twice"} <= met.keys()


@pytest.mark.parametrize(
    "first_seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (50, 100))]
)
def test_random_house_rules(first_seed):
    seeds = range(first_seed, first_seed + 50)
    met = sum((compare_with_referee(random_rules(seed), seed) for seed in seeds), Counter())
    assert {"capped", "went out", "reshuffled", *Phase.__members__} <= met.keys()
    assert met["flipped as a turn"] and met["declined a flip"]


def test_the_largest_deck_and_the_smallest_stock():
    crowded = Rules(num_players=4, cards=9, decks=1, num_rounds=1)
    assert compare_with_referee(crowded, 2)["reshuffled twice"]
    assert compare_with_referee(replace(crowded, decks=4, jokers=8), 2)["reshuffled"]
