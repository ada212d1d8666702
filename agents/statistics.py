"""95% intervals over deals, from running sums so that long matches need no more memory."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from golf_env.support import Array

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2

# A stopping rule that looks at a shaky variance stops too often when it is too small.
MIN_DEALS_FOR_PRECISION = 200


class Estimate(NamedTuple):
    """A figure and its 95% interval, which is infinite if one deal is all there is."""

    value: float
    low: float
    high: float

    @property
    def half_width(self) -> float:
        """The `x` in "value ± x"."""
        return (self.high - self.low) / 2


@dataclass(frozen=True)
class Moments:
    """The count, sum and sum of squares of a figure, or of an array of figures, over deals."""

    count: int = 0
    total: Any = 0.0
    squares: Any = 0.0

    @classmethod
    def of(cls, per_deal: Array) -> "Moments":
        """Sum over the first axis."""
        values = np.asarray(per_deal, np.float64)
        return cls(len(values), values.sum(axis=0), np.square(values).sum(axis=0))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count, self.total + other.total, self.squares + other.squares
        )

    def __getitem__(self, key: Any) -> "Moments":
        return Moments(self.count, self.total[key], self.squares[key])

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
    from scipy.special import stdtrit

    quantile = float(stdtrit(max(moments.count - 1, 1), 1 - _TAIL))
    half = round(quantile * math.sqrt(moments.variance / moments.count), 12)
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
