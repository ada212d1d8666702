"""When a run is finished, and which settings it goes on with."""

import shutil
import sys

import numpy as np
import pytest
from tiny_runs import TINY, contents, history, tiny_run

from golf_agents import run_folders
from golf_train import load_config, train

SMALL = {"steps": 256, "ppo.tables": 16, "eval.games": 2, "rules.num_rounds": 1}


def stops_itself(run):
    for _ in run.self_play():
        run.stop()


@pytest.mark.parametrize("code", [{"callbacks": [lambda row: False]}, {"algorithm": stops_itself}])
def test_a_run_that_was_stopped_on_purpose_has_ended(code, tmp_path):
    tiny_run(tmp_path, **code)
    assert len(history(tmp_path)) == 1 and run_folders.has_ended(tmp_path)


def test_a_run_that_goes_on_and_is_interrupted_has_not_ended(tmp_path):
    def press_ctrl_c(row):
        raise KeyboardInterrupt

    tiny_run(tmp_path, callbacks=[lambda row: False])
    with pytest.raises(KeyboardInterrupt):
        tiny_run(tmp_path, callbacks=[press_ctrl_c], resume=True)
    assert not run_folders.has_ended(tmp_path)


def test_a_numpy_integer_is_a_seed():
    assert load_config(TINY | {"seed": np.int64(1)}) == load_config(TINY | {"seed": 1})


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """A run of `demo`, as a release with another entropy and network in that config left it."""
    earlier_demo = {"ppo.entropy": 0.03, "network.hidden": [16]}
    folder = tmp_path_factory.mktemp("begun")
    return train("demo", folder, SMALL | earlier_demo, progress=False).parent


@pytest.fixture(params=["recorded", "not recorded"])
def run(request, begun, tmp_path):
    """A copy of that run, with or without its record of the config that it began with."""
    run = shutil.copytree(begun, tmp_path / "run")
    if request.param == "not recorded":
        text = (run / "config.toml").read_text()
        (run / "config.toml").write_text(text.replace('based_on = "demo"\n', ""))
    return run


@pytest.mark.parametrize("changes", [SMALL, {}], ids=["the same command", "the name alone"])
def test_the_name_that_a_run_began_with_stands_for_its_settings(changes, run):
    stored = load_config(run / "config.toml")
    train("demo", run, changes, resume=True, progress=False)
    assert load_config(run / "config.toml") == stored
    train("demo", run, changes | {"steps": 512}, resume=True, progress=False)
    assert load_config(run / "config.toml") == load_config(stored, {"steps": 512})
    assert history(run)[-1]["steps"] == "512"


@pytest.mark.parametrize(
    ("config", "changes", "key"),
    [
        ("demo", {"ppo.entropy": 0.022}, "ppo.entropy"),
        ("demo", {"rules.jokers": 2}, ""),
        ("three_players", {}, ""),
        ("whole_game", {}, "episode_rounds"),
    ],
)
def test_a_setting_or_a_config_that_contradicts_the_run_is_refused(config, changes, key, run):
    before = contents(run)
    with pytest.raises(ValueError, match=f"cannot resume: the run has {key}.*config.toml"):
        train(config, run, SMALL | changes, resume=True, progress=False)
    assert contents(run) == before


def test_a_run_that_knows_its_config_refuses_another_for_the_same_task(begun, tmp_path):
    run = shutil.copytree(begun, tmp_path / "run")
    train(run / "config.toml", run, {"steps": 512}, resume=True, progress=False)
    assert run_folders.based_on(run) == "demo"
    with pytest.raises(ValueError, match="cannot resume: the run has"):
        train("two_players", run, SMALL, resume=True, progress=False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('algorithm = "ppo"', 'algorithm = "stored_code:learn"'),
        ('against = "greedy"', 'against = "stored_code:Bot"'),
    ],
)
def test_the_name_never_stands_for_code_that_the_stored_config_names(old, new, run, monkeypatch):
    (run / "stored_code.py").write_text("")
    monkeypatch.syspath_prepend(run)
    (run / "config.toml").write_text((run / "config.toml").read_text().replace(old, new))
    with pytest.raises(ValueError, match="cannot resume: the run has"):
        train("demo", run, SMALL, resume=True, progress=False)
    assert "stored_code" not in sys.modules
