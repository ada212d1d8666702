"""The files of Stable-Baselines3 models show whether they are independent training seeds."""

import pytest
from command_line import golf
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback

from golf_agents import compare_groups, load
from golf_train.sb3 import GolfVecEnv

QUICK = {"games": 2, "luck": False, "num_rounds": 1, "max_turns": 5}


def model(seed):
    small = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [2]}}
    return MaskablePPO("MlpPolicy", GolfVecEnv(2, num_rounds=1), seed=seed, **small)


@pytest.mark.parametrize("seed", [0, None])
def test_the_checkpoints_of_one_run_are_refused(seed, tmp_path, capfd):
    model(seed).learn(64, CheckpointCallback(16, tmp_path))
    ran = golf(capfd, "eval", f"--group=mine=sb3:{tmp_path}/*.zip", "--allow-mixed", "--games=2")
    assert "are checkpoints of one run" in ran.error
    loaded = [load(f"sb3:{path.with_suffix('')}") for path in tmp_path.iterdir()]
    with pytest.raises(ValueError, match="are checkpoints of one run"):
        compare_groups({"mine": loaded}, **QUICK)


def test_a_model_that_is_saved_after_each_call_of_learn_has_one_seed(tmp_path):
    learner = model(0)
    for name in "ab":
        learner.learn(32, reset_num_timesteps=False).save(tmp_path / name)
    with pytest.raises(ValueError, match="were trained from the same seed"):
        compare_groups({"mine": f"sb3:{tmp_path}/*.zip"}, **QUICK)


def test_separate_runs_are_seeds_even_if_none_was_given(tmp_path):
    for name, seed in enumerate([0, 1, None, None]):
        model(seed).learn(32).save(tmp_path / str(name))
    assert compare_groups({"mine": f"sb3:{tmp_path}/*.zip"}, **QUICK).notes == ()
