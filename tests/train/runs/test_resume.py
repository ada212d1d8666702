import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
import weakref
from importlib import metadata

import pytest
from players import STORED_RUN
from tiny_runs import contents, history, tiny_config, tiny_run

from golf_agents import tournament
from golf_agents.models.checkpoints import Checkpoint
from golf_env import Rules
from golf_train import load_config, train

LONGER = {"steps": 1536}


def outcome(folder):
    """All that a run leaves, but for the clock."""
    weights = [folder / "policy.safetensors", *sorted((folder / "checkpoints").glob("step_*"))]
    rows = [row | {"seconds": None} for row in history(folder)]
    return [(path.name, path.read_bytes()) for path in weights], rows


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("whole"), LONGER).parent


@pytest.mark.parametrize("writes", [0, 3, 4, 5])
def test_ctrl_c_at_any_save_then_resume_gives_the_same_run(
    writes, uninterrupted, tmp_path, monkeypatch
):
    count, save = itertools.count(), Checkpoint.save

    def save_or_stop(checkpoint, path):
        if next(count) == writes:
            raise KeyboardInterrupt
        save(checkpoint, path)

    monkeypatch.setattr(Checkpoint, "save", save_or_stop)
    with pytest.raises(KeyboardInterrupt):
        tiny_run(tmp_path, LONGER)
    tiny_run(tmp_path, LONGER, resume=True)
    assert outcome(tmp_path) == outcome(uninterrupted)


@pytest.mark.parametrize(
    "changes",
    [
        {"rules.num_players": 3, "episode_rounds": 2, "reward": "win", "shaping": "win_chance"},
        {"opponents.bots.random": 1, "episode_rounds": 2, "shaping": "win_chance"},
        {"ppo.implementation": "stock", "network.kind": "mlp"},
    ],
    ids=["whole game", "one seat", "stock"],
)
def test_games_under_way_are_part_of_what_resumes(changes, tmp_path):
    changes = changes | {"ppo.tables": 8, "ppo.rollout_steps": 32, "steps": 1024}
    tiny_run(tmp_path / "whole", changes)
    tiny_run(tmp_path / "cut", changes, callbacks=[lambda row: row["steps"] < 512])
    assert len(history(tmp_path / "cut")) == 2
    tiny_run(tmp_path / "cut", changes, resume=True)
    assert outcome(tmp_path / "cut") == outcome(tmp_path / "whole")


def test_a_ctrl_c_that_lands_in_a_weakref_callback_stops_the_run_at_the_next_rollout(tmp_path):
    def learn(run):
        for _ in run.self_play():
            seen.append(run.steps)
            weakref.finalize(set(), signal.raise_signal, signal.SIGINT)

    seen, hook = [], sys.unraisablehook
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # It may be ignored.
    try:
        with pytest.raises(KeyboardInterrupt):
            tiny_run(tmp_path, algorithm=learn)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert seen == [256] and sys.unraisablehook is hook


def test_damaged_tables_never_reach_the_kernel(finished):
    state = Checkpoint.load(finished / "state.safetensors")
    state.tensors["games/to_move"][0] = 99
    state.save(finished / "state.safetensors")
    with pytest.raises(ValueError, match=r"state\.safetensors: its tables are damaged"):
        tiny_run(finished, {"steps": 2048}, resume=True)


def test_a_run_and_its_checkpoints_state_the_version_and_the_rules(uninterrupted):
    config = tomllib.loads((uninterrupted / "config.toml").read_text())
    assert config["version"] == metadata.version("six-card-golf")
    assert load_config(config) == load_config(uninterrupted / "config.toml")
    for path in uninterrupted.rglob("*.safetensors"):
        header = Checkpoint.load(path).header
        assert header.version == config["version"]
        assert Rules(**header.rules) == Rules(**config["rules"])
    with pytest.raises(ValueError, match=r"version is 9\.0\.0, newer than this release"):
        load_config(config | {"version": "9.0.0"})


def test_kill_9_of_the_training_script_then_resume_gives_the_same_run(uninterrupted, tmp_path):
    out = tmp_path / "run"
    command = [sys.executable, "-m", "golf_train.ppo", tiny_config(tmp_path), "--out", out]
    with subprocess.Popen([*command, "--set", "steps=1536"], cwd=tmp_path) as process:
        while process.poll() is None and not (out / "state.safetensors").exists():
            time.sleep(0.005)
        process.kill()
    assert process.returncode == (-9 if os.name == "posix" else 1)
    assert Checkpoint.load(out / "state.safetensors").header.steps < 1536
    tiny_run(out, LONGER, resume=True)
    assert outcome(out) == outcome(uninterrupted)


@pytest.fixture
def finished(uninterrupted, tmp_path):
    return shutil.copytree(uninterrupted, tmp_path / "run")


def test_resuming_a_finished_run_changes_nothing(finished, uninterrupted):
    tiny_run(finished, LONGER, resume=True)
    assert outcome(finished) == outcome(uninterrupted)


def test_resuming_with_another_config_is_refused_by_naming_the_key(finished):
    before = contents(finished)
    with pytest.raises(ValueError, match=r"the run has rules\.jokers = 0, not 2"):
        tiny_run(finished, LONGER | {"rules.jokers": 2}, resume=True)
    assert contents(finished) == before


@pytest.mark.parametrize("name", ["state.safetensors", "versions.json"])
def test_a_damaged_file_is_named_and_the_policy_is_kept(name, finished, uninterrupted):
    (finished / name).write_bytes((finished / name).read_bytes()[:100])
    with pytest.raises(ValueError, match=name):
        tiny_run(finished, {"steps": 2048}, resume=True)
    assert outcome(finished) == outcome(uninterrupted)


def test_there_is_nothing_to_resume_in_an_empty_folder(tmp_path):
    with pytest.raises(ValueError, match="no run to resume"):
        tiny_run(tmp_path, resume=True)


def test_a_stored_run_of_format_1_can_still_be_trained_on_and_rated(tmp_path):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    before = history(run)
    steps = int(before[-1]["steps"]) + 1
    train(run / "config.toml", run, {"steps": steps}, resume=True, progress=False)
    *kept, added = history(run)
    assert [row["eval/margin"] for row in kept] == [row["eval/margin"] for row in before]
    assert int(added["steps"]) >= steps and float(added["eval/margin"]) > -10
    assert len(tournament(run, 2, num_rounds=1).names) == 2
