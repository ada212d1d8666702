"""A window on the public side of some tables: all that an agent is given to choose moves from."""

from __future__ import annotations

import numpy as np

from golf_env.core.observation import new_odds, pack_layout
from golf_env.core.rules import Rules, pack_rules
from golf_env.core.view import View, read_view
from golf_env.core.view_packing import pack_view
from golf_env.kernel import loops
from golf_env.support import Array, whole_number


class Decisions:
    """One seat at each of several tables, by default the mover. Valid until those tables step.

    The attributes other than `rules` are for the project's compiled agents.
    """

    def __init__(
        self,
        rules: Rules,
        public: Array,
        hands: Array,
        score_cards: Array,
        index: Array,
        seats: Array | None = None,
    ) -> None:
        self.rules = rules
        self.public, self.hands, self.score_cards, self.index = public, hands, score_cards, index
        self.seats = np.full(index.size, loops.MOVER) if seats is None else seats

    @classmethod
    def of(cls, view: View) -> Decisions:
        """Return the one table of a view, from its seat."""
        arrays = pack_view(view)
        return cls(view.rules, *arrays, np.zeros(1, np.int64), np.array([view.seat], np.int64))

    def __len__(self) -> int:
        return self.index.size

    def observe(self, observation: str = "full") -> Array:
        """Return the observations, one row for each table."""
        offsets, size = pack_layout(self.rules, observation)
        out = np.empty((len(self), size), np.float32)
        rules = pack_rules(self.rules)
        loops.observe_many(
            rules,
            offsets,
            self.public,
            self.hands,
            self.index,
            self.seats,
            new_odds(self.rules),
            out,
        )
        return out

    def action_masks(self) -> Array:
        """Return which actions are legal, one bool row for each table."""
        out = np.empty((len(self), self.rules.num_actions), np.bool_)
        loops.mask_many(pack_rules(self.rules), self.public, self.index, self.seats, out)
        return out

    def view(self, row: int) -> View:
        """Return the view at one of the tables."""
        row = whole_number("row", row, 0, len(self) - 1)
        table, one = self.index[row], slice(row, row + 1)
        mask = np.empty((1, self.rules.num_actions), np.bool_)
        loops.mask_many(pack_rules(self.rules), self.public, self.index[one], self.seats[one], mask)
        public, seat = self.public[table], int(self.seats[row])
        if seat == loops.MOVER:
            seat = max(int(public["to_move"]), 0)
        legal = tuple(mask[0].nonzero()[0].tolist())
        hand = int(self.hands[table])
        return read_view(self.rules, public, hand, self.score_cards[table], seat, legal)
