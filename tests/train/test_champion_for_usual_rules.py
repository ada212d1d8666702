import numpy as np
import pytest
import torch
from tiny_runs import history

from golf_agents import evaluate, load
from golf_agents.models import ORDINARY, SHARED, Checkpoint, folded
from golf_agents.players.built_in.bots import GreedyBot
from golf_env import Rules
from golf_train import load_config, train
from golf_train.champion.random_rules import with_shared_inputs
from golf_train.champion.self_play import SelfPractice
from golf_train.config import shipped_configs
from golf_train.networks import ValueModel, export_weights, import_weights, new_network
from golf_train.runs.saves import Saves

TINY = {
    "steps": 1280,
    "save_every": 640,
    "champion": {"tables": 40, "rollout_steps": 16, "updates": 2, "minibatch": 64},
    "eval.games": 2,
    "rules.num_rounds": 1,
}
HARDLY = {"steps": 1, "champion.tables": 2, "champion.learning_rate": 1e-9}


def tiny_run(folder, changes=(), config="champion_usual_2p", **keywords):
    return train(config, folder, TINY | dict(changes), progress=False, **keywords)


def test_each_size_of_table_has_a_config():
    configs = [load_config(name) for name in shipped_configs()]
    tables = [config.game_rules for config in configs if config.network.kind == SHARED]
    assert set(tables) == {Rules(num_players=n, cards=cards) for n in (2, 3, 4) for cards in (6, 9)}


@pytest.mark.parametrize(
    "rules",
    [
        Rules(jokers=3, joker_value=-7, card_values="A:12 K:-4", replace_face_up=False, decks=3),
        Rules(num_players=3, cards=9, card_values="5:-1 6:11", flip_as_turn=True, final_turn=True),
    ],
    ids=["six cards", "nine cards"],
)
def test_the_folded_network_computes_what_the_shared_one_learns(rules):
    size = {"rules": {"num_players": rules.num_players, "cards": rules.cards}}
    config = load_config("champion_usual_2p", TINY | size | {"network.hidden": [16, 8]})
    torch.manual_seed(0)
    shared = new_network(config)
    for parameter in shared.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    weights = folded(Checkpoint(config.header(), export_weights(shared.state_dict())), rules)
    ordinary = ValueModel(weights.header.network, rules)
    import_weights(dict(ordinary.named_parameters()), weights.tensors)

    games = SelfPractice(config, np.random.default_rng(0), rules, 4)
    batch = games.practise(weights.tensors, "cpu")
    expected = ordinary(*batch[:2])
    assert expected.std(dim=0).min() > 0.1
    assert torch.allclose(shared(*with_shared_inputs(batch, rules)[:2]), expected, atol=1e-4)


def test_a_run_resumes_to_the_same_bytes_and_can_start_others(tmp_path, monkeypatch):
    whole = tiny_run(tmp_path / "whole")
    save = Saves.save

    def save_and_stop(*arguments, **keywords):
        save(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saves, "save", save_and_stop)
        tiny_run(tmp_path / "cut")
    assert (tmp_path / "cut" / "policy.safetensors").read_bytes() != whole.read_bytes()
    assert tiny_run(tmp_path / "cut", resume=True).read_bytes() == whole.read_bytes()

    shared = Checkpoint.load(whole)
    starts = {"champion_usual_2p": shared, "champion_specialist": folded(shared, Rules())}
    for config, start in starts.items():
        found = Checkpoint.load(tiny_run(tmp_path / config, HARDLY | {"init": str(whole)}, config))
        assert np.allclose(*(x.tensors["hidden0.weight"] for x in (found, start)), atol=1e-6)


@pytest.mark.parametrize(
    ("config", "rules", "kind"),
    [
        ("champion_usual_4p_nine_cards", {}, SHARED),
        ("champion_specialist", {"jokers": 6, "joker_value": -3, "initial_flips": 4}, ORDINARY),
        ("champion_specialist", {"num_players": 3, "ranks": "A 3 5 7 9 K", "decks": 2}, ORDINARY),
    ],
    ids=str,
)
def test_under_any_rules_a_run_starts_from_a_champion_that_beats_greedy(
    config, rules, kind, tmp_path
):
    policy = tiny_run(tmp_path, HARDLY | {f"rules.{k}": x for k, x in rules.items()}, config)
    champion = load(policy)
    assert champion.checkpoint.header.network.kind == kind
    match = evaluate([champion, *["greedy"] * (champion.rules.num_players - 1)], 24)
    assert match.agents[0].adjusted_margin.low > 0


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"rules.jokers": 5}, "only the usual rules, which need 0 to 4 jokers"),
        ({"opponents": {"recent": 0, "older": 0, "bots": {"greedy": 1}}}, "one set of rules"),
    ],
)
def test_shared_weights_are_only_for_self_play_under_the_usual_rules(changes, refusal):
    with pytest.raises(ValueError, match=refusal):
        load_config("champion_usual_2p", changes)


@pytest.mark.parametrize(("share", "low", "high"), [(0, 0, 0), (0.5, 0.15, 0.35), (1, 0.4, 0.6)])
def test_greedy_makes_the_moves_of_one_seat_in_a_share_of_the_games(share, low, high, monkeypatch):
    config = load_config("champion_specialist", TINY | {"champion.with_greedy": share})
    asked, choose = [], GreedyBot._choose
    monkeypatch.setattr(GreedyBot, "_choose", lambda *x: asked.append(len(x[1])) or choose(*x))
    games = SelfPractice(config, np.random.default_rng(0), count=200)
    games.practise(load("champion").checkpoint_for(Rules()).tensors, "cpu")
    assert low <= sum(asked) / (200 * config.champion.rollout_steps) <= high


def test_the_learning_rate_warms_up_and_then_falls(tmp_path):
    changes = {"steps": 256, "save_every": 64, "champion.tables": 4, "champion.warm_up": 0.5}
    tiny_run(tmp_path, changes, "champion_specialist")
    rates = [float(row["train/learning_rate"]) for row in history(tmp_path)]
    assert rates == pytest.approx([0.0005, 0.00075, 0.0005, 0.00025])
