"""Language models' replies as moves."""

import tracemalloc

import pytest
from positions import OPENING, mover, position
from referee import DISCARD, DRAW, SLOT, TAKE

from golf_env import parse_reply, prompt

DEAL = "K 9 A / 3 9 Q   5 J 2 / 5 Q 2   4   7"
PLACE_3 = SLOT + 2


@pytest.fixture(scope="module")
def choosing_a_pile():
    return mover(position(DEAL, OPENING))


@pytest.fixture(scope="module")
def holding_a_card():
    return mover(position(DEAL, [*OPENING, DRAW]))


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("[take a card from the stock]", DRAW),
        ("[take from stock]", DRAW),
        ("[take the top card of the deck]", DRAW),
        ("[draw from the deck]", DRAW),
        ("[Take from the draw pile]", DRAW),
        ("[draw a card]", DRAW),
        ("[take the discard]", TAKE),
        ("[take the top discard]", TAKE),
        ("[draw from the discard pile]", TAKE),
        ("[take the 4 from the discard pile]", TAKE),
        ("[take the 4]", TAKE),
        ("[draw], as I do not want the discard.", DRAW),
        ("[take] is better than a blind draw.", TAKE),
        ("[take], rather than draw.", TAKE),
        ("[draw the 4]", None),
        ("[take a new card]", None),
        ("[draw/take]", None),
        ("[take/draw]", None),
        ("[draw, discard]", None),
        ("[don't draw]", None),
        ("My options: [draw] [take]", None),
    ],
)
def test_a_reply_gets_the_pile_that_it_names(choosing_a_pile, reply, action):
    assert parse_reply(reply, choosing_a_pile) == action


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("A seven is poor [1], so I will not keep it.\n\n[discard]", DISCARD),
        ("**[Place 3]**", PLACE_3),
        ("```\n[ PLACE\t 3 ]\n```", PLACE_3),
        ("[**place** `3`]", PLACE_3),
        (r"$\boxed{\[place 3\]}$", PLACE_3),
        ("[[place slot 3]]", PLACE_3),
        ("[place 3.]", PLACE_3),
        ("[place on slot 3]", PLACE_3),
        ("[place the 7 in slot 3]", PLACE_3),
        ('{"move": "place 3"}', PLACE_3),
        ("[place3], and not the [discarded] one", PLACE_3),
        ("[discard]... actually [place it in slot: 3]", PLACE_3),
        ("[place 1]... no, wait: [place 6].", SLOT + 5),
        ('{"why": "a nine is worse", "move": "[place 3]"}', PLACE_3),
        ("[discard if you like]", None),
        ("[place 7]", None),
        ("[draw]", None),
        ("[place -1]", None),
        ("[place]", None),
        ("[place the 3]", None),  # That is a card, and no slot.
        ("[flip 3]", None),
        ("[place 0]", None),
        ("[place 1.5]", None),
        ("place 3", None),
        ("[place 3", None),
        ("", None),
    ],
)
def test_replies_are_read_as_models_write_them(holding_a_card, reply, action):
    assert parse_reply(reply, holding_a_card) == action


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("[place 3], because a seven is better than a nine.", PLACE_3),
        ("[place 3]. Yes, [place 3] it is, I think.", PLACE_3),
        ("[place 3], and next turn I will [draw]", PLACE_3),
        ("[place 3], because [discard] would waste it", None),
        ("[place 3]. To [discard] would waste it.", None),
        ("[place 3] or [discard]", None),
        ("[place 3] gains 1.5 points on [discard].", None),
        ("[discard] is poor, so [place 3]", None),
        ("[discard] is poor. So I play [place 3].", PLACE_3),
        ("[place 3] or [discard]?\n\n**[Move: place 3]**\n", PLACE_3),
        (r"[discard] is poor. $\boxed{\text{Place 3}}$", PLACE_3),
        ("[discard] is poor\n<answer>[place 3]</answer>", PLACE_3),
        ("[discard] is poor. [place 3] <think>Done.</think>", PLACE_3),
        ("[discard] is poor. [place 3] is good.", None),
        ("[discard] is poor. [place 1] or [place 3].", None),
    ],
)
def test_a_move_counts_if_it_is_the_only_one_or_ends_the_reply_alone(holding_a_card, reply, action):
    assert parse_reply(reply, holding_a_card) == action


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("[place 3] is better than [discard]", PLACE_3),
        ("[place 3], and not **[discard]**", PLACE_3),
        ("[place 3]. Do not [[discard]].", PLACE_3),
        ("I won't [discard]", None),
        ("[discard]? No, not [discard].", None),
    ],
)
def test_a_move_after_not_is_left_out(holding_a_card, reply, action):
    assert parse_reply(reply, holding_a_card) == action


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("<think>[discard] would be a blunder, and", None),
        ("<think>[discard]</think>", None),
        ("[discard] perhaps.</think> I cannot say.", None),
        ("<think>Hm.</think>[discard] <THINK>No, wait", None),
        ("<think>[discard]?</think>[place 3]", PLACE_3),
        ("[discard]?</think>[place 3]", PLACE_3),
        ("[place 3] <thinking>or [discard], or place 1</thinking>", PLACE_3),
    ],
)
def test_a_move_in_the_reasoning_does_not_count(holding_a_card, reply, action):
    assert parse_reply(reply, holding_a_card) == action


def test_no_part_of_the_prompt_is_a_move_but_what_follows_it_is(holding_a_card):
    text = prompt(holding_a_card)
    assert not any(
        parse_reply(text[:end], holding_a_card) is not None for end in range(len(text) + 1)
    )
    for gap in "", " ", "\n":
        assert parse_reply(f"{text}{gap}[place 3]", holding_a_card) == PLACE_3


@pytest.mark.parametrize(
    "piece", ["[", "[ ", "[place ", "[place 1", "{draw", " ", "9", "\x1b[\ud800", "<think"]
)
def test_a_huge_reply_is_read_too(choosing_a_pile, piece):
    junk = "[place " + piece * 100_000
    assert parse_reply(junk, choosing_a_pile) is None
    assert parse_reply(junk + "[take]", choosing_a_pile) == TAKE


@pytest.mark.parametrize(("piece", "end"), [("[draw]", ""), ("draw ", "]")])
def test_a_huge_reply_takes_no_more_memory(choosing_a_pile, piece, end):
    reply = "[" + piece * 40_000 + end
    parse_reply("[draw]", choosing_a_pile)
    tracemalloc.start()
    try:
        parse_reply(reply, choosing_a_pile)
        assert tracemalloc.get_traced_memory()[1] < len(reply) / 20
    finally:
        tracemalloc.stop()
