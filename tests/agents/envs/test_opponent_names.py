"""`info["opponents"]` names who sits opposite, in every one-seat form."""

import gymnasium
import numpy as np
import pytest

from golf_agents import Pool
from golf_train.sb3 import GolfVecEnv

TABLE = {"num_players": 3, "num_rounds": 1, "max_turns": 2}


@pytest.mark.parametrize("record", [False, True], ids=["fast path", "move by move"])
def test_a_single_table_names_them_clockwise_from_the_learner(record):
    opponents = ["random", "greedy"]
    env = gymnasium.make("golf_agents:Golf-v0", opponents=opponents, record=record, **TABLE)
    for seed in range(4):
        _, info = env.reset(seed=seed)
        assert info["opponents"] == ("random-v0", "greedy-v0")
        assert env.step(info["action_mask"].argmax())[4]["opponents"] == info["opponents"]


def test_the_native_vector_form_gives_them_as_gymnasiums_own_does():
    given = {"opponents": Pool(["greedy", "random"]), **TABLE}
    native = gymnasium.make_vec("golf_agents:Golf-v0", 8, **given)
    synchronous = gymnasium.make_vec("golf_agents:Golf-v0", 8, "sync", **given)
    ours, theirs = (env.reset(seed=list(range(8)))[1]["opponents"] for env in (native, synchronous))
    assert ours.tolist() == theirs.tolist() and len(set(ours.tolist())) > 1


def test_a_games_last_info_names_the_opponents_of_that_game():
    env = GolfVecEnv(4, seed=0, opponents="greedy", **TABLE)
    env.reset()
    env.set_opponents("random")
    games = np.zeros(4, int)
    for _ in range(20):
        _, _, dones, infos = env.step(env.action_masks().argmax(axis=1))
        expected = [("random-v0" if played else "greedy-v0",) * 2 for played in games]
        assert [info["opponents"] for info in infos] == expected
        games += dones
    assert games.min() > 1


def test_the_member_of_a_pool_inside_a_pool_is_named():
    opponents = Pool([Pool(["greedy", "random"], [1, 3]), "greedy"], [4, 1])
    tables = gymnasium.make_vec("golf_agents:Golf-v0", 2000, opponents=opponents)
    names = [name for (name,) in tables.reset(seed=0)[1]["opponents"]]
    assert np.mean([name == "random-v0" for name in names]) == pytest.approx(0.6, abs=0.04)
    assert all(name.startswith(("greedy-v0", "random-v0")) for name in names)


def test_they_pass_through_the_wrappers_that_convert_an_info():
    pytest.importorskip("array_api_compat")
    wrappers = gymnasium.wrappers
    single = wrappers.NumpyToTorch(gymnasium.make("golf_agents:Golf-v0"))
    assert single.reset()[1]["opponents"] == ("greedy-v0",)
    tables = gymnasium.make_vec("golf_agents:Golf-v0", 2)
    assert wrappers.vector.NumpyToTorch(tables).reset()[1]["opponents"][1] == ("greedy-v0",)
    assert wrappers.vector.DictInfoToList(tables).reset()[1][1]["opponents"] == ("greedy-v0",)
