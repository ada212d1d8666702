import numpy as np
import pytest
import torch

from golf_agents import evaluate, load
from golf_agents.compiled import SCORE
from golf_agents.models.value_network import ValueNetwork
from golf_env import Phase
from golf_env.engine.tables import StepResult, Tables
from golf_train import load_config, train
from golf_train.champion.loss import Batch, value_loss
from golf_train.champion.self_play import SelfPractice
from golf_train.networks import export_weights, import_weights, new_network
from golf_train.runs.saves import Saves

TINY = {
    "steps": 1536,
    "save_every": 512,
    "network.hidden": [18, 6],
    "champion": {"tables": 16, "rollout_steps": 32, "updates": 4, "minibatch": 64},
    "eval.games": 2,
    "rules.num_rounds": 1,
}


def tiny_run(folder, changes=(), **keywords):
    return train("champion_two_players", folder, TINY | dict(changes), progress=False, **keywords)


@pytest.mark.parametrize("hidden", [[3], [18, 6], [70, 32, 33]])
def test_the_compiled_network_computes_what_the_torch_one_does(hidden):
    config = load_config("champion_three_players", {"network.hidden": hidden})
    torch.manual_seed(0)
    model = new_network(config)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    network = ValueNetwork(config.network, config.game_rules, export_weights(model.state_dict()))
    tables = Tables(config.game_rules, np.arange(20), 0)
    tables.begin(tables.everyone)
    outcome, random = StepResult.empty(20, 3), load("random", seed=0)
    for _ in range(6 + 2 * 3):  # the opening flips, and a turn for each seat
        tables.play(tables.everyone, random.choose(tables.decisions(tables.everyone)), 0, outcome)
    assert (tables.public["phase"] == Phase.DRAW).all()

    values = network.evaluate_positions(tables.look())
    inputs, amounts, scores = network.describe(tables.public)
    seats = (tables.public["to_move"][:, None] + np.arange(3)) % 3
    corrections = np.take_along_axis(values, SCORE + seats, axis=1) - scores
    lessons = Batch(*map(torch.as_tensor, (inputs, amounts, corrections, np.ones(20))))
    assert corrections.std(axis=1).min() > 0.1
    assert value_loss(model, lessons)[1] < 1e-8


def test_the_targets_hold_no_luck_of_the_next_card():
    # A target that took the card which came, stock or blind, would miss by about a point.
    config = load_config("champion_two_players", {"champion.tables": 32, "champion.stalls": 0.0})
    checkpoint = load("champion").checkpoint_for(config.game_rules)
    model = new_network(config)
    import_weights(dict(model.named_parameters()), checkpoint.tensors)
    network = ValueNetwork(config.network, config.game_rules, checkpoint.tensors)
    lessons = SelfPractice(config, np.random.default_rng(0)).collect(network, "cpu")
    assert value_loss(model, lessons)[1] < 0.02


@pytest.mark.slow
def test_a_short_run_beats_greedy(tmp_path):
    changes = {
        "steps": 120_000,
        "save_every": 120_000,
        "network.hidden": [48, 16],
        "champion": {"tables": 64, "rollout_steps": 32, "updates": 24, "minibatch": 256},
    }
    match = evaluate([tiny_run(tmp_path, changes), "greedy"], games=200, luck=False)
    assert match.agents[0].margin.low > 1


@pytest.mark.parametrize(
    "rules",
    [
        {"cards": 9, "num_players": 3, "jokers": 2, "final_turn": True},
        {"flip_on_discard": True, "replace_face_up": False, "initial_flips": 0, "num_players": 4},
    ],
)
def test_it_makes_a_champion_for_house_rules(tmp_path, rules):
    champion = load(tiny_run(tmp_path, {f"rules.{key}": value for key, value in rules.items()}))
    others = ["random"] * (rules["num_players"] - 1)
    match = evaluate([champion, *others], games=24, num_rounds=2)
    assert match.agents[0].margin.low > 0


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    whole = tiny_run(tmp_path / "whole").read_bytes()
    save = Saves.save

    def save_and_stop(*arguments, **keywords):
        save(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saves, "save", save_and_stop)
        tiny_run(tmp_path / "cut")
    assert (tmp_path / "cut" / "policy.safetensors").read_bytes() != whole
    assert tiny_run(tmp_path / "cut", resume=True).read_bytes() == whole
    assert tiny_run(tmp_path / "other", {"seed": 1}).read_bytes() != whole
