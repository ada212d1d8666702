"""The public side of some tables: all that an agent is given to choose moves from."""

from __future__ import annotations

from typing import Any

import numpy as np

from golf_env.core import pack_rules
from golf_env.core.observation import new_odds, pack_layout
from golf_env.core.rules import Rules
from golf_env.core.view import View, read_view
from golf_env.core.view_packing import pack_view
from golf_env.kernel import MOVER, PUBLIC, loops
from golf_env.kernel.state import converted
from golf_env.support import Array, whole_number


class Origin:
    """Stands for one environment's tables. It holds nothing, and is told from others by `is`."""


class Decisions:
    """One seat at each of several tables, by default the mover. An agent gets a copy of its own.

    The attributes other than `rules` and `origin` have a row for each table.

    Attributes:
        origin: The environment that they come from, or `None` for positions that were built by
            hand or unpickled.
        tables: Each table's number there.
        games: A key for each game, which no other game of that environment has, or `None` without
            an origin. It comes from counting games, and tells nothing of the deal.
    """

    origin: Origin | None = None
    games: Array | None = None

    def __init__(
        self,
        rules: Rules,
        public: Array,
        hands: Array,
        score_cards: Array | None = None,
        seats: Array | None = None,
        tables: Array | None = None,
        origin: Origin | None = None,
        games: Array | None = None,
    ) -> None:
        count = len(public)
        self.rules, self.public, self.hands = rules, public, hands
        self.score_cards = np.zeros((count, 0, 0), np.int16) if score_cards is None else score_cards
        self.seats = np.full(count, MOVER) if seats is None else seats
        self.tables = np.arange(count) if tables is None else tables
        self.origin, self.games = origin, games

    def __copy__(self) -> Decisions:
        other = object.__new__(Decisions)
        vars(other).update(vars(self))
        return other

    def __getstate__(self) -> dict[str, Any]:
        # Each pickle would bring an origin of its own, and so seem to be of another game.
        return vars(self) | {"origin": None, "games": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, public=converted(state["public"], PUBLIC))

    @classmethod
    def of(cls, view: View) -> Decisions:
        """Return the one table of a view, from its seat."""
        arrays = *pack_view(view), np.array([view.seat], np.int64)
        if (place := view._place()) is None:
            return cls(view.rules, *arrays)
        origin, table, game = place
        return cls(view.rules, *arrays, np.array([table]), origin, np.array([game]))

    def __len__(self) -> int:
        return len(self.public)

    @property
    def movers(self) -> Array:
        """The seat that is to move at each table."""
        return self.public["to_move"]

    def take(self, rows: Array) -> Decisions:
        """Return a copy of the tables in these rows."""
        arrays = self.public, self.hands, self.score_cards, self.seats, self.tables
        public, hands, cards, seats, tables = (array.take(rows, axis=0) for array in arrays)
        taken = Decisions(self.rules, public, hands, cards, seats, tables)
        if self.games is not None:
            taken.origin, taken.games = self.origin, self.games.take(rows)
        return taken

    def observe(self, observation: str = "full") -> Array:
        """Return the observations, one row for each table."""
        offsets, size = pack_layout(self.rules, observation)
        out, rules = np.empty((len(self), size), np.float32), pack_rules(self.rules)
        odds = new_odds(self.rules)
        loops.observe_many(rules, offsets, self.public, self.hands, self.seats, odds, out)
        return out

    def action_masks(self) -> Array:
        """Return which actions are legal, one bool row for each table."""
        out = np.empty((len(self), self.rules.num_actions), np.bool_)
        loops.mask_many(pack_rules(self.rules), self.public, self.seats, out)
        return out

    def view(self, row: int) -> View:
        """Return the view at one of the tables."""
        row = whole_number("row", row, 0, len(self) - 1)
        mask, one = np.empty((1, self.rules.num_actions), np.bool_), slice(row, row + 1)
        loops.mask_many(pack_rules(self.rules), self.public[one], self.seats[one], mask)
        public, seat = self.public[row], int(self.seats[row])
        if seat == MOVER:
            seat = max(int(public["to_move"]), 0)
        legal, hand = tuple(mask[0].nonzero()[0].tolist()), int(self.hands[row])
        view = read_view(self.rules, public, hand, self.score_cards[row], seat, legal)
        if self.games is not None:
            view._place_at(self.origin, self.tables.item(row), self.games.item(row))
        return view
