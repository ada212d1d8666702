from dataclasses import replace

import numpy as np
import pytest
from positions import OPENING, PASS, mover, new_game, play, position

from golf_env import Phase, Rules, parse_cards, view_of_table

GRIDS = ["K 9 A / K ? A", "Q J 8 / 7 ? ?"]


@pytest.mark.parametrize(
    "typed",
    [
        "k,10,a,*,?,9",
        "KH Td as JOKER ? 9c",
        "K♠, 10♥\ufe0f, A♦ / joker ? 9♣",
        "♠K ♡T ♢A Joker ? ♧9",
        "King 10S ace * ? 9",
    ],
)
def test_cards_are_read_as_people_type_them(typed):
    assert parse_cards(typed) == (12, 9, 0, 13, -1, 8)


@pytest.mark.parametrize(
    ("actions", "cards"),
    [
        ([3], {"grids": ["K ? ? / ? ? ?", "? ? ? / ? ? ?"], "discard": "4"}),
        (OPENING, {"discard": "4"}),
        ([*OPENING, 0], {"discard": "4", "held": "8"}),
        ([*OPENING, 1], {"held": "4", "taken": True}),
    ],
)
def test_a_typed_table_is_the_view_that_the_game_gives(actions, cards):
    typed = view_of_table(Rules(), **{"grids": ["K 9 ? / ? ? ?", "5 J ? / ? ? ?"], **cards})
    assert typed == mover(position("K 9 A 3 9 Q  5 J 2 5 Q 2  4  8", actions))


def typed_again(view, **cards):
    grids = [view.grids[view.seat], view.grids[1 - view.seat]]
    held = [] if view.held is None else [view.held]
    taken = view.phase == Phase.HOLD_DISCARD
    typed = view_of_table(Rules(), grids, view.discards[-1:], held=held, taken=taken, **cards)
    by_seat = typed.grids[::-1] if view.seat else typed.grids
    seats = {"seat": view.seat, "to_move": view.seat, "dealer": view.dealer}
    return replace(typed, grids=by_seat, turns=view.turns, **seats)


def in_stock(view):
    return np.repeat(range(14), np.round(np.array(view.stock_odds) * view.stock_size).astype(int))


@pytest.mark.parametrize("actions", [[], PASS * 3, [*PASS * 3, 0], [*PASS * 3, 1]])
def test_after_a_reshuffle_the_typed_table_is_the_view_that_the_game_gives(actions):
    view = mover(play(new_game(5), [*OPENING, *PASS * 39, *actions]))
    assert sum(view.unseen) == 8
    assert typed_again(view, seen=view.discards[:-1], reshuffled=in_stock(view)) == view


def test_discards_that_leave_no_stock_have_been_reshuffled():
    view = mover(play(new_game(5), [*OPENING, *PASS * 39]))
    assert typed_again(view, seen=in_stock(view)) == view


def test_other_discards_totals_and_the_round_are_counted():
    view = view_of_table(Rules(), GRIDS, "9", seen="9 2", totals=[30, -4], round_number=4)
    assert (view.unseen[8], view.unseen[1], view.stock_size) == (1, 3, 37)
    assert (view.totals, len(view.round_scores), view.phase) == ((30, -4), 3, Phase.DRAW)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"discard": "K", "seen": "K K"}, "5 cards of rank K"),
        ({"grids": ["K 9 A K ? A 3", GRIDS[1]]}, "grid 1 has 7 cards"),
        ({"grids": [GRIDS[0], "Q J 8 7 7 3"]}, "grid 2 is all face up, so the round is already"),
        ({"grids": [GRIDS[0], "Q ? ? ? ? ?"]}, "grid 2 has 1 card face up"),
        ({"grids": [GRIDS[0], "Q J 8 7 ? 11"]}, "grid 2: card 6 is '11'"),
        ({"discard": ""}, "discard is missing"),
        ({"discard": "?"}, "discard cannot have a face-down card"),
        ({"held": "3 4"}, "held has 2 cards"),
        ({"discard": "joker"}, "jokers=0"),
        ({"reshuffled": "3 4"}, "seen and reshuffled lack 37 cards"),
        ({"taken": True}, "no card is held"),
        ({"flipping": True}, "flip_on_discard"),
        ({"totals": [3, 4]}, "say which round"),
        ({"totals": [3], "round_number": 2}, "one score for each of 2"),
        ({"round_number": 10}, "round must be from 1 to 9"),
    ],
)
def test_an_impossible_table_names_the_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        view_of_table(Rules(), **{"grids": GRIDS, "discard": "9", **changes})


@pytest.mark.parametrize(
    "changes", [{"rules": "base"}, {"grids": GRIDS[0]}, {"totals": 30}, {"seen": 9}]
)
def test_an_argument_of_the_wrong_type_is_named(changes):
    with pytest.raises(TypeError, match=f"^{min(changes)}"):
        view_of_table(**{"rules": Rules(), "grids": GRIDS, "discard": "9", **changes})


def test_grids_and_totals_may_be_arrays():
    grids, totals = np.array([parse_cards(grid) for grid in GRIDS]), np.array([30, -4])
    view = view_of_table(Rules(), grids, "9", totals=totals, round_number=4)
    assert view == view_of_table(Rules(), GRIDS, "9", totals=[30, -4], round_number=4)
