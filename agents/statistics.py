"""95% intervals: over deals for an agent, and over training seeds and deals for a method.

Those over deals come from running sums, so that long matches need no more memory.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from golf_env import Rules
from golf_env.support import Array

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2

# A stopping rule that looks at a shaky variance stops too often when it is too small.
MIN_DEALS_FOR_PRECISION = 200
# Four would do for rare differences of one size, but cover only 91% where their sizes are skewed.
_IMAGINED_DEALS = 8
_DUST = 1e-5  # Points that are left by rounding.
_MOST_FREEDOM = 1e6
_LEVELS = (np.arange(200) + 0.5) / 200


class Estimate(NamedTuple):
    """A figure and its 95% interval, which is infinite if one deal or run is all there is."""

    value: float
    low: float
    high: float

    @property
    def half_width(self) -> float:
        """The `x` in "value ± x"."""
        return (self.high - self.low) / 2


@dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of a figure, or of an array of figures, over deals.

    `zeros` counts the deals in which the figure was 0.
    """

    count: int = 0
    total: Any = 0.0
    squares: Any = 0.0
    zeros: Any = 0

    @classmethod
    def of(cls, per_deal: Array) -> "Moments":
        """Sum over the first axis."""
        values = np.asarray(per_deal, np.float64)
        zeros = (np.abs(values) < _DUST).sum(axis=0)
        return cls(len(values), values.sum(axis=0), np.square(values).sum(axis=0), zeros)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            self.zeros + other.zeros,
        )

    def __getitem__(self, key: Any) -> "Moments":
        return Moments(self.count, self.total[key], self.squares[key], self.zeros[key])

    @property
    def mean(self) -> float:
        """The mean over deals, without the rounding dust that hides an exact 0."""
        return round(float(self.total / self.count), 12) + 0.0

    @property
    def variance(self) -> float:
        """The unbiased variance between deals."""
        spread = float(self.squares - self.total**2 / self.count)
        return max(spread, 0.0) / (self.count - 1) if self.count > 1 else math.inf


def mean_estimate(moments: Moments) -> Estimate:
    """Return Student's interval."""
    return _students_interval(moments, moments.variance)


def gap_estimate(moments: Moments, rules: Rules) -> Estimate:
    """Return an interval for points a round, which holds even if nearly every deal gives 0."""
    return _students_interval(moments, gap_variance(moments, rules))


def gap_variance(moments: Moments, rules: Rules) -> float:
    """Return the variance between deals, allowing for differences too rare to have been seen.

    Agents that seldom play differently tie on most deals, and the few others say little of the
    variance. So as the share of ties rises from a half to all, imagined deals are added to it. Each
    is as large as the mean of the deals that differed and of one round played by chance.
    """
    if moments.count == 1:
        return math.inf
    ties, squares = int(moments.zeros), float(moments.squares)
    if moments.variance < _DUST**2:  # All deals agree, if not on 0.
        ties, squares = moments.count, 0.0
    imagined = _IMAGINED_DEALS * max(2 * ties / moments.count - 1, 0)
    by_chance = rules.cards * float(np.average(np.square(rules.points), weights=rules.copies))
    square = (squares + by_chance) / (moments.count - ties + 1)
    return moments.variance + imagined * square / (moments.count - 1)


def _students_interval(moments: Moments, variance: float) -> Estimate:
    from scipy.special import stdtrit

    quantile = float(stdtrit(max(moments.count - 1, 1), 1 - _TAIL))
    half = round(quantile * math.sqrt(variance / moments.count), 12)
    return Estimate(moments.mean, moments.mean - half, moments.mean + half)


def share_estimate(moments: Moments) -> Estimate:
    """Return an interval for a share that stays sensible at 0 and 1.

    It is Clopper and Pearson's, for the number of independent games that would be as precise as
    these deals. One imagined deal won and one lost keep that number finite.
    """
    from scipy.special import betaincinv

    padded = moments + Moments(2, 1.0, 1.0)
    games = padded.mean * (1 - padded.mean) * padded.count / padded.variance
    share = min(max(moments.mean, 0.0), 1.0)
    won, lost = share * games, (1 - share) * games
    low = float(betaincinv(won, lost + 1, _TAIL)) if won > 0 else 0.0
    high = float(betaincinv(won + 1, lost, 1 - _TAIL)) if lost > 0 else 1.0
    return Estimate(share, low, high)


def deals_needed(deals: int, half_width: float, precision: float) -> int:
    """Return after how many deals to look at an interval again; `deals` itself means stop.

    The rule sees only the interval's width, never where the interval lies.
    """
    if deals < MIN_DEALS_FOR_PRECISION:
        return MIN_DEALS_FOR_PRECISION
    if half_width <= precision:
        return deals
    return math.ceil(deals * min(4.0, 1.05 * min(half_width / precision, 2.0) ** 2))


