"""A run destroys nothing that it still needs, and no side matter ends it."""

import errno
import itertools
import os
import shutil
import threading

import pytest
from full_disk import file_size_limit
from tiny_runs import TINY, contents, history, tiny_config, tiny_run

from golf_agents import load
from golf_agents.models.checkpoints import Checkpoint
from golf_train import exploit, train
from golf_train.ppo import script as ppo

SHORT = {"steps": 256}
EXPLOIT = SHORT | {"threads": 1, "ppo.tables": 32, "ppo.rollout_steps": 8, "eval.games": 2}
QUICK = {"games": 2, "show_training": False, "num_rounds": 1, "luck": False}
FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("whole")).parent


@pytest.fixture
def run(whole, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(whole, tmp_path / "run")


def policy(folder):
    return (folder / "policy.safetensors").read_bytes()


def raising(error):
    def fail(*arguments, **keywords):
        raise error

    return fail


@pytest.mark.parametrize(
    "start",
    [
        lambda: tiny_run("run", {"init": "run"}, overwrite=True),
        lambda: tiny_run("run", {"init": "link"}, overwrite=True),
        lambda: tiny_run("run", {"opponents.bots": {"run:sample=true": 1}}, overwrite=True),
        lambda: tiny_run("run", {"eval.against": "run/policy.safetensors"}, overwrite=True),
        lambda: tiny_run("run", {"eval.against": "run", "steps": 1024}, resume=True),
        lambda: tiny_run("run", {"init": "old"}, agents={"old": load("run")}, overwrite=True),
        lambda: train("run/config.toml", "run", SHORT, overwrite=True),
        lambda: exploit("run", "run", EXPLOIT, overwrite=True, **QUICK),
        lambda: exploit(load("run"), "run", EXPLOIT, overwrite=True, **QUICK),
        lambda: exploit("greedy", "run", EXPLOIT, init="run", overwrite=True, **QUICK),
    ],
)
def test_a_run_does_not_replace_its_own_input(run, start):
    os.symlink(run / "checkpoints" / "step_000000000512.safetensors", "link")
    before = contents(run)
    with pytest.raises(ValueError, match="its own input"):
        start()
    assert contents(run) == before


def test_inputs_that_the_run_leaves_alone_may_lie_in_its_folder(run):
    start = shutil.copy(run / "policy.safetensors", run / "start.safetensors")
    train(tiny_config(run), run, SHORT | {"init": str(start)}, overwrite=True, progress=False)
    assert [row["steps"] for row in history(run)] == ["256"]


def test_resuming_keeps_the_notes_in_the_config(run):
    text = "# my notes\n" + (run / "config.toml").read_text()
    (run / "config.toml").write_text(text)
    train(run / "config.toml", run, resume=True, progress=False)
    assert (run / "config.toml").read_text() == text


def test_the_old_run_stays_if_the_new_one_cannot_start(run, monkeypatch):
    before = contents(run)
    monkeypatch.setattr(ppo, "learn", raising(MemoryError()))
    with pytest.raises(MemoryError):
        tiny_run(run, {"seed": 1}, overwrite=True)
    monkeypatch.setattr(ppo, "learn", raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt), pytest.warns(match="still holds the old one"):
        tiny_run(run, {"seed": 1}, overwrite=True)
    assert contents(run) == before


def test_the_old_run_stays_if_the_disk_has_no_room_for_the_new_one(run):
    before, names = contents(run), set(os.listdir(run))
    room = (run / "state.safetensors").stat().st_size // 2
    with file_size_limit(room), pytest.raises(OSError) as caught:
        tiny_run(run, {"seed": 1}, overwrite=True)
    assert contents(run) == before and set(os.listdir(run)) == names
    assert "so the old one stays" in str(caught.value)


def test_ctrl_c_while_the_runs_change_places_leaves_the_new_one_whole(run, tmp_path, monkeypatch):
    calls, move = itertools.count(), shutil.move

    def move_or_stop(source, target):
        if next(calls) == 1:
            raise KeyboardInterrupt
        move(source, target)

    monkeypatch.setattr(shutil, "move", move_or_stop)
    with pytest.raises(KeyboardInterrupt):
        tiny_run(run, {"seed": 1}, overwrite=True)
    tiny_run(run, {"seed": 1}, resume=True)
    assert policy(run) == tiny_run(tmp_path / "fresh", {"seed": 1}).read_bytes()


def test_the_old_run_has_no_part_in_the_one_that_replaces_it(run, tmp_path):
    tiny_run(run, {"seed": 1}, overwrite=True)
    assert policy(run) == tiny_run(tmp_path / "fresh", {"seed": 1}).read_bytes()
    assert len(list((run / "tensorboard").iterdir())) == 1


def test_a_checkpoint_without_a_first_state_file_is_no_opponent(tmp_path, monkeypatch):
    each, save = {"eval.every": 256}, Checkpoint.save
    unbroken = tiny_run(tmp_path / "unbroken", each).read_bytes()

    def fill_the_disk(checkpoint, path):
        if path.name == "state.safetensors":
            raise FULL
        save(checkpoint, path)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Checkpoint, "save", fill_the_disk)
        tiny_run(tmp_path / "run", each)
    assert tiny_run(tmp_path / "run", each, resume=True).read_bytes() == unbroken


def test_checkpoints_that_were_kept_alone_are_not_taken_for_orphans(run):
    for name in ("state", "policy"):
        (run / f"{name}.safetensors").unlink()
    before = contents(run)
    with pytest.raises(ValueError, match="has checkpoints, but"):
        tiny_run(run, resume=True)
    assert contents(run) == before


@pytest.mark.parametrize("name", ["progress.csv", "learning_curve.png"])
def test_a_log_that_is_open_elsewhere_is_one_warning(name, whole, tmp_path, monkeypatch):
    replace = os.replace

    def as_on_windows(source, target):
        if target.name == name:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.warns(match="cannot write") as caught:
        tiny_run(tmp_path)
    assert sum(name in str(warning.message) for warning in caught) == 1
    assert policy(tmp_path) == policy(whole)


def test_tensorboard_without_a_folder_is_a_warning(whole, tmp_path):
    (tmp_path / "tensorboard").write_text("mine")
    with pytest.warns(match="cannot write .*tensorboard"):
        tiny_run(tmp_path)
    assert policy(tmp_path) == policy(whole)


def test_tensorboard_on_a_full_disk_is_a_warning_without_a_traceback(whole, tmp_path, monkeypatch):
    from tensorboard.summary.writer.record_writer import RecordWriter

    tracebacks = []
    monkeypatch.setattr(threading, "excepthook", tracebacks.append)
    monkeypatch.setattr(RecordWriter, "write", raising(FULL))
    with pytest.warns(match="tensorboard: No space"):
        train(TINY, tmp_path, progress=False)
    assert (policy(tmp_path), tracebacks) == (policy(whole), [])
