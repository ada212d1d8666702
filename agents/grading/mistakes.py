"""One mistake, as plain values and as a drawing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from golf_agents.grading.mistake_kinds import MISTAKE_KINDS
from golf_agents.reports.document import Diagram
from golf_env import DOWN, Decisions, Rules, View, format_cards
from golf_env.kernel import COLUMNS, FIRST_SLOT, PUBLIC
from golf_env.rendering import describe_action, describe_grid, describe_position
from golf_env.support import Array

_OWNERS = ("agent", "next player", "second next", "third next")


@dataclass(frozen=True)
class Mistake:
    """A move that the judge would not have made.

    Attributes:
        deal: The number of the round in which it was made.
        view: What the agent saw.
        action: What it played.
        best_action: What the judge would have played.
        regret: The difference, in points of expected margin.
        kind: Its key in `by_kind`.
    """

    deal: int
    view: View
    action: int
    best_action: int
    regret: float
    kind: str

    @classmethod
    def of(cls, rules: Rules, row: Array) -> "Mistake":
        """Read an element of an array of `MISTAKE`."""
        public, hands = np.array([row["position"]], PUBLIC), np.array([row["hand"]])
        view = Decisions(rules, public, hands).view(0)
        played, best = int(row["played"]), int(row["best"])
        kind = MISTAKE_KINDS[row["kind"]]
        return cls(int(row["deal"]), view, played, best, float(row["cost"]), kind)

    def to_dict(self) -> dict[str, Any]:
        """Return the mistake as plain values."""
        view = self.view
        return {
            "deal": self.deal,
            "regret": self.regret,
            "kind": self.kind,
            "phase": view.phase.name.lower(),
            "position": describe_position(view),
            "seat": view.seat,
            "grids": [describe_grid(grid) for grid in view.grids],
            "discards": format_cards(view.discards),
            "held": None if view.held is None else format_cards([view.held]),
            "action": self.action,
            "played": describe_action(view, self.action),
            "best_action": self.best_action,
            "better": describe_action(view, self.best_action),
        }

    def diagram(self, agent: str) -> Diagram:
        """Draw the table from the agent's seat, with a mark on the card that each move picks."""
        view, marks = self.view, {self.action: "played", self.best_action: "better"}

        def place(card: int, action: int | None) -> tuple[str, str]:
            return format_cards([card]), "" if action is None else marks.get(action, "")

        grids = {}
        for turn, grid in enumerate(view.grids[view.seat :] + view.grids[: view.seat]):
            places = [place(card, None if turn else FIRST_SLOT + n) for n, card in enumerate(grid)]
            grids[_OWNERS[turn]] = [places[n : n + COLUMNS] for n in range(0, len(grid), COLUMNS)]
        # The first three actions pick the stock, the discard and the card in hand.
        piles = {"stock": DOWN, "discard": (None, *view.discards)[-1], "in hand": view.held}
        return Diagram(
            agent,
            f"Deal {self.deal}: {self.kind.replace('_', ' ')}, which cost {self.regret:.2f} points",
            self.regret,
            grids,
            {n: place(card, a) for a, (n, card) in enumerate(piles.items()) if card is not None},
            describe_action(view, self.action),
            describe_action(view, self.best_action),
        )
