import shlex
from pathlib import Path

import pytest

import golf_agents
from golf_agents import evaluate, load
from golf_env import Rules
from golf_train import load_config

MODELS = ["ppo", "champion"]
VERSIONS = {"ppo": "ppo-v1", "ppo-v0": "ppo-v0", "champion": "champion-v0"}


@pytest.mark.parametrize("model", VERSIONS)
@pytest.mark.parametrize(("players", "margin"), [(2, 3.5), (3, 2.5), (4, 2.5)])
def test_a_shipped_model_beats_a_table_of_greedy(model, players, margin):
    match = evaluate([model, *["greedy"] * (players - 1)], games=180, seed=1, luck=False)
    assert match.agents[0].name == VERSIONS[model]
    assert match.agents[0].margin.value > margin


@pytest.mark.parametrize("model", MODELS)
def test_any_number_of_rounds_and_turns_will_do(model):
    match = evaluate([model, "random"], games=20, num_rounds=2, max_turns=3, luck=False)
    assert match.agents[0].margin.low > 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "rules", [Rules(jokers=2, num_players=3), Rules(cards=9, decks=1), Rules(final_turn=True)]
)
def test_under_other_rules_it_names_the_command_that_trains_for_them(model, rules):
    with pytest.raises(ValueError, match="golf train") as error:
        load(model).check(rules)
    name, _, _, *options = shlex.split(str(error.value).partition("golf train")[2])
    config = load_config(name, options[1::2])
    assert (config.algorithm, config.game_rules) == (model, rules)


@pytest.mark.parametrize("model", MODELS)
def test_it_samples_only_when_asked(model):
    def margins(spec):
        players = [load(spec), load(spec)]
        return evaluate(players, games=20, num_rounds=1, luck=False).per_deal["margin"]

    assert not margins(model).any()
    assert margins(f"{model}:sample=true").any()


def test_a_result_has_the_hash_of_the_weights_that_played():
    hashes = {
        evaluate(["ppo"] * players, games=1, num_rounds=1).setup.checkpoints["ppo-v1"]
        for players in (2, 3, 4)
    }
    assert len(hashes) == 3


@pytest.mark.parametrize(("players", "name"), [(2, "two"), (3, "three"), (4, "four")])
@pytest.mark.parametrize(("model", "prefix"), [("ppo-v0", "v0/"), ("ppo-v1", "")])
def test_a_policy_has_the_network_and_the_steps_of_its_config(model, prefix, players, name):
    config = load_config(f"{prefix}{name}_players")
    header = load(model).checkpoint_for(Rules(num_players=players)).header
    assert header.network == config.network
    assert 0 <= header.steps - config.steps < config.ppo.rollout


def test_the_weights_stay_under_ten_megabytes():
    files = list(Path(golf_agents.__file__).with_name("weights").iterdir())
    assert len(files) == 9
    assert sum(file.stat().st_size for file in files) < 10_000_000
