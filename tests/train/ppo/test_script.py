"""The built-in PPO is an ordinary algorithm: a copy of its file trains as a user's own."""

import ast
import sys
from pathlib import Path

import pytest
from tiny_runs import TINY, history, tiny_run

from golf_train import algorithms
from golf_train.ppo import script

SOURCE = Path(script.__file__).read_text("utf-8")
WHOLE_GAME = {"episode_rounds": 2, "reward": "win", "shaping": "win_chance", "ppo.entropy": 0.1}


@pytest.fixture
def train_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def train(source, changes):
        Path("my_ppo.py").write_text(source, "utf-8")
        as_own = {"algorithm": "my_ppo:learn", "ppo.minibatch": TINY["ppo"]["minibatch"]}
        return tiny_run("copy", changes | as_own).read_bytes()

    yield train
    sys.modules.pop("my_ppo", None)


def test_it_imports_nothing_of_ours_but_the_public_parts():
    imports = [node for node in ast.walk(ast.parse(SOURCE)) if isinstance(node, ast.ImportFrom)]
    (ours,) = [node for node in imports if node.module.startswith("golf")]
    assert ours.module == algorithms.__name__
    assert {alias.name for alias in ours.names} <= set(algorithms.__all__)


@pytest.mark.parametrize("changes", [WHOLE_GAME, {"ppo.seats": "one", "ppo.optimizer": "adam"}])
def test_a_copy_trains_the_same_weights(changes, train_copy):
    assert train_copy(SOURCE, changes) == tiny_run("built_in", changes).read_bytes()


def test_a_copy_with_another_loss_trains_other_weights(train_copy):
    shannon = "-(log_probs.exp() * log_probs).sum(dim=1)"
    assert shannon in SOURCE
    tsallis = SOURCE.replace(shannon, "1 - log_probs.exp().square().sum(dim=1)")
    assert train_copy(tsallis, {}) != tiny_run("built_in").read_bytes()


def test_only_the_stock_trainer_refuses_a_last_minibatch_of_one(tmp_path):
    sizes = {"ppo.tables": 41, "ppo.rollout_steps": 25, "ppo.minibatch": 1024, "steps": 1025}
    tiny_run(tmp_path / "fast", sizes)
    assert float(history(tmp_path / "fast")[-1]["train/value_loss"]) > 0
    with pytest.raises(ValueError, match="a last batch of one step"):
        tiny_run(tmp_path / "stock", sizes | {"ppo.implementation": "stock", "network.kind": "mlp"})
