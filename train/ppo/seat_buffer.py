"""A rollout in which every seat learns: a seat's step runs to its own next decision."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from golf_env.support import Array

_NONE = -1  # as a row
_DECISION = {
    "seats": np.int64,
    "actions": np.int64,
    "log_probs": np.float32,
    "estimates": np.float32,  # the value head's output
    "potentials": np.float32,
    "stakes": np.float32,
    "rewards": np.float32,
    "round_ended": np.bool_,
}


class SeatBuffer:
    """The decisions at many tables, a row for each step, and the advantage of each to its seat.

    A decision is open until its seat decides again or its game ends, and gets the seat's rewards
    in between. One that is still open when the rollout ends is carried into the next, which has a
    first row for each seat to hold it. So every decision is learned from exactly once.

    The value head need only learn what is not known: a decision is worth its potential, plus its
    stake times the head's estimate. Advantages are in units of the stake too.

    Attributes:
        complete: (rows, tables) whether there is a closed decision, which has an advantage.
        advantages: (rows, tables).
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
        self._device = device
        self._gamma, self._lambda, self._players = gamma, gae_lambda, players
        self._tables, self._row = np.arange(tables), players
        # Two more rows stand for what follows: the next decision, and the end of a game.
        self._next_decision, self._game_over = players + steps, players + steps + 1
        self._shape = players + steps + 2, tables
        self.decisions: dict[str, Array] = {
            name: np.zeros(self._shape, kind) for name, kind in _DECISION.items()
        }
        self.decisions["stakes"] += 1
        self._inputs: list[Array] = []  # the mask first; each is (..., rows * tables, features)
        self._following = np.full(self._shape, _NONE)
        self._open = np.full((players, tables), _NONE)

    def add(self, inputs: Sequence[Array], **decision: Any) -> None:
        """Note a decision at each table, with the action mask and the network's inputs."""
        row, count = self._row, len(self._tables)
        for kept, given in zip(self._room_for(inputs), inputs, strict=True):
            kept[..., row * count : (row + 1) * count, :] = given
        self._close(row, decision | {"rewards": 0, "round_ended": False})
        self._open[decision["seats"], self._tables] = row
        self._row += 1

    def pay(self, rewards: Array, round_ended: Array, terminated: Array) -> None:
        """Give each seat's open decision what a step brought it. `rewards` is (tables, seats)."""
        # A seat that has yet to decide is paid into the last row, which nothing reads.
        self.decisions["rewards"][self._open, self._tables] += rewards.T
        self.decisions["round_ended"][self._open, self._tables] |= round_ended
        over = terminated.nonzero()[0]
        self._following[self._open[:, over], over] = self._game_over
        self._open[:, over] = _NONE

    def finish(self, **next_decision: Any) -> None:
        """Work out the advantages, given the seat and the worth of each table's next decision."""
        self._close(self._next_decision, next_decision)
        self._open[next_decision["seats"], self._tables] = _NONE
        known = self.decisions
        worth = known["potentials"] + known["stakes"] * known["estimates"]
        self.complete = self._following != _NONE
        self.complete[self._next_decision :] = False
        self.advantages = np.zeros(self._shape, np.float32)
        for row in reversed(range(self._next_decision)):
            after = self._following[row], self._tables
            error = known["rewards"][row] + self._gamma * worth[after] - worth[row]
            # A new deal's luck says nothing about the last round's moves.
            trace = self._gamma * self._lambda * self.advantages[after] * ~known["round_ended"][row]
            self.advantages[row] = (error / known["stakes"][row] + trace) * self.complete[row]
        self.values = known["estimates"][self.complete]
        self.returns = self.values + self.advantages[self.complete]

    def get(self, size: int) -> Generator[MaskableRolloutBufferSamples, None, None]:
        """Yield the closed decisions in shuffled minibatches of about this size."""
        known, closed = self.decisions, torch.from_numpy(np.flatnonzero(self.complete))
        columns = [known["actions"], known["estimates"], known["log_probs"], self.advantages]
        columns += [self.advantages + known["estimates"]]
        flat = [torch.from_numpy(column.ravel()).to(self._device) for column in columns]
        inputs = [torch.from_numpy(array).to(self._device) for array in self._inputs]
        order = closed[torch.randperm(len(closed))].to(self._device)
        for rows in order.tensor_split(max(1, min(round(len(order) / size), len(order) // 2))):
            masks, *seen = (tensor.index_select(-2, rows) for tensor in inputs)
            picked = [tensor.index_select(0, rows) for tensor in flat]
            yield MaskableRolloutBufferSamples(seen, *picked, masks)  # type: ignore[arg-type, call-arg]

    def carry_over(self) -> dict[str, Array]:
        """Return the open decisions, for `begin`."""
        seats, tables = (self._open != _NONE).nonzero()
        rows = self._open[seats, tables]
        carried = {name: array[rows, tables] for name, array in self.decisions.items()}
        for number, array in enumerate(self._inputs):
            carried[f"input{number}"] = array.take(rows * len(self._tables) + tables, axis=-2)
        return carried | {"tables": tables}

    def begin(self, carried: Mapping[str, Array]) -> None:
        """Start a rollout with these decisions open."""
        self._following[:], self._open[:], self._row = _NONE, _NONE, self._players
        inputs = [carried[name] for name in sorted(carried) if name.startswith("input")]
        if inputs:
            seats, tables = carried["seats"], carried["tables"]
            self._open[seats, tables] = seats
            for name, array in self.decisions.items():
                array[seats, tables] = carried[name]
            for kept, given in zip(self._room_for(inputs), inputs, strict=True):
                kept[..., seats * len(self._tables) + tables, :] = given

    def _close(self, row: int, decision: Mapping[str, Any]) -> None:
        """Write a row, which follows the open decisions of its seats."""
        for name, value in decision.items():
            self.decisions[name][row] = value
        self._following[self._open[decision["seats"], self._tables], self._tables] = row

    def _room_for(self, inputs: Sequence[Array]) -> list[Array]:
        if not self._inputs:
            count = self._next_decision * len(self._tables)
            self._inputs = [np.zeros((*x.shape[:-2], count, x.shape[-1]), x.dtype) for x in inputs]
        return self._inputs
