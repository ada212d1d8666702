import pytest

from golf_agents import evaluate, load
from golf_agents.play.trial import margins_against
from golf_env import Rules


@pytest.mark.parametrize("players", [2, 3])
def test_a_trial_measures_in_points_what_a_match_does(players):
    rules, judge = Rules(num_players=players, num_rounds=1), "champion:objective=margin"
    trial = margins_against(load("greedy"), load(judge).under(rules), rules, 240)
    match = evaluate(["greedy", *[judge] * (players - 1)], 240, rules=rules)
    assert trial.mean() == pytest.approx(match.agents[0].adjusted_margin.value, abs=0.7)
    assert trial.mean() < -3 and trial.std() < 5
