"""Keeps games as they are played, and gives a dataset's arrays back a small piece at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO

import numpy as np

from golf_agents.datasets.playing import NO_MOVE, Columns, Plan
from golf_env import Decisions
from golf_env.golf_v0 import Transitions
from golf_env.kernel import PUBLIC
from golf_env.support import Array

_PIECE_ROWS = 4096  # about, in a piece of whole games


class Spool:
    """The batches of `play_games`, one after another, with a file for each column."""

    def __init__(self, plan: Plan, new_file: Callable[[], IO[bytes]]) -> None:
        self.plan, self.rows, self._new_file = plan, 0, new_file
        self.unanswered = 0  # replies of language models that had no legal move
        self.score_cards: list[Array] = []
        self._files: dict[str, tuple[IO[bytes], np.dtype[np.generic]]] = {}
        self._starts: list[Array] = []  # for each batch, the first row of each time, and the end

    @property
    def names(self) -> list[str]:
        """The arrays of the dataset that have a row for each decision."""
        names = list(Transitions._fields)
        if self.plan.judge is not None:
            names.append("action_values")
        if self.plan.explore or self.unanswered:
            names.append("intended_action")
        return names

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
        self.unanswered += int((batch["intended_action"] == NO_MOVE).sum())

    def by_time(self, *names: str) -> Iterator[Columns]:
        """Yield these arrays in pieces, in the dataset's order: by time and then by game."""
        for time in range(max(map(len, self._starts)) - 1):
            for starts in self._starts:
                if time + 1 < len(starts):
                    rows = np.arange(starts[time], starts[time + 1])
                    yield {name: self._column(name, rows) for name in names}

    def by_games(self, *names: str) -> Iterator[Columns]:
        """Yield these arrays for a few whole games at a time. None may be a `next_` array."""
        for starts, score_cards in zip(self._starts, self.score_cards, strict=True):
            first, end = starts[0], starts[-1]
            games_in_a_piece = max(1, _PIECE_ROWS * len(score_cards) // (end - first))
            yield from self._split(first, end, games_in_a_piece, names)

    def _split(self, first: int, end: int, games: int, names: Sequence[str]) -> Iterator[Columns]:
        batch = {name: self._read(name, first, end) for name in self._files}
        part = batch["table"] // games
        for number in np.unique(part):
            piece = {name: column[part == number] for name, column in batch.items()}
            yield {
                name: piece[name]
                if name in piece
                else self._seen(name, piece["public"], piece["hand"])
                for name in names
            }

    def _read(self, name: str, first: int, end: int) -> Array:
        file, kind = self._files[name]
        file.seek(first * kind.itemsize)
        return np.frombuffer(file.read((end - first) * kind.itemsize), kind)

    def _column(self, name: str, rows: Array) -> Array:
        if name in self._files:
            first = rows.min()
            return np.asarray(self._read(name, first, rows.max() + 1).take(rows - first, axis=0))
        if name.startswith("next_"):
            column = self._column(name.removeprefix("next_"), rows + self._column("ahead", rows))
            column[self._column("terminated", rows)] = 0
            return column
        return self._seen(name, self._column("public", rows), self._column("hand", rows))

    def _seen(self, name: str, public: Array, hands: Array) -> Array:
        """Work out `observation` or `action_mask`."""
        seen = Decisions(self.plan.rules, public.view(PUBLIC), hands)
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
