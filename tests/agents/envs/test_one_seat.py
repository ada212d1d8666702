"""What all one-seat forms share: the fast paths, and `remove_luck`."""

import pickle
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from positions import legal_choices
from referee import random_rules

from golf_agents import AgentError, Pool
from golf_agents.envs import OneSeatTables, one_seat
from golf_agents.models import Checkpoint, Network, layer_sizes
from golf_agents.play.single_table import SingleTable
from golf_agents.players.built_in.bots import GreedyBot
from golf_agents.players.checkpoint_policy import policy_of
from golf_env import IllegalAction, Rules, golf_v0

make = partial(gymnasium.make, "golf_agents:Golf-v0")
make_vec = partial(gymnasium.make_vec, "golf_agents:Golf-v0")


class AskedGreedy(GreedyBot):
    """A subclass may play otherwise, so it is asked for each move."""


def settings(seed):
    return {
        "rules": replace(random_rules(seed), num_rounds=2, max_turns=8),
        "reward": ("margin", "score", "win")[seed % 3],
        "on_illegal": "substitute",
    }


def sloppy(masks, rng):
    """Choose legal actions, and now and then any number."""
    return np.where(rng.random(len(masks)) < 0.1, rng.integers(-2, 14), legal_choices(masks, rng))


def untrained(rules, kind, activation, observation="full", episode_rounds=1, sample=False):
    network, rng = (
        Network(kind=kind, hidden=[20, 9], activation=activation),
        np.random.default_rng(0),
    )
    weights = {}
    for name, shape in layer_sizes(network, rules, observation).items():
        weights[f"{name}.weight"] = rng.normal(0, 2 / shape[1] ** 0.5, shape).astype(np.float32)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0]).astype(np.float32)
    header = {"observation": observation, "episode_rounds": episode_rounds}
    return policy_of(Checkpoint.of(weights, rules, network, **header), kind, sample)


POLICIES = [
    ("relations", "relu"),
    ("relations", "tanh", "full", 2, True),
    ("slots", "relu", "glimpse"),
    ("slots", "tanh", "full", 2),
    ("mlp", "relu", "raw", 1, True),
    ("relations", "relu", "full", 2),
]


@pytest.mark.parametrize("seed", range(6))
def test_a_policy_plays_a_single_table_as_it_plays_a_batch(seed):
    rules, rng = settings(seed)["rules"], np.random.default_rng(seed)
    agent, batch = untrained(rules, *POLICIES[seed]), golf_v0.BatchEnv(1, seed, rules=rules)
    alone, twin, step = SingleTable(agent.seeded(1), rules), agent.seeded(1), batch.reset()
    for _ in range(150):
        at = batch.decisions()
        assert alone.compiled_choice(at.public, at.hands) == twin.choose(at)
        step = batch.step(legal_choices(step.action_mask, rng))


def test_a_policy_that_overflows_is_reported_on_the_fast_path():
    agent = untrained(Rules(), "mlp", "relu")
    tensors = {name: array * 1e30 for name, array in agent.model.checkpoint.tensors.items()}
    env = make(
        opponents=policy_of(replace(agent.model.checkpoint, tensors=tensors), "wild"), seat=1
    )
    with pytest.raises(AgentError, match="wild cannot choose"), np.errstate(all="ignore"):
        env.reset(seed=0)
        for _ in range(3):
            env.step(env.action_masks().argmax())
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(0)


@pytest.mark.parametrize("against", ["greedy", "policies"])
@pytest.mark.parametrize("seed", range(6))
def test_one_table_plays_the_same_games_by_the_fast_path(seed, against):
    if against == "policies":
        against = Pool([untrained(settings(seed)["rules"], *POLICIES[seed])] * 3 + ["random"])
    fast, asked = (make(opponents=against, record=on, **settings(seed)) for on in (False, True))
    rng, games = np.random.default_rng(seed), 0
    assert data_equivalence(fast.reset(seed=seed), asked.reset(seed=seed), exact=True)
    while games < 3:
        (action,) = sloppy(fast.action_masks()[None], rng)
        step = fast.step(action)
        assert data_equivalence(step, asked.step(action), exact=True)
        if step[2]:
            fast, games = pickle.loads(pickle.dumps(fast)), games + 1
            assert data_equivalence(fast.reset(), asked.reset(), exact=True)


