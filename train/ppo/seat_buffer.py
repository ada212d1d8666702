"""A rollout: a seat's step runs to its own next decision."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from golf_env.envs import OPEN, Credit
from golf_env.support import Array

_DECISION = {
    "seats": np.int64,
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

    `players` is how many seats learn. With one, every decision is closed within its rollout.

    Attributes:
        closed: The numbers of the closed decisions. A number is row * tables + table.
        advantages: By number.
        values, returns: The head's estimates and their targets, for the closed decisions.
    """

    def __init__(
        self,
        steps: int,
        tables: int,
        players: int,
        gamma: float,
        gae_lambda: float,
        device: Any = "cpu",
    ) -> None:
        self.steps, self._players, self._tables = steps, players, np.arange(tables)
        self._gamma, self._lambda, self._device = gamma, gae_lambda, device
        self._inputs: list[Array] = []  # the mask first; each is (..., decisions, features)
        self.begin({})

    def begin(self, carried: Mapping[str, Array]) -> None:
        """Start a rollout with these decisions open."""
        count, self._row = len(self._tables), self._players
        # One more row holds the decisions that follow the rollout.
        self._credit = credit = Credit((self._row + self.steps + 1) * count, count, self._players)
        self.decisions = {n: np.zeros(credit.rewards.size, kind) for n, kind in _DECISION.items()}
        self.decisions |= {"rewards": credit.rewards, "round_ended": credit.round_ended}
        if inputs := [carried[name] for name in sorted(carried) if name.startswith("input")]:
            numbers = carried["seats"] * count + carried["tables"]
            self._write(numbers, carried["tables"], {n: carried[n] for n in self.decisions}, inputs)

    def add(self, inputs: Sequence[Array], **decision: Any) -> None:
        """Note a decision at each table, with the action mask and the network's inputs."""
        self._write(self._span(self._row), self._tables, decision, inputs)
        self._row += 1

    def pay(self, rewards: Array, round_ended: Array, terminated: Array) -> None:
        """Give each seat's open decision what a step brought it. `rewards` is (tables, seats)."""
        self._credit.pay(self._tables, rewards, round_ended, terminated)

    def finish(self, **next_decision: Any) -> None:
        """Work out the advantages, given the seat and the worth of each table's next decision."""
        credit, known = self._credit, self.decisions
        self._write(self._span(self._row), self._tables, next_decision, ())
        credit.latest[next_decision["seats"], self._tables] = -1
        worth = known["potentials"] + known["stakes"] * known["estimates"]
        self.closed = np.flatnonzero(closed := credit.following[:-1] != OPEN)
        self.advantages = np.zeros_like(worth)
        for row in map(self._span, reversed(range(self._row))):
            after = credit.following[row]  # The end of a game is the last number, worth nothing.
            error = known["rewards"][row] + self._gamma * worth[after] - worth[row]
            # A new deal's luck says nothing about the last round's moves.
            trace = self._gamma * self._lambda * self.advantages[after] * ~known["round_ended"][row]
            np.divide(error, known["stakes"][row], out=error, where=closed[row])
            self.advantages[row] = (error + trace) * closed[row]
        self.values = known["estimates"][self.closed]
        self.returns = self.values + self.advantages[self.closed]

    def get(self, size: int) -> Generator[MaskableRolloutBufferSamples, None, None]:
        """Yield the closed decisions in shuffled minibatches of about this size."""
        known, count = self.decisions, len(self.closed)
        columns = [known["actions"], known["estimates"], known["log_probs"], self.advantages]
        columns += [self.advantages + known["estimates"]]
        flat, inputs = (
            [torch.from_numpy(array).to(self._device) for array in arrays]
            for arrays in (columns, self._inputs)
        )
        order = torch.from_numpy(self.closed)[torch.randperm(count)].to(self._device)
        # With several seats the count varies, and equal parts leave no tiny last minibatch.
        parts = max(1, min(round(count / size), count // 2))
        for rows in order.tensor_split(parts) if self._players > 1 else order.split(size):  # type: ignore[no-untyped-call]
            masks, *seen = (tensor.index_select(-2, rows) for tensor in inputs)
            picked = [tensor.index_select(0, rows) for tensor in flat]
            yield MaskableRolloutBufferSamples(seen, *picked, masks)  # type: ignore[arg-type, call-arg]

    def take(self, numbers: Array) -> dict[str, Array]:
        """Return all that is known of some decisions. The mask is `input0`."""
        inputs = {f"input{n}": array.take(numbers, axis=-2) for n, array in enumerate(self._inputs)}
        known = {name: array[numbers] for name, array in self.decisions.items()}
        return known | inputs | {"tables": numbers % len(self._tables)}

    def following(self, numbers: Array) -> Array:
        """Return each seat's next decision: `GAME_OVER`, or one in or just after this rollout."""
        return np.asarray(self._credit.following[numbers])

    def set_last_inputs(self, inputs: Sequence[Array]) -> None:
        """Note the inputs of the decisions that follow a finished rollout."""
        for kept, given in zip(self._inputs, inputs, strict=True):
            kept[..., self._span(self._row), :] = given

    def carry_over(self) -> dict[str, Array]:
        """Return the open decisions, for `begin`."""
        latest = self._credit.latest
        return self.take(latest[latest >= 0]) if self._players > 1 else {}

    def _span(self, row: int) -> slice:
        return slice(row * len(self._tables), (row + 1) * len(self._tables))

    def _write(
        self, place: Any, tables: Array, decision: Mapping[str, Any], inputs: Sequence[Array]
    ) -> None:
        """Write decisions at these numbers. They follow the open decisions of their seats."""
        if not self._inputs:
            count = self._credit.rewards.size
            self._inputs = [np.zeros((*x.shape[:-2], count, x.shape[-1]), x.dtype) for x in inputs]
        for kept, given in zip(self._inputs, inputs, strict=False):
            kept[..., place, :] = given
        for name, value in decision.items():
            self.decisions[name][place] = value
        self._credit.decide(np.r_[place], tables, decision["seats"])
