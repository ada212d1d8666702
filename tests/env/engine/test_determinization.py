from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from positions import (
    OPENING,
    PASS,
    mover,
    new_game,
    play,
    position,
    random_moves,
    views,
)
from referee import DISCARD, DRAW, SLOT, random_rules
from scipy.stats import chisquare

from golf_env import DOWN, Phase, golf_v0

DEAL = "K 9 A / 3 9 Q   5 J 2 / 5 Q 2   4"
RESHUFFLED = OPENING + PASS * 44


def check_cards_are_conserved(view):
    on_table = Counter([*np.ravel(view.grids), *view.discards, view.held])
    on_table = Counter() if view.rules.endless else on_table
    assert all(on_table[r] + view.unseen[r] <= n for r, n in enumerate(view.rules.copies))
    assert min(view.unseen) >= 0 and min(view.stock_odds) >= 0


@pytest.mark.parametrize("seed", [*range(14), pytest.param(14, marks=pytest.mark.slow)])
def test_an_imagined_game_looks_like_its_view_and_can_be_played_out(seed):
    env = new_game(seed, rules=random_rules(seed))
    for step, _ in enumerate(random_moves(env, seed)):
        agent = env.agents[step % len(env.agents)]
        if step % 7 == 0 or env.view(agent).stock_size < 2:
            imagined = golf_v0.from_view(env.view(agent), step)
            assert imagined.view(agent) == env.view(agent)
            assert imagined.agent_selection == env.agent_selection
            if step % 70 == 0:
                for _ in random_moves(imagined, step):
                    check_cards_are_conserved(imagined.view(agent))
                assert all(imagined.terminations.values())
    assert all(golf_v0.from_view(env.view("player_0"), 0).terminations.values())


def assert_drawn_from(cards, weights):
    counts, weights = np.bincount(cards, minlength=14), np.array(weights, float)
    possible = weights > 0
    assert not counts[~possible].any()
    expected = weights[possible] / weights.sum() * len(cards)
    assert chisquare(counts[possible], expected).pvalue > 0.001


@pytest.mark.parametrize("before", [OPENING + PASS * 20, RESHUFFLED], ids=["before", "after"])
def test_hidden_cards_are_uniform_within_their_pools_around_a_reshuffle(before):
    """Seat 1 watches seat 0 hold a stock card. The imagined cards are then played into sight."""
    view = position(DEAL, [*before, DRAW]).view("player_1")
    assert view.held == DOWN
    samples = []
    for seed in range(1200):
        env = play(golf_v0.from_view(view, seed), [DISCARD, DRAW, SLOT + 5, DRAW, SLOT + 2])
        seen = mover(env)
        samples.append((*seen.discards[-3:], seen.grids[1][5]))
    held, own_slot, other_slot, next_in_stock = np.transpose(samples)
    assert_drawn_from(held, view.stock_odds)
    assert_drawn_from(next_in_stock, view.stock_odds)
    assert_drawn_from(own_slot, view.unseen)
    assert_drawn_from(other_slot, view.unseen)
    total = sum(view.unseen)
    alike = sum(n * (n - 1) for n in view.unseen) / (total * (total - 1))  # without replacement
    assert_drawn_from((own_slot == other_slot).astype(int), [1 - alike, alike] + [0] * 12)
    one_pool = np.allclose(view.stock_odds, np.divide(view.unseen, total))
    assert one_pool == (before != RESHUFFLED)


@pytest.mark.parametrize("before", [OPENING, RESHUFFLED], ids=["before", "after"])
def test_a_card_in_ones_own_hand_is_not_dealt_again(before):
    view = mover(position(DEAL, [*before, DRAW]))
    for seed in range(5):
        env = play(golf_v0.from_view(view, seed), [DISCARD] + PASS * (view.stock_size - 1))
        drawn = Counter(mover(play(env, [DRAW])).discards[len(view.discards) :])
        assert drawn[view.held] >= 1
        check_cards_are_conserved(mover(env))


def test_the_seed_decides_the_imagined_game():
    view = mover(position(DEAL, OPENING))
    first, again, other = (golf_v0.from_view(view, seed).state() for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_planning_with_the_games_own_seed_does_not_foresee_later_deals():
    env = new_game(0, max_turns=1, initial_flips=0, num_rounds=2)
    imagined = golf_v0.from_view(mover(env), seed=0)
    assert mover(play(imagined, PASS * 4)).last_grids != mover(play(env, PASS * 4)).last_grids


def test_an_imagined_game_has_no_record():
    with pytest.raises(RuntimeError, match="no history"):
        golf_v0.from_view(mover(position(DEAL)), 0).record()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seat": 2}, "view.seat"),
        ({"stock_size": 3}, "add up"),
        ({"discards": (12,) * 5}, "too many cards of rank K"),
        ({"held": 4}, "held"),
        ({"grids": ((0, 1),) * 2}, "grids"),
        ({"grids": None}, "grids"),
        ({"unseen": 3}, "unseen"),
        ({"phase": Phase.OVER}, "over too early"),
    ],
)
def test_a_view_that_cannot_occur_is_refused(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        golf_v0.from_view(replace(mover(position(DEAL, OPENING)), **changes), 0)


NUMBERS = st.integers(-2, 15) | st.integers()
VALUES = st.recursive(st.none() | NUMBERS, lambda x: st.lists(x, max_size=6).map(tuple))


@given(st.integers(0, 90), st.data())
def test_an_edited_view_is_refused_or_plays_within_bounds(moves, data):
    view = views(position(DEAL, RESHUFFLED[:moves], max_turns=25, num_rounds=1))[moves % 2]
    field = data.draw(st.sampled_from(sorted(vars(view))))
    try:
        env = golf_v0.from_view(replace(view, **{field: data.draw(VALUES)}), 0)
    except (TypeError, ValueError) as error:
        assert "view" in str(error) or "rules" in str(error)
    else:
        for _ in random_moves(env, 0):
            check_cards_are_conserved(mover(env))
