import json

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import TINY, contents, history, tiny_run

from golf_agents import evaluate, load
from golf_agents.models.checkpoints import Checkpoint
from golf_env import Rules, golf_v0
from golf_train import load_config, train
from golf_train.networks import ActorCritic, import_weights
from golf_train.runs import folder

SHORT = {"steps": 256}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("run")).parent


@pytest.mark.parametrize("seats", ["all", "one"])
def test_a_short_run_of_self_play_really_learns(seats, tmp_path):
    config = {
        "steps": 80_000,
        "save_every": 20_000,
        "threads": 1,
        "network": {"hidden": [32], "slot_width": 16},
        "ppo": {"tables": 256, "rollout_steps": 8, "minibatch": 256, "seats": seats},
        "eval": {"games": 2},
    }
    policy = train(config, tmp_path, progress=False)
    # A random player loses by 28.5, and so, roughly, does a network that has learnt nothing.
    assert evaluate([policy, "greedy"], 200, luck=False).agents[0].margin.low > 0


def test_a_run_leaves_its_config_versions_logs_and_checkpoints(run):
    assert load_config(run / "config.toml") == load_config(TINY)
    assert json.loads((run / "versions.json").read_text())[0]["torch"] == torch.__version__
    rows = [(row["steps"], bool(row["eval/margin"])) for row in history(run)]
    assert rows == [("256", False), ("512", True), ("768", True)]
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("eval/margin")
    assert [event.step for event in events] == [512, 768]
    assert (run / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    older, last = sorted((run / "checkpoints").iterdir())
    assert older.read_bytes() != last.read_bytes() == (run / "policy.safetensors").read_bytes()


def test_the_same_seed_gives_the_same_policy(run, tmp_path):
    policy = (run / "policy.safetensors").read_bytes()
    assert tiny_run(tmp_path / "same").read_bytes() == policy
    assert tiny_run(tmp_path / "other", {"seed": 1}).read_bytes() != policy


def test_numpy_computes_what_torch_trained(run):
    checkpoint = Checkpoint.load(run / "policy.safetensors")
    network = ActorCritic(checkpoint.header.network, checkpoint.rules, "full")
    import_weights(dict(network.named_parameters()), checkpoint.tensors)
    batch = golf_v0.BatchEnv(16, 0)
    batch.reset()
    seen = batch.step([3] * 16).observation
    trained = network(torch.as_tensor(seen))[0].detach().numpy()
    np.testing.assert_allclose(load(run).logits(seen), trained, atol=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"rules.num_players": 3, "opponents.bots": {"greedy": 1.0, "random": 0.5}},
        {"rules.num_players": 4, "rules.jokers": 2, "rules.final_turn": True, "device": "auto"},
        {"rules.cards": 9, "rules.flip_on_discard": True, "rules.replace_face_up": False},
        {"ppo.implementation": "stock", "network.kind": "mlp", "network.activation": "tanh"},
        {"observation": "raw", "reward": "win", "episode_rounds": 2, "shaping": "win_chance"},
        {"network.kind": "slots", "ppo.optimizer": "adam", "ppo.epochs": 2},
        {"steps": 8, "ppo.tables": 1, "ppo.rollout_steps": 2, "rules.num_players": 4},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_other_tables_and_settings_give_a_policy_that_plays_under_its_rules(changes, tmp_path):
    policy, table = tiny_run(tmp_path, SHORT | changes), load_config(TINY, changes).game_rules
    agents = [policy] + ["greedy"] * (table.num_players - 1)
    assert evaluate(agents, 1, num_rounds=1, max_turns=10, luck=False).setup.rules == table


def test_training_can_start_from_a_policy(run, tmp_path):
    barely = {"init": str(run), "ppo.learning_rate": 1e-9, "seed": 5}
    start = Checkpoint.load(run / "policy.safetensors").tensors
    for name, array in Checkpoint.load(tiny_run(tmp_path, SHORT | barely)).tensors.items():
        np.testing.assert_allclose(array, start[name], atol=1e-6)


def test_another_run_is_not_overwritten(run):
    before = contents(run)
    with pytest.raises(ValueError, match=r"--resume.*--overwrite"):
        tiny_run(run, {"seed": 1})
    assert contents(run) == before


def test_overwriting_replaces_the_run_and_nothing_else(tmp_path):
    tiny_run(tmp_path, {"steps": 512})
    (tmp_path / "checkpoints" / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="did you mean 'greedy'"):
        tiny_run(tmp_path, {"opponents.bots.gredy": 1}, overwrite=True)
    assert contents(tmp_path) == before
    tiny_run(tmp_path, SHORT | {"rules.jokers": 1}, overwrite=True)
    names = sorted(path.name for path in (tmp_path / "checkpoints").iterdir())
    assert names == ["notes.txt", "step_000000000256.safetensors"]
    assert load(tmp_path).rules == Rules(num_rounds=1, max_turns=10, jokers=1)


def test_two_trainings_cannot_share_a_folder(tmp_path):
    held = folder.lock(tmp_path)
    with pytest.raises(ValueError, match="another process is training"):
        tiny_run(tmp_path)
    held.release()


def test_a_missing_gpu_is_reported_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="no CUDA GPU"):
        tiny_run(tmp_path / "run", {"device": "cuda"})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "changes",
    [{}, {"ppo.seats": "one"}, {"ppo.implementation": "stock", "network.kind": "mlp"}],
    ids=["all", "one", "stock"],
)
def test_games_longer_than_a_segment_finish_and_are_logged(changes, tmp_path):
    # No round can end within a segment's two steps. The cap ends each after one turn a player.
    short = {"ppo.tables": 16, "ppo.rollout_steps": 2, "save_every": 32, "eval.every": 10**6}
    with pytest.warns(UserWarning, match="100% of the rounds .* turn cap") as warned:
        tiny_run(tmp_path, changes | short | {"steps": 288, "rules.max_turns": 1})
    assert len([w for w in warned if "reached the turn cap" in str(w.message)]) == 1
    length = 4 if changes else 8
    ended = [row for row in history(tmp_path) if float(row["rollout/episodes"])]
    assert [int(row["steps"]) for row in ended] == list(range(16 * length, 289, 16 * length))
    for row in ended:
        figures = [float(row[f"rollout/{n}"]) for n in ("episodes", "ep_len_mean", "capped_rounds")]
        assert figures == [16, length, 1]
        # The return is what the score card says: whole points, with no luck taken out.
        points = float(row["rollout/ep_rew_mean"]) * 16 * 10
        assert points == pytest.approx(round(points) if changes else 0, abs=1e-3)


@pytest.mark.parametrize(("reward", "advice"), [("win", "win_chance"), ("score", "margin")])
def test_a_reward_that_is_known_not_to_learn_gets_a_warning(reward, advice, tmp_path):
    with pytest.warns(UserWarning, match=advice):
        tiny_run(tmp_path, SHORT | {"reward": reward})


def test_init_by_the_bare_name_is_the_latest_version_whatever_the_network(tmp_path):
    with pytest.raises(ValueError, match="network must be that of ppo: kind='relations'"):
        tiny_run(tmp_path, SHORT | {"init": "ppo", "network": {"kind": "slots"}})


def test_a_network_takes_the_keys_that_it_lacks_from_init(tmp_path):
    config = {key: value for key, value in TINY.items() if key != "network"} | {"init": "ppo-v0"}
    train(config, tmp_path, SHORT, progress=False)
    policy = train(config, tmp_path, {"steps": 512}, resume=True, progress=False)
    network = Checkpoint.load(policy).header.network
    assert (network.kind, network.hidden) == ("slots", [192, 128])
    with pytest.raises(ValueError, match="network must be that of ppo-v0"):
        tiny_run(tmp_path / "other", {"init": "ppo-v0"})
