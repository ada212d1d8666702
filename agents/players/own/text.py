"""A language model as an agent."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_env import Decisions, View, parse_reply, prompt
from golf_env.support import Array, BadValue, brief, check_type, counted


class StandIns:
    """The random moves that were played for replies with no legal move.

    They are known by their views, which pass through any agent that wraps a text agent.
    """

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, view: View, action: int) -> None:
        """Note a random move."""
        self._counts[self._key(view, action)] += 1

    def pop(self, decisions: Decisions, actions: Array) -> Array:
        """Tell which of these moves were random ones, and forget those."""
        found = np.zeros(len(decisions), np.bool_)
        if not self._counts:
            return found
        for row, action in enumerate(actions.tolist()):
            key = self._key(decisions.view(row), action)
            if count := self._counts.pop(key, 0):
                found[row] = True
                if count > 1:
                    self._counts[key] = count - 1
        return found

    @staticmethod
    def _key(view: View, action: int) -> int:
        return hash((prompt(view), action))  # A view itself would take kilobytes.


_stand_ins: ContextVar[StandIns | None] = ContextVar("stand_ins", default=None)


@contextmanager
def noting_stand_ins() -> Iterator[StandIns]:
    """Note the random moves of all text agents that are asked in the block."""
    token = _stand_ins.set(stand_ins := StandIns())
    try:
        yield stand_ins
    finally:
        _stand_ins.reset(token)


class TextAgent(CheckedAgent):
    """A function from prompts to replies. It counts `replies`, and `illegal_replies` among them."""

    event_counts: Counter[str]

    def __init__(self, answer: Callable[[list[str]], Any], name: str) -> None:
        super().__init__(0)
        self.answer, self.name, self.event_counts = answer, name, Counter()

    def _choose(self, decisions: Decisions) -> Array:
        """Ask for all replies at once. Where one has no legal move, play a random one."""
        views = [decisions.view(row) for row in range(len(decisions))]
        moves = [
            parse_reply(x or "", view) for x, view in zip(self._ask(views), views, strict=True)
        ]
        self.event_counts.update(replies=len(moves), illegal_replies=moves.count(None))
        pairs = zip(moves, views, strict=True)
        return np.array([self._stand_in(view) if move is None else move for move, view in pairs])

    def _ask(self, views: list[View]) -> list[str | None]:
        texts = self.answer([prompt(view) for view in views])
        listed = isinstance(texts, Sequence | np.ndarray) and not isinstance(texts, str)
        if listed and len(texts) == len(views) and all(isinstance(x, str | None) for x in texts):
            return list(texts)
        raise BadValue(
            f"{self.name} must return a list of {counted(len(views), 'string')}, one for each "
            f"prompt, but returned {f'{len(texts)}: ' if listed else ''}{brief(texts)}"
        )

    def _stand_in(self, view: View) -> int:
        action = int(self.rng.choice(view.legal_actions))
        if (stand_ins := _stand_ins.get()) is not None:
            stand_ins.add(view, action)
        return action


def from_text(fn: Callable[[list[str]], Sequence[str | None]], *, name: str | None = None) -> Agent:
    """Make an agent of `fn(prompts) -> replies`, which gets and returns a list of strings.

    For a reply that has no legal move, or is `None`, a random move is played, and results give the
    `illegal_rate`. `name` is how they call the agent; by default, the function's name.
    """
    check_type("fn", fn, Callable, "a function from prompts to replies")
    return TextAgent(fn, str(name or getattr(fn, "__name__", type(fn).__name__)))
