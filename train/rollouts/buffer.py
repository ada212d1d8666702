"""The rollout buffer, in which a seat's step runs to its own next decision."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from golf_env.envs import OPEN, Credit
from golf_env.support import Array

_DECISION = {
    "seats": np.int64,  # among those that learn
    "movers": np.int64,  # at the table
    "times": np.int64,
    "actions": np.int64,
    "log_probs": np.float32,
    "estimates": np.float32,  # the value head's output
    "potentials": np.float32,
    "stakes": np.float32,
}


class SeatBuffer:
    """The decisions at many tables, a row for each step, and the advantage of each to its seat.

    A decision is open until its seat decides again or its game ends, and gets the seat's rewards
    in between. One that is still open when the rollout ends is carried into the next, which has a
    first row for each seat to hold it. So every decision is learned from exactly once.

    The value head need only learn what is not known: a decision is worth its potential, plus its
    stake times the head's estimate. Advantages are in units of the stake too.

    `players` is how many seats learn. A decision's number is row * tables + table.

    Attributes:
        decisions: One number for each decision, by the name of what it is.
        arrays: Observations, masks and the like, each as (..., decisions, features).
        closed: After `finish`, the numbers of the decisions that are no longer open.
        advantages: After `finish`, by number.
    """

    def __init__(
        self, steps: int, tables: int, players: int, gamma: float, gae_lambda: float
    ) -> None:
        self.steps, self._players, self._tables = steps, players, np.arange(tables)
        self._gamma, self._lambda = gamma, gae_lambda
        self.arrays: dict[str, Array] = {}
        self.begin({})

    def begin(self, carried: Mapping[str, Array]) -> None:
        """Start a rollout in which the decisions from `carry_over` are open."""
        count, self._row = len(self._tables), self._players
        # One more row holds the decisions that follow the rollout.
        self._credit = credit = Credit((self._row + self.steps + 1) * count, count, self._players)
        self.decisions = {n: np.zeros(credit.rewards.size, kind) for n, kind in _DECISION.items()}
        self.decisions |= {"rewards": credit.rewards, "round_ended": credit.round_ended}
        if carried:
            arrays = dict(carried)
            tables = arrays.pop("tables")
            decision = {name: arrays.pop(name) for name in self.decisions}
            self._write(decision["seats"] * count + tables, tables, decision, arrays)

    def add(self, arrays: Mapping[str, Array], **decision: Any) -> None:
        """Note a decision at each table."""
        self._write(self._span(self._row), self._tables, decision, arrays)
        self._row += 1

    def pay(self, rewards: Array, round_ended: Array, terminated: Array) -> None:
        """Give each seat's open decision what a step brought it. `rewards` is (tables, seats)."""
        self._credit.pay(self._tables, rewards, round_ended, terminated)

    def finish(self, arrays: Mapping[str, Array], **next_decision: Any) -> None:
        """Compute GAE advantages along each seat's own decisions.

        The arguments describe each table's next decision, whose value is bootstrapped from.
        """
        credit, known = self._credit, self.decisions
        self._write(self._span(self._row), self._tables, next_decision, arrays)
        credit.latest[next_decision["seats"], self._tables] = -1
        values = known["potentials"] + known["stakes"] * known["estimates"]
        closed = credit.following[:-1] != OPEN
        self.closed = np.flatnonzero(closed)
        self.advantages = np.zeros_like(values)
        for row in map(self._span, reversed(range(self._row))):
            after = credit.following[row]  # The end of a game is the last number, worth nothing.
            td_error = known["rewards"][row] + self._gamma * values[after] - values[row]
            np.divide(td_error, known["stakes"][row], out=td_error, where=closed[row])
            # A new deal's luck says nothing about the last round's moves.
            trace = self._gamma * self._lambda * self.advantages[after] * ~known["round_ended"][row]
            self.advantages[row] = (td_error + trace) * closed[row]

    def take(self, numbers: Array) -> dict[str, Array]:
        """Return a copy of all that is known of some decisions."""
        arrays = {name: array.take(numbers, axis=-2) for name, array in self.arrays.items()}
        known = {name: array[numbers] for name, array in self.decisions.items()}
        return known | arrays | {"tables": numbers % len(self._tables)}

    def following(self, numbers: Array) -> Array:
        """Return each seat's next decision: `GAME_OVER`, or one in or just after this rollout."""
        return np.asarray(self._credit.following[numbers])

    def carry_over(self) -> dict[str, Array]:
        """Return the open decisions, if there are any."""
        numbers = self._credit.latest[self._credit.latest >= 0]
        return self.take(numbers) if numbers.size else {}

    def _span(self, row: int) -> slice:
        return slice(row * len(self._tables), (row + 1) * len(self._tables))

    def _write(
        self, place: Any, tables: Array, decision: Mapping[str, Any], arrays: Mapping[str, Array]
    ) -> None:
        """Write decisions at these numbers. They follow the open decisions of their seats."""
        for name, given in arrays.items():
            if name not in self.arrays:
                shape = *given.shape[:-2], self._credit.rewards.size, given.shape[-1]
                self.arrays[name] = np.zeros(shape, given.dtype)
            self.arrays[name][..., place, :] = given
        for name, value in decision.items():
            self.decisions[name][place] = value
        self._credit.decide(np.r_[place], tables, decision["seats"])
