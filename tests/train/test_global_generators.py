"""Loading, measuring and exporting do not steer a seeded run that is under way."""

import random
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from released_data import THIRD
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import tiny_run

from golf_agents import evaluate, from_sb3, load
from golf_train import export, to_torch
from golf_train.sb3 import GolfVecEnv

QUICK = {"games": 2, "luck": False, "num_rounds": 1, "max_turns": 3}
SAVED_MODEL = f"sb3:{THIRD.samples}/sb3/golf_v0.zip"
NETWORK_FILE = """
import random

import numpy as np
import torch

random.seed(0), np.random.seed(0), torch.manual_seed(0)


class Net(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.observation_size, spec.num_actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]
"""


def small_model():
    sizes = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    return MaskablePPO("MlpPolicy", GolfVecEnv(2), seed=0, **sizes)


def states():
    _, keys, *position = np.random.get_state()
    return random.getstate(), keys.tolist(), position, torch.get_rng_state().tolist()


@contextmanager
def generators_unchanged():
    random.random(), np.random.random(), torch.rand(1)  # Now no seed can lead to these states.
    before = states()
    yield
    assert [now == then for now, then in zip(states(), before, strict=True)] == [True] * 4


class Measuring(BaseCallback):
    def _on_rollout_end(self):
        evaluate([SAVED_MODEL, "greedy"], **QUICK)

    def _on_step(self):
        return True


def test_a_callback_that_measures_a_saved_model_leaves_the_weights_as_they_would_be():
    alone = small_model().learn(32).policy.parameters_to_vector()
    measured = small_model().learn(32, Measuring()).policy.parameters_to_vector()
    np.testing.assert_array_equal(measured, alone)


def test_measuring_a_model_of_any_format():
    model = small_model()
    with generators_unchanged():
        for agent in (from_sb3(model), THIRD.samples / "exports/policy.onnx", "ppo"):
            evaluate([load(agent, sample=True), "random"], **QUICK)


def test_loading_a_network_whose_module_seeds_the_generators(tmp_path, monkeypatch):
    (tmp_path / "seeding_network.py").write_text(NETWORK_FILE)
    monkeypatch.syspath_prepend(tmp_path)
    run = tiny_run(tmp_path / "run", {"steps": 256, "network.kind": "seeding_network:Net"})
    monkeypatch.delitem(sys.modules, "seeding_network")
    with generators_unchanged():
        evaluate([f"torch:{run}", "greedy"], **QUICK)
        to_torch(f"torch:{run}")


@pytest.mark.parametrize(
    "ending", [".zip", *(pytest.param(x, marks=pytest.mark.slow) for x in (".onnx", ".pt2"))]
)
def test_exporting(ending, tmp_path):
    with generators_unchanged():
        to_torch("ppo-v0")
        export("ppo-v0", tmp_path / f"policy{ending}")
