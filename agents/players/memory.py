"""Agents with memory, which have their own for each seat of each game.

A seat's first decision in a game can be told from the public state. So the agent starts a new
memory by itself, wherever it plays, and can never see the other side of a duplicate deal.
"""

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from golf_agents.players.base import CheckedAgent
from golf_env import DOWN, Decisions
from golf_env.kernel import DRAW, MAX_PLAYERS, PUBLIC
from golf_env.support import Array, BadValue

# The part of a public state by which a later position of the same round is recognised.
_SIGHT = np.dtype(
    [(name, PUBLIC[name]) for name in ("dealer", "totals", "turns", "grids", "unseen")]
)


class RememberingAgent(CheckedAgent):
    """An agent that may keep something between its decisions. One object follows one batch."""

    # By table and seat: the round and the turn of the last decision, and what was kept from it.
    _memories: dict[int, tuple[int, int, Any]] | None = None
    # By table and seat: the sight of the table at that decision.
    _sights: dict[int, bytes] | None = None

    def seeded(self, seed: int) -> Self:
        """Return a twin that remembers nothing yet."""
        twin = super().seeded(seed)
        twin._memories = twin._sights = None
        return twin

    def _recall(
        self, decisions: Decisions, fresh: Callable[[], Any], single_round: bool = False
    ) -> list[Any]:
        """Return what each mover has kept. With `single_round`, every round starts afresh."""
        memories, players, found = self._memories or {}, decisions.rules.num_players, []
        places = _places(decisions)
        same_cards = self._same_cards(decisions, [key for key, _, _ in places])
        for row, opens in enumerate(_opens(decisions)):
            key, number, turn = places[row]
            if key not in memories or (opens and (single_round or number == 0)):
                found.append(fresh())
                continue
            last_number, last_turn, kept = memories[key]
            if opens:
                follows = number == last_number + 1 or (number, turn) == (last_number, last_turn)
            else:
                in_time = number == last_number and 0 <= turn - last_turn <= players
                follows = in_time and same_cards[row]
            if not follows:
                raise BadValue(
                    f"{self.name} has memory, and this position does not follow its last one. Show "
                    "it all its decisions of one game, and give each other table or batch a twin "
                    "of its own, from agent.seeded(n)"
                )
            found.append(kept)
        return found

    def _same_cards(self, decisions: Decisions, keys: list[int]) -> list[bool]:
        """Tell at each table whether a turn of each player can lead here from the last sight."""
        now, sights = _sights_of(decisions), self._sights or {}
        rows = [sights.get(key) or now[row].tobytes() for row, key in enumerate(keys)]
        last = np.frombuffer(b"".join(rows), now.dtype)
        was_up = last["grids"] != DOWN
        replaced = (was_up & (now["grids"] != last["grids"])).sum(axis=2).max(axis=1)
        fits = (
            (replaced <= (now["turns"] > last["turns"]))
            & ~(was_up & (now["grids"] == DOWN)).any(axis=(1, 2))
            & (now["unseen"] <= last["unseen"]).all(axis=1)
            & (now["totals"] == last["totals"]).all(axis=1)
            & (now["dealer"] == last["dealer"])
        )
        return list(fits)

    def _keep(self, decisions: Decisions, kept: Iterable[Any]) -> None:
        """Store what each mover is to recall at its next decision."""
        self._memories = memories = self._memories or {}
        self._sights = sights = self._sights or {}
        rows = zip(_places(decisions), _sights_of(decisions), kept, strict=True)
        for (key, number, turn), sight, value in rows:
            memories[key] = number, turn, value
            sights[key] = sight.tobytes()


def _sights_of(decisions: Decisions) -> Array:
    return decisions.public[list(_SIGHT.names or ())].astype(_SIGHT)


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
