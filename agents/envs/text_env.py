"""`GolfText-v0`: the one seat of `Golf-v0`, which gives prompts and takes replies."""

import string
from collections.abc import Iterator, Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from golf_agents.envs.gymnasium_envs import GolfSeatEnv
from golf_env import IllegalAction, parse_reply, prompt
from golf_env.rendering import check_promptable
from golf_env.support import brief, locked

_LONGEST_PROMPT, _PER_SCORE = 4000, 6  # characters: without the score card, and for each score
_LONGEST_SAMPLE = 100  # A reply itself may have any length, and any characters.


class PromptSpace(spaces.Text):
    """A `Text` space whose observations get through `AsyncVectorEnv`'s shared memory."""


@read_from_shared_memory.register(PromptSpace)
class _SharedPrompts(Sequence[str]):
    """The prompts that are in shared memory now.

    `AsyncVectorEnv` reads that memory once, before any reset, and then returns deep copies of what
    it got. So what it gets must follow the memory, as an array does and a tuple of strings cannot.
    """

    def __init__(self, space: PromptSpace, shared_memory: Any, n: int = 1) -> None:
        self._space, self._memory, self._count = space, shared_memory, n

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return self._read()

    def _read(self) -> tuple[str, ...]:
        read_text = read_from_shared_memory.dispatch(spaces.Text)
        return tuple(read_text(self._space, self._memory, self._count))


class GolfTextEnv(GolfSeatEnv):
    """Takes the arguments of `Golf-v0`. For a reply with no legal move, a random one is played.

    `info["illegal"]` then says so. With `on_illegal="raise"`, it is an `IllegalAction` instead.
    """

    def __init__(self, *arguments: Any, on_illegal: str = "substitute", **keywords: Any) -> None:
        check_promptable(keywords.get("observation"))
        super().__init__(*arguments, on_illegal=on_illegal, **keywords)
        longest = _LONGEST_PROMPT + _PER_SCORE * self.rules.num_rounds * self.rules.num_players
        self.observation_space = PromptSpace(longest, charset=string.printable)  # type: ignore[assignment]
        self.action_space = spaces.Text(_LONGEST_SAMPLE, min_length=0, charset=string.printable)

    @locked
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Start the first game of `seed`, or without one the next game."""
        _, info = super().reset(seed=seed, options=options)
        return prompt(self.view()), info

    @locked
    def step(self, action: str | None) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play the move in a reply, and then the opponents' moves. `None` is an empty reply."""
        view = self.view()
        move = parse_reply("" if action is None else action, view)
        if move is None and view.legal_actions and self._core.settings.on_illegal == "raise":
            raise IllegalAction(f"the reply {brief(action)} does not end in a legal move")
        _, *outcome = super().step(-1 if move is None else move)
        return prompt(self.view()), *outcome  # type: ignore[return-value]
