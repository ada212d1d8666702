"""Runs that are too large, that diverge, or whose config is not the one that was meant."""

import pytest
import torch
from tiny_runs import TINY, tiny_run

from golf_train import exploit, load_config
from golf_train.runs.run import Run

STOCK = {"ppo.implementation": "stock", "network.kind": "mlp"}
CHAMPION = {"algorithm": "champion", "network.kind": "afterstates"}
SMALL = {"champion.tables": 8, "champion.rollout_steps": 8, "champion.minibatch": 32}


def open_run(folder, changes):
    """Go as far as a trainer's first line, so that nothing large is ever built."""
    return Run(load_config(TINY, changes), folder, False, False, False, {})


@pytest.mark.parametrize(
    ("changes", "layers"), [({"ppo.optimizer": "adam"}, 7), (STOCK, 4), (CHAMPION, 7)]
)
def test_a_state_file_that_could_not_be_resumed_is_refused(changes, layers, tmp_path):
    with pytest.raises(ValueError, match=r"state would take 1,\d{3},\d{3},\d{3} bytes"):
        open_run(tmp_path / "run", changes | {"network.hidden": [4096] * layers})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("changes", [{}, STOCK, CHAMPION | SMALL])
def test_the_size_of_the_state_is_known_beforehand(changes, tmp_path):
    from golf_train.runs.sizes import state_bytes, tables_bytes

    changes = changes | {"steps": 1, "network.hidden": [128, 64]}
    size = (tiny_run(tmp_path, changes).parent / "state.safetensors").stat().st_size
    config = load_config(TINY, changes)
    assert 0 < size - state_bytes(config) - tables_bytes(config) < 10_000


def test_tables_that_the_state_file_could_not_hold_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"with its tables.*lower ppo\.tables"):
        open_run(tmp_path / "run", {"ppo.tables": 2**20, "ppo.rollout_steps": 2})


@pytest.mark.parametrize(
    "changes",
    [
        {"ppo.entropy": 1e300},
        {"ppo.value_weight": 1e300},
        STOCK | {"ppo.entropy": 1e300},
        CHAMPION | SMALL | {"network.hidden": [64] * 6, "champion.learning_rate": 1},
    ],
)
def test_divergence_is_called_by_its_name(changes, tmp_path):
    with pytest.raises(ValueError, match="training diverged"):
        tiny_run(tmp_path, changes | {"save_every": 512})


def test_a_clip_range_that_torch_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="clip_range"):
        load_config(TINY, {"ppo.clip_range": 1e300})


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_the_device_of_remote_learners_is_left_to_the_cluster(device, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with open_run(tmp_path, {"algorithm": "rllib", "rllib.learners": 1, "device": device}) as run:
        assert run.device == device


@pytest.mark.parametrize(("name", "steps"), [("demo", 7), ("demo.toml", load_config("demo").steps)])
def test_a_file_named_like_a_shipped_config_is_pointed_out(name, steps, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("steps = 7")
    with pytest.warns(match=f"file ./{name}"):
        assert load_config("demo").steps == steps


def test_a_file_named_exploit_does_not_change_the_best_response(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exploit").write_text("ppo.epochs = 7")
    small = {"steps": 64, "threads": 1, "ppo.tables": 8, "ppo.rollout_steps": 8, "eval.games": 2}
    result = exploit("greedy", None, small, games=2, show_training=False, num_rounds=1, luck=False)
    assert result.training["ppo"]["epochs"] != 7
