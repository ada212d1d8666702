import pytest
from players import Careless

from golf_agents import compare, evaluate

# No champion knows these rules, so luck is measured by expected scores, which is quick.
QUICK = {"num_rounds": 1, "final_turn": True, "card_values": {"Q": 14}}


def test_each_agent_meets_the_same_opponent_on_the_same_deals_as_in_a_match_of_its_own():
    agents = [Careless(), "random"]
    comparison = compare(agents, "greedy", 60, seed=3, **QUICK)
    alone = [evaluate([agent, "greedy"], 60, seed=3, **QUICK).agents[0] for agent in agents]
    assert (list(comparison.agents), comparison.against) == (alone, ("greedy-v0",))


def test_a_difference_is_paired_deal_by_deal():
    result = compare(["greedy", Careless(0.02), "greedy"], "greedy", 400, num_players=3, **QUICK)
    first, second, _ = result.agents
    close, twins, _ = result.differences
    assert (close.first, close.second) == (first.name, second.name)
    for key in ("win_rate", "score", "margin", "adjusted_margin"):
        gap = getattr(first, key).value - getattr(second, key).value
        assert getattr(close, key).value == pytest.approx(gap, abs=1e-5)
    assert close.score.half_width < first.score.half_width
    assert twins.margin.value == twins.score.value == 0
    assert result.against == ("greedy-v0",) * 2


def test_a_list_of_opponents_sets_the_size_of_the_table():
    result = compare(["greedy"], ["random", "greedy", "random"], 1, **QUICK)
    assert (result.setup.rules.num_players, result.games, result.differences) == (4, 12, ())


def test_precision_covers_the_differences_too():
    result = compare([Careless(0.1), Careless(0.5)], precision=1, luck=False, **QUICK)
    assert result.setup.stopped == "precision"
    assert all(row.margin.half_width <= 1 for row in (*result.agents, *result.differences))
