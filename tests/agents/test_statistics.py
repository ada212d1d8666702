import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from players import Careless
from scipy import stats

from golf_agents.statistics import Moments, deals_needed, mean_estimate, share_estimate

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# No champion knows these rules, so luck is measured by expected scores, which is quick.
QUICK = {"num_rounds": 1, "final_turn": True, "card_values": {"Q": 14}}


def test_running_sums_give_students_interval():
    sample = np.random.default_rng(0).normal(3, 2, 25)
    estimate = mean_estimate(Moments.of(sample[:7]) + Moments.of(sample[7:]))
    interval = stats.ttest_1samp(sample, 0).confidence_interval()
    assert estimate == pytest.approx((sample.mean(), *interval))


def test_one_deal_says_nothing_of_the_spread():
    assert mean_estimate(Moments.of([4.0])) == (4, -math.inf, math.inf)


@pytest.mark.parametrize("deals", [1, 10, 1000])
def test_an_agent_that_never_loses_gets_about_the_binomial_interval(deals):
    exact = stats.binomtest(deals + 1, deals + 1).proportion_ci()
    assert share_estimate(Moments.of(np.ones(deals))) == pytest.approx((1, exact.low, 1))
    assert share_estimate(Moments.of(np.zeros(deals))) == pytest.approx((0, 0, 1 - exact.low))


@pytest.mark.parametrize("chance", [0.5, 0.9, 0.99])
def test_intervals_of_shares_cover_even_near_the_edge(chance):
    matches = np.random.default_rng(0).binomial(2, chance, (1000, 25)) / 2
    intervals = [share_estimate(Moments.of(match)) for match in matches]
    assert np.mean([low <= chance <= high for _, low, high in intervals]) >= 0.93


def test_the_stopping_rule_distrusts_a_narrow_interval_from_few_deals():
    assert deals_needed(50, 0.0, 1.0) == 200
    assert deals_needed(200, 1.0, 1.0) == 200
    assert 200 < deals_needed(200, 1.001, 1.0) < deals_needed(200, math.inf, 1.0) == 800


def test_intervals_of_small_matches_cover_the_value_of_a_long_run():
    coverage = runpy.run_path(str(BENCHMARKS / "calibration.py"))["coverage"]
    covered = coverage([Careless(0.3), "greedy"], matches=1000, deals=20, **QUICK)
    assert len(covered) == 6
    for label, share in covered.items():
        assert 0.93 <= share <= (1 if label == "win_rate" or "precision" in label else 0.97), label


def test_the_variance_benchmark_finds_that_removing_luck_saves_games():
    variances = runpy.run_path(str(BENCHMARKS / "variance.py"))["variances"]
    found = variances(Careless(0.05), deals=300, **QUICK)
    independent, duplicate, adjusted = (variance for variance, _ in found.values())
    assert independent > duplicate > adjusted > 0
