"""A function that the totals sway is refused until the user says how it was trained."""

import itertools

import gymnasium
import numpy as np
import pytest

from golf_agents import evaluate, from_policy, load
from golf_env import golf_v0

ROUNDS_LEFT = golf_v0.observation_layout()["rounds_left"].start
QUICK = {"games": 4, "luck": False, "max_turns": 6}
REFUSAL = "trained with num_rounds=1; give from_policy single_round=True"


def swayed(observations, masks):
    """Take the first legal action, but the last one whenever more rounds follow."""
    last = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
    return np.where(observations[:, ROUNDS_LEFT] > 0, last, masks.argmax(axis=1))


def steady(observations, masks):
    return masks.argmax(axis=1)


def sampling(policy, share):
    """Follow a policy in this share of the moves, and otherwise play at random."""
    rng = np.random.default_rng(0)

    def sample(observations, masks):
        at_random = np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)
        return np.where(rng.random(len(masks)) < share, policy(observations, masks), at_random)

    return sample


def cycling(period):
    """Change between the first and the last legal action after every `period` calls."""
    calls = itertools.count()
    return lambda seen, masks: swayed(np.full_like(seen, next(calls) // period % 2), masks)


def margin(agent, **rules):
    return evaluate([agent, "greedy"], **QUICK, **rules).agents[0].margin.value


@pytest.mark.parametrize(
    "make",
    [
        lambda: from_policy(swayed),
        lambda: from_policy(sampling(swayed, 0.2)),
        lambda: from_policy(lambda seen, masks, states: (swayed(seen, masks), states), state=[0]),
    ],
    ids=["plain", "sampling", "with a state"],
)
def test_a_swayed_policy_is_refused_in_a_match_and_as_an_opponent(make):
    with pytest.raises(ValueError, match=REFUSAL):
        margin(make())
    with pytest.raises(ValueError, match=REFUSAL):
        gymnasium.make("Golf-v0", opponents=make())


def test_it_plays_once_the_user_has_said_and_in_single_rounds():
    as_trained = margin(from_policy(steady))
    assert margin(from_policy(swayed, single_round=True)) == as_trained
    assert margin(from_policy(swayed, single_round=False)) != as_trained
    assert margin(from_policy(swayed), num_rounds=1) == margin(from_policy(steady), num_rounds=1)


@pytest.mark.parametrize(
    "policy", [sampling(steady, 0), sampling(steady, 0.9), *map(cycling, (1, 2, 16))]
)
def test_moves_that_change_for_other_reasons_are_no_cause(policy):
    assert margin(from_policy(policy)) < 0


def test_a_function_is_tried_once_and_only_where_it_can_matter():
    rows = []

    def counting(observations, masks):
        rows.append(len(masks))
        return steady(observations, masks)

    batch, agent = golf_v0.BatchEnv(3, 0), from_policy(counting)
    batch.reset()
    load(agent).act_batch(batch)
    margin(agent, num_rounds=1), margin(from_policy(counting, single_round=False))
    assert max(rows) <= QUICK["games"]
    margin(agent), margin(agent)
    assert [count for count in rows if count > QUICK["games"]] == [1024] * 4
