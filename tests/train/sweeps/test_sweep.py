import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import sweep_opponents
from browser import browser, visit  # noqa: F401
from command_line import golf
from scipy import stats
from tiny_runs import TINY, contents, history, tiny_config, tiny_run

from golf_agents import compare_groups
from golf_agents.reports.curves import band
from golf_train import sweep
from golf_train.runs.saves import Saves

VARY = {"ppo.entropy": [0.005, 0.5]}
FLAGS = ["--seeds=2", "--games=40", "--no-luck", "--json"]
HANGING = {"eval.against": "sweep_opponents:Hanging"}


def small_sweep(out, overrides=HANGING, **keywords):
    given = {"seeds": 2, "vary": VARY, "games": 40, "luck": False, "progress": False} | keywords
    return sweep(TINY, out, overrides, **given)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    return out, small_sweep(out)


def test_a_sweep_is_the_runs_that_train_makes_and_their_comparison(unbroken, tmp_path):
    out, result = unbroken
    alone = tiny_run(tmp_path, {"ppo.entropy": 0.5, "seed": 1})
    assert alone.read_bytes() == (out / "ppo.entropy=0.5/seed_1/policy.safetensors").read_bytes()
    groups = {group.name: out / group.name / "seed_*" for group in result.groups}
    again = compare_groups(groups, games=40, luck=False, **TINY["rules"])
    assert list(groups) == ["ppo.entropy=0.005", "ppo.entropy=0.5"]
    assert result.differences == again.differences and not result.failures
    assert json.loads((out / "results.json").read_text()) == result.to_dict()
    margins = [float(row["eval/margin"]) for row in history(tmp_path) if row["eval/margin"]]
    assert result.curves["ppo.entropy=0.5"][1][:, 1].tolist() == margins


def test_the_page_has_the_curves_and_loads_nothing(unbroken, browser):  # noqa: F811
    assert visit(browser, unbroken[0] / "report.html") == ([], [])
    picture = browser.find_element("css selector", "img[alt='games won: the whole run']")
    assert picture.get_property("naturalWidth") > 0


def test_a_band_is_students_interval_over_the_runs_where_all_have_been():
    runs = [np.array([[10, x, 0.5], [20, 2 * x, 0.5], [30, 3 * x, 0.5]]) for x in (1, 2, 4)]
    steps, figures = band([*runs[:2], runs[2][:2]])
    interval = stats.ttest_1samp([2, 4, 8], 0).confidence_interval()
    assert steps.tolist() == [10, 20] and figures[0, 1] == pytest.approx((14 / 3, *interval))


def test_an_interrupted_sweep_goes_on_to_the_same_result(unbroken, tmp_path, monkeypatch):
    save, saves = Saves.save, []

    def save_and_interrupt(*arguments, **keywords):
        saves.append(save(*arguments, **keywords))
        if len(saves) == 4:
            raise KeyboardInterrupt
        return saves[-1]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saves, "save", save_and_interrupt)
        small_sweep(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="already has a run; use --resume"):
        small_sweep(tmp_path)
    with pytest.raises(ValueError, match=r"cannot resume: .* has steps = 768, not 2000"):
        small_sweep(tmp_path, HANGING | {"steps": 2000}, resume=True)
    assert contents(tmp_path) == before
    assert small_sweep(tmp_path, resume=True).to_dict() == unbroken[1].to_dict()


def test_a_finished_sweep_can_gain_a_seed_and_leaves_its_runs_alone(unbroken, tmp_path):
    shutil.copytree(unbroken[0], out := tmp_path / "study")
    (state := out / "ppo.entropy=0.5/seed_0/state.safetensors").unlink()
    result = small_sweep(out, seeds=3, vary={"ppo.entropy": [0.5]}, resume=True)
    assert result.groups[0].runs[:2] == unbroken[1].groups[1].runs
    assert len(result.groups[0].runs) == 3 and not state.exists()


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
@pytest.mark.parametrize("how", ["kill", "Ctrl-C"])
@pytest.mark.slow
def test_workers_end_with_the_sweep_which_goes_on_to_the_same_result(how, unbroken, tmp_path):
    out = tmp_path / "study"
    line = [tiny_config(tmp_path), "--out", out, "--workers=2", "--vary=ppo.entropy=0.005,0.5"]
    with subprocess.Popen(
        [sys.executable, "-m", "golf_cli", "sweep", *line, *FLAGS]
        + [f"--set={key}={value}" for key, value in HANGING.items()],
        cwd=Path(sweep_opponents.__file__).parent,
        env=os.environ | {"HANG_AFTER_SAVE_IN": str(out)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("hanging" in said for said in process.stderr)
            with pytest.raises(ValueError, match="another process is training"):
                small_sweep(out, resume=True)
            process.kill() if how == "kill" else os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=120)[1]  # It returns when the last worker ends.
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if how == "Ctrl-C":
        assert process.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    assert list(out.glob("*/*/state.safetensors"))
    assert small_sweep(out, resume=True).to_dict() == unbroken[1].to_dict()


def test_a_run_that_fails_is_reported_and_the_others_go_on(tmp_path, capfd):
    line = [str(tiny_config(tmp_path)), "--out", str(tmp_path / "study"), "--vary=init=gone.st,"]
    ran = golf(capfd, "sweep", *line, *FLAGS)
    data = json.loads(ran.out)
    assert ran.code == 1 and [(g["name"], len(g["runs"])) for g in data["groups"]] == [("init=", 2)]
    assert [failure["name"][-6:] for failure in data["failures"]] == ["seed_0", "seed_1"]
    for text in ("\n".join(ran.errors), (tmp_path / "study/report.html").read_text()):
        assert re.search(r"init=gone.st/seed_1 failed: there is no checkpoint at \S*gone.st", text)


def test_a_sweep_in_which_every_run_fails_says_why(tmp_path):
    with pytest.raises(ValueError, match="every run failed; base/seed_0: there is no checkpoint"):
        small_sweep(tmp_path, {"init": "gone.st"}, vary=())


@pytest.mark.slow
def test_a_worker_that_dies_costs_one_run_and_workers_change_no_result(unbroken, tmp_path):
    vary = {"callbacks": [["sweep_opponents:die"], []]}
    with pytest.warns(UserWarning, match="2 of 4 runs failed"):
        result = small_sweep(tmp_path, {"ppo.entropy": 0.5}, vary=vary, workers=2)
    assert all("its process died" in error for error in result.failures.values())
    policies = [tmp_path / run.name / "policy.safetensors" for run in result.groups[0].runs]
    theirs = sorted(unbroken[0].glob("ppo.entropy=0.5/*/policy.safetensors"))
    assert list(map(Path.read_bytes, policies)) == list(map(Path.read_bytes, theirs))
