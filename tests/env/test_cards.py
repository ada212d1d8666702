import pytest
from hypothesis import given
from hypothesis import strategies as st

from golf_env import DOWN, format_cards, parse_cards


def test_every_name_has_its_rank():
    assert parse_cards("A 2 3 4 5 6 7 8 9 10 J Q K * ?") == (*range(14), DOWN)


def test_case_separators_and_t_for_ten_make_no_difference():
    assert parse_cards("a,t / q\tk") == parse_cards(["A", 9, " Q ", "K"]) == (0, 9, 11, 12)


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


def test_an_unknown_card_is_named_with_its_place():
    with pytest.raises(ValueError, match="card 3 is '11'"):
        parse_cards("A 2 11")
