"""`GolfText-v0`: the one seat of `Golf-v0`, which gives prompts and takes replies."""

import string
from typing import Any

from gymnasium import spaces

from golf_agents.envs.gymnasium_envs import GolfSeatEnv
from golf_env import IllegalAction, parse_reply, prompt
from golf_env.support import brief, locked

_LONGEST_PROMPT, _PER_SCORE = 4000, 6  # characters: without the score card, and for each score
_LONGEST_SAMPLE = 100  # A reply itself may have any length, and any characters.


class GolfTextEnv(GolfSeatEnv):
    """Takes the arguments of `Golf-v0`. For a reply with no legal move, a random one is played.

    `info["illegal"]` then says so. With `on_illegal="raise"`, it is an `IllegalAction` instead.
    """

    def __init__(self, *arguments: Any, on_illegal: str = "substitute", **keywords: Any) -> None:
        super().__init__(*arguments, on_illegal=on_illegal, **keywords)
        longest = _LONGEST_PROMPT + _PER_SCORE * self.rules.num_rounds * self.rules.num_players
        self.observation_space = spaces.Text(longest, charset=string.printable)  # type: ignore[assignment]
        self.action_space = spaces.Text(_LONGEST_SAMPLE, min_length=0, charset=string.printable)

    @locked
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Start the first game of `seed`, or without one the next game."""
        _, info = super().reset(seed=seed, options=options)
        return prompt(self.view()), info

    @locked
    def step(self, action: str) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the move in a reply, and then the opponents' moves."""
        move = parse_reply(action, view := self.view())
        if move is None and view.legal_actions and self._core.settings.on_illegal == "raise":
            raise IllegalAction(f"the reply {brief(action)} does not end in a legal move")
        _, *outcome = super().step(-1 if move is None else move)
        return prompt(self.view()), *outcome  # type: ignore[return-value]
