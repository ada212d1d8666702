import pytest
from hypothesis import given
from hypothesis import strategies as st
from positions import cases
from referee import grid_score

from golf_env import Rules, parse_cards, score


@pytest.mark.parametrize("case", cases("scores"), ids=lambda case: case["name"])
def test_known_grids(case):
    rules = Rules(**case["rules"])
    assert score(case["grid"], rules) == score(parse_cards(case["grid"]), rules) == case["score"]


def test_jack_over_queen_is_no_pair_although_both_are_worth_ten():
    assert score("J K K / Q K K") == 20
    assert score("J K K / J K K") == 0


@given(st.sampled_from([6, 9]), st.integers(-100, 100), st.data())
def test_any_grid_scores_what_the_referee_counts(cards, joker_value, data):
    rules = Rules(cards=cards, jokers=8, joker_value=joker_value)
    few_ranks = data.draw(st.lists(st.integers(0, 13), min_size=1, max_size=5))
    grid = data.draw(st.lists(st.sampled_from(few_ranks), min_size=cards, max_size=cards))
    assert score(grid, rules) == grid_score(grid, rules)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("A 2 3", "3 cards"),
        ("A 2 3 / 4 ? 6", "face-down card in slot 4"),
        ("A 2 3 / 4 * 6", "jokers=0"),
        ([0, 1, 2, 3, 4, 14], "card 6"),
    ],
)
def test_a_grid_that_cannot_be_scored_is_refused(grid, message):
    with pytest.raises(ValueError, match=message):
        score(grid)
