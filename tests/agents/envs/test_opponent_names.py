"""`info["opponents"]` says who sits opposite, by indexes into `opponent_names`."""

import gymnasium
import numpy as np
import pytest

from golf_agents import Pool
from golf_train.sb3 import GolfVecEnv

TABLE = {"num_players": 3, "num_rounds": 1, "max_turns": 2}


def names(env, indexes):
    return np.array(env.opponent_names)[indexes].tolist()


@pytest.mark.parametrize("record", [False, True], ids=["fast path", "move by move"])
def test_a_single_table_names_them_clockwise_from_the_learner(record):
    opponents = ["random", "greedy"]
    env = gymnasium.make("golf_agents:Golf-v0", opponents=opponents, record=record, **TABLE)
    for seed in range(4):
        _, info = env.reset(seed=seed)
        assert names(env, info["opponents"]) == ["random-v0", "greedy-v0"]
        info["opponents"][:] = 7  # It is the caller's own.
        assert env.step(info["action_mask"].argmax())[4]["opponents"].tolist() == [0, 1]


def test_the_native_vector_form_gives_them_as_gymnasiums_own_does():
    given = {"opponents": Pool(["greedy", "random"]), **TABLE}
    native = gymnasium.make_vec("golf_agents:Golf-v0", 8, **given)
    synchronous = gymnasium.make_vec("golf_agents:Golf-v0", 8, "sync", **given)
    ours, theirs = (env.reset(seed=list(range(8)))[1]["opponents"] for env in (native, synchronous))
    assert ours.tolist() == theirs.tolist() and set(ours.ravel()) == {0, 1}
    assert set(synchronous.get_attr("opponent_names")) == {native.opponent_names}


def test_a_games_last_info_names_the_opponents_of_that_game():
    env = GolfVecEnv(4, seed=0, opponents="greedy", **TABLE)
    env.reset()
    env.set_opponents("random")
    games = np.zeros(4, int)
    for _ in range(20):
        _, _, dones, infos = env.step(env.action_masks().argmax(axis=1))
        expected = [["random-v0" if played else "greedy-v0"] * 2 for played in games]
        assert [names(env, info["opponents"]) for info in infos] == expected
        games += dones
    assert games.min() > 1
    env.set_opponents("greedy")
    assert env.get_attr("opponent_names")[0] == ("greedy-v0", "random-v0")


def test_the_member_of_a_pool_inside_a_pool_is_named():
    opponents = Pool([Pool(["greedy", "random"], [1, 3]), "greedy"], [4, 1])
    tables = gymnasium.make_vec("golf_agents:Golf-v0", 2000, opponents=opponents)
    found = names(tables, tables.reset(seed=0)[1]["opponents"][:, 0])
    assert np.mean([name == "random-v0" for name in found]) == pytest.approx(0.6, abs=0.04)
    assert all(name.startswith(("greedy-v0", "random-v0")) for name in found)


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_an_info_passes_through_the_wrappers_that_convert_it(mode):
    pytest.importorskip("array_api_compat")
    import torch

    wrappers = gymnasium.wrappers
    single = wrappers.NumpyToTorch(gymnasium.make("golf_agents:Golf-v0"))
    assert single.reset()[1]["opponents"].tolist() == [0]
    tables = gymnasium.make_vec("golf_agents:Golf-v0", 2, mode)
    converting = wrappers.vector.ArrayConversion(tables, np, torch)
    for wrapped in (wrappers.vector.NumpyToTorch(tables), converting):
        _, info = wrapped.reset()
        *_, info = wrapped.step(info["action_mask"].argmax(dim=1))
        assert torch.equal(info["opponents"], torch.zeros(2, 1, dtype=torch.int64))
    assert wrappers.vector.DictInfoToList(tables).reset()[1][1]["opponents"].tolist() == [0]
