"""What a player knows of a state, as OpenSpiel asks for it: a string and a tensor."""

from typing import Any

import numpy as np
import pyspiel

from golf_env.core.cards import NAMES
from golf_env.core.observation import observation_layout, observation_size
from golf_env.core.rules import Rules
from golf_env.support import Array, BadValue, whole_number


class GolfObserver:
    """The tensor is `golf_v0`'s observation. With perfect recall, the string has the whole game."""

    def __init__(self, rules: Rules, observation: str, kind: Any) -> None:
        self._rules, self._observation = rules, observation
        self._public, self._recall = kind.public_info, kind.perfect_recall
        self._own = kind.private_info != pyspiel.PrivateInfoType.NONE
        self._others = kind.private_info == pyspiel.PrivateInfoType.ALL_PLAYERS
        self.tensor: Array | None = None
        self.dict: dict[str, Array] = {}
        if self._public and not self._others:
            self.tensor = tensor = np.zeros(observation_size(rules, observation), np.float32)
            layout = observation_layout(rules, observation)
            self.dict = {name: tensor[block] for name, block in layout.items()}

    def set_from(self, state: Any, player: int) -> None:
        """Fill `tensor`, and with it `dict`. It is all zeros until a round's upcard is known."""
        position, seat = state.position, self._seat(state, player)
        if self.tensor is not None:
            decisions = position.decisions(seat, self._own)
            self.tensor[:] = decisions.observe(self._observation)[0] if position.dealt else 0

    def string_from(self, state: Any, player: int) -> str:
        """Return what the player knows."""
        position, seat = state.position, self._seat(state, player)
        lines = [f"seat {seat}"] if self._own else []
        if self._public:
            lines.append(position.log.strip() if self._recall else position.table())
        if position.secret is not None and (self._others or (self._own and seat == position.mover)):
            lines.append(f"stock card: {NAMES[position.secret]}")
        return "\n".join(lines)

    def _seat(self, state: Any, player: int) -> int:
        if state.position.rules != self._rules:
            raise BadValue("state is of a game with other rules than this observer's")
        return whole_number("player", player, 0, self._rules.num_players - 1)
