"""What an agent keeps between its decisions, apart for each seat of each game.

The engine says which game a decision belongs to. So an agent starts afresh wherever a game begins,
and can never see the other side of a duplicate deal.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from golf_env import Decisions
from golf_env.engine import Origin
from golf_env.kernel import DRAW
from golf_env.support import BadValue


class ByEnvironment:
    """A dict for each environment that an agent plays in. It goes when its environment does."""

    def __init__(self) -> None:
        self._dicts: WeakKeyDictionary[Origin, dict[Any, Any]] = WeakKeyDictionary()
        self._without_origin: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dicts": dict(self._dicts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _dicts=WeakKeyDictionary(state["_dicts"]))

    def at(self, origin: Origin | None) -> dict[Any, Any]:
        """Return what is kept for an environment, or for positions that came from none."""
        if origin is None:
            return self._without_origin
        return self._dicts.setdefault(origin, {})


class Remembered(NamedTuple):
    """A seat's last decision, and what was kept from it. `game` is `None` if nobody said it."""

    game: int | None
    round: int
    turn: int
    value: Any


class Memory:
    """One value for each seat of each game under way. An agent's `seeded` makes a new memory."""

    def __init__(self) -> None:
        self.entries = ByEnvironment()  # of `Remembered`, by table and seat

    def recall(
        self, decisions: Decisions, fresh: Callable[[], Any], single_round: bool = False
    ) -> list[Any]:
        """Return what each mover has kept, or `fresh()` at its first decision of a game.

        With `single_round`, every round starts afresh.
        """
        entries, values = self.entries.at(decisions.origin), []
        for row, (place, game, round_, turn) in enumerate(_moments(decisions)):
            if (last := entries.get(place)) is None:
                values.append(fresh())
                continue
            if game is None or last.game is None:
                is_new = (round_ == 0 or single_round) and _opens_round(decisions, row)
            else:
                is_new = game != last.game
            if is_new or (single_round and round_ > last.round):
                values.append(fresh())
            elif (round_, turn) < (last.round, last.turn):
                raise BadValue(
                    "an agent with memory must be shown a game in order, and this position comes "
                    "before its last one; to go back, use a copy from agent.seeded(n)"
                )
            else:
                values.append(last.value)
        return values

    def keep(self, decisions: Decisions, values: Iterable[Any]) -> None:
        """Store what each mover is to recall at its next decision."""
        entries = self.entries.at(decisions.origin)
        for (place, game, round_, turn), value in zip(_moments(decisions), values, strict=True):
            entries[place] = Remembered(game, round_, turn, value)


def _moments(decisions: Decisions) -> Iterable[tuple[Any, ...]]:
    """Give the table and seat, the game, the round and the turn of each decision."""
    places = zip(decisions.tables.tolist(), decisions.movers.tolist(), strict=True)
    games = [None] * len(decisions) if decisions.games is None else decisions.games.tolist()
    rounds, turns = decisions.public["round"].tolist(), decisions.public["turns"].tolist()
    return zip(places, games, rounds, turns, strict=True)


def _opens_round(decisions: Decisions, row: int) -> bool:
    """Tell whether this is the mover's first decision of a round."""
    rules, public = decisions.rules, decisions.public[row]
    if rules.initial_flips:
        return bool(np.bitwise_count(public["face_down"][public["to_move"]]) == rules.cards)
    return bool(public["phase"] == DRAW and public["turns"] < rules.num_players)
