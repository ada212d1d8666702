import sys

import numpy as np
import pytest
import torch
from command_line import golf
from tiny_runs import TINY, contents, history, tiny_config, tiny_run

from golf_agents import CheckpointError, evaluate, load, tournament
from golf_env import Rules, golf_v0
from golf_train import train
from golf_train.networks import torch_module

HOOKS = """
import torch

rows = []
log = rows.append

def fail(row):
    return row["loss"]

def potential(observations):
    return observations[:, -1]

class Net(torch.nn.Module):
    def __init__(self, spec, width):
        super().__init__()
        self.hidden = torch.nn.Linear(spec.observation_size, width)
        self.heads = torch.nn.Linear(width, spec.num_actions + 1)

    def forward(self, observations):
        out = self.heads(self.hidden(observations).relu())
        return out[:, 1:], out[:, 0]
"""
WITHOUT_NETWORK = {key: value for key, value in TINY.items() if key != "network"}
SHORT = {"steps": 256}


class Mine(torch.nn.Module):
    """Has each kind of state that a checkpoint must cope with."""

    def __init__(self, spec, width=16):
        super().__init__()
        assert spec.layout["face_down"].stop == spec.observation_size
        self.body = torch.nn.Sequential(
            torch.nn.Linear(spec.observation_size, width),
            torch.nn.BatchNorm1d(width),
            torch.nn.Dropout(0.1),
            torch.nn.Linear(width, spec.num_actions + 1),
        )
        self.scale = torch.nn.Parameter(torch.tensor(1.0))
        self.register_buffer("mask", torch.tensor([0, -torch.inf]))

    def forward(self, observations):
        out = self.body(observations) * self.scale
        return self.finish(out[:, 1:], out[:, 0])

    def finish(self, logits, values):
        return logits, values


def policy_of(run):
    return (run / "policy.safetensors").read_bytes()


