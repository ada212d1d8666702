"""The RLlib trainer's worker, in this process and without Ray running."""

import pickle

import numpy as np
import pytest

from golf_agents import AgentError, Pool, from_policy
from golf_env.recording.recorder import Recorder
from golf_train.config import load_config

pytestmark = pytest.mark.pipelines

TABLES, STEPS = 4, 120


def worker(index=1):
    from golf_train.rllib.script import build_config
    from golf_train.rllib.worker import TablesRunner

    changes = {
        "ppo.tables": 2 * TABLES,
        "ppo.rollout_steps": STEPS,
        "ppo.gae_lambda": 1.0,
        "ppo.remove_luck": False,
        "rules.num_players": 3,
        "episode_rounds": 2,
    }
    runner = TablesRunner(
        config=build_config(load_config("rllib", changes), "cpu"), worker_index=index
    )
    runner.tables.recorder = Recorder(runner.tables.tables)
    return runner


def order(steps=0, weights=None, opponents=None):
    from ray import cloudpickle

    from golf_train.rllib.worker import Order

    return Order(steps, weights or {}, 0, opponents or cloudpickle.dumps(Pool(["greedy"])))


def test_a_games_first_value_target_is_its_margin_on_the_score_card():
    runner = worker()
    runner.tables._seat = 1
    stalling = {"logits.bias": np.array([50, 0, 50], np.float32)}  # so that others end the rounds
    rollout = runner.sample(order=order(weights=stalling))
    assert rollout["action_mask"][np.arange(STEPS * TABLES), rollout["actions"]].all()

    ends, targets = (
        rollout[key].reshape(STEPS, TABLES) for key in ("terminateds", "value_targets")
    )
    starts, credited = np.zeros(TABLES, np.int64), []
    for step, table in zip(*ends.nonzero(), strict=True):
        credited.append(targets[starts[table], table])
        starts[table] = step + 1
    cards = [record.totals for record in runner.tables.recorder.take()]
    assert len(cards) >= TABLES
    expected = [((left + right) / 2 - own) / 10 for left, own, right in cards]
    assert sorted(credited) == pytest.approx(sorted(expected), abs=1e-4)


def test_no_deal_is_repeated_by_another_worker_or_after_a_restart():
    decks = []
    for index, steps in [(1, 0), (2, 0), (1, 960)]:
        runner = worker(index)
        runner.sample(order=order(steps))
        decks += [record.rounds[0].deck for record in runner.tables.recorder.take()]
    assert len(set(decks)) == len(decks) >= 3 * TABLES


def test_an_error_that_a_restart_would_not_mend_is_sent_back():
    from ray import cloudpickle

    rival = from_policy(lambda seen, masks: 1 / 0, name="rival", single_round=False)
    error = worker().sample(order=order(opponents=cloudpickle.dumps(Pool([rival]))))
    error = pickle.loads(cloudpickle.dumps(error))
    assert isinstance(error, AgentError)
    assert "rival raised ZeroDivisionError" in str(error)

    missing = cloudpickle.dumps(Pool(["greedy"])).replace(
        b"golf_agents.players.loading.pool", b"not_on_this_node.players.loading"
    )
    error = worker().sample(order=order(opponents=missing))
    assert "cannot load opponents.bots" in str(error)
    assert "not_on_this_node" in str(error)
