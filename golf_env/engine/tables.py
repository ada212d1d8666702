"""The state of many tables, and the operations on any subset of them that all environments use."""

from typing import Any, NamedTuple

import numpy as np

from golf_env.core.actions import refusal
from golf_env.core.rules import Rules, pack_rules
from golf_env.engine.decisions import Decisions
from golf_env.kernel import loops
from golf_env.kernel.state import HIDDEN, PUBLIC
from golf_env.support import Array, require_memory

MAX_TABLES = 2**24


def require_capacity(rules: Rules, count: int, extra: int = 0) -> None:
    """Refuse more tables than fit in memory, with `extra` bytes for each beside its state."""
    state = PUBLIC.itemsize + HIDDEN.itemsize + 9 + 2 * rules.num_rounds * rules.num_players
    require_memory(count * (state + extra), f"{count:,} tables", "use fewer tables")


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
        require_capacity(rules, count)
        self.rules, self.packed_rules = rules, pack_rules(rules)
        self.everyone = np.arange(count, dtype=np.int64)
        self.public = np.zeros(count, PUBLIC)
        self.hidden = np.zeros(count, HIDDEN)
        self.hands = np.zeros(count, np.int8)
        self.score_cards = np.zeros((count, rules.num_rounds, rules.num_players), np.int16)
        self.hidden["stream"] = streams
        self.reseed(seed)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays can be read-only, as from Ray's object store.
        for name, value in state.items():
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)
        self.public, self.hidden = self.public.astype(PUBLIC), self.hidden.astype(HIDDEN)
        self.packed_rules = pack_rules(self.rules)

    def detach(self) -> None:
        """Go on with copies, so that the `Decisions` made so far stay as they are."""
        self.public, self.hands = _copy_bytes(self.public), self.hands.copy()
        self.score_cards = self.score_cards.copy()

    def snapshot(self) -> "Tables":
        """Return tables that are as these are now, byte for byte."""
        twin = object.__new__(Tables)
        vars(twin).update(vars(self), hidden=_copy_bytes(self.hidden))
        twin.detach()
        return twin

    @property
    def bytes_per_table(self) -> int:
        """The size of one table's whole state."""
        arrays = (self.public, self.hidden, self.hands, self.score_cards, self.everyone)
        return sum(array.nbytes for array in arrays) // len(self.everyone)

    def reseed(self, seed: int, games_played: int = 0) -> None:
        """Make every table's next game the one that follows `games_played` games of this seed."""
        self.hidden["seed"], self.hidden["game"] = seed, games_played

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
        state = (self.public, self.hidden, self.hands, self.score_cards)
        loops.play_many(self.packed_rules, *state, index, actions, reward_kind, *result)

    def decisions(self, index: Array, seats: Array | None = None) -> Decisions:
        """Return the public side of these tables, from a seat at each or from the mover's."""
        return Decisions(self.rules, self.public, self.hands, self.score_cards, index, seats)


def _copy_bytes(structs: Array) -> Array:
    """NumPy copies structs field by field, which is slow and leaves their padding undefined."""
    return structs.view(np.uint8).copy().view(structs.dtype)
