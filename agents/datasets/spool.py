"""Keeps games as they are played, and gives a dataset's arrays back a small piece at a time."""

from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from golf_agents.datasets.playing import Columns, Plan
from golf_env import Decisions
from golf_env.golf_v0 import Transitions
from golf_env.kernel import PUBLIC
from golf_env.support import Array


class Spool:
    """The batches of `play_games`, one after another, with a file for each column."""

    def __init__(self, plan: Plan, new_file: Callable[[], IO[bytes]]) -> None:
        self.plan, self.rows, self._new_file = plan, 0, new_file
        self.score_cards: list[Array] = []
        self._files: dict[str, tuple[IO[bytes], np.dtype[np.generic]]] = {}
        self._starts: list[Array] = []  # for each batch, the first row of each time, and the end

    @property
    def names(self) -> list[str]:
        """The arrays of the dataset that have a row for each decision."""
        more = [name for name in ("action_values", "intended_action") if name in self._files]
        return [*Transitions._fields, *more]

    def add(self, batch: Columns, score_cards: Array) -> None:
        """Write the next games. Nothing may have been read yet."""
        for name, column in batch.items():
            if name not in self._files:
                self._files[name] = self._new_file(), np.dtype((column.dtype, column.shape[1:]))
            self._files[name][0].write(column.view(np.uint8).data)
            self._files[name][0].flush()
        self._starts.append(np.append(0, np.bincount(batch["time"])).cumsum() + self.rows)
        self.score_cards.append(score_cards)
        self.rows += batch["time"].size

    def by_time(self, *names: str) -> Iterator[Columns]:
        """Yield these arrays in pieces, in the dataset's order: by time and then by game."""
        for time in range(max(map(len, self._starts)) - 1):
            for starts in self._starts:
                if time + 1 < len(starts):
                    rows = np.arange(starts[time], starts[time + 1])
                    yield {name: self._column(name, rows) for name in names}

    def by_games(self) -> Iterator[Columns]:
        """Yield the arrays of a few whole games at a time, without what comes next."""
        for starts in self._starts:
            rows = np.arange(starts[0], starts[-1])
            part = self._column("table", rows) // 16
            for games in (rows[part == number] for number in np.unique(part)):
                yield {n: self._column(n, games) for n in self.names if not n.startswith("next_")}

    def _column(self, name: str, rows: Array) -> Array:
        if name in self._files:
            (file, kind), first = self._files[name], rows.min()
            file.seek(first * kind.itemsize)
            span = np.frombuffer(file.read((rows.max() + 1 - first) * kind.itemsize), kind)
            return np.asarray(span.take(rows - first, axis=0))
        if name.startswith("next_"):
            column = self._column(name.removeprefix("next_"), rows + self._column("ahead", rows))
            column[self._column("terminated", rows)] = 0
            return column
        public, hands = self._column("public", rows).view(PUBLIC), self._column("hand", rows)
        seen = Decisions(self.plan.rules, public, hands)
        if name == "action_mask":
            return seen.action_masks()
        return seen.observe(self.plan.settings.observation)

    def whole(self, name: str) -> Array:
        """Return one of the arrays."""
        sample, end = self._column(name, np.arange(1)), 0
        array = np.empty((self.rows, *sample.shape[1:]), sample.dtype)
        for piece in self.by_time(name):
            array[end : (end := end + len(piece[name]))] = piece[name]
        return array

    def write_array(self, file: IO[bytes], name: str) -> None:
        """Write one of the arrays as NumPy's `save` would."""
        sample = self._column(name, np.arange(1))
        header = np.lib.format.header_data_from_array_1_0(sample)
        np.lib.format.write_array_header_1_0(
            file, header | {"shape": (self.rows, *sample.shape[1:])}
        )
        for piece in self.by_time(name):
            file.write(piece[name].tobytes())
