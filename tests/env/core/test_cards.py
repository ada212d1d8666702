import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from golf_env import DOWN, Rules, format_cards, parse_cards, score, view_of_table


def test_every_name_has_its_rank():
    assert parse_cards("A 2 3 4 5 6 7 8 9 10 J Q K * ?") == (*range(14), DOWN)


def test_case_separators_and_t_for_ten_make_no_difference():
    assert parse_cards("a,t / q\tk") == parse_cards(["A", "10", " Q ", "K"]) == (0, 9, 11, 12)


@given(st.lists(st.integers(DOWN, 13)))
def test_formatted_cards_read_back(ranks):
    assert parse_cards(format_cards(ranks)) == tuple(ranks)


@given(
    st.text()
    | st.text("AKQJT1029*? /,")
    | st.lists(st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2))
    | st.binary()
    | st.integers()
)
def test_anything_is_read_as_ranks_or_refused_by_naming_a_card(cards):
    try:
        ranks = parse_cards(cards)
    except (TypeError, ValueError) as error:
        assert "card" in str(error)
    else:
        assert all(type(rank) is int and DOWN <= rank <= 13 for rank in ranks)


def test_a_number_among_names_is_refused_as_it_would_be_the_next_card():
    with pytest.raises(TypeError, match="the number 9 is the card 10; write every card as a name"):
        score(["K", 9, "A", "K", 5, "A"])
    assert parse_cards(["K", DOWN]) == (12, DOWN)


def test_an_unknown_card_is_named_with_its_place():
    with pytest.raises(ValueError, match="card 3 is '11'"):
        parse_cards("A 2 11")


@pytest.mark.parametrize(
    "grid",
    [
        "K K / 9 5 / A A",
        "K K 9 5 / A A",
        "K / K 9 5 A A",
        "K K\n9 5\nA A",
        "K,K\r\n9,5\r\nA,A",
        "K/K\n9/5\nA/A",
        "K K, 9 5, A A",
        ["K K", "9 5", "A A"],
        [["K", "K"], ["9", "5"], ["A", "A"]],
        np.array([[12, 12], [8, 4], [0, 0]]),
    ],
)
def test_rows_of_other_than_three_cards_are_refused_wherever_a_grid_is_typed(grid):
    with pytest.raises(ValueError, match="rows have three cards, but row 1 has"):
        score(grid)
    with pytest.raises(ValueError, match="grid 2: rows have three cards"):
        view_of_table(Rules(final_turn=True), ["2 3 ? / ? ? ?", grid], "4")


@pytest.mark.parametrize(
    "grid",
    [
        "K 9 A K 5 A",
        "K 9 A/K 5 A/",
        "\n K 9 A /\r\n K 5 A\n",
        "K, 9, A, K, 5, A",
        "K,9,A K,5,A",
        "K 9 A, K 5 A",
        "K/9/A/K/5/A",
        "K/9/A\nK/5/A",
        "K\u26609\u2665A\u2663 / KS 5h ace",
        ["K", "9", " A ", "K", "5", "A"],
        ["K 9 A", "K 5 A"],
        np.array([[12, 8, 0], [12, 4, 0]]),
    ],
)
def test_a_grid_is_read_however_its_rows_are_marked(grid):
    view = view_of_table(Rules(final_turn=True), ["2 3 ? / ? ? ?", grid], "4")
    assert (view.grids[1], score(grid)) == ((12, 8, 0, 12, 4, 0), 14)
