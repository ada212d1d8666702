"""Agents with memory, which have their own for each seat of each game.

A seat's first decision in a game can be told from the public state. So the agent starts a new
memory by itself, wherever it plays, and can never see the other side of a duplicate deal.
"""

import copy
import random
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from golf_agents.players.base import CheckedAgent
from golf_env import Decisions
from golf_env.kernel import DRAW, MAX_PLAYERS


class RememberingAgent(CheckedAgent):
    """An agent that may keep something between its decisions. One object follows one batch."""

    # By table and seat: the round and the turn of the last decision, and what was kept from it.
    _memories: dict[int, tuple[int, int, Any]] | None = None

    def seeded(self, seed: int) -> Self:
        """Return a twin that remembers nothing yet."""
        twin = super().seeded(seed)
        twin._memories = None
        return twin

    def _recall(
        self, decisions: Decisions, fresh: Callable[[], Any], single_round: bool = False
    ) -> list[Any]:
        """Return what each mover has kept. With `single_round`, every round starts afresh."""
        memories, players, found = self._memories or {}, decisions.rules.num_players, []
        for (key, number, turn), opens in zip(_places(decisions), _opens(decisions), strict=True):
            if key not in memories or (opens and (single_round or number == 0)):
                found.append(fresh())
                continue
            last_number, last_turn, kept = memories[key]
            if number != last_number + opens or not (opens or 0 <= turn - last_turn <= players):
                warnings.warn(
                    f"{self.name} has memory, and forgets it, as this position does not follow its "
                    "last one; show it every decision, and load it once for each environment",
                    stacklevel=2,
                )
                kept = fresh()
            found.append(kept)
        return found

    def _keep(self, decisions: Decisions, kept: Iterable[Any]) -> None:
        """Store what each mover is to recall at its next decision."""
        self._memories = memories = self._memories or {}
        for (key, number, turn), value in zip(_places(decisions), kept, strict=True):
            memories[key] = number, turn, value


def _places(decisions: Decisions) -> list[list[int]]:
    public, keys = decisions.public, decisions.tables * MAX_PLAYERS + decisions.movers
    places: list[list[int]] = np.column_stack([keys, public["round"], public["turns"]]).tolist()
    return places


def _opens(decisions: Decisions) -> list[bool]:
    """Tell at each table whether this is the mover's first decision of the round."""
    rules, public = decisions.rules, decisions.public
    if rules.initial_flips:
        own = public["face_down"][np.arange(len(public)), public["to_move"]]
        return list(own == (1 << rules.cards) - 1)
    return list((public["phase"] == DRAW) & (public["turns"] < rules.num_players))


def generator_kinds() -> tuple[type, ...]:
    """Return the classes of Python's, NumPy's and, if it is in use, torch's random generators."""
    torch = [sys.modules["torch"].Generator] if "torch" in sys.modules else []
    return random.Random, np.random.Generator, np.random.RandomState, *torch


def generators_in(player: object) -> list[Any]:
    """Return the random generators that a deep copy of an object would copy.

    Copies must share them. Otherwise every game would get the same draws, games would not be
    independent, and intervals would be too narrow.
    """
    memo: dict[int, Any] = {}
    copy.deepcopy(player, memo)
    return [part for part in memo.get(id(memo), ()) if isinstance(part, generator_kinds())]
