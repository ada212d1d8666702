"""Runs that are too large, that diverge, or whose config is not the one that was meant."""

import errno
import os

import pytest
from tiny_runs import TINY, tiny_run

from golf_agents.models import Checkpoint
from golf_train import exploit, load_config
from golf_train.runs.saves import Saves

STOCK = {"ppo.implementation": "stock", "network.kind": "mlp"}
CHAMPION = {"algorithm": "champion", "network.kind": "afterstates"}
SMALL = {"champion.tables": 8, "champion.rollout_steps": 8, "champion.minibatch": 32}


@pytest.fixture
def open_run(monkeypatch):
    """Go only as far as the run's folder, so that nothing large is ever built."""
    monkeypatch.setattr(Saves, "__enter__", lambda _: pytest.fail("the run was opened"))
    return tiny_run


@pytest.mark.parametrize(
    ("changes", "layers"), [({"ppo.optimizer": "adam"}, 7), (STOCK, 4), (CHAMPION, 7)]
)
def test_a_state_file_that_could_not_be_resumed_is_refused(changes, layers, open_run, tmp_path):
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


def test_tables_that_the_state_file_could_not_hold_are_refused(open_run, tmp_path):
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


@pytest.mark.parametrize("name", ["demo", "demo.toml"])
def test_a_name_that_is_both_a_file_and_a_shipped_config_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("steps = 7")
    with pytest.raises(ValueError, match=f"write ./{name} or shipped:demo"):
        load_config("demo")
    assert (load_config(f"./{name}").steps, load_config("shipped:demo").steps) == (7, 1_250_000)


def test_a_file_named_exploit_does_not_change_the_best_response(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exploit").write_text("ppo.epochs = 7")
    small = {"steps": 64, "threads": 1, "ppo.tables": 8, "ppo.rollout_steps": 8, "eval.games": 2}
    result = exploit("greedy", None, small, games=2, show_training=False, num_rounds=1, luck=False)
    assert result.training["ppo"]["epochs"] != 7


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named_as_the_cause(number, tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    with pytest.raises(ValueError, match=r"cannot lock files; give --out on a local disk"):
        tiny_run(tmp_path)


def test_a_run_in_a_folder_named_like_its_opponent_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_run("greedy", callbacks=[lambda row: False])
    assert Checkpoint.load(tiny_run("greedy", resume=True)).header.steps == TINY["steps"]
