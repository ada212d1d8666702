import json

import pytest
from command_line import golf

TABLE = ["advise", "--grid", "K 9 A / K ? A", "--grid", "Q J 8 / 7 ? ?"]


def test_the_best_move_comes_first_in_words(capfd):
    assert "1. take the 9 from the discard pile" in golf(capfd, *TABLE, "--discard", "9").out


def test_json_has_every_legal_action_best_first(capfd):
    more = [
        "--discard",
        "3♠",
        "--held",
        "9h",
        "--seen",
        "2, 2",
        "--totals",
        "20,-3",
        "--round",
        "4",
    ]
    actions = json.loads(golf(capfd, *TABLE, *more, "--json").out)["actions"]
    assert sorted(action["action"] for action in actions) == list(range(2, 9))
    assert actions[0]["description"] == "put the 9 over the face-down card at bottom centre"
    assert actions[0]["margin"] == max(action["margin"] for action in actions)
    assert actions[0]["win_chance"] == max(action["win_chance"] for action in actions)


def test_after_a_reshuffle_a_stock_of_twos_is_worth_a_draw(capfd):
    """The same two cards are face down either way, but only the option says what the stock has."""
    table = ["advise", "--grid", "K 9 A / K 8 ?", "--grid", "Q J 8 / 7 7 ?", "--discard", "4"]
    pile = "A A 3 3 3 3 4 4 4 5 5 5 5 6 6 6 6 7 7 8 8 9 9 9 10 10 10 10 J J J Q Q Q K"

    def margin_of_drawing(*more):
        actions = json.loads(golf(capfd, *table, "--seen", pile, *more, "--json").out)["actions"]
        return next(action["margin"] for action in actions if action["action"] == 0)

    assert margin_of_drawing("--reshuffled", "2 2", "--reshuffled", "2 2") > margin_of_drawing()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*TABLE[:3], "--discard", "9"], "2 to 4 players"),
        ([*TABLE, "--discard", "K", "--seen", "K K"], "5 cards of rank K"),
        ([*TABLE, "--discard", "9", "--seen", "K K K", "--seen", "3"], "5 cards of rank K"),
        ([*TABLE, "--discard", "9", "--discard", "3"], "--discard takes one value"),
        ([*TABLE, "--discard", "9", "--held", "2", "--held", "3"], "--held takes one value"),
        ([*TABLE, "--discard", "9", "--totals", "1 2", "--totals", "2 1"], "--totals takes one"),
        ([*TABLE, "--discard", "9", "--totals", "3.5 4"], "--totals"),
        ([*TABLE, "--discard", "*", "--set", "rules.jokers=5"], "golf train champion_specialist"),
    ],
)
def test_a_mistake_is_named(capfd, arguments, message):
    assert message in golf(capfd, *arguments).error
