"""Intervals over training seeds and deals, on made-up figures whose true values are known."""

import math

import numpy as np
import pytest
from scipy import stats

from golf_agents.statistics import Runs, chance_estimate, runs_estimate

DEALS, STUDIES = 50, 1000
# What each adds to the deviation of a run's mean: the first method's seeds, the second's, the luck
# of the deals for all, their luck for one method, and their luck for one run.
REGIMES = {
    "seeds dominate": (1, 1, 0.1, 0.1, 0.1),
    "deals dominate": (0.02, 0.02, 1, 1, 0.3),
    "each run's own luck dominates": (0.02, 0.02, 0.1, 0.1, 1),
    "in between": (1, 1, 0.3, 0.3, 0.4),
    "unequal spreads": (1, 0.2, 0.1, 0.1, 0.2),
}


def coverage(regime, counts, studies=STUDIES, seed=0):
    """Return the share of studies in which each interval holds the true value."""
    *seeds, common, by_method, by_run = regime
    rng, hits = np.random.default_rng(seed), []
    lead = math.hypot(*seeds, by_method, by_method, by_run, by_run)  # one deviation of a run's lead

    def luck(size, columns=1):
        return rng.normal(0, size * DEALS**0.5, (DEALS, columns))

    for _ in range(studies):
        deals = luck(common)
        ours, theirs = (
            mean + rng.normal(0, spread, count) + deals + luck(by_method) + luck(by_run, count)
            for mean, spread, count in zip((lead, 0), seeds, counts, strict=True)
        )
        first, second = Runs.of(ours), Runs.of(theirs)
        middles = Runs.of(ours, interquartile=True), Runs.of(theirs, interquartile=True)
        found = {
            "mean": (runs_estimate(first), lead),
            "interquartile mean": (runs_estimate(middles[0]), lead),
            "difference": (runs_estimate(first, second), lead),
            "difference of interquartile means": (runs_estimate(*middles), lead),
            "chance": (chance_estimate(first, second), 0.5 + math.erf(0.5**0.5) / 2),
        }
        hits.append([low <= truth <= high for (_, low, high), truth in found.values()])
    return dict(zip(found, np.mean(hits, axis=0), strict=True))


MORE_RUNS = [pytest.param(counts, marks=pytest.mark.slow) for counts in [(5, 5), (10, 10), (3, 10)]]


@pytest.mark.parametrize("counts", [(3, 3), *MORE_RUNS], ids=str)
@pytest.mark.parametrize("regime", REGIMES)
def test_intervals_cover_95_percent_or_more(regime, counts):
    covered = coverage(REGIMES[regime], counts)
    least = 0.93  # three standard errors of a share of 1,000 studies below 95%
    assert {name: share for name, share in covered.items() if share < least} == {}


def without_luck(means):
    return np.tile(means, (DEALS, 1))


def test_without_luck_the_intervals_are_students():
    means = [4.1, 4.7, 4.4, 5.0]
    interval = stats.ttest_1samp(means, 0).confidence_interval()
    assert runs_estimate(Runs.of(without_luck(means))) == pytest.approx((4.55, *interval))


def test_without_luck_a_difference_has_banerjees_interval():
    ours, theirs = [4.1, 4.7, 4.4], [3.0, 3.1, 3.5, 2.8, 3.3]
    halves = [stats.t.ppf(0.975, len(means) - 1) * stats.sem(means) for means in (ours, theirs)]
    found = runs_estimate(Runs.of(without_luck(ours)), Runs.of(without_luck(theirs)))
    assert found.half_width == pytest.approx(math.hypot(*halves))


def test_luck_that_all_runs_share_widens_a_mean_but_not_a_difference():
    luck = np.random.default_rng(0).normal(0, 5, (DEALS, 1))
    ours, theirs = without_luck([4.1, 4.2, 4.3]), without_luck([3.0, 3.1, 3.3])
    assert runs_estimate(Runs.of(ours + luck)).half_width > 1
    assert runs_estimate(Runs.of(ours + luck), Runs.of(theirs + luck)) == pytest.approx(
        runs_estimate(Runs.of(ours), Runs.of(theirs))
    )


def test_the_interquartile_mean_shrugs_off_a_run_that_collapsed():
    means = [4.0, 4.1, 4.2, 4.3, -30.0]
    found = runs_estimate(Runs.of(without_luck(means), interquartile=True))
    assert found.value == pytest.approx(stats.trim_mean(means, 0.25)) and found.half_width < 1


@pytest.mark.parametrize("shape", [(DEALS, 1), (1, 3)])
def test_one_run_or_one_deal_gives_no_bounds(shape):
    rng = np.random.default_rng(0)
    few, more = Runs.of(rng.normal(size=shape)), Runs.of(rng.normal(size=(shape[0], 4)))
    for found in (runs_estimate(few), runs_estimate(more, few), chance_estimate(more, few)):
        assert found[1:] == (-math.inf, math.inf)


def test_the_chance_is_above_a_half_just_when_the_difference_is_above_0():
    rng = np.random.default_rng(0)
    ours, theirs = (rng.normal(size=(DEALS, n)) + rng.normal(size=(DEALS, 1)) for n in (3, 5))
    edge = runs_estimate(Runs.of(ours), Runs.of(theirs)).low
    first, second = Runs.of(ours - edge), Runs.of(theirs)
    value, low, high = chance_estimate(first, second)
    assert low == pytest.approx(0.5, abs=0.005)
    assert chance_estimate(second, first) == pytest.approx((1 - value, 1 - high, 1 - low))
