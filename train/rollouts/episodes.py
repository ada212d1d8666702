"""Gathers each seat's decisions over many rollouts, and hands them out as whole episodes."""

import numpy as np

from golf_env.kernel import MAX_PLAYERS
from golf_env.support import Array
from golf_train.rollouts.actor import INPUTS
from golf_train.rollouts.rollout import Columns


class OpenEpisodes:
    """The decisions of the episodes that have not ended.

    A decision is written to a free row once and read once, so a long episode costs no more a step
    than a short one. Its `next_` fields are not kept: they are those of the following decision.
    """

    def __init__(self, saved: Columns) -> None:
        self._columns: Columns = {}
        self._used = np.zeros(0, np.bool_)
        if saved:
            self._store(saved)

    def state(self) -> Columns:
        """Return the decisions that wait, as the constructor takes them."""
        return {name: column[self._used] for name, column in self._columns.items()}

    def add(self, decisions: Columns) -> Columns:
        """Take a rollout's decisions. Return the episodes that they end, longest first."""
        self._store(
            {k: x for k, x in decisions.items() if k not in INPUTS and not k.startswith("next_")}
        )
        rows = self._rows_ended_by(decisions)
        self._used[rows] = False

        stops = 1 + np.flatnonzero(self._columns["terminated"][rows])
        lengths = np.diff(stops, prepend=0)
        longest_first = np.argsort(-lengths, kind="stable")
        stops, lengths = stops[longest_first, None], lengths[longest_first, None]
        places = np.arange(lengths.max(initial=0))
        grid, padding = rows[np.minimum(stops - lengths + places, stops - 1)], places >= lengths

        episodes = {name: column[grid] for name, column in self._columns.items()}
        for column in episodes.values():
            column[padding] = 0
        for name in ("time", "observation", "action_mask"):
            episodes[f"next_{name}"] = np.zeros_like(episodes[name])
            episodes[f"next_{name}"][:, :-1] = episodes[name][:, 1:]
        episodes["next_time"][episodes["terminated"]] = -1
        return episodes

    def _store(self, decisions: Columns) -> None:
        count = len(decisions["action"])
        if not self._columns:
            self._columns = {name: column[:0] for name, column in decisions.items()}
        if count > len(self._used) - np.count_nonzero(self._used):
            capacity = 2 * len(self._used) + count
            self._used = _lengthened(self._used, capacity)
            self._columns = {k: _lengthened(x, capacity) for k, x in self._columns.items()}
        rows = np.flatnonzero(~self._used)[:count]
        self._used[rows] = True
        for name, column in decisions.items():
            self._columns[name][rows] = column

    def _rows_ended_by(self, decisions: Columns) -> Array:
        """Return the rows of the episodes that these decisions end, by seat and then by time."""
        last = decisions["terminated"]
        if not last.any():
            return np.zeros(0, np.int64)
        seats, times = _seat_numbers(self._columns), self._columns["time"]
        ends = np.full(seats.max() + 1, -1)
        np.maximum.at(ends, _seat_numbers(decisions)[last], decisions["time"][last])
        rows = np.flatnonzero(self._used & (times <= ends[seats]))
        return rows[np.lexsort((times[rows], seats[rows]))]


def _seat_numbers(columns: Columns) -> Array:
    return np.asarray(columns["table"] * MAX_PLAYERS + columns["seat"])


def _lengthened(column: Array, length: int) -> Array:
    longer = np.zeros((length, *column.shape[1:]), column.dtype)
    longer[: len(column)] = column
    return longer
