"""Intervals for agents that seldom play differently."""

import numpy as np
import pytest
from players import Careless

from golf_agents import compare, evaluate, tournament
from golf_agents.statistics import Moments, gap_estimate, mean_estimate
from golf_env import Rules


@pytest.mark.parametrize("share", [0.001, 0.005, 0.02, 0.1, 0.4])
def test_intervals_cover_however_few_deals_differ(share):
    rng, shape = np.random.default_rng(0), (400, 1000)
    matches = Moments.of(-rng.exponential(6, shape) * (rng.random(shape) < share))
    intervals = [gap_estimate(matches[number], Rules()) for number in range(shape[1])]
    assert np.mean([low <= -6 * share <= high for _, low, high in intervals]) >= 0.93


def test_an_interval_is_students_unless_most_deals_tie():
    moments = Moments.of([0, 0, 3, -1, 0, 5])
    assert gap_estimate(moments, Rules()) == mean_estimate(moments)


def test_deals_that_happen_to_agree_leave_an_interval_its_width():
    assert gap_estimate(Moments.of([1.5, 1.5]), Rules()).half_width > 1


@pytest.mark.parametrize(
    ("measure", "rows"), [(evaluate, "agents"), (compare, "differences"), (tournament, "pairings")]
)
def test_agents_that_have_not_differed_yet_play_on_to_the_precision(measure, rows, monkeypatch):
    monkeypatch.setattr("golf_agents.evaluation.ratings._RESAMPLES", 49)
    result = measure([Careless(1e-9), "greedy"], precision=0.4, luck=True, num_rounds=1)
    row = getattr(result, rows)[0]
    assert result.setup.deals > 200 and result.summary().startswith("No clear winner")
    for margin in (row.margin, row.adjusted_margin):
        assert margin.value == pytest.approx(0, abs=1e-6) and 0.1 < margin.half_width <= 0.4
