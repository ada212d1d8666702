"""Potentials for reward shaping: the built-in `win_chance`, and checks on a user's own."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.special import ndtr

from golf_env import Rules
from golf_env.core import PER_TOTAL, ROUNDS_AT_HALF, observation_layout
from golf_env.kernel import POINTS_PER_REWARD
from golf_env.support import Array, BadValue, failing_as

# Observations of shape (N, D) -> (N,), in units of the reward.
Potential: TypeAlias = Callable[[Array], Any]

# The standard deviation of the gap between two good players' scores for a round, in points.
ROUND_SPREAD = 11.5
# In a game that is all but decided, the stake is this share of that in a level one.
_LEAST_STAKE = 0.25


def expected_win_reward(totals: Array, rounds: Array) -> Array:
    """Guess the `win` reward of the first of equal players, with these rounds still to play."""
    players = totals.shape[1]
    leads = (totals[:, None] - totals[:, :, None]) / (ROUND_SPREAD * rounds**0.5)[:, None, None]
    beats_all = ndtr(leads).prod(axis=2)
    reward: Array = (players * beats_all[:, 0] / beats_all.sum(axis=1) - 1) / (players - 1)
    return reward


def win_slope(totals: Array, rounds: Array) -> Array:
    """Return what ten points of margin add to `expected_win_reward`, at the present rate."""
    half = np.eye(totals.shape[1])[0] / 2
    better, worse = (expected_win_reward(totals + change, rounds) for change in (-half, half))
    slope: Array = (better - worse) * POINTS_PER_REWARD
    return slope


def win_stake(slope: Array, rounds: Array, players: int) -> Array:
    """Return how much reward rides on a round, as a unit for its values and advantages."""
    level = win_slope(np.zeros((1, players)), np.ones(1)) / rounds**0.5
    stake: Array = np.maximum(slope, _LEAST_STAKE * level)
    return stake


def win_chance(rules: Rules, observation: str = "full") -> Potential:
    """Return the built-in potential, which reads the totals and the rounds left."""
    layout = observation_layout(rules, observation)

    def potential(observations: Array) -> Array:
        later = observations[:, layout["rounds_left"].start]
        rounds = 1 + ROUNDS_AT_HALF * later / (1 - later)
        return expected_win_reward(observations[:, layout["totals"]] / PER_TOTAL, rounds)

    return potential


def checked(potential: Potential, name: str) -> Potential:
    """Wrap a user's potential, so that whatever goes wrong with it names it."""
    expected = f"the potential {name} must turn a NumPy array of observations into numbers"

    def call(observations: Array) -> Array:
        with failing_as(f"{expected}, but raised"):
            values = np.asarray(potential(observations.copy()), np.float32)
        if values.shape != (len(observations),):
            raise BadValue(
                f"the potential {name} must return one number for each observation, of shape "
                f"({len(observations)},), but returned shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise BadValue(f"the potential {name} must return finite numbers, not NaN or inf")
        return values.copy()

    return call
