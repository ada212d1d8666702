"""Each seat's own transitions: from a decision to the same seat's next one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from golf_env.core.actions import as_actions
from golf_env.envs.batch import Step
from golf_env.support import Array, BadValue

OPEN, GAME_OVER = -2, -1  # in place of the decision that follows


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


class Credit:
    """Credits numbered decisions to their seats. A decision gets the seat's rewards until its next.

    Attributes:
        rewards: What each decision has earned.
        round_ended: Whether a round has ended since it.
        following: The same seat's next decision, or `GAME_OVER`, or `OPEN`.
        latest: By seat and table, the decision that is open, or -1: a last one that nobody reads.
    """

    def __init__(self, decisions: int, tables: int, players: int) -> None:
        self.rewards = np.zeros(decisions + 1, np.float32)
        self.round_ended = np.zeros(decisions + 1, np.bool_)
        self.following = np.full(decisions + 1, OPEN)
        self.latest = np.full((players, tables), -1)

    def decide(self, numbers: Array, index: Array, seats: Array) -> None:
        """Note a decision at each of these tables, which closes its seat's last."""
        self.following[self.latest[seats, index]] = numbers
        self.latest[seats, index] = numbers

    def pay(self, index: Array, rewards: Array, round_ended: Array, terminated: Array) -> None:
        """Give each seat's open decision what a step brought it. `rewards` is (tables, seats)."""
        self.rewards[waiting := self.latest[:, index]] += rewards.T
        self.round_ended[waiting] |= round_ended
        self.following[waiting[:, terminated]] = GAME_OVER
        self.latest[:, index[terminated]] = -1

    def transitions(self, **decisions: Array) -> Transitions:
        """Complete the fields that describe each decision. Those that are open are left out."""
        closed = self.following[:-1] != OPEN
        following, over = self.following[:-1][closed], self.following[:-1][closed] == GAME_OVER
        fields = {name: x if closed.all() else x[closed] for name, x in decisions.items()}
        for name, end in (("time", -1), ("observation", 0), ("action_mask", False)):
            fields[f"next_{name}"] = decisions[name][following]
            fields[f"next_{name}"][over] = end
        return Transitions(**fields, reward=self.rewards[:-1][closed], terminated=over)


def seat_transitions(steps: Sequence[Step], actions: Sequence[Any]) -> Transitions:
    """Credit each decision to the seat that made it.

    `actions[t]` led from `steps[t]` to `steps[t + 1]`. A seat's last decision at a table is left
    out if the run stops before its next one.
    """
    if len(steps) != len(actions) + 1 or not len(actions):
        raise BadValue(
            f"steps must have one entry more than actions, which must not be empty; "
            f"they have {len(steps)} and {len(actions)}"
        )
    for field in ("observation", "action_mask", "to_move", "rewards", "terminated"):
        if _reused([getattr(step, field) for step in steps]):
            raise BadValue(
                f"steps share their {field} array; collect them from a BatchEnv with copy=True"
            )
    count, players = steps[0].rewards.shape
    tables = np.arange(count)
    chosen = np.stack([as_actions(row, count) for row in actions])
    if _reused(actions):
        raise BadValue("actions has one array more than once; keep a copy of it at each step")
    masks = np.stack([step.action_mask for step in steps])
    _check_actions(chosen, masks[:-1], np.stack([step.illegal for step in steps])[1:])

    credit = Credit(len(steps) * count, count, players)
    for time, step in enumerate(steps):
        if time:
            credit.pay(tables, step.rewards, step.round_ended, step.terminated)
        credit.decide(time * count + tables, tables, step.to_move)
    return credit.transitions(
        time=np.arange(len(steps)).repeat(count),
        table=np.tile(tables, len(steps)),
        seat=np.concatenate([step.to_move for step in steps]),
        observation=np.concatenate([step.observation for step in steps]),
        action_mask=np.concatenate(masks),
        action=np.append(chosen, tables),  # The last step's decisions are open, and have none.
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
        raise BadValue(
            f"actions[{time}] did not lead from steps[{time}] to the next: table {table} was not "
            f"given action {actions[time, table]}; keep a copy of each step's actions, in order"
        )
