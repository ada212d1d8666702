from dataclasses import replace

import numpy as np
import pytest
from positions import OPENING, mover, new_game, position, random_moves

from golf_env import Phase, golf_v0, render_ansi

TABLE = "K 9 A 3 9 Q  5 J 2 5 Q 2  4  8"
OTHER_SECRETS = "K 9 7 7 6 6  5 J 3 3 10 10  4  A"


def test_the_text_shows_the_grids_the_piles_and_whose_turn_it_is():
    assert position(TABLE, [*OPENING, 1], render_mode="ansi", num_rounds=3).render() == (
        "Round 1 of 3           stock: 39 cards   discard: [  ]   in hand: [ 4]\n"
        "\n"
        "> player_0           player_1\n"
        "  [ K] [ 9] [ ?]     [ 5] [ J] [ ?]\n"
        "  [ ?] [ ?] [ ?]     [ ?] [ ?] [ ?]\n"
        "                     dealer\n"
        "\n"
        "  score card         total\n"
        "  player_0               0\n"
        "  player_1               0\n"
        "\n"
        "player_0 to place the card from the discard pile"
    )


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize("reveal", [False, True])
def test_hidden_cards_show_only_when_told_to(mode, reveal):
    one, other = (
        position(cards, [*OPENING, 0], render_mode=mode, reveal=reveal).render()
        for cards in (TABLE, OTHER_SECRETS)
    )
    assert np.array_equal(one, other) != reveal


def test_revealed_cards_stand_in_round_brackets():
    text = position(TABLE, [*OPENING, 0], render_mode="ansi", reveal=True).render()
    assert "[ K] [ 9] ( A)" in text
    assert "in hand: ( 8)" in text


def test_a_seat_sees_its_own_stock_card():
    assert "in hand: [ 8]" in render_ansi(mover(position(TABLE, [*OPENING, 0])))


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("cards", [6, 9])
def test_every_table_fits_80_ascii_columns_and_keeps_its_picture_size(players, cards):
    rules = {"num_players": players, "cards": cards, "jokers": 8, "joker_value": -100}
    env = new_game(0, render_mode="rgb_array", num_rounds=11, max_turns=2, **rules)
    shape = env.render().shape
    for _ in random_moves(env, 0):
        text = render_ansi(mover(env), names=["a name that is much too long"] * players)
        assert text.isascii()
        assert max(map(len, text.splitlines())) < 80
    picture = env.render()
    assert (picture.shape, picture.dtype, shape[2]) == (shape, np.uint8, 3)


def test_human_mode_prints_each_position(capsys):
    env = position(TABLE, OPENING, render_mode="human")
    assert capsys.readouterr().out.count("Round 1 of 9") == 1 + len(OPENING)
    assert env.render() is None


def test_names_cannot_steer_the_terminal():
    assert "\x1b" not in render_ansi(mover(new_game(0)), names=["\x1b[2J", "b"])


def test_an_unknown_mode_is_named():
    with pytest.raises(ValueError, match=r"render_mode .* rgb_array"):
        golf_v0.env(render_mode="rgb")


@pytest.mark.parametrize("door", [render_ansi, golf_v0.observe, golf_v0.from_view])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("phase", Phase.OVER),
        ("phase", 9),
        ("to_move", None),
        ("to_move", -1),
        ("held", 14),
        ("discards", (-2,)),
        ("grids", ((0,) * 6,)),
        ("grids", ((0,) * 6,) * 2),
        ("stock_size", 0),
        ("totals", (0,)),
        ("round_scores", ((1,),)),
    ],
)
def test_an_edited_view_is_refused_by_the_name_of_the_field(door, field, value):
    with pytest.raises(ValueError, match=field):
        door(replace(mover(position(TABLE, OPENING)), **{field: value}))


def test_a_phase_that_is_a_plain_number_still_hides_the_held_card():
    view = mover(position(TABLE, [*OPENING, 0]))
    assert "in hand: [ ?]" in render_ansi(replace(view, phase=int(view.phase)), show_held=False)
