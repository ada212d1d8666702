"""Turns a run of `BatchEnv` steps into each seat's own transitions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from golf_env.actions import as_actions
from golf_env.batch import Step
from golf_env.kernel.state import Array


class Transitions(NamedTuple):
    """One row for each decision whose consequence lies within the run, ordered by time.

    Attributes:
        time: The step at which it was made.
        table: Where it was made.
        seat: Who made it.
        observation: What that seat saw.
        action_mask: What it could do.
        action: What it did.
        reward: All that it earned until its next decision, whoever ended the round.
        terminated: The game ended before its next decision.
        next_time: The step of its next decision; -1 if `terminated`.
        next_observation: What it saw then; zeros if `terminated`.
        next_action_mask: What it could do then; all false if `terminated`.
    """

    time: Array
    table: Array
    seat: Array
    observation: Array
    action_mask: Array
    action: Array
    reward: Array
    terminated: Array
    next_time: Array
    next_observation: Array
    next_action_mask: Array


def seat_transitions(steps: Sequence[Step], actions: Sequence[Any]) -> Transitions:
    """Credit each decision to the seat that made it.

    `actions[t]` led from `steps[t]` to `steps[t + 1]`. A seat's last decision at a table is left
    out if the run stops before its next one.
    """
    if len(steps) != len(actions) + 1 or not len(actions):
        raise ValueError(
            f"steps must have one entry more than actions, which must not be empty; "
            f"they have {len(steps)} and {len(actions)}"
        )
    if np.may_share_memory(steps[-1].observation, steps[-2].observation):
        raise ValueError("steps share their arrays; collect them from a BatchEnv with copy=True")
    count, players = steps[0].rewards.shape
    tables = np.arange(count)

    # Walking backwards, each seat carries its reward to come and the time of its next decision.
    unknown, game_over = -2, -1
    earned = np.zeros((count, players), np.float32)
    upcoming = np.full((count, players), unknown)
    upcoming[tables, steps[-1].to_move] = len(actions)
    reward = np.empty((len(actions), count), np.float32)
    next_time = np.empty((len(actions), count), np.int64)
    for now in reversed(range(len(actions))):
        after, mover = steps[now + 1], steps[now].to_move
        earned[after.terminated], upcoming[after.terminated] = 0, game_over
        earned += after.rewards
        reward[now], next_time[now] = earned[tables, mover], upcoming[tables, mover]
        earned[tables, mover], upcoming[tables, mover] = 0, now

    time, table = np.nonzero(next_time != unknown)
    then = next_time[time, table]
    observations = np.stack([step.observation for step in steps])
    masks = np.stack([step.action_mask for step in steps])
    going_on = (then != game_over)[:, None]
    return Transitions(
        time=time,
        table=table,
        seat=np.stack([step.to_move for step in steps])[time, table],
        observation=observations[time, table],
        action_mask=masks[time, table],
        action=np.stack([as_actions(row, count) for row in actions])[time, table],
        reward=reward[time, table],
        terminated=then == game_over,
        next_time=then,
        next_observation=observations[then, table] * going_on,
        next_action_mask=masks[then, table] & going_on,
    )
