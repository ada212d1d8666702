"""Turns a run of `BatchEnv` steps into each seat's own transitions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from golf_env.core.actions import as_actions
from golf_env.envs.batch import Step
from golf_env.support import Array, require_memory


class Transitions(NamedTuple):
    """One row for each decision whose consequence lies within the run, ordered by time.

    Attributes:
        time: The step at which it was made.
        table: Where it was made.
        seat: Who made it.
        observation: What that seat saw.
        action_mask: What it could do.
        action: What it chose, even if the step was `illegal` and played another.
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
    for field in ("observation", "action_mask", "to_move", "rewards", "terminated"):
        if _reused([getattr(step, field) for step in steps]):
            raise ValueError(
                f"steps share their {field} array; collect them from a BatchEnv with copy=True"
            )
    count, players = steps[0].rewards.shape
    tables = np.arange(count)
    chosen = np.stack([as_actions(row, count) for row in actions])
    if _reused(actions):
        raise ValueError("actions has one array more than once; keep a copy of it at each step")
    # The steps, their stack, and the two observations of each transition.
    size = 4 * len(steps) * steps[0].observation.nbytes
    require_memory(size, f"{chosen.size:,} transitions", "pass fewer steps at a time")
    masks = np.stack([step.action_mask for step in steps])
    _check_actions(chosen, masks[:-1], np.stack([step.illegal for step in steps])[1:])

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
    going_on = (then != game_over)[:, None]
    return Transitions(
        time=time,
        table=table,
        seat=np.stack([step.to_move for step in steps])[time, table],
        observation=observations[time, table],
        action_mask=masks[time, table],
        action=chosen[time, table],
        reward=reward[time, table],
        terminated=then == game_over,
        next_time=then,
        next_observation=observations[then, table] * going_on,
        next_action_mask=masks[then, table] & going_on,
    )


def _reused(rows: Sequence[Any]) -> bool:
    """Say whether two rows are the same memory, which then holds only the later one's values."""
    kept = [row if isinstance(row, list) else np.asarray(row) for row in rows]
    return len({id(row) if isinstance(row, list) else row.ctypes.data for row in kept}) < len(kept)


def _check_actions(actions: Array, masks: Array, substituted: Array) -> None:
    """Raise unless the masks forbid exactly the actions that the steps flag as illegal."""
    allowed = (masks & (actions[..., None] == np.arange(masks.shape[-1]))).any(axis=-1)
    if (wrong := np.argwhere(allowed == substituted)).size:
        time, table = wrong[0]
        raise ValueError(
            f"actions[{time}] did not lead from steps[{time}] to the next: table {table} was not "
            f"given action {actions[time, table]}; keep a copy of each step's actions, in order"
        )
