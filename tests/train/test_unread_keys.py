"""A key that the user sets, and that nothing reads, is refused: it would change no weight."""

import pytest
import torch
from tiny_runs import history

from golf_train import load_config, sweep, train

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


@pytest.mark.parametrize("key", ["ppo.learning_rate", "ppo.gae_lambda", "options.rat"])
@pytest.mark.parametrize("how", ["override", "Config", "file"])
def test_a_key_that_an_own_algorithm_has_not_read_is_refused_at_its_first_save(key, how, tmp_path):
    config, changes, out = "demo", TABLES | {key: 0.5}, tmp_path / "run"
    if how == "Config":
        config, changes = load_config("demo", changes | {"algorithm": "mine:idle"}), {}
    if how == "file":
        config, changes = tmp_path / "mine.toml", TABLES
        config.write_text(f"{key} = 0.5")
    with pytest.raises(ValueError, match=f"^{key} has no effect: the algorithm .*idle has not"):
        train(config, out, changes, algorithm=idle, progress=False)
    train("demo", out, TABLES, algorithm=idle, progress=False)  # The folder is free again.


@pytest.mark.parametrize(
    ("key", "read"),
    [
        ("ppo.learning_rate", lambda run, _: run.config.ppo.learning_rate),
        ("ppo.learning_rate", lambda run, _: run.config.model_dump()["ppo"]["learning_rate"]),
        ("ppo.gae_lambda", lambda _, rollout: 0.5 + 0 * float(rollout.advantages().sum())),
        ("options.rate", lambda run, _: run.options.get("rate")),
        ("options.rate", lambda run, _: dict(**run.options)["rate"]),
        ("options.rate", lambda run, _: run.config.options["rate"]),
        ("options.a.b", lambda run, _: run.options["a"]["b"]),
    ],
)
def test_any_way_of_reading_a_key_will_do(key, read, tmp_path):
    def learn(run):
        for rollout in run.self_play():
            run.log(found=read(run, rollout))

    train("demo", tmp_path, TABLES | {key: 0.5, "steps": 256}, algorithm=learn, progress=False)
    assert history(tmp_path)[-1]["found"] == "0.5"


def test_a_sweep_over_a_key_that_nothing_reads_ends_at_once(tmp_path):
    with pytest.raises(ValueError, match=r"network\.hidden would have no effect"):
        sweep("demo", tmp_path, TABLES, vary="network.hidden=[8],[9]", network=Linear, **QUICK)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match=r"options\.rat has no effect"):
        sweep("demo", tmp_path, TABLES, vary="options.rat=1,2", algorithm=idle, **QUICK)
    assert len(list(tmp_path.glob("*/seed_*"))) == 1 and not list(tmp_path.rglob("*.safetensors"))


def test_a_key_that_a_sweeps_settings_share_need_matter_only_to_one(tmp_path):
    shared = TABLES | {"steps": 256, "network.slot_width": 4}
    result = sweep("demo", tmp_path, shared, vary="network.kind=relations,mlp", **QUICK)
    assert len(result.groups) == 2 and not result.failures
