"""Views as prompts, and replies as moves."""

import hashlib
from dataclasses import replace

import prompt_reader
import pytest
from positions import OPENING, mover, new_game, position, random_moves, views
from referee import DISCARD, DRAW, random_rules

from golf_agents import load
from golf_env import (
    PROMPT_VERSION,
    IllegalAction,
    Rules,
    format_reply,
    golf_v0,
    parse_reply,
    prompt,
)

DEAL = "K 9 A / 3 9 Q   5 J 2 / 5 Q 2   4   7"


def short_rules(seed):
    rules = random_rules(seed)
    return replace(rules, num_rounds=min(rules.num_rounds, 2), max_turns=min(rules.max_turns, 20))


def all_views(seed, rules):
    env = new_game(seed, rules=rules)
    return [view for _ in random_moves(env, seed) for view in views(env)] + views(env)


@pytest.mark.parametrize("seed", range(18))
def test_moves_survive_the_round_trip_and_a_prompt_is_its_view(seed):
    seen = all_views(seed, short_rules(seed))
    assert len({prompt(view) for view in seen}) == len(set(seen))
    for view in seen[::7]:
        replies = [format_reply(action, view) for action in view.legal_actions]
        assert tuple(parse_reply(reply, view) for reply in replies) == view.legal_actions
        assert prompt(view).endswith(" ".join(replies)) and prompt(view).isascii()
        other_cards = golf_v0.from_view(view, seed)
        assert prompt(other_cards.view(f"player_{view.seat}")) == prompt(view)


def test_each_rule_and_each_field_of_a_view_shows_in_the_prompt():
    base = Rules(jokers=1, initial_flips=2, decks=1)
    changes = {
        "num_players": 3,
        "num_rounds": 2,
        "max_turns": 9,
        "cards": 9,
        "decks": 2,
        "jokers": 2,
    }
    changes |= {"joker_value": 0, "initial_flips": 1, "final_turn": True, "flip_on_discard": True}
    changes |= {
        "replace_face_up": False,
        "ranks": "A 2 3 4",
        "card_values": {"3": 0},
        "endless": True,
        "flip_as_turn": True,
    }
    assert changes.keys() == vars(base).keys()
    tables = [base, *(replace(base, **{name: value}) for name, value in changes.items())]
    told = {prompt(mover(new_game(0, rules=rules))).partition("\n\n")[0] for rules in tables[2:]}
    assert len(told | {prompt(mover(new_game(0, rules=base))).partition("\n\n")[0]}) == len(changes)
    view = next(v for v in all_views(0, base) if len(v.round_scores) == 2 and len(v.discards) > 3)
    others = {"dealer": 1 - view.dealer, "turns": 99, "last_grids": view.last_grids[::-1]}
    others |= {"round_scores": view.round_scores[::-1], "totals": (1, 2)}
    others |= {"discards": (*view.discards[-2::-1], view.discards[-1])}
    assert all(prompt(replace(view, **{name: x})) != prompt(view) for name, x in others.items())


def test_games_that_differ_only_in_hidden_cards_have_the_same_prompt():
    deals = DEAL, "K 9 6 / 6 6 6   5 J 8 / 8 8 8   4   10"
    first, second = (views(position(deal, [*OPENING, DRAW])) for deal in deals)
    assert prompt(first[1]) == prompt(second[1]) and prompt(first[0]) != prompt(second[0])


@pytest.mark.parametrize("seed", range(20))
def test_a_player_that_reads_only_the_prompt_plays_as_greedy_does(seed):
    rules, greedy = replace(random_rules(seed), max_turns=30, num_rounds=1), load("greedy")
    on_turn = [view for view in all_views(seed, rules) if view.legal_actions]
    for view in on_turn[:: 3 if rules.cards == 6 else 13]:
        assert parse_reply(prompt_reader.reply(prompt(view)), view) == greedy.act(view)


def test_bad_arguments_are_named():
    view = mover(position(DEAL, OPENING))
    with pytest.raises(IllegalAction, match="a turn begins by drawing"):
        format_reply(DISCARD, view)
    for call in (lambda: prompt(None), lambda: parse_reply(None, view), lambda: parse_reply("", 0)):
        with pytest.raises(TypeError, match="must be a"):
            call()


def test_the_words_of_a_version_never_change():
    tables = Rules(num_rounds=2), Rules(3, 1, 9, 9, jokers=2, final_turn=True, flip_on_discard=True)
    tables += (Rules(2, 1, replace_face_up=False, ranks="A 2", card_values={"2": 5}, endless=True),)
    text = "".join(prompt(view) for rules in tables for view in all_views(2, rules))
    assert "Reshuffled" in text
    assert (PROMPT_VERSION, hashlib.sha256(text.encode()).hexdigest()[:16]) == (
        0,
        "5ebc65bafe962a7b",
    )


def test_a_flip_as_the_turn_and_an_optional_flip_are_explained_and_offered():
    rules = {"flip_as_turn": True, "flip_on_discard": "optional"}
    drawing = mover(position(DEAL, OPENING, **rules))
    assert "as your whole turn" in prompt(drawing) and "may then turn up" in prompt(drawing)
    assert prompt(drawing).endswith("[draw] [take] [flip 3] [flip 4] [flip 5] [flip 6]")
    flipping = mover(position(DEAL, [*OPENING, DRAW, DISCARD], **rules))
    assert prompt(flipping).endswith(": [pass] [flip 3] [flip 4] [flip 5] [flip 6]")
    replies = "[Pass]", "[no flip]", "[decline the flip]", "[discard]"
    assert [parse_reply(reply, flipping) for reply in replies] == [2, 2, 2, None]
    assert parse_reply("[pass]", mover(position(DEAL, [*OPENING, DRAW], **rules))) is None
