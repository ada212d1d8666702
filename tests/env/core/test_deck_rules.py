"""The rules `ranks`, `card_values` and `endless`. The referee checks their play."""

import copy
import json
import pickle
import random
from dataclasses import asdict, replace

import numpy as np
import pytest
from positions import OPENING, PASS, finished_game, mover, new_game, play
from scipy.stats import chi2_contingency, chisquare

from golf_env import Record, RecordError, Rules, golf_v0, render_ansi, score, view_of_table
from golf_env.core import rules_in_words

SHORT = Rules(endless=True, ranks="A 2 5 8 10 K")


@pytest.mark.parametrize(
    "ranks",
    ["k, t/8\N{BLACK SPADE SUIT} 5h 2 ace", [12, 9, 7, 4, 1, 0], [*"A258TK"]],
)
def test_ranks_are_read_as_cards_are_and_get_one_spelling(ranks):
    assert Rules(endless=True, ranks=ranks) == SHORT and SHORT.ranks == "A 2 5 8 10 K"


@pytest.mark.parametrize("kind", [list, tuple, np.array, iter])
def test_numbers_that_could_be_the_names_of_cards_are_refused_with_both_spellings(kind):
    with pytest.raises(ValueError, match=r'ranks: write "2 5 10" .* or "3 6 J"'):
        Rules(endless=True, ranks=kind([2, 5, 10]))


@pytest.mark.parametrize("text", ["3:-5,K:10", "3: -5, k: +10", "{3:-5,K:10}", "3=-5 K=10"])
def test_card_values_are_read_as_people_type_them(text):
    assert Rules(card_values=text).card_values == {"3": -5, "K": 10}


def test_a_float_that_is_a_whole_number_is_that_integer():
    rules = Rules(max_turns=1e3, cards=9.0, card_values={"3": -5.0})
    assert repr(rules) == repr(Rules(max_turns=1000, cards=9, card_values={"3": -5}))