@pytest.fixture
def hooks(tmp_path, monkeypatch):
    (tmp_path / "my_hooks.py").write_text(HOOKS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_hooks", None)


@pytest.mark.parametrize("seats", ["all", "one"])
def test_an_own_network_resumes_to_the_same_bytes_and_plays(seats, tmp_path):
    class Local(Mine):
        pass

    changes, whole, cut = {"ppo.seats": seats}, tmp_path / "whole", tmp_path / "cut"
    tiny_run(whole, changes, network=Local)
    tiny_run(cut, changes, network=Local, callbacks=[lambda row: row["steps"] < 512])
    assert policy_of(cut) != policy_of(whole)
    tiny_run(cut, changes, network=Local, resume=True)
    assert policy_of(cut) == policy_of(whole)

    agent, seen = load(cut, network=Local), golf_v0.BatchEnv(3, 0).reset().observation
    module = torch_module(agent.checkpoint_for(Rules()), Local)
    np.testing.assert_array_equal(agent.logits(seen), module(torch.tensor(seen))[0].detach())
    match = evaluate([agent, "greedy"], 4, 1_000_003, agent.rules, luck=False)
    assert match.agents[0].margin.value == float(history(cut)[-1]["eval/margin"])
    tiny_run(tmp_path / "next", SHORT | {"init": str(cut)}, network=Local)


def test_a_config_names_own_code_and_only_the_prefix_imports_it(hooks, tmp_path, capfd):
    changes = ["network.kind=my_hooks:Net", "network.options.width=14"]
    changes += ['callbacks=["my_hooks:log"]', "shaping=my_hooks:potential"]
    options = [word for change in changes for word in ("--set", change)]
    assert (
        golf(capfd, "train", str(tiny_config(tmp_path, changes)), "--out", "run", *options).code
        == 0
    )
    written = [{k: float(v) for k, v in row.items() if v} for row in history(tmp_path / "run")]
    assert sys.modules.pop("my_hooks").rows == written

    with pytest.raises(CheckpointError, match=r"my_hooks:Net.*torch:run.*network="):
        load("run")
    assert golf(capfd, "eval", "run", "greedy").code == 2
    assert "my_hooks" not in sys.modules
    assert load("torch:run:sample=true").name == "torch:run:sample=true"
    assert len(tournament("torch:run", 2, num_rounds=1).names) == 2
    train(WITHOUT_NETWORK, "next", SHORT | {"init": "torch:run"}, progress=False)
    with pytest.raises(ValueError, match=r"do not fit the class .*Mine"):
        load("run", network=Mine)
    with pytest.raises(ValueError, match="network is for"):
        load("ppo", network=Mine)


@pytest.mark.parametrize(
    ("finish", "message"),
    [
        (lambda logits, values: logits, r"values of shape \(5,\), but returned \(5, 9\)$"),
        (lambda logits, values: (logits, values[:, None]), r"returned \(5, 9\) and \(5, 1\)"),
        (lambda logits, values: (logits, values.squeeze()), r"returned \(1, 9\) and \(\)"),
        (lambda logits, values: (logits * torch.nan, values), "NaN"),
        (lambda logits, values: (logits.detach(), values), "parameters"),
        (lambda logits, values: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_network_is_named_before_the_folder_is_touched(finish, message, tmp_path):
    bad = type("Bad", (Mine,), {"finish": staticmethod(finish)})
    with pytest.raises(ValueError, match=f"Bad .*{message}"):
        tiny_run(tmp_path / "run", network=bad)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("changes", "keywords", "message"),
    [
        ({"network.kind": "nowhere:Net"}, {}, "nowhere:Net: cannot import"),
        ({"network.options.depth": 2}, {"network": Mine}, r"Mine .*\(spec, depth=2\)"),
        ({}, {"network": torch.nn.ReLU()}, "a class, and not an instance"),
        ({"callbacks": ["nowhere:log"]}, {}, "nowhere:log: cannot import"),
        ({}, {"callbacks": print}, "list of functions"),
        ({}, {"shaping": np.negative}, r"negative .*shape \(32,\), but returned shape \(32, "),
        ({}, {"shaping": lambda seen: seen[:, 0] + np.inf}, "<lambda> must return finite"),
    ],
)
def test_other_bad_code_is_named_before_the_folder_is_touched(changes, keywords, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        tiny_run(tmp_path / "run", changes, **keywords)
    assert not (tmp_path / "run").exists()


def test_after_a_late_failure_the_last_save_is_whole_and_resumes(tmp_path):
    rows, run = [], tmp_path / "run"

    class Fragile(Mine):
        def finish(self, logits, values):
            return logits, values * (torch.nan if len(rows) == 1 else 1)

    def crash(row):
        raise KeyError("loss")

    with pytest.raises(ValueError, match=r"Fragile .*NaN"):
        tiny_run(run, network=Fragile, callbacks=[rows.append])
    rows.clear()
    with pytest.raises(KeyError, match="loss"):
        tiny_run(run, network=Fragile, callbacks=[crash], resume=True)
    before = contents(run)
    with pytest.raises(ValueError, match=r"cannot resume: the run has network\.kind"):
        train(WITHOUT_NETWORK, run, resume=True, progress=False)
    assert contents(run) == before
    tiny_run(run, network=Fragile, resume=True)
    assert policy_of(run) == tiny_run(tmp_path / "whole", network=Fragile).read_bytes()


@pytest.mark.parametrize("algorithm", [None, lambda run: list(run.self_play())])
def test_what_a_callback_raises_reaches_the_caller_as_it_is(algorithm, tmp_path):
    class Pruned(Exception):
        pass

    def prune(row):
        raise pruned

    pruned = Pruned("no better than the median")
    with pytest.raises(Pruned) as caught:
        tiny_run(tmp_path, algorithm=algorithm, callbacks=[prune])
    assert caught.value is pruned and len(history(tmp_path)) == 1


def test_the_command_names_a_callback_that_raises(hooks, tmp_path, capfd):
    options = ["--out", "run", "--set", 'callbacks=["my_hooks:fail"]']
    ran = golf(capfd, "train", str(tiny_config(tmp_path)), *options)
    assert ran.code == 2 and '    return row["loss"]' in ran.errors
    assert "my_hooks:fail raised KeyError: 'loss'; the run is saved at step 256" in ran.errors[-1]


@pytest.mark.parametrize("seats", ["all", "one"])
def test_a_potential_steers_training_and_one_of_zero_does_not(seats, tmp_path):
    def trained(name, shaping):
        return tiny_run(tmp_path / name, SHORT | {"ppo.seats": seats}, shaping=shaping).read_bytes()

    plain = trained("plain", None)
    assert trained("zero", lambda seen: seen[:, 0] * 0) == plain
    assert trained("shaped", lambda seen: seen[:, -1]) != plain
