"""Bradley-Terry ratings, fitted by choix, with intervals from SciPy's bootstrap over deals."""

import math

import numpy as np

from golf_agents.statistics import CONFIDENCE, Estimate
from golf_env.support import Array

ELO = 400 / math.log(10)
_RESAMPLES = 999
_BLOCKS = 1000  # More deals are resampled in this many blocks, so that the cost stays the same.


def fit_ratings(
    wins: Array, pairs: list[tuple[int, int]], agents: int, games_a_deal: int, seed: int
) -> tuple[Estimate, ...]:
    """Rate agents from the first one's share of the wins, given by deal and pair."""
    import choix
    from scipy.stats import bootstrap

    first, second = np.transpose(pairs)
    starts = np.unique(np.arange(_BLOCKS) * len(wins) // _BLOCKS)
    # Only the resampling has the last two blocks: an imagined deal won and one lost. Without
    # them, an agent that never loses would get the same rating every time, and no interval.
    won = np.vstack([np.add.reduceat(wins, starts), np.ones(len(pairs)), np.zeros(len(pairs))])
    sizes = np.r_[np.diff(starts, append=len(wins)), 1, 1]

    def fit(blocks: Array) -> Array:
        games = sizes[blocks].sum() * games_a_deal
        victories, matrix = won[blocks].sum(axis=0) * games_a_deal, np.zeros((agents, agents))
        # Half a game for each side keeps the rating of an agent that never wins finite.
        matrix[first, second] = victories + 0.5
        matrix[second, first] = games - victories + 0.5
        strengths = choix.ilsr_pairwise_dense(matrix, max_iter=10_000, tol=1e-5)
        ratings: Array = (strengths - strengths.mean()) * ELO
        return ratings

    values = fit(np.arange(len(starts)))
    if len(wins) == 1:
        return tuple(Estimate(float(value), -math.inf, math.inf) for value in values)
    low, high = bootstrap(
        (np.arange(len(sizes)),),
        fit,
        n_resamples=_RESAMPLES,
        vectorized=False,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(seed),
    ).confidence_interval
    rows = zip(values, np.minimum(low, values), np.maximum(high, values), strict=True)
    return tuple(Estimate(*map(float, row)) for row in rows)
