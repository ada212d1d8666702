"""`BatchEnv.from_decisions` and `select`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from positions import OPENING, PASS, legal_choices, mover, new_game, position, random_moves
from referee import DRAW, random_rules
from scipy.stats import chi2_contingency, chisquare

from golf_env import DOWN, Decisions, golf_v0

BatchEnv = golf_v0.BatchEnv
DEAL = "K 9 A / 3 9 Q   5 J 2 / 5 Q 2   4"


def hidden_cards(batch):
    """Return the true card of every slot, the held card and the stock's top eight; -1 for none."""
    size = batch.rules.num_players * batch.rules.cards + 9
    one_hot = batch.state()[:, batch.observation_size :].reshape(len(batch), size, -1)
    return np.where(one_hot.any(axis=2), one_hot.argmax(axis=2), -1)


def played(batch, steps, seed=0):
    rng = np.random.default_rng(seed)
    masks = batch.decisions().action_masks()
    for _ in range(steps):
        masks = (step := batch.step(legal_choices(masks, rng))).action_mask
        yield step


@pytest.mark.parametrize("seed", range(24))
def test_an_imagined_table_shows_the_same_view_and_has_the_cards_that_are_left(seed):
    env = new_game(seed, rules=random_rules(seed))
    for step, _ in enumerate(random_moves(env, seed)):
        view = env.view(env.agents[step % len(env.agents)])
        if step % 5 and view.stock_size > 1:
            continue
        batch = BatchEnv.from_decisions(Decisions.of(view), 2, step)
        assert batch.view(1, view.seat) == view and batch.view(1, view.seat).fresh == view.fresh
        if not view.rules.endless:
            tables = batch._tables
            stock = tables.hidden["deck"][1, tables.stock_tops()[1] : sum(view.rules.copies)]
            cards = [*hidden_cards(batch)[1, :-8], *stock, *view.discards]
            assert [Counter(cards)[rank] for rank in range(14)] == list(view.rules.copies)
        if step % 50 == 0:
            assert len(list(played(batch, 60))) == 60 and min(batch.view(0, 0).unseen) >= 0


@pytest.mark.parametrize(
    ("actions", "rules"),
    [
        (OPENING, {}),
        ([*OPENING, DRAW], {}),
        ([*OPENING, *PASS * 44, DRAW], {}),  # after a reshuffle
        ([*OPENING, DRAW], {"endless": True}),
    ],
)
def test_the_hidden_cards_have_the_distribution_that_the_mover_knows(actions, rules):
    view = mover(position(DEAL, actions, **rules))
    cards = hidden_cards(BatchEnv.from_decisions(Decisions.of(view), 20_000, 1))
    down = np.flatnonzero(np.ravel(view.grids) == DOWN)
    places = dict.fromkeys(down, view.unseen) | dict.fromkeys(range(13, 21), view.stock_odds)
    for place, weights in places.items():
        counts, chances = (
            np.bincount(cards[:, place], minlength=14),
            np.array(weights) / sum(weights),
        )
        assert not counts[chances == 0].any()
        assert chisquare(counts[chances > 0], chances[chances > 0] * len(cards)).pvalue > 1e-4
    # Two face-down cards pair as often as two draws do.
    unseen, used = np.array(view.unseen), not view.rules.endless
    chance = (unseen * (unseen - used)).sum() / (unseen.sum() * (unseen.sum() - used))
    assert (cards[:, down[0]] == cards[:, down[1]]).mean() == pytest.approx(chance, abs=0.008)
    neighbours = np.zeros((13, 13))
    np.add.at(neighbours, (cards[::2, 13], cards[1::2, 13]), 1)
    some = neighbours.any(axis=0)
    assert chi2_contingency(neighbours[some][:, some]).pvalue > 1e-4


def test_the_hidden_cards_follow_the_seed_and_not_the_real_ones():
    real = BatchEnv(3, 0)
    real.reset()
    list(played(real, 13))
    twin = real.select([0, 1, 2])
    deck = twin._tables.hidden["deck"]
    deck[:, :12], deck[:, 30:52] = deck[:, :12][:, ::-1].copy(), deck[:, 30:52][:, ::-1].copy()
    assert not np.array_equal(hidden_cards(real), hidden_cards(twin))
    first, second, other = (
        BatchEnv.from_decisions(batch.decisions(), 5, seed)
        for batch, seed in ((real, 0), (twin, 0), (real, 1))
    )
    assert first._tables.hidden.tobytes() == second._tables.hidden.tobytes()
    assert not np.array_equal(hidden_cards(first), hidden_cards(other))
    assert np.array_equal(first.decisions().observe(), real.decisions().observe().repeat(5, axis=0))


@pytest.mark.parametrize("seed", range(6))
def test_selected_tables_go_on_as_their_originals_do(seed):
    rules, index = replace(random_rules(seed), max_turns=9), [4, 0, 4, 2]
    real = BatchEnv(
        5, seed, rules=rules, remove_luck=True, observation="raw", record=True, copy=False
    )
    real.reset()
    list(played(real, 20))
    copies, rng = real.select(index), np.random.default_rng(0)
    for _ in range(150):
        actions = legal_choices(real.decisions().action_masks(), rng)
        ours = copies.step(actions[index])
        for mine, theirs in zip(ours, real.step(actions), strict=True):
            np.testing.assert_array_equal(mine, theirs[index])
    assert len(copies) == 4 and copies.record(2) == real.record(4)


def test_bad_arguments_are_named():
    batch = BatchEnv(2, 0)
    with pytest.raises(RuntimeError, match="reset"):
        batch.select([0])
    batch.reset()
    for index in ([], [2], [-1], [0.0], [True, False], [[0]], 0):
        with pytest.raises(ValueError, match=r"index|table"):
            batch.select(index)
    env = new_game(0, num_rounds=1)
    list(random_moves(env, 0))
    for arguments, words in (
        ({"decisions": batch}, "must be a golf_env.Decisions"),
        ({"decisions": Decisions.of(env.view("player_0"))}, "no game that is over"),
        ({"copies": 0}, "copies must be"),
        ({"copies": 2**24}, "copies must be"),
        ({"record": True}, "no history"),
        ({"jokers": 2}, "not both"),
    ):
        with pytest.raises((TypeError, ValueError), match=words):
            BatchEnv.from_decisions(**{"decisions": batch.decisions()} | arguments)
