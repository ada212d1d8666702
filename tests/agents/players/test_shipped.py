import shlex
from pathlib import Path

import pytest
from positions import mover, new_game

import golf_agents
from golf_agents import evaluate, load
from golf_env import Rules
from golf_train import load_config, train

MODELS = ["ppo", "champion"]
VERSIONS = {"ppo": "ppo-v1", "ppo-v0": "ppo-v0", "champion": "champion-v0"}


@pytest.mark.parametrize("model", VERSIONS)
@pytest.mark.parametrize(("players", "margin"), [(2, 3.5), (3, 2.5), (4, 2.5)])
def test_a_shipped_model_beats_a_table_of_greedy(model, players, margin):
    match = evaluate([model, *["greedy"] * (players - 1)], games=24, seed=1)
    assert match.agents[0].name == VERSIONS[model]
    assert match.agents[0].adjusted_margin.value > margin


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("rules", "config", "margin"), [({"jokers": 2}, "jokers", 3.5), ({"cards": 9}, "nine_cards", 6)]
)
def test_it_picks_its_weights_for_jokers_and_for_nine_cards(model, rules, config, margin):
    assert evaluate([model, "greedy"], 30, 1, **rules).agents[0].adjusted_margin.value > margin
    config = load_config(f"{model}_{config}")
    weights = load(model).checkpoint_for(Rules(**rules))
    assert (weights.rules, weights.header.network) == (config.game_rules, config.network)
    assert 0 <= weights.header.steps - config.steps < config.ppo.rollout


@pytest.mark.parametrize("rules", [{"jokers": 2}, {"cards": 9}], ids=str)
def test_a_variants_champion_is_its_judge(rules):
    grading = golf_agents.grade(["ppo"], 200, **rules)
    assert grading.judge == "champion-v0" and grading.agents[0].regret.high < 0.6
    assert evaluate(["greedy", "random"], 2, **rules).setup.value_function == "champion-v0"


def test_a_variants_config_with_another_network_than_its_init_is_told_so(tmp_path):
    with pytest.raises(ValueError, match="network must be that of ppo"):
        train("jokers", tmp_path, {"init": "ppo"})


def test_only_the_latest_policy_knows_the_variants_and_transfers_from_them():
    with pytest.raises(ValueError, match="ppo-v0 has no weights"):
        load("ppo-v0").check(Rules(jokers=2))
    transferred = load("ppo", transfer=True).checkpoint_for(Rules(jokers=4, joker_value=-5))
    assert transferred.rules == Rules(jokers=2)


@pytest.mark.parametrize("model", MODELS)
def test_any_number_of_rounds_and_turns_will_do(model):
    match = evaluate([model, "random"], games=20, num_rounds=2, max_turns=3, luck=False)
    assert match.agents[0].margin.low > 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "rules",
    [
        Rules(jokers=5, num_players=3),
        Rules(jokers=2, joker_value=5),
        Rules(cards=9, decks=1, initial_flips=4),
        Rules(cards=9, jokers=6),
        Rules(flip_on_discard="optional", card_values="K:14"),
    ],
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
def test_the_policy_has_the_network_and_the_steps_of_its_config(players, name):
    config = load_config(f"{name}_players")
    header = load("ppo").checkpoint_for(Rules(num_players=players)).header
    assert header.network == config.network
    assert 0 <= header.steps - config.steps < config.ppo.rollout


def test_the_shared_weights_and_the_others_each_stay_under_twelve_megabytes():
    folder = Path(golf_agents.__file__).with_name("weights")
    shared = set(folder.glob("*-usual.*"))
    others = set(folder.iterdir()) - shared
    assert len(others) == 13
    for files in (shared, others):
        assert 0 < sum(file.stat().st_size for file in files) < 12_000_000


def test_the_real_agent_for_a_table_shares_the_name_and_the_generator_and_no_setting():
    first, second = load("ppo", sample=True), load("ppo")
    real = first.under(Rules(num_players=3))
    assert (real.name, real.rules) == ("ppo-v1:sample=true", Rules(num_players=3))
    assert real.rng is first.rng and real.sample
    assert not second.under(Rules(num_players=3)).sample


def test_a_shipped_policy_says_that_it_cannot_rate_moves():
    with pytest.raises(ValueError, match="ppo-v1 cannot rate moves; only a champion can"):
        load("ppo").analyse(mover(new_game(0)))


@pytest.mark.parametrize(
    ("spec", "offers"), [("ppo", True), ("ppo:transfer=true", False), ("champion", False)]
)
def test_only_a_policy_under_its_own_rules_offers_its_compiled_network(spec, offers):
    assert (load(spec).compiled_policy(Rules()) is not None) == offers
