"""The state of many tables, and the operations on any subset of them that all environments use."""

from typing import Any, NamedTuple

import numpy as np

from golf_env.core import Rules, pack_rules, refusal
from golf_env.engine.decisions import Decisions, Origin
from golf_env.kernel import MOVER, loops
from golf_env.kernel.state import HIDDEN, PUBLIC, STOCK_DEPTH, converted
from golf_env.support import Array

MAX_TABLES = 2**24
# Environments, trainers and datasets use the streams below `MAX_TABLES`. Matches and grading use
# those from here on, so that no agent is measured on a deal that it learned from.
MEASURING_STREAM = 2**62
# No real table has such a stream, so planning with the game's own seed foresees no later deal.
IMAGINED_STREAM = 2**63


class StepResult(NamedTuple):
    """What a step did, with one row for each table that was stepped."""

    rewards: Array
    round_scores: Array
    totals: Array
    round_ended: Array
    terminated: Array

    @classmethod
    def empty(cls, tables: int, players: int) -> "StepResult":
        """Return an outcome in which nothing happened."""
        by_seat = (np.zeros((tables, players), kind) for kind in (np.float32, np.int32, np.int32))
        return cls(*by_seat, *(np.zeros(tables, np.bool_) for _ in range(2)))


class Tables:
    """Tables that play by the same rules. Internal: callers pass valid, C-ordered int64 indices.

    `streams` gives each table's random stream. Tables with the same number get the same deals.
    """

    def __init__(self, rules: Rules, streams: Array, seed: int) -> None:
        count = len(streams)
        self.rules, self.packed_rules = rules, pack_rules(rules)
        self.everyone = np.arange(count, dtype=np.int64)
        self.public = np.zeros(count, PUBLIC)
        self.hidden = np.zeros(count, HIDDEN)
        self.hands = np.zeros(count, np.int8)
        self.score_cards = np.zeros((count, rules.num_rounds, rules.num_players), np.int16)
        self.hidden["stream"] = streams
        self.origin = Origin()
        self._earlier_games = np.zeros(count, np.int64)  # those that reseeding has taken off
        self.reseed(seed)

    @classmethod
    def dealt(cls, rules: Rules, streams: Any, seed: int) -> "Tables":
        """Return tables at which the first game has begun."""
        tables = cls(rules, np.asarray(streams), seed)
        tables.begin(tables.everyone)
        return tables

    @classmethod
    def for_measuring(cls, rules: Rules, deals: Any, seed: int) -> "Tables":
        """Return tables that have begun the deals of an evaluation, given by their numbers."""
        return cls.dealt(rules, np.asarray(deals, np.int64) + MEASURING_STREAM, seed)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of 0.3.0 and 0.4.0 lack these two.
        self.origin, self._earlier_games = Origin(), np.zeros(len(state["everyone"]), np.int64)
        # Unpickled arrays can be read-only, as from Ray's object store.
        for name, value in state.items():
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)
        self.public, self.hidden = converted(self.public, PUBLIC), converted(self.hidden, HIDDEN)
        self.packed_rules = pack_rules(self.rules)

    @classmethod
    def imagined(cls, at: Decisions, copies: int, seed: int) -> "Tables":
        """Return copies of each position, with the cards that its seat cannot see dealt afresh."""
        rows = np.arange(len(at)).repeat(copies)
        tables = cls(at.rules, np.arange(rows.size, dtype=np.uint64) + IMAGINED_STREAM, seed)
        tables.public, tables.hidden["game"] = at.public.take(rows), 1
        on_turn = (at.seats == MOVER) | (at.seats == at.movers)
        tables.hands = np.where(on_turn, at.hands, at.public["held"])[rows]
        if at.score_cards.size:
            tables.score_cards = at.score_cards.take(rows, axis=0)
        loops.imagine_many(tables.packed_rules, tables.public, tables.hidden, tables.hands)
        return tables

    def snapshot(self, index: Array | None = None) -> "Tables":
        """Return tables that are as these, or those in `index`, are now, byte for byte."""
        other, rows = object.__new__(Tables), self.everyone if index is None else index
        for name, value in vars(self).items():  # Unlike `copy`, `take` keeps a struct's padding.
            by_table = name not in ("rules", "packed_rules", "origin")
            setattr(other, name, value.take(rows, axis=0) if by_table else value)
        if index is not None:
            other.everyone, other.origin = np.arange(index.size), Origin()
        return other

    @property
    def bytes_per_table(self) -> int:
        """The size of one table's whole state."""
        arrays = (self.public, self.hidden, self.hands, self.score_cards, self.everyone)
        return sum(array.nbytes for array in arrays) // len(self.everyone)

    def stock_tops(self) -> Array:
        """Return where in each table's hidden deck the stock begins."""
        ready = self.public["stock_size"].astype(np.int64)
        if self.rules.endless:
            ready[:] = STOCK_DEPTH
        return np.asarray(self.packed_rules["laid_out"] - ready)

    def reseed(self, seed: int, games_played: int = 0, table: int | None = None) -> None:
        """Make the next game of every table, or of one, follow `games_played` games of a seed."""
        rows = slice(None) if table is None else table
        self._earlier_games[rows] += self.hidden["game"][rows].astype(np.int64) - games_played
        self.hidden["seed"][rows], self.hidden["game"][rows] = seed, games_played

    def begin(self, index: Array) -> None:
        """Start the next game at these tables."""
        loops.begin_games(self.packed_rules, self.public, self.hidden, self.hands, index)

    def first_illegal(self, index: Array, actions: Array) -> int | None:
        """Return the row of the first illegal action, if there is one."""
        row = loops.first_illegal(self.packed_rules, self.public, index, actions)
        return None if row < 0 else row

    def validate_actions(self, index: Array, actions: Array, on_illegal: str) -> Array:
        """Raise for an illegal action, or overwrite it with a legal one. Return which were."""
        illegal = np.zeros(index.size, np.bool_)
        row = self.first_illegal(index, actions)
        if row is None:
            return illegal
        if on_illegal == "raise":
            place = f"table {index[row]}: " if len(self.everyone) > 1 else ""
            raise refusal(self.decisions(index).view(row), int(actions[row]), place)
        rules = self.packed_rules
        loops.substitute_illegal(rules, self.public, self.hidden, index, actions, illegal)
        return illegal

    def play(self, index: Array, actions: Array, reward_kind: int, result: StepResult) -> None:
        """Play actions that are known to be legal. A finished game waits for `begin`."""
        loops.play_many(*self.state, index, actions, reward_kind, *result)

    def play_one(self, action: int) -> tuple[int, int]:
        """Play an action at the first table. Return the events, and the seat that moves next."""
        return loops.play_one(*self.state, action)

    @property
    def state(self) -> tuple[Array, Array, Array, Array, Array]:
        """The rules and the tables, as the kernel's loops take them."""
        return self.packed_rules, self.public, self.hidden, self.hands, self.score_cards

    def decisions(self, index: Array, seats: Array | None = None) -> Decisions:
        """Return a copy of the public side of these tables, from a seat at each or the mover's."""
        public, hands, cards = (
            x.take(index, 0) for x in (self.public, self.hands, self.score_cards)
        )
        place = index.copy(), self.origin, self._game_keys(index)
        return Decisions(self.rules, public, hands, cards, seats, *place)

    def look(self, seats: Array | None = None) -> Decisions:
        """Do as `decisions` for all tables, but without copying: so this is never for an agent."""
        return Decisions(
            self.rules, self.public, self.hands, self.score_cards, seats, self.everyone
        )

    def look_with_keys(self, seats: Array | None = None) -> Decisions:
        """Do as `look`, and say which games these are: a view of them may go to an agent."""
        at = self.look(seats)
        at.origin, at.games = self.origin, self._game_keys(self.everyone)
        return at

    def _game_keys(self, index: Array) -> Array:
        """Number the games under way at these tables, so that no two games get the same number."""
        games = self._earlier_games[index] + self.hidden["game"][index].view(np.int64)
        return np.asarray(games * len(self.everyone) + index)