@pytest.mark.parametrize("restart_at_once", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_many_tables_play_the_same_games_by_the_fast_path(seed, restart_at_once):
    both = [OneSeatTables(40, seed, bot, **settings(seed)) for bot in ("greedy", AskedGreedy())]
    rng, games = np.random.default_rng(seed), 0
    steps = [tables.reset() for tables in both]
    while games < 120:
        shown = [(*s, t.observe(), t.last_observations) for s, t in zip(steps, both, strict=True)]
        assert data_equivalence(*shown, exact=True)
        actions = sloppy(both[0].decisions().action_masks(), rng)
        steps = [tables.step(actions, restart_at_once) for tables in both]
        games += steps[0].terminated.sum()


@pytest.mark.parametrize("build", [make, partial(make_vec, 2)])
def test_a_subclass_of_greedy_does_not_go_unasked(build, monkeypatch):
    monkeypatch.setattr(one_seat, "gather_actions", lambda *_: pytest.fail("asked"))
    env = build(seat=0)
    env.reset(seed=0)
    for _ in range(20):
        env.step(env.action_masks().argmax(axis=-1))
    env.set_opponents(AskedGreedy())
    with pytest.raises(pytest.fail.Exception, match="asked"):
        for _ in range(20):
            env.step(env.action_masks().argmax(axis=-1))


@pytest.mark.parametrize("name", ["ppo-v0", "ppo-v1", "ppo:sample=true"])
def test_a_shipped_policy_goes_unasked_at_a_single_table(name, monkeypatch):
    def play(env):
        env.reset(seed=0)
        return [env.step(env.action_masks().nonzero()[0][-1]) for _ in range(100)]

    asked = play(make(opponents=name, record=True))
    monkeypatch.setattr(one_seat, "gather_actions", lambda *_: pytest.fail("asked"))
    assert data_equivalence(play(make(opponents=name)), asked, exact=True)


@pytest.mark.parametrize("action", [-1, 0, 9, 255, 256, 2**63])
def test_the_fast_path_refuses_an_illegal_action_and_changes_nothing(action):
    env = make()
    env.reset(seed=0)
    before = env.view()
    with pytest.raises(IllegalAction, match="the legal actions are"):
        env.step(action)
    assert env.view() == before


def test_removing_luck_keeps_the_mean_reward_and_lowers_its_variance():
    tables, actions = 3000, np.zeros(3000, np.int64)
    both = [make_vec(tables, num_rounds=1, remove_luck=on) for on in (False, True)]
    for env in both:
        env.reset(seed=0)
    returns, playing, restarting = np.zeros((2, tables)), np.ones(tables, bool), []
    while playing.any():
        on_turn = both[0].action_masks().any(axis=1).nonzero()[0]
        actions[on_turn] = GreedyBot().choose(both[0]._core.tables.decisions(on_turn))
        plain, calm = (env.step(actions) for env in both)
        assert data_equivalence((plain[0], *plain[2:]), (calm[0], *calm[2:]), exact=True)
        assert not calm[1][restarting].any()
        returns += np.stack([plain[1], calm[1]]) * playing
        playing, restarting = playing & ~plain[2], plain[2]
    luck = returns[0] - returns[1]
    assert abs(luck.mean()) < 3.5 * luck.std() / np.sqrt(tables)
    assert returns[1].std() < 0.8 * returns[0].std()


def test_one_table_is_paid_without_luck_as_the_vector_form_is():
    one, vector = make(remove_luck=True), make_vec(1, remove_luck=True)
    one.reset(seed=0), vector.reset(seed=0)
    rewards = []
    for _ in range(20):
        action = one.action_masks().argmax()
        rewards.append(one.step(action)[1])
        assert vector.step([action])[1].tolist() == rewards[-1:]
    assert np.count_nonzero(rewards) > 10


@pytest.mark.parametrize("against", ["greedy", "random"])
@pytest.mark.parametrize("seed", range(1, 4))
def test_the_fast_paths_remove_the_same_luck(seed, against, monkeypatch):
    given = settings(seed) | {"reward": "margin", "remove_luck": True, "on_illegal": "raise"}

    def rewards(record):
        one = make(opponents=against, record=record, **given)
        many = OneSeatTables(8, seed, against, record=record, **given)
        rng = np.random.default_rng(0)
        one.reset(seed=seed), many.reset()
        paid = []
        for _ in range(150):
            _, reward, over, *_ = one.step(legal_choices(one.action_masks()[None], rng)[0])
            step = many.step(legal_choices(many.decisions().action_masks(), rng), True)
            paid.append([reward, *step.reward])
            if over:
                one.reset()
        return np.array(paid)

    move_by_move = rewards(record=True)
    if against == "greedy":
        monkeypatch.setattr(one_seat, "gather_actions", lambda *_: pytest.fail("asked"))
    assert rewards(record=False) == pytest.approx(move_by_move, abs=1e-12)
    assert np.count_nonzero(move_by_move) > move_by_move.size / 2


@pytest.mark.parametrize("build", [make, partial(make_vec, 2)])
def test_luck_is_removed_from_the_margin_only(build):
    with pytest.raises(ValueError, match='remove_luck needs reward="margin"'):
        build(reward="win", remove_luck=True)
