"""A sweep draws no conclusion from runs that are not all the seeds of one method."""

import importlib
import math
import sys
from pathlib import Path

import pytest
import torch
from command_line import golf

from golf_agents import compare_groups
from golf_train import sweep
from golf_train.algorithms import resumable

SMALL = {"steps": 128, "ppo.tables": 16, "ppo.rollout_steps": 8, "eval.games": 2}
SMALL |= {"rules.num_rounds": 1, "network.hidden": [8]}
QUICK = {"games": 8, "luck": False, "progress": False, "resume": True}
CODE = """
import time
import torch
from golf_helpers.losses import LOSS, SETTINGS

start = time.time()
rates = {"sgd": 0.01}
logged = []

def learn(run):
    optimizer = torch.optim.SGD(run.network.parameters(), rates["sgd"] * SETTINGS.scale)
    for rollout in run.self_play():
        LOSS(run.network(rollout.observation)[1], rollout.reward).backward()
        optimizer.step()
        logged.append(run.steps)
"""
HELPER = """
import dataclasses
import torch

@dataclasses.dataclass
class Settings:
    scale: float = 1.0

SETTINGS = Settings()
LOSS = torch.nn.MSELoss()
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write the user's two files, with an edit, and have them imported anew."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("golf_helpers").mkdir()

    def forget():
        for module in ("swept", "golf_helpers", "golf_helpers.losses"):
            sys.modules.pop(module, None)

    def write(old="", new=""):
        Path("swept.py").write_text(CODE.replace(old, new))
        Path("golf_helpers/losses.py").write_text(HELPER.replace(old, new))
        forget()
        importlib.invalidate_caches()

    yield write
    forget()


def study(seeds, **keywords):
    return sweep("demo", "study", SMALL, seeds=seeds, algorithm="swept:learn", **QUICK, **keywords)


def test_edited_code_is_not_pooled_unless_the_edit_is_accepted(write, capfd):
    write()
    study(1)
    for old, new, shown in [
        (
            "0.01",
            "0.02",
            "swept.py has `rates = {'sgd': 0.02}` in place of `rates = {'sgd': 0.01}`",
        ),
        ("= 1.0", "= 2.0", "golf_helpers/losses.py has `scale: float = 2.0` in place of"),
        ("MSELoss", "L1Loss", "`LOSS = torch.nn.L1Loss()` in place of `LOSS = torch.nn.MSELoss()`"),
        ("    logged.a", "logged.a", "`logged.append(run.steps)` in another block"),
        ("optimizer.step()", "", "swept.py has lost `optimizer.step()`"),
    ]:
        write(old, new)
        with pytest.raises(ValueError, match=r"has been edited.*--accept-edits") as refusal:
            study(2)
        assert shown in str(refusal.value) and "\n" not in str(refusal.value)
    assert not Path("study/base/seed_1").exists()

    write("MSELoss", "L1Loss")
    options = [f"--set={key}={value}" for key, value in SMALL.items()]
    options += ["--set=algorithm=swept:learn", "--seeds=2", "--games=8", "--no-luck", "--resume"]
    ran = golf(capfd, "sweep", "demo", "--out", "study", *options, "--accept-edits")
    assert ran.code == 0 and "was edited while the sweep" in " ".join(ran.out.split())
    with pytest.raises(ValueError, match=r"in their code.*L1Loss.* in place of .*MSELoss"):
        compare_groups({"base": "study/base/seed_*"}, games=2)


def test_comments_layout_and_what_a_module_computes_are_no_edit(write):
    write()
    study(1)
    write("def learn(run):", 'def learn(\n    run,\n):\n    """Learn."""\n\n    # By SGD.')
    result = study(2)
    assert len(result.groups[0].runs) == 2 and result.notes == ()
    assert compare_groups({"base": "study/base/seed_*"}, games=2, luck=False).notes == ()


def test_a_file_that_is_edited_after_its_import_is_kept_as_it_ran(write):
    write()
    study(1)
    Path("swept.py").write_text(CODE.replace("0.01", "0.02"))
    assert study(2).notes == ()
    assert Path("study/base/seed_1/sources/step_000000000000/swept.py").read_text() == CODE


def test_a_stored_copy_is_never_run(write):
    write()
    study(1)
    Path("study/base/seed_0/sources/step_000000000000/swept.py").write_text("open('ran', 'w')")
    assert "was edited" in study(2, accept_edits=True).notes[0] and not Path("ran").exists()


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


def ablation(run, shaped=False, weight=1.0):
    """It reads one option only if the other is set."""
    optimizer = torch.optim.SGD(run.network.parameters(), 0.01)
    for rollout in run.self_play():
        loss = (run.network(rollout.observation)[1] - rollout.reward).square().mean()
        (loss * weight if shaped else loss).backward()
        optimizer.step()


def test_a_key_that_had_no_effect_is_the_answer_and_nothing_is_compared(tmp_path):
    vary = "options.weight=2,3"
    result = sweep("demo", tmp_path, SMALL, seeds=2, vary=vary, algorithm=ablation, **QUICK)
    sentence = (
        "options.weight had no effect: options.weight=2 and options.weight=3 ended with the same "
        "weights for every seed, so they are not compared."
    )
    assert result.answer().sentence == sentence and result.notes == (sentence,)
    assert result.differences == () and sentence in (tmp_path / "report.html").read_text()


def test_an_option_that_only_some_settings_read_leaves_the_others_compared(tmp_path):
    vary = ["options.shaped=false,true", "options.weight=2,3"]
    result = sweep("demo", tmp_path, SMALL, seeds=1, vary=vary, algorithm=ablation, **QUICK)
    assert result.answer().sentence.startswith("options.weight had no effect: options.shaped=false")
    assert len(result.differences) == 5 and not result.failures


def test_an_unknown_option_is_refused_before_any_run(tmp_path):
    with pytest.raises(ValueError, match="has no option 'wieght'"):
        sweep("demo", tmp_path / "study", SMALL, vary="options.wieght=2,3", algorithm=ablation)
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("declared", [True, False])
def test_an_unfinished_run_goes_on_only_if_its_algorithm_is_resumable(declared, tmp_path, recwarn):
    beginnings = []

    def learn(run):
        beginnings.append(run.steps)
        for _ in run.self_play():
            if run.steps > 512 and len(beginnings) == 1:
                raise KeyboardInterrupt

    settings = SMALL | {"steps": 1024, "save_every": 128}
    keywords = QUICK | {"seeds": 1, "algorithm": resumable(learn) if declared else learn}
    with pytest.raises(KeyboardInterrupt):
        sweep("demo", tmp_path, settings, **keywords)
    assert not sweep("demo", tmp_path, settings, **keywords).failures
    assert (beginnings[1] > 0) == declared
    assert any("again from its start" in str(warning.message) for warning in recwarn) != declared
