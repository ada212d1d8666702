"""Configs and states of other releases open as today's, or are refused and left as they were."""

import shutil
from pathlib import Path

import pytest
import torch
from tiny_runs import contents, tiny_run

from golf_agents.models import Checkpoint
from golf_agents.run_folders import migration, read_state
from golf_train import load_config, train

RELEASED = Path(__file__).parents[2] / "released"


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(RELEASED / "samples_0.2.0/runs/all_seats", tmp_path / "run")


def resume(run, changes=(), **keywords):
    return train(run / "config.toml", run, changes, resume=True, progress=False, **keywords)


def rewrite_state(run, change):
    state = Checkpoint.load(run / "state.safetensors")
    change(state)
    state.save(run / "state.safetensors")


def test_a_later_release_reads_the_runs_of_this_one(tmp_path, monkeypatch):
    tiny_run(tmp_path, {"steps": 256})
    monkeypatch.setattr(migration, "VERSION", "0.10.0")
    assert Checkpoint.load(resume(tmp_path, {"steps": 512})).header.steps == 512


def test_a_config_of_the_first_release_gets_its_defaults_and_its_ppo():
    given = {"version": "0.1.0", "init": "ppo", "opponents": {"bots": {"ppo": 1}}}
    config = load_config(given | {"ppo": {"restart_tables": True}})
    assert (config.ppo.seats, config.ppo.optimizer, config.network.kind) == ("one", "adam", "slots")
    assert (config.init, config.opponents.bots) == ("ppo-v0", {"ppo-v0": 1})
    assert load_config({"init": "ppo", "network": {"kind": "slots"}}).init == "ppo-v0"


@pytest.mark.parametrize(
    ("source", "changes", "advice"),
    [
        ("v0/demo", [], 'network.kind = "slots".*give its config.toml'),
        ("demo", ["ppo.restart_tables=true"], "games play on across saves"),
    ],
)
def test_a_name_that_is_gone_gets_its_replacement(source, changes, advice):
    with pytest.raises(ValueError, match=f"cannot be given any more: .*{advice}"):
        load_config(source, changes)


@pytest.mark.parametrize("sample", ["samples_0.1.0/runs/ppo_fast", "samples_0.3.0/runs/all_seats"])
def test_the_optimizer_goes_on_from_its_stored_moments(sample, tmp_path, monkeypatch):
    def note_and_stop(optimizer):
        found.update(optimizer.state_dict()["state"])
        raise KeyboardInterrupt

    found, run = {}, shutil.copytree(RELEASED / sample, tmp_path / "run")
    monkeypatch.setattr(torch.optim.Optimizer, "zero_grad", note_and_stop)
    with pytest.raises(KeyboardInterrupt):
        resume(run)
    tensors = Checkpoint.load(RELEASED / sample / "state.safetensors").tensors
    stored = {name: x.ravel().tolist() for name, x in tensors.items() if "optimizer/" in name}
    assert stored == {
        f"optimizer/{number}/{key}": x.flatten().tolist()
        for number, moments in found.items()
        for key, x in moments.items()
    }


def test_muons_momentum_for_an_embedding_bag_of_the_second_release_is_dropped(old_run):
    def add_a_lookup(state):
        state.tensors["bag.weight"] = state.tensors["optimizer/9/momentum_buffer"] = matrix

    matrix = torch.ones(15, 17).numpy()
    assert "kept/optimizer/0" in read_state(old_run).tensors
    rewrite_state(old_run, add_a_lookup)
    kept = [name for name in read_state(old_run).tensors if name.startswith("kept/")]
    assert kept == ["kept/optimizer/outline"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda state: state.tensors["tables/to_move"].fill(9), "its tables are damaged"),
        (lambda state: state.header.training.clear(), "not the saved state of a run"),
        (lambda state: state.header.training.update(format=99), "newer than this release"),
    ],
)
def test_a_state_that_cannot_be_migrated_is_refused_and_left_as_it_was(change, reason, old_run):
    rewrite_state(old_run, change)
    before = contents(old_run)
    with pytest.raises(ValueError, match=rf"state\.safetensors: .*{reason}"):
        resume(old_run, {"steps": 4096})
    assert contents(old_run) == before


def test_a_migration_that_is_interrupted_loses_nothing(old_run, tmp_path, monkeypatch):
    unbroken = resume(shutil.copytree(old_run, tmp_path / "unbroken"), {"steps": 1536})
    stored = (old_run / "state.safetensors").read_bytes()

    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", press_ctrl_c)
        resume(old_run, {"steps": 1536})
    assert "version" in (old_run / "config.toml").read_text()
    assert (old_run / "state.safetensors").read_bytes() == stored
    assert resume(old_run).read_bytes() == unbroken.read_bytes()
