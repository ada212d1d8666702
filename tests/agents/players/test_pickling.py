"""A built-in agent pickles as its name."""

import copy
import pickle
import pickletools

import pytest

from golf_agents import load
from golf_env import golf_v0

SPECS = [
    "random",
    "greedy",
    "optimal",
    "ppo-v0",
    "ppo:sample=true,transfer=true",
    "champion",
    "champion:sample=true,depth=2,objective=margin",
]


def moves_of(agent):
    rules = {"endless": True, "ranks": "2 5 K"} if agent.name == "optimal" else {}
    batch = golf_v0.BatchEnv(4, **rules)
    batch.reset(seed=0)
    moves = []
    for _ in range(12):
        actions = agent.act_batch(batch)
        batch.step(actions)
        moves.append(actions.tolist())
    return moves


@pytest.mark.parametrize("spec", SPECS)
def test_the_pickle_of_one_that_has_played_has_no_weights_and_no_internal_name(spec):
    moves_of(agent := load(spec))
    data = pickle.dumps(agent)
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("golf_")} == {"golf_agents"}
    assert len(data) < 1000


@pytest.mark.parametrize("spec", SPECS)
def test_a_copy_goes_on_with_the_same_name_options_and_draws(spec):
    moves_of(agent := load(spec, seed=1))
    copies = [pickle.loads(pickle.dumps(agent)), copy.deepcopy(agent)]
    expected = agent.name, agent.sample, agent.transfer, moves_of(agent)
    for other in copies:
        assert (other.name, other.sample, other.transfer, moves_of(other)) == expected


def test_it_opens_as_the_built_in_agent_beside_a_run_of_its_name(tmp_path, monkeypatch):
    data = pickle.dumps(load("optimal"))
    monkeypatch.chdir(tmp_path)
    load("ppo").checkpoint_for(golf_v0.BatchEnv(1).rules).save("optimal")
    assert pickle.loads(data).exact
