"""Stock Stable-Baselines3 models as agents."""

import base64
import hashlib
import json
import pickle
import zipfile

import numpy as np
import pytest
import torch
from command_line import golf
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO

from golf_agents import CheckpointError, evaluate, from_sb3, load
from golf_env import golf_v0
from golf_train.sb3 import GolfVecEnv


def model_of(algorithm=MaskablePPO, **arguments):
    env = GolfVecEnv(4, seed=0, on_illegal="substitute", **arguments)
    sizes = {
        A2C: {},
        DQN: {"buffer_size": 64},
    }.get(algorithm, {"n_steps": 4, "batch_size": 16, "n_epochs": 1})
    return algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [16]}, seed=0, **sizes).learn(16)


def mid_game(**arguments):
    """Return tables in every phase, some rounds into their games, and their last step."""
    batch, player = golf_v0.BatchEnv(128, seed=1, **arguments), load("random", seed=0)
    batch.reset()
    for _ in range(150):
        step = batch.step(player.act_batch(batch))
    return batch, step


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("sb3") / "model.zip"
    model_of().save(path)
    return path


@pytest.mark.parametrize("observation", ["full", "raw"])
def test_the_agent_plays_what_the_model_predicts(observation):
    model = model_of(observation=observation)
    batch, step = mid_game(observation=observation)
    predicted, _ = model.predict(
        step.observation, action_masks=step.action_mask, deterministic=True
    )
    np.testing.assert_array_equal(from_sb3(model).act_batch(batch), predicted)


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, A2C, DQN])
def test_a_saved_model_plays_legally_and_as_it_did_before(algorithm, tmp_path):
    model = model_of(algorithm)
    model.save(tmp_path / "model")
    batch, step = mid_game()
    actions = load(f"sb3:{tmp_path / 'model'}").act_batch(batch)
    assert step.action_mask[np.arange(len(batch)), actions].all()
    np.testing.assert_array_equal(actions, from_sb3(model).act_batch(batch))


def test_the_agent_stays_as_it_was_when_the_model_learns_on():
    model, (batch, _) = model_of(), mid_game()
    agent = from_sb3(model)
    before = agent.act_batch(batch)
    with torch.no_grad():
        model.policy.action_net.weight.neg_()
    np.testing.assert_array_equal(agent.act_batch(batch), before)
    assert (from_sb3(model).act_batch(batch) != before).any()


@pytest.mark.parametrize(("rounds", "told"), [(1, None), (9, True)])
def test_a_model_of_single_rounds_is_not_swayed_by_the_totals(rounds, told):
    model, (batch, _) = model_of(num_rounds=rounds), mid_game()
    before = from_sb3(model, single_round=told).act_batch(batch)
    totals = golf_v0.observation_layout(batch.rules, "full")["totals"]
    with torch.no_grad():
        model.policy.mlp_extractor.policy_net[0].weight[:, totals] = 50
    np.testing.assert_array_equal(from_sb3(model, single_round=told).act_batch(batch), before)
    assert (from_sb3(model, single_round=False).act_batch(batch) != before).any()


def test_golf_eval_takes_a_model_and_reports_its_hash(saved, capfd):
    ran = golf(capfd, "eval", f"sb3:{saved}", "greedy", "--games", "4", "--json")
    assert ran.code == 0
    result = json.loads(ran.out)
    assert result["agents"][0]["margin"] < 0
    assert result["checkpoints"] == {f"sb3:{saved}": hashlib.sha256(saved.read_bytes()).hexdigest()}


def test_a_model_with_the_wrong_observation_size_is_refused_before_play(saved):
    with pytest.raises(ValueError, match=r"model\.zip has the wrong observation size"):
        evaluate([f"sb3:{saved}", "greedy", "greedy"], games=3)
    with pytest.raises(ValueError, match="wrong observation size"):
        GolfVecEnv(2, opponents=f"sb3:{saved}", cards=9)


class Tripwire:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["model.zip", "policy.safetensors"])
def test_only_the_prefix_unpickles(name, tmp_path):
    path, tripped = tmp_path / name, tmp_path / "tripped"
    pickled = base64.b64encode(pickle.dumps(Tripwire(tripped))).decode()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", json.dumps({"policy_class": {":serialized:": pickled}}))

    for agent in (str(path), path):
        with pytest.raises(CheckpointError, match="put sb3: before its path"):
            load(agent)
    assert not tripped.exists()
    with pytest.raises(ValueError, match="not a usable Stable-Baselines3 model"):
        load(f"sb3:{path}")
    assert tripped.exists()


def test_a_missing_or_truncated_file_is_named(saved, tmp_path):
    with pytest.raises(ValueError, match="there is no file"):
        load(f"sb3:{tmp_path / 'gone.zip'}")
    (tmp_path / "cut.zip").write_bytes(saved.read_bytes()[:500])
    with pytest.raises(ValueError, match=r"cut\.zip: not a .* or a truncated one"):
        load(f"sb3:{tmp_path / 'cut.zip'}")


def test_what_is_no_model_is_refused():
    with pytest.raises(TypeError, match="must be a Stable-Baselines3 model"):
        from_sb3("model.zip")
