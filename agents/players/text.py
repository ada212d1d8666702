"""A language model as an agent."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_env import Decisions, parse_reply, prompt
from golf_env.support import Array, BadValue, brief, check_type


class TextAgent(CheckedAgent):
    """A function from prompts to replies.

    Attributes:
        replies: How many it has given since it was seeded, and how many had no legal move.
    """

    def __init__(self, answer: Callable[[list[str]], Any], name: str) -> None:
        super().__init__(0)
        self.answer, self.name, self.replies = answer, name, (0, 0)

    def seeded(self, seed: int) -> Self:
        """Return a twin that has not replied yet."""
        twin = super().seeded(seed)
        twin.replies = 0, 0
        return twin

    def _choose(self, decisions: Decisions) -> Array:
        """Ask for all replies at once. Where one has no legal move, play a random one."""
        views = [decisions.view(row) for row in range(len(decisions))]
        replies = self.answer([prompt(view) for view in views])
        listed = isinstance(replies, Sequence | np.ndarray) and not isinstance(replies, str)
        if not listed or len(replies) != len(views) or not all(isinstance(x, str) for x in replies):
            raise BadValue(
                f"{self.name} must return a list of {len(views)} strings, one for each prompt, "
                f"but returned {f'{len(replies)}: ' if listed else ''}{brief(replies)}"
            )
        moves = list(map(parse_reply, replies, views))
        self.replies = self.replies[0] + len(moves), self.replies[1] + moves.count(None)
        pairs = zip(moves, views, strict=True)
        return np.array([self.rng.choice(v.legal_actions) if x is None else x for x, v in pairs])


def from_text(fn: Callable[[list[str]], Sequence[str]], *, name: str | None = None) -> Agent:
    """Make an agent of `fn(prompts) -> replies`, which gets and returns a list of strings.

    For a reply with no legal move a random one is played, and results give the `illegal_rate`.
    `name` is how they call it; by default, the function's name.
    """
    check_type("fn", fn, Callable, "a function from prompts to replies")
    return TextAgent(fn, str(name or getattr(fn, "__name__", type(fn).__name__)))
