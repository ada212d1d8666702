"""The games, datasets and models that each release stored open whole, and go on as they did."""

import io
import json

import numpy as np
import pytest
from command_line import golf
from released_data import (
    FIRST,
    FOURTH,
    GAME_KEYS,
    GAME_OPTIONS,
    SECOND,
    THIRD,
    assert_as_released,
    plain,
)
from released_objects import batch, moves_of, on_from_module, on_from_policy, on_from_record

from golf_agents import load, text_reward
from golf_env import Record, Rules
from golf_train import to_torch

RECORDS = [
    *((release, "record") for release in (FIRST, SECOND, THIRD)),
    (THIRD, "endless_record"),
    (FOURTH, "web_game"),
]
since_the_second_release = pytest.mark.parametrize("release", [SECOND, THIRD], ids=str)


@pytest.mark.parametrize("release", [FIRST, SECOND, THIRD], ids=str)
def test_a_saved_game_ends_as_it_did(release, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(GAME_KEYS * 3))
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The test runner keeps its handlers.
    game = tmp_path / "game.json"
    game.write_bytes((release.samples / "game.json").read_bytes())
    ran = golf(capfd, "play", "--resume", str(game), *GAME_OPTIONS)
    assert ran.code == 0 and "You finished" in ran.out
    assert Record.load(game) == Record.load(release.samples / "expected" / "game.json")


@pytest.mark.parametrize(("release", "name"), RECORDS, ids=str)
def test_a_record_replays_and_goes_on_as_it_did(release, name):
    record = Record.load(release.samples / f"{name}.json")
    assert_as_released(plain(on_from_record(record)), release.expected(f"{name}_file"))


def stored_arrays(release):
    with np.load(release.samples / "dataset.npz") as file:
        arrays = dict(file)
    return arrays, json.loads(arrays.pop("metadata").item())


@since_the_second_release
def test_a_datasets_file_has_the_arrays_and_the_rules_that_were_collected(release):
    (arrays, about), collected = stored_arrays(release), release.unpickled("dataset")
    assert Rules(**about["rules"]) == collected.rules
    np.testing.assert_equal(arrays, collected.arrays())


@since_the_second_release
def test_a_minari_dataset_has_its_episodes_and_recovers_its_environment(release, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(release.samples / "minari"))
    stored, (arrays, about) = minari.load_dataset("sample-v0"), stored_arrays(release)
    for seat, episode in enumerate(stored.iterate_episodes()):
        own = arrays["seat"] == seat
        np.testing.assert_equal(episode.observations[:-1], arrays["observation"][own])
        np.testing.assert_equal(episode.actions, arrays["action"][own])
        np.testing.assert_equal(episode.rewards, arrays["reward"][own])
    env = stored.recover_environment()
    assert len(stored) == 2 and env.rules == Rules(**about["rules"])
    assert stored.observation_space.contains(env.reset(seed=0)[0])


def test_a_dataset_of_prompts_rewards_its_moves_as_it_did():
    lines = (THIRD.samples / "dataset.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    assert text_reward(columns.pop("completion"), **columns) == THIRD.expected("text_rewards")


@since_the_second_release
@pytest.mark.parametrize(("number", "name"), [(0, "policy.onnx"), (1, "sb3:model.zip")])
def test_an_exported_policy_plays_as_it_did(release, number, name, monkeypatch):
    if name.endswith(".onnx"):
        pytest.importorskip("onnxruntime")
    monkeypatch.chdir(release.samples / "exports")
    assert_as_released(plain(on_from_policy(load(name))), release.expected("exports")[number])


@since_the_second_release
def test_an_exported_model_has_its_house_rules_and_the_policy_of_its_run(release):
    agent = load(f"sb3:{release.samples}/exports/house_rules.zip")
    assert (agent.rules.num_players, agent.rules.final_turn) == (3, True)
    decisions = batch(num_players=3, final_turn=True).decisions()
    wanted = load(release.samples / "runs/whole_game").probabilities(decisions)
    np.testing.assert_allclose(agent.probabilities(decisions), wanted, atol=1e-5)


@since_the_second_release
def test_an_exported_model_opens_in_stable_baselines(release):
    from sb3_contrib import MaskablePPO

    decisions, model = batch().decisions(), MaskablePPO.load(release.samples / "exports/model.zip")
    masks = decisions.action_masks()
    actions, _ = model.predict(decisions.observe(), action_masks=masks, deterministic=True)
    assert actions.tolist() == load(release.samples / "runs/all_seats").choose(decisions).tolist()


@since_the_second_release
def test_an_exported_program_gives_the_outputs_of_its_policy(release):
    torch = pytest.importorskip("torch", "2.13")  # Torch reads no program of a later version.
    program = torch.export.load(release.samples / "exports/policy.pt2").module()
    for module in (program, to_torch(load(FIRST.samples / "runs/ppo_stock"))):
        assert_as_released(plain(on_from_module(module)), THIRD.expected("program"))


@pytest.mark.parametrize("name", ["golf_v0", "golf_vec_env"])
def test_a_model_that_stable_baselines_saved_plays_as_it_did(name):
    agent = load(f"sb3:{THIRD.samples}/sb3/{name}.zip")
    assert moves_of(agent) == THIRD.expected("sb3")[name]


def test_a_model_that_stable_baselines_saved_trains_on_in_todays_environments():
    import gymnasium
    from sb3_contrib import MaskablePPO

    from golf_train.sb3 import GolfVecEnv

    environments = {
        "golf_v0": gymnasium.make("golf_agents:Golf-v0", observation="raw"),
        "golf_vec_env": GolfVecEnv(2, observation="raw", num_rounds=1),
    }
    for name, env in environments.items():
        model = MaskablePPO.load(THIRD.samples / "sb3" / f"{name}.zip", env)
        assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128