def test_card_values_are_a_value_like_any_other_rule():
    given = {"k": np.int8(10), "3": -5, "A": 1}
    rules = Rules(card_values=given)
    given["3"] = 0
    assert rules.card_values == {"3": -5, "K": 10}
    twins = [
        Rules(card_values="K:10 3:-5"),
        pickle.loads(pickle.dumps(rules)),
        copy.deepcopy(rules),
    ]
    assert {rules, *twins, Rules(**json.loads(json.dumps(asdict(rules))))} == {rules}
    assert score("3 K 3 / 4 2 3", rules) == -1 + 8 + 0
    with pytest.raises(TypeError, match="cannot be changed"):
        rules.card_values["3"] = 0


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"ranks": "A 2 X 5 6"}, "ranks: card 3 is 'X'"),
        ({"ranks": "A 2 T 5 10"}, "ranks: 10 is given twice"),
        ({"ranks": "A 2 3 4 ?"}, "ranks: a face-down card"),
        ({"ranks": "A 2 3 4 *", "jokers": 2}, "ranks: a joker .* jokers"),
        ({"ranks": "", "endless": True}, "ranks: a deck needs"),
        ({"ranks": ["A", 2, 5, 8]}, "ranks: names and numbers of cards are mixed"),
        ({"ranks": 6}, "ranks: cards must be"),
        ({"ranks": "A 2 3", "jokers": 1}, "ranks leaves a deck of 13 cards, .* need 14"),
        ({"card_values": {"X": 1}}, "card_values: card 1 is 'X'"),
        ({"card_values": {"T": 1, "10": 2}}, "card_values: 10 is given twice"),
        ({"card_values": {"*": 1}}, "card_values: a joker .* joker_value"),
        ({"card_values": {"3": 1.5}}, "card_values: the value of 3 must be an integer"),
        ({"card_values": {"3": True}}, "card_values: the value of 3 must be an integer"),
        ({"card_values": {"3": 101}}, "card_values: the value of 3 must be from -100 to 100"),
        ({"card_values": {3: -5}}, 'card_values: write names .* "3:-5 K:10"'),
        ({"card_values": "3:1.5"}, "card_values: write names and whole points"),
        ({"card_values": "3:1 K"}, "card_values: write names and whole points"),
        ({"endless": 1}, "endless must be true or false"),
    ],
)
def test_a_bad_deck_is_refused_by_the_name_of_its_rule(fields, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Rules(**fields)


def test_a_card_that_the_deck_lacks_is_refused_wherever_cards_are_given():
    view = mover(play(new_game(0, rules=SHORT), OPENING))
    for attempt in (
        lambda: score("A 2 5 / 8 10 9", SHORT),
        lambda: view_of_table(SHORT, ["9 2 ? / ? ? ?", "A 2 ? / ? ? ?"], "K"),
        lambda: golf_v0.observe(replace(view, discards=(8,))),
        lambda: golf_v0.env(rules=SHORT).reset(options={"deals": ["A " * 12 + "9"]}),
    ):
        with pytest.raises(
            ValueError, match="the rank 9, but these rules have ranks='A 2 5 8 10 K'"
        ):
            attempt()


def test_an_endless_deck_gives_each_card_apart_from_all_others():
    rules = replace(SHORT, jokers=2, max_turns=1000, initial_flips=0)
    batch, chances = golf_v0.BatchEnv(4000, 0, rules=rules), np.array(rules.copies) / 26
    batch.reset()
    cards = [batch.decisions().public["pile"][:, 0]]
    for turn in range(40):  # Far more cards than the deck has, and then each grid's first five.
        batch.step(np.zeros(4000, int))
        cards.append(batch.decisions().hands)
        batch.step(np.full(4000, 2 if turn < 30 else 3 + (turn - 30) // 2))
        cards += [batch.decisions().public["pile"][:, 0]] * (turn >= 30)
    cards = np.array(cards).astype(np.int64)
    counts = np.bincount(cards.ravel(), minlength=14)
    assert not counts[chances == 0].any()
    assert chisquare(counts[chances > 0], chances[chances > 0] * cards.size).pvalue > 0.001
    for lag in range(1, 25):
        pairs = np.bincount((cards[:-lag] * 14 + cards[lag:]).ravel(), minlength=196).reshape(
            14, 14
        )
        assert chi2_contingency(pairs[chances > 0][:, chances > 0]).pvalue > 0.001 / 24
    # Without replacement, the count of one rank in a round would vary far less than this.
    assert (cards == 0).sum(axis=0).var() == pytest.approx(len(cards) * 4 / 26 * 22 / 26, rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_nothing_tells_of_a_hidden_card_of_an_endless_deck(seed):
    rng, games = random.Random(seed), []
    for _ in range(2):
        hidden = [rng.choice(SHORT.ranks.split()) for _ in range(17)]
        deal = ["A", "2", *hidden[:4], "5", "8", *hidden[4:8], "K", "10", *hidden[8:]]
        games.append(env := golf_v0.env(rules=SHORT, render_mode="ansi"))
        env.reset(seed=rng.randrange(99), options={"dealer": 1, "deals": [deal]})
    for action in [*OPENING, *PASS, 0]:  # Seat 1 ends with a stock card, which seat 0 has not seen.
        first, second = (play(env, [action]) for env in games)
        assert (
            first.view("player_0") == second.view("player_0") and first.render() == second.render()
        )
        np.testing.assert_equal(first.observe("player_0"), second.observe("player_0"))
    assert first.state().tolist() != second.state().tolist()


def test_the_critics_state_has_the_cards_that_an_endless_stock_then_gives():
    env = play(new_game(3, rules=SHORT), OPENING + PASS)
    coming = env.state()[-8 * 13 :].reshape(8, 13).argmax(axis=1)
    assert [mover(play(env, PASS)).discards for _ in coming] == [(card,) for card in coming]


def test_a_record_of_an_endless_deck_must_have_every_card_that_is_drawn():
    fields = json.loads(finished_game(1, rules=replace(SHORT, num_rounds=1)).record().to_json())
    cards = fields["rounds"][0]["deck"].split()
    fields["rounds"][0]["deck"] = " ".join(cards[:-8])
    assert Record.from_json(json.dumps(fields)).totals == tuple(fields["totals"])
    fields["rounds"][0]["deck"] = " ".join(cards[:-9])
    with pytest.raises(RecordError, match="deck has no card left to draw"):
        Record.from_json(json.dumps(fields))


def test_a_person_is_told_of_the_deck():
    rules = replace(SHORT, card_values={"5": -5})
    view = view_of_table(rules, ["K K K / K K ?", "A 2 ? / ? ? ?"], "K", seen="K K")
    assert "stock: endless " in render_ansi(view) and view.unseen == rules.copies
    words = " ".join(rules_in_words(rules))
    assert "only A 2 5 8 10 K" in words and "5 is worth -5" in words and "endless" in words
