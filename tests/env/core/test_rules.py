import dataclasses
import json

import numpy as np
import pytest

from golf_env import Rules, golf_v0
from golf_env.core.rules import RuleFields

RANGES = {
    "num_players": (2, 4),
    "num_rounds": (1, 1000),
    "max_turns": (1, 10_000),
    "decks": (1, 4),
    "jokers": (0, 8),
    "joker_value": (-100, 100),
    "initial_flips": (0, 5),
}


def test_the_defaults_are_the_base_game():
    assert Rules() == Rules(2, 9, 100, 6, 1, 0, -20, 2, False, False, True)


def test_editors_are_told_of_every_rule():
    assert RuleFields.__annotations__ == Rules.__annotations__


def test_nine_cards_bring_two_decks_and_three_flips_unless_told_otherwise():
    assert Rules(cards=9) == Rules(cards=9, decks=2, initial_flips=3)
    assert golf_v0.env(cards=9, decks=1).rules == Rules(cards=9, decks=1, initial_flips=3)


@pytest.mark.parametrize("name", RANGES)
def test_a_number_may_lie_anywhere_in_its_range_and_nowhere_else(name):
    low, high = RANGES[name]
    for value in (low, high):
        assert getattr(Rules(**{name: value}), name) == value
    for value in (low - 1, high + 1, 10**5000):
        with pytest.raises(ValueError, match=name):
            Rules(**{name: value})


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Rules)])
@pytest.mark.parametrize("value", ["2", 6.5, [2], np.array([6, 9])], ids=repr)
def test_a_value_of_the_wrong_type_is_refused_by_name(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Rules(**{name: value})


@pytest.mark.parametrize(
    "fields",
    [
        {"cards": 7},
        {"jokers": True},
        {"final_turn": 1},
        {"flip_on_discard": 1},
        {"flip_on_discard": "forced"},
        {"flip_as_turn": "optional"},
    ],
)
def test_near_misses_are_refused(fields):
    with pytest.raises((TypeError, ValueError), match=next(iter(fields))):
        Rules(**fields)


@pytest.mark.parametrize("integer", [int, np.int64])
def test_as_many_flips_as_cards_is_a_contradiction(integer):
    with pytest.raises(ValueError, match=r"initial_flips must be less than cards \(9\)"):
        Rules(cards=9, initial_flips=integer(9))


def test_numpy_values_become_plain_ones():
    rules = Rules(num_players=np.int8(3), cards=np.int64(9), final_turn=np.True_)
    assert Rules(**json.loads(json.dumps(dataclasses.asdict(rules)))) == rules


def test_rules_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Rules().cards = 9


@pytest.mark.parametrize("build", [golf_v0.env, lambda **kw: golf_v0.BatchEnv(2, **kw)])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": Rules(), "jokers": 2}, "not both"),
        ({"rules": {"jokers": 2}}, "rules must be"),
        ({"num_player": 3}, "did you mean 'num_players'"),
        ({"rewards": "win"}, "did you mean 'reward'"),
        ({"reward": "wins"}, "reward.*did you mean 'win'"),
        ({"observation": None}, "observation"),
        ({"on_illegal": "ignore"}, "on_illegal"),
    ],
)
def test_environments_name_a_bad_argument(build, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(**arguments)
