"""A trained agent brings its rules to an evaluation."""

import json

import pytest
from command_line import golf
from players import untrained

from golf_agents import compare, evaluate, tournament
from golf_env import Rules

QUICK = {"games": 2, "num_rounds": 1, "luck": False}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """A checkpoint for each of three turn caps."""
    folder = tmp_path_factory.mktemp("capped")
    paths = {cap: folder / f"cap{cap}.safetensors" for cap in (3, 12, 100)}
    for cap, path in paths.items():
        untrained(Rules(max_turns=cap)).save(path)
    return paths


@pytest.mark.parametrize("measure", [evaluate, compare, tournament])
def test_an_agent_brings_its_turn_cap(capped, measure):
    assert measure(["ppo", capped[3]], **QUICK).setup.rules.max_turns == 3


@pytest.mark.parametrize("measure", [evaluate, compare, tournament])
@pytest.mark.parametrize("other", [12, 100])
def test_agents_with_different_caps_play_once_one_is_chosen(capped, measure, other):
    agents = [capped[other], capped[3]]
    with pytest.raises(ValueError, match=f"with 3; .* --set rules.max_turns={other}"):
        measure(agents, **QUICK)
    result = measure(agents, max_turns=3, **QUICK)
    assert result.setup.rules.max_turns == 3
    assert f"trained with max_turns={other}, not 3." in " ".join(result.summary().split())


@pytest.mark.parametrize(("agent", "opponent", "cap"), [(3, 100, 3), (100, 3, 100), (None, 3, 3)])
def test_an_opponents_cap_counts_only_if_the_agents_bring_none(capped, agent, opponent, cap):
    result = compare([capped.get(agent, "greedy")], capped[opponent], **QUICK)
    assert result.setup.rules.max_turns == cap


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        (["rules.card_values.3=-5"], {"3": -5, "K": 10}),
        (["rules.card_values.k=0", "rules.card_values.3=-5"], {"3": -5}),
        (['rules.card_values={"3": -5}'], {"3": -5, "K": 10}),
        (["rules.card_values=3:-5,4:0", "rules.card_values.4=1"], {"3": -5, "4": 1}),
    ],
)
def test_one_cards_value_adds_to_an_agents_own(capfd, tmp_path, settings, values):
    untrained(Rules(card_values={"K": 10})).save(path := tmp_path / "own.safetensors")
    options = [f"--set={setting}" for setting in (*settings, "rules.num_rounds=1")]
    ran = golf(capfd, "eval", f"{path}:transfer=true", "greedy", "--games=2", "--json", *options)
    assert json.loads(ran.out)["rules"]["card_values"] == values
