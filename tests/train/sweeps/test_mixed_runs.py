"""A sweep draws no conclusion from runs that are not all the seeds of one method."""

import importlib
import math
import sys
from pathlib import Path

import pytest
from command_line import golf

from golf_agents import compare_groups
from golf_train import sweep

SMALL = {"steps": 128, "ppo.tables": 16, "ppo.rollout_steps": 8, "eval.games": 2}
SMALL |= {"rules.num_rounds": 1, "network.hidden": [8]}
QUICK = {"games": 8, "luck": False, "progress": False, "resume": True}
CODE = """
import torch

RATES = {"sgd": 0.01}
LOSSES = []
logged = []

def loss_of(run, rollout):
    return (run.network(rollout.observation)[1] - rollout.reward).square().mean()

def learn(run):
    optimizer = torch.optim.SGD(run.network.parameters(), RATES["sgd"])
    for rollout in run.self_play():
        loss_of(run, rollout).backward()
        optimizer.step()
        LOSSES.append(loss_of(run, rollout).item())
        logged.append(run.steps)

def main():
    return "seeds=1"
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(code):
        Path("swept.py").write_text(code)
        sys.modules.pop("swept", None)
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("swept", None)


def study(seeds, **keywords):
    return sweep("demo", "study", SMALL, seeds=seeds, algorithm="swept:learn", **QUICK, **keywords)


def test_an_edited_algorithm_is_not_pooled_unless_the_edit_is_accepted(write, capfd):
    write(CODE)
    study(1)
    for old, new in [("- rollout", "+ rollout"), ("0.01", "0.02"), ("    logged.a", "logged.a")]:
        write(CODE.replace(old, new))
        with pytest.raises(ValueError, match=r"swept:learn has been edited.*--accept-edits"):
            study(2)
    assert not Path("study/base/seed_1").exists()

    write(CODE.replace("- rollout", "+ rollout"))
    options = [f"--set={key}={value}" for key, value in SMALL.items()]
    options += ["--set=algorithm=swept:learn", "--seeds=2", "--games=8", "--no-luck", "--resume"]
    ran = golf(capfd, "sweep", "demo", "--out", "study", *options, "--accept-edits")
    assert ran.code == 0 and "was edited while the sweep" in " ".join(ran.out.split())
    with pytest.raises(ValueError, match="in their algorithm's code"):
        compare_groups({"base": "study/base/seed_*"}, games=2)


def test_comments_layout_and_the_rest_of_the_file_are_no_edit(write):
    write(CODE)
    study(1)
    study(2)  # What the algorithm has logged in the meantime is none either.
    code = CODE.replace("def learn(run):", 'def learn(run):\n    """Learn."""\n\n    # By SGD.')
    write(code.replace("parameters(), ", "parameters(),\n").replace("seeds=1", "seeds=3"))
    result = study(3)
    assert len(result.groups[0].runs) == 3 and result.notes == ()


def test_a_setting_that_has_lost_seeds_has_no_interval_and_no_verdict(tmp_path):
    def learn(run):
        if run.options["fragile"] and run.config.seed % 2:
            raise ZeroDivisionError
        list(run.self_play())

    with pytest.warns(UserWarning, match="2 of 8 runs failed"):
        result = sweep(
            "demo", tmp_path, SMALL, seeds=4, vary="options.fragile=0,1", algorithm=learn, **QUICK
        )
    sound, fragile = result.groups
    assert math.isfinite(sound.margin.half_width) and len(fragile.runs) == 2
    for figures in (fragile, result.differences[0]):
        assert math.isinf(figures.margin.half_width) and math.isinf(figures.win_rate.half_width)
    assert result.differences[0].chance is None and result.summary().startswith("No clear winner")
