"""Keeps the actions of many tables' games, from which their records are rebuilt on demand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from golf_env.core.rules import Rules
from golf_env.engine.game import Game
from golf_env.engine.tables import Tables
from golf_env.recording.records import Record, record_game
from golf_env.support import Array


class Playthrough(NamedTuple):
    """The least that decides a game."""

    rules: Rules
    seed: int
    stream: int
    game: int
    actions: bytes

    def record(self, players: Sequence[str] | None = None) -> Record:
        """Play the game again, alone, to see its decks."""
        game = Game(self.rules, self.seed, self.stream)
        game.tables.reseed(self.seed, games_played=self.game - 1)
        game.begin()
        for action in self.actions:
            game.play(action)
        return record_game(game, players)


class Recorder:
    """The actions of the current game at each table, and the games finished since `take`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._actions = np.zeros((len(tables.everyone), 64), np.uint8)
        self._lengths = np.zeros(len(tables.everyone), np.int64)
        self._finished: list[Playthrough] = []

    def follow(self, tables: Tables, index: Array) -> "Recorder":
        """Return a recorder for copies of the tables in `index`, with their games so far."""
        copy = Recorder(tables)
        copy._actions, copy._lengths = self._actions[index], self._lengths[index]
        return copy

    def clear(self, index: Array) -> None:
        """Forget the current game at these tables."""
        self._lengths[index] = 0

    def add(self, index: Array, actions: Array, terminated: Array) -> None:
        """Note the action played at each of these tables, and keep the games that it ended."""
        lengths = self._lengths[index]
        if lengths.max(initial=0) == self._actions.shape[1]:
            self._actions = np.pad(self._actions, ((0, 0), (0, self._actions.shape[1])))
        self._actions[index, lengths] = actions
        self._lengths[index] = lengths + 1
        self._finished += [self.current(table) for table in index[terminated]]

    def current(self, table: int) -> Playthrough:
        """Return a table's game so far."""
        hidden = self._tables.hidden[table]
        seed, number, game = (int(hidden[name]) for name in ("seed", "stream", "game"))
        actions = self._actions[table, : self._lengths[table]].tobytes()
        return Playthrough(self._tables.rules, seed, number, game, actions)

    def take(self) -> list[Record]:
        """Return the finished games in the order in which they ended, and forget them."""
        records = [game.record() for game in self._finished]
        self._finished.clear()
        return records


def required(recorder: Recorder | None) -> Recorder:
    """Return an environment's recorder, or say how to get one."""
    if recorder is None:
        raise RuntimeError("this environment keeps no records; build it with record=True")
    return recorder
