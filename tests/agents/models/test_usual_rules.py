import numpy as np
import pytest

from golf_agents.models import beyond_usual, draw_rules
from golf_env import Rules
from golf_env.core import RULE_NAMES

TABLE = Rules(num_rounds=1, max_turns=50)


@pytest.fixture(scope="module")
def drawn():
    rng = np.random.default_rng(0)
    return [draw_rules(TABLE, rng) for _ in range(600)]


@pytest.mark.parametrize(
    ("inside", "outside", "limit"),
    [
        ({"jokers": 4}, {"jokers": 5}, "0 to 4 jokers"),
        ({"jokers": 1, "joker_value": 0}, {"jokers": 1, "joker_value": 1}, "-20 to 0 points"),
        ({"joker_value": -21}, {"jokers": 1, "joker_value": -21}, "-20 to 0 points"),
        ({"initial_flips": 3}, {"initial_flips": 4}, "0 to 3 opening flips"),
        ({"card_values": "K:13"}, {"card_values": "K:14"}, "-5 to 13 points"),
        ({"card_values": "5:-5"}, {"card_values": "5:-6"}, "-5 to 13 points"),
        ({"card_values": "A:0 2:2 3:0 4:4"}, {"card_values": "A:0 2:2 3:0 4:0"}, "0 to 3 ranks"),
        ({"endless": True}, {"ranks": "A 2 3 4 5 6 7 8 9 10 J K"}, "all 13 ranks"),
        ({"jokers": 3}, {"jokers": 3, "num_players": 3}, "add up to -55 or more, not -68"),
        ({"jokers": 4, "cards": 9}, {"jokers": 4, "cards": 9, "decks": 1}, "-56 or more, not -88"),
    ],
    ids=str,
)
def test_one_step_beyond_the_range_is_named(inside, outside, limit):
    assert beyond_usual(Rules(**inside)) is None
    assert limit in beyond_usual(Rules(**outside))


def test_training_draws_only_usual_rules_and_varies_every_rule_that_is_not_limited(drawn):
    assert not any(map(beyond_usual, drawn))
    fixed = {
        name for name in RULE_NAMES if {getattr(x, name) for x in drawn} == {getattr(TABLE, name)}
    }
    assert fixed == {"num_players", "cards", "num_rounds", "max_turns", "ranks"}


def test_training_draws_every_value_in_the_range(drawn):
    assert {x.decks for x in drawn} == {1, 2, 3, 4}
    assert {x.jokers for x in drawn} == {0, 1, 2, 3, 4}
    assert {x.joker_value for x in drawn} == set(range(-20, 1))
    assert {x.initial_flips for x in drawn} == {0, 1, 2, 3}
    assert {x.flip_on_discard for x in drawn} == {False, True, "optional"}
    assert {points for x in drawn for points in x.card_values.values()} == set(range(-5, 14))


def test_training_often_draws_the_corners(drawn):
    assert sum((x.jokers, x.joker_value) == (4, -20) for x in drawn) > len(drawn) / 40
    for end in (-5, 13):
        assert sum(list(x.card_values.values()) == [end] * 3 for x in drawn) > len(drawn) / 100
