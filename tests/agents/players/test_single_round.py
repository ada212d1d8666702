"""A function plays games of several rounds only once the user has said how it was trained."""

import gymnasium
import numpy as np
import pytest

from golf_agents import Agent, Pool, evaluate, from_policy, grade, load
from golf_env import golf_v0

ROUNDS_LEFT = golf_v0.observation_layout()["rounds_left"].start
QUICK = {"games": 4, "luck": False, "max_turns": 6}
SOLVABLE = {"endless": True, "ranks": "A 5 K"}
REFUSAL = r"num_rounds=1.*hide the totals.*give from_policy single_round=True if it did"


def steady(observations, masks):
    return masks.argmax(axis=1)


def last_legal(masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def swayed(observations, masks):
    """Take the first legal action, but the last one whenever more rounds follow."""
    return np.where(observations[:, ROUNDS_LEFT] > 0, last_legal(masks), masks.argmax(axis=1))


def margin(agent, **rules):
    return evaluate([agent, "greedy"], **QUICK, **rules).agents[0].margin.value


def in_a_batch(agent):
    batch = golf_v0.BatchEnv(2, 0)
    batch.reset()
    return agent.act_batch(batch)


@pytest.mark.parametrize(
    "play",
    [
        margin,
        lambda agent: margin(Pool([agent, "random"])),
        lambda agent: gymnasium.make("Golf-v0", opponents=agent),
        in_a_batch,
    ],
    ids=["match", "pool", "opponent", "own loop"],
)
@pytest.mark.parametrize("state", [None, [0]])
def test_a_function_is_refused_before_it_is_ever_called(play, state):
    calls = []
    with pytest.raises(ValueError, match=REFUSAL) as refusal:
        play(from_policy(lambda *arrays: calls.append(arrays), state=state))
    assert not calls and "\n" not in str(refusal.value)


def test_it_plays_once_the_user_has_said_and_in_single_rounds():
    as_trained = margin(from_policy(steady, single_round=False))
    assert margin(from_policy(swayed, single_round=True)) == as_trained
    assert margin(from_policy(swayed, single_round=False)) != as_trained
    assert margin(from_policy(swayed), num_rounds=1) == margin(from_policy(steady), num_rounds=1)


class Tabulating(Agent):
    """Plays optimally, and notes its move under each observation."""

    def __init__(self):
        super().__init__(0)
        self.table, self.optimal = {}, load("optimal")

    def choose(self, decisions):
        actions = self.optimal.choose(decisions)
        self.table.update(zip(map(bytes, decisions.observe()), actions, strict=True))
        return actions


def test_a_table_keyed_by_observations_gets_its_true_regret_or_none():
    def regret(agent, **rules):
        return grade([agent], 16, **SOLVABLE, **rules).agents[0].regret.value

    def look_up(observations, masks):
        rows = zip(observations, last_legal(masks), strict=True)
        return [teacher.table.get(bytes(seen), otherwise) for seen, otherwise in rows]

    true_regret = regret(teacher := Tabulating(), num_rounds=1)
    with pytest.raises(ValueError, match=REFUSAL):
        regret(from_policy(look_up))
    assert regret(from_policy(look_up, single_round=True)) == true_regret
    assert regret(from_policy(look_up, single_round=False)) > true_regret + 1
