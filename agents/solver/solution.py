"""Solved rules: what positions and actions are worth when both players play optimally."""

import numpy as np

from golf_agents.compiled.solver import TILE, rate_cards
from golf_agents.solver.model import Model
from golf_env import Decisions
from golf_env.core import pack_rules
from golf_env.engine import successor_buffers
from golf_env.kernel import RANKS
from golf_env.support import Array


class Solution:
    """A model and its values, as `golf_agents.compiled.solver` lays them out."""

    def __init__(self, model: Model, values: Array) -> None:
        self.model, self.values = model, values.view(np.ndarray)
        self.values.flags.writeable = False

    @property
    def first_margin(self) -> float:
        """The margin of the player who moves first, before any card is seen."""
        start, chances = self.model.layers[-1].start, self.model.moves.chances
        return float(self.values[start // TILE, start, :-1, start % TILE] @ chances)

    def action_values(self, at: Decisions) -> Array:
        """Return the mover's margin after each action, as (N, A), with NaN where it is illegal."""
        rows, actions = (x.copy() for x in at.action_masks().nonzero())
        chances, margins = self._rate(at, rows, actions, True)
        values = np.full((len(at), at.rules.num_actions), np.nan)
        values[rows, actions] = (chances * margins).sum(axis=1) * (1 - 2 * at.movers[rows])
        return values

    def card_margins(self, at: Decisions, actions: Array) -> tuple[Array, Array]:
        """Value the cards that each table's action can show. This is a `ValueFunction`."""
        chances, margins = self._rate(at, np.arange(len(at)), actions, False)
        return chances, np.stack([margins, -margins], axis=2)

    def _rate(self, at: Decisions, rows: Array, actions: Array, certain_too: bool) -> Array:
        out, known = np.zeros((2, rows.size, RANKS)), (self.model.numbering, self.values)
        asked = at.public, at.hands, rows, actions
        scratch = successor_buffers(RANKS + 1)
        rate_cards(pack_rules(at.rules), *known, *asked, certain_too, scratch, *out)
        return out
