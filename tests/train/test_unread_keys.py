"""A key that the user sets, and that cannot take effect, is refused: it would change no weight."""

import pytest
import torch
from manual import ROOT

from golf_train import sweep, train

SMALL = {"steps": 512, "save_every": 256, "eval.games": 2, "rules.num_rounds": 1}
TABLES = SMALL | {"ppo.tables": 32, "ppo.rollout_steps": 8}
QUICK = {"seeds": 1, "games": 2, "luck": False, "progress": False}


def idle(run):
    for _ in run.self_play():
        pass


class Linear(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.observation_size, spec.num_actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]


@pytest.mark.parametrize(
    ("config", "key", "value", "code"),
    [
        ("demo", "network.hidden", [8], {"network": Linear}),
        ("demo", "champion.updates", 2, {}),
        ("demo", "rllib.workers", 3, {}),
        ("task_memory", "network.slot_width", 8, {}),
        ("champion_two_players", "reward", "win", {}),
        ("champion_two_players", "ppo.entropy", 0.1, {}),
        ("champion_two_players", "opponents.older", 0.5, {}),
    ],
)
def test_a_key_that_cannot_take_effect_is_refused_before_training(
    config, key, value, code, tmp_path
):
    with pytest.raises(ValueError, match=f"{key} would have no effect.*leave it out"):
        train(config, tmp_path / "run", SMALL | {key: value}, progress=False, **code)
    assert not (tmp_path / "run").exists()


def test_an_own_algorithm_may_leave_the_keys_of_ppo_unread(tmp_path):
    (tmp_path / "mine.toml").write_text((ROOT / "configs/demo.toml").read_text())
    shipped = train("demo", tmp_path / "shipped", TABLES, algorithm=idle, progress=False)
    copied = train(
        tmp_path / "mine.toml", tmp_path / "copy", TABLES, algorithm=idle, progress=False
    )
    assert copied.read_bytes() == shipped.read_bytes()


def test_a_sweep_over_a_key_that_nothing_reads_ends_at_once(tmp_path):
    with pytest.raises(ValueError, match=r"network\.hidden would have no effect"):
        sweep("demo", tmp_path, TABLES, vary="network.hidden=[8],[9]", network=Linear, **QUICK)
    assert not list(tmp_path.iterdir())


def test_a_key_that_a_sweeps_settings_share_need_matter_only_to_one(tmp_path):
    shared = TABLES | {"steps": 256, "network.slot_width": 4}
    result = sweep("demo", tmp_path, shared, vary="network.kind=relations,mlp", **QUICK)
    assert len(result.groups) == 2 and not result.failures
