"""A sweep's named arms, and the table and figure that it leaves."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from command_line import golf
from tiny_runs import history

from golf_train import load_config, sweep
from golf_train.algorithms import BuiltIn
from golf_train.sweeps.arms import read_arms
from golf_train.sweeps.plan import plan

SMALL = {"steps": 256, "save_every": 128, "ppo.tables": 16, "ppo.rollout_steps": 8}
SMALL |= {"eval.every": 128, "eval.games": 2, "rules.num_rounds": 1}
SOLVED = {"rules.endless": True, "rules.ranks": "A 9", "rules.replace_face_up": False}
CODE = """
import torch
from golf_train.algorithms import BuiltIn

class Net(BuiltIn):
    def __init__(self, spec):
        super().__init__(spec, "mlp", hidden=[8])
        self.outcome = torch.nn.Linear(8, 1)

def learn(run):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    for rollout in run.self_play():
        guess = run.network.outcome(run.network.features(rollout.observation))[:, 0]
        optimizer.zero_grad()
        (guess - rollout.reward).square().mean().backward()
        optimizer.step()
"""


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_one_command_sets_a_baseline_against_an_own_algorithm(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("in_an_arm.py").write_text(CODE)
    words = ["sweep", "demo", "--out=study", "--seeds=2", "--games=4", "--csv=runs.csv"]
    words += [f"--set={key}={value}" for key, value in (SMALL | SOLVED).items()]
    words += ["--arm=base", "--arm=mine:algorithm=in_an_arm:learn,network.kind=in_an_arm:Net"]
    ran = golf(capfd, *words)
    assert ran.code == 0, ran.errors
    assert re.match(r"(No clear winner\. )?(base|mine) has the lowest regret", ran.out)

    runs = rows_of(Path("runs.csv").read_text())
    assert [(row["arm"], row["algorithm"], row["run"]) for row in runs[1:3]] == [
        ("base", "", "base/seed_1"),
        ("mine", "in_an_arm:learn", "mine/seed_0"),
    ]
    curves = rows_of(Path("study/curves.csv").read_text())
    logged = [
        (run["run"], int(row["steps"]), float(row["eval/margin"]), float(row["eval/regret"]))
        for run in runs
        for row in history(Path("study", run["run"]))
        if row["eval/margin"]
    ]
    found = [(x["run"], int(x["steps"]), float(x["margin"]), float(x["regret"])) for x in curves]
    assert found == logged and len(found) >= 8
    figure = Path("study/curves.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 234 " in figure and b"/Type3" not in figure  # 3.25 inches
    assert golf(capfd, *words, "--resume").out == ran.out
    assert Path("study/curves.pdf").read_bytes() == figure


def test_arms_are_crossed_with_varied_keys_and_come_after_the_shared_settings():
    arms = read_arms(["base", "wide: network.hidden=[256,64], ppo.epochs=3"])
    runs = plan("demo", Path("study"), {"ppo.epochs": 2}, 1, ["ppo.entropy=0.1,0.2"], arms)
    assert [run.group for run in runs[1:3]] == ["base ppo.entropy=0.2", "wide ppo.entropy=0.1"]
    assert runs[3].name == "wide,ppo.entropy=0.2/seed_0"
    assert [run.config.ppo.epochs for run in runs] == [2, 2, 3, 3]
    assert runs[3].config.network.hidden == [256, 64]


def test_nested_dicts_in_arms_and_varied_values_change_only_the_keys_that_they_name():
    arms = read_arms({"base": {}, "low": {"ppo": {"entropy": 0.005}}})
    runs = plan("demo", Path("study"), {"ppo.gamma": 0.9}, 1, {"ppo": [{"epochs": 2}]}, arms)
    base = load_config("demo", {"ppo.gamma": 0.9, "ppo.epochs": 2})
    assert [run.config for run in runs] == [base, load_config(base, {"ppo.entropy": 0.005})]


def test_an_arm_takes_numpy_numbers_tuples_and_paths():
    arms = read_arms({"a": {"ppo.epochs": np.int64(2), "network.hidden": (8,), "init": Path("b")}})
    assert repr(arms) == repr({"a": {"ppo.epochs": 2, "network.hidden": [8], "init": "b"}})


def test_an_arm_may_hold_a_class_or_function_that_can_be_imported():
    (changes,) = read_arms({"mine": {"network.kind": BuiltIn}}).values()
    assert changes == {"network.kind": "golf_train.algorithms.parts:BuiltIn"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"arms": ["a", "a:steps=9"]}, "two arms have the name a"),
        ({"arms": {"a": {}, "b": {}}}, "a and b are the same setting"),
        ({"arms": {"a": {}, "b": {"steps": load_config("demo").steps}}}, "are the same setting"),
        ({"arms": {"a": {"seed": 1}}}, "seed cannot be varied"),
        ({"arms": {"a": {}, "b": {"rules.jokers": 2}}}, "different rules"),
        ({"arms": {"a": {"ppo.entropy": 0.1}}, "vary": ["ppo.entropy=1,2"]}, "would undo"),
        (
            {"arms": {"a": {"champion.updates": 2}, "b": {}}},
            "champion.updates would have no effect",
        ),
        ({"arms": {"a": {"algorithm": "ppo"}}, "algorithm": print}, "a keyword gives to all runs"),
        ({"arms": {"a": {"algorithm": lambda run: None}}}, "the arm a: .* cannot be imported"),
        ({"arms": {"a": None}}, "the arm a: its changes must be a dict"),
        ({"arms": ["steps=9"]}, "an arm's name must be"),
        ({"arms": ["../a"]}, "an arm's name must be"),
        ({"arms": ["curves.csv"]}, "the sweep writes a file curves.csv"),
    ],
)
def test_bad_arms_are_refused_before_training(given, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        sweep("demo", tmp_path / "study", **given)
    assert not (tmp_path / "study").exists()
