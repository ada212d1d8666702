"""Each rule of play, shown in a position."""

import pytest
from positions import OPENING, PASS, cases, mover, new_game, play, position, views
from referee import DISCARD, DRAW, SLOT, TAKE

from golf_env import DOWN, Phase, golf_v0, parse_cards

DEAL = "K 9 A / 3 9 Q   5 J 2 / 5 Q 2   4   8 K 7 9 6 4"  # two grids, the upcard, the stock


@pytest.mark.parametrize("case", cases("rounds"), ids=lambda case: case["name"])
def test_known_rounds(case):
    env = golf_v0.env(**case["rules"])
    env.reset(options={"dealer": case["dealer"], "deals": [case["deck"]]})
    view = mover(play(env, case["actions"]))
    if "totals" in case:
        assert (view.phase, list(view.totals)) == (Phase.OVER, case["totals"])
    else:
        assert list(view.legal_actions) == case["legal_actions"]


def test_the_deal_is_face_down_with_one_upcard():
    view = mover(position(DEAL))
    assert view.grids == ((DOWN,) * 6,) * 2
    assert (view.discards, view.stock_size, sum(view.unseen)) == (parse_cards("4"), 39, 51)


def test_each_player_makes_both_opening_flips_starting_left_of_the_dealer():
    env = golf_v0.env(num_players=3)
    env.reset(seed=0, options={"dealer": 1})
    order = []
    for action in [3, 4] * 3 + PASS * 3:
        order.append(mover(env).seat)
        env.step(action)
    assert order == [2, 2, 0, 0, 1, 1] * 2
    assert mover(env).turns == 3


def test_without_opening_flips_the_round_begins_with_a_draw():
    assert mover(position(DEAL, initial_flips=0)).phase is Phase.DRAW


def test_a_face_down_card_is_replaced_blind_and_first_seen_on_the_pile():
    env = position(DEAL, [*OPENING, DRAW])
    assert mover(env).grids[0] == parse_cards("K 9 ? / ? ? ?")
    view = mover(play(env, [SLOT + 5]))
    assert (view.grids[0], view.discards) == (parse_cards("K 9 ? / ? ? 8"), parse_cards("4 Q"))


def test_a_face_up_card_may_be_replaced():
    view = mover(position(DEAL, [*OPENING, TAKE, SLOT + 1]))
    assert (view.grids[0], view.discards) == (parse_cards("K 4 ? / ? ? ?"), parse_cards("9"))


def test_discarding_a_stock_card_flips_nothing():
    view = mover(position(DEAL, OPENING + PASS))
    assert (view.seat, view.grids[0]) == (1, parse_cards("K 9 ? / ? ? ?"))


def test_a_taken_discard_is_public_and_cannot_be_thrown_back():
    taker, other = views(position(DEAL, [*OPENING, TAKE]))
    assert (taker.held, other.held, taker.discards) == (3, 3, ())
    assert DISCARD not in taker.legal_actions


def test_a_stock_card_is_known_to_its_holder_alone():
    holder, other = views(position(DEAL, [*OPENING, DRAW]))
    assert (holder.held, other.held) == (7, DOWN)
    assert (holder.unseen[7], other.unseen[7]) == (3, 4)


def test_an_empty_stock_is_refilled_with_all_discards_but_the_top_one():
    env = position(DEAL, OPENING + PASS * 38 + [DRAW])
    before = mover(env)
    assert (before.stock_size, before.stock_odds) == (0, (0.0,) * 14)
    after = mover(play(env, [DISCARD]))
    assert (after.discards, after.stock_size) == ((before.held,), 39)
    assert after.stock_odds == tuple(before.discards.count(rank) / 39 for rank in range(14))
    assert after.unseen == tuple(parse_cards("A 3 9 Q 2 5 Q 2").count(r) for r in range(14))


def test_running_out_the_clock_pays_nothing_until_the_round_is_scored_in_full():
    env = position(DEAL, OPENING, max_turns=3, num_rounds=2)
    for action in (PASS * 6)[:-1]:
        env.step(action)
        assert env.rewards == {"player_0": 0, "player_1": 0}
    view = mover(play(env, [DISCARD]))
    assert (view.round_scores, view.phase) == (((14, 20),), Phase.OPENING)
    assert view.last_grids == (parse_cards("K 9 A / 3 9 Q"), parse_cards("5 J 2 / 5 Q 2"))
    assert env.rewards == pytest.approx({"player_0": 0.6, "player_1": -0.6})


def test_the_turn_cap_cuts_a_final_turn_short():
    opening = [3, 4, 5, 6, 7] * 2
    rules = {"initial_flips": 5, "final_turn": True, "num_rounds": 1}
    moves = [*opening, *PASS, DRAW, SLOT + 5]
    assert mover(position(DEAL, moves, max_turns=2, **rules)).to_move == 0
    assert mover(position(DEAL, moves, max_turns=1, **rules)).phase is Phase.OVER


def test_the_deal_moves_one_seat_clockwise():
    env = position(DEAL, num_players=3, max_turns=1, initial_flips=0)
    dealers = []
    for _ in range(4):
        dealers.append(mover(env).dealer)
        play(env, PASS * 3)
    assert dealers == [2, 0, 1, 2]


def test_the_seed_draws_the_first_dealer():
    assert {mover(new_game(seed, num_players=4)).dealer for seed in range(40)} == {0, 1, 2, 3}


def test_players_tied_for_the_lowest_total_share_the_win():
    grids = "9 9 9 / J J J   3 3 3 / 4 4 4   5 5 5 / 2 A 7"  # 57, 21 and 21 points
    rules = {"num_players": 3, "num_rounds": 1, "max_turns": 1, "initial_flips": 0}
    env = position(grids, PASS * 3, reward="win", **rules)
    assert env.rewards == {"player_0": -0.5, "player_1": 0.25, "player_2": 0.25}


@pytest.mark.parametrize("final_turn", [False, True])
def test_a_flip_as_the_whole_turn_can_end_the_round(final_turn):
    env = position("K", OPENING, flip_as_turn=True, final_turn=final_turn)
    before = mover(env)
    env.step(5)
    after = mover(env)
    assert (after.seat, after.phase, after.turns) == (1, before.phase, 1)
    assert (after.discards, after.stock_size) == (before.discards, before.stock_size)
    play(env, [5, 6, 6, 7, 7, 8])
    assert len(mover(env).round_scores) == (0 if final_turn else 1)


def test_declining_a_flip_ends_the_turn_and_shows_nothing():
    env = position("K", [*OPENING, *PASS], flip_on_discard="optional")
    before = mover(env)
    assert before.legal_actions == (2, 5, 6, 7, 8)
    env.step(2)
    after = mover(env)
    assert (after.seat, after.turns, after.legal_actions) == (1, 1, (0, 1))
    assert (after.grids, after.discards) == (before.grids, before.discards)