class Runs(NamedTuple):
    """A figure of a method, from several training runs that played the same deals.

    The spread between the runs' means holds the seeds and each run's own luck. It misses the luck
    that all runs share, because they had the same cards, so that is measured apart.
    """

    seeds: int
    value: float
    variance: float  # of `value`, as far as the spread between runs shows it
    freedom: float  # the degrees of freedom of `variance`
    by_deal: Array  # the mean over runs
    noise: float  # how much of the variance of `by_deal` is the runs' own luck

    @classmethod
    def of(cls, per_deal: Array, interquartile: bool = False) -> "Runs":
        """Sum up a (deals, runs) array by the mean of its runs, or of their middle half."""
        values = np.asarray(per_deal, np.float64)
        (deals, count), means, by_deal = values.shape, values.mean(axis=0), values.mean(axis=1)
        cut = count // 4 if interquartile else 0
        kept = np.sort(means)[cut : count - cut]
        if count == 1 or deals == 1:
            return cls(count, float(kept.mean()), math.inf, 0, by_deal, 0)
        # Tukey and McLaughlin's variance of a trimmed mean; with nothing cut, it is Student's.
        variance = means.clip(kept[0], kept[-1]).var() * count / (len(kept) * (len(kept) - 1))
        residuals = values - means - by_deal[:, None] + means.mean()
        noise = np.square(residuals).sum() / ((deals - 1) * (count - 1) * count)
        return cls(count, float(kept.mean()), float(variance), len(kept) - 1, by_deal, float(noise))


def unbounded(value: float) -> Estimate:
    """Return a figure that the data put no bounds on."""
    return Estimate(value, -math.inf, math.inf)


def runs_estimate(first: Runs, second: Runs | None = None) -> Estimate:
    """Return a method's figure, or its lead over a second, with an interval over runs and deals."""
    value = first.value - (second.value if second else 0)
    if math.isinf(first.variance + (second.variance if second else 0)):
        return unbounded(value)
    variances, freedoms = _sources(first, second)
    half = _quantile(variances, freedoms) * math.sqrt(variances.sum()) if variances.any() else 0
    return Estimate(value, value - half, value + half)


def chance_estimate(first: Runs, second: Runs) -> Estimate:
    """Return the chance that a new run of one method beats one of another, on as many new deals.

    It takes the runs' figures to be normal, because ranks say next to nothing of three runs. The
    interval leaves out one half just when that of `runs_estimate` leaves out 0.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr

    gap = first.value - second.value
    if math.isinf(first.variance + second.variance):
        return unbounded(math.nan)
    variances, freedoms = _sources(first, second)
    if not variances.any():
        return Estimate(*[float(np.sign(gap) + 1) / 2] * 3)
    single = variances * [first.seeds, second.seeds, 1]  # those of one run's lead over another

    # The chance is that of a normal variable to be under the true gap over the true spread. So this
    # inverts a noncentral t test, where the error and the spread each have their own freedom.
    errors, spreads = _true_errors(variances, freedoms), _true_spreads(single, freedoms)

    def beyond(effect: float, tail: float) -> float:
        return float(ndtr((effect * spreads - gap) / errors).mean() - tail)

    reach = ((abs(gap) + 10 * errors) / spreads).max()
    low, high = (brentq(beyond, -reach, reach, args=(tail,)) for tail in (_TAIL, 1 - _TAIL))
    return Estimate(*(float(ndtr(effect)) for effect in (gap / single.sum() ** 0.5, low, high)))


def _true_spreads(variances: Array, freedoms: Array) -> Array:
    """Return equally likely roots of a true sum of variances, by Graybill and Wang's bounds."""
    factors = np.array([1 / _scaled_chi_squares(freedom, _LEVELS) - 1 for freedom in freedoms])
    gaps = variances[:, None] * factors
    totals = variances.sum() + np.sign(gaps.sum(axis=0)) * np.linalg.norm(gaps, axis=0)
    return np.asarray(totals**0.5)


def _true_errors(variances: Array, freedoms: Array) -> Array:
    """Return equally likely true standard errors, for the t distribution that `_quantile` has."""
    from scipy.special import stdtridf, stdtrit

    quantile, freedom = _quantile(variances, freedoms), _MOST_FREEDOM
    if quantile > stdtrit(freedom, 1 - _TAIL):
        freedom = float(stdtridf(1 - _TAIL, quantile))
    return np.asarray((variances.sum() / _scaled_chi_squares(freedom, _LEVELS)) ** 0.5)


def _sources(first: Runs, second: Runs | None) -> tuple[Array, Array]:
    """Return the variances that each method's runs and the deals add, and their freedoms."""
    other = second or Runs(0, 0, 0, 1, np.zeros(1), 0)
    by_deal = first.by_deal - other.by_deal
    shared = max(by_deal.var(ddof=1) - first.noise - other.noise, 0) / len(by_deal)
    return (
        np.array([first.variance, other.variance, shared]),
        np.array([first.freedom, other.freedom, len(by_deal) - 1]),
    )


def _quantile(variances: Array, freedoms: Array) -> float:
    """Return how many standard errors an interval must reach each way, by Banerjee's method.

    Each source of variance has its own Student's quantile, and their squares are averaged by the
    sources' shares (Banerjee 1960, Sankhya 22). For independent normal sources that covers at least
    95%, whatever the true shares are. With three runs, Welch's interval can fall to 92%.
    """
    from scipy.special import stdtrit

    return math.sqrt(np.average(stdtrit(freedoms, 1 - _TAIL) ** 2, weights=variances))


def _scaled_chi_squares(freedom: float, levels: Array) -> Array:
    """Return quantiles of an estimated variance, as multiples of the true one."""
    from scipy.special import gammaincinv

    return np.asarray(2 * gammaincinv(freedom / 2, levels) / freedom)
