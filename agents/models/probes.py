"""A few fixed positions. What a user's code gives for them shows whether it is still the same."""

from functools import lru_cache
from typing import Any

import numpy as np

from golf_env import Rules
from golf_env.envs import BatchEnv
from golf_env.support import Array

_POSITIONS, _STEPS_APART = 32, 5
# As a share of an output's size. Another processor or thread count changes it by about 1e-6.
_ROUNDING, _ROUNDING_IN_16_BITS = 1e-3, 5e-2


@lru_cache(maxsize=16)
def _positions(rules: Rules, observation: str) -> tuple[Array, Array]:
    batch = BatchEnv(_POSITIONS, 0, rules=rules, observation=observation)
    step, kept = batch.reset(), list[tuple[Array, Array]]()
    tables, actions = np.ogrid[:_POSITIONS, : rules.num_actions]
    for time in range(_POSITIONS * _STEPS_APART):
        if time % _STEPS_APART == 0:
            kept.append((step.observation[len(kept)], step.action_mask[len(kept)]))
        liking = (actions + 1) * (time * time + 7 * tables + 3) % 13
        step = batch.step(np.where(step.action_mask, liking, -1).argmax(axis=1))
    observations, masks = map(np.stack, zip(*kept, strict=True))
    return observations, masks


def probe_positions(rules: Rules, observation: str) -> tuple[Array, Array]:
    """Return observations and masks from all stages of play. Files rely on these never changing."""
    observations, masks = _positions(rules, observation)
    return observations.copy(), masks.copy()


def same_outputs(now: Any, then: Any, rounding: float | None = None) -> bool:
    """Tell whether two arrays of outputs, with a row for each position, differ only by rounding."""
    now, then = np.asarray(now, np.float32), np.asarray(then, np.float32)
    if rounding is None:
        rounding = _ROUNDING if (then.view(np.uint32) % 2**13).any() else _ROUNDING_IN_16_BITS
    # An output near 0 is a difference of larger numbers, and has their error.
    size = np.abs(then) + np.median(np.abs(then)) + 0.01
    return now.shape == then.shape and bool((np.abs(now - then) <= rounding * size).all())
