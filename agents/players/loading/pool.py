"""A mixture of agents, of which one is drawn for each seat and game."""

import copy
import hashlib
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.loading.loader import AgentLike, load_all, tell_apart
from golf_agents.players.memory import Memory
from golf_env import Decisions, Rules
from golf_env.core import as_actions
from golf_env.support import Array, BadType, BadValue, brief

_MOST_NAMED = 4  # members that the pool's name lists


class Pool(CheckedAgent):
    """An agent that draws one of its members for each seat and game, and plays as that one.

    Args:
        agents: Anything that `load` takes.
        weights: How often each is drawn, in proportion. By default, equally often.
    """

    remembers = True  # which member has each seat

    def __init__(self, agents: Sequence[AgentLike], weights: Sequence[float] | None = None) -> None:
        if not isinstance(agents, list | tuple) or not agents:
            raise BadValue(f"agents must be a list of at least one agent, not {brief(agents)}")
        try:
            shares = np.ones(len(agents)) if weights is None else np.array(weights, np.float64)
        except (TypeError, ValueError):
            raise BadType(f"weights must be numbers, not {brief(weights)}") from None
        if shares.shape != (len(agents),):
            raise BadValue(f"weights must have one number for each of {len(agents)} agents")
        if not ((shares >= 0).all() and 0 < shares.sum() < np.inf):
            raise BadValue(f"weights must be finite, not negative and not all 0: {brief(weights)}")
        self.agents = tuple(tell_apart(load_all(list(agents)), list(agents)))
        self.weights = tuple((shares / shares.sum()).tolist())
        self.rng, self.memory = np.random.default_rng(), Memory()

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        """How results call it. A run knows its opponents by name, so other members give another."""
        shares = zip(self.agents, self.weights, strict=True)
        listed = ", ".join(f"{agent.name} {100 * share:.3g}%" for agent, share in shares)
        if len(self.agents) <= _MOST_NAMED:
            return f"pool({listed})"
        digest = hashlib.sha256(ascii(listed).encode()).hexdigest()[:8]
        return f"pool of {len(self.agents)} agents #{digest}"

    @cached_property
    def worker_safe(self) -> bool:  # type: ignore[override]
        """Whether every member may play in worker processes."""
        return all(agent.thread_safe or agent.worker_safe for agent in self.agents)

    @property
    def one_game_at_a_time(self) -> bool:  # type: ignore[override]
        """Whether any member must see one game after another."""
        return any(agent.one_game_at_a_time for agent in self.agents)

    @property
    def has_process(self) -> bool:  # type: ignore[override]
        """Whether any member plays in a process of its own."""
        return any(agent.has_process for agent in self.agents)

    @property
    def pool_members(self) -> tuple[Agent, ...]:  # type: ignore[override]
        """The agents that it draws from."""
        return self.agents

    def check(self, rules: Rules) -> None:
        """Raise unless every member can play under these rules."""
        for agent in self.agents:
            agent.check(rules)

    def seeded(self, seed: int) -> Self:
        """Return a pool of seeded copies of the members, which has drawn none yet."""
        other = super().seeded(seed)
        other.agents = tuple(agent.seeded(int(other.rng.integers(2**63))) for agent in self.agents)
        other.memory = Memory()
        return other

    def in_person(self) -> Self:
        """Return a pool in which the users' own objects play, and not copies of them."""
        other = copy.copy(self)
        other.agents = tuple(agent.in_person() for agent in self.agents)
        return other

    def for_match(self, match: Hashable, move_time: float | None) -> Self:
        """Return a pool of the members as they are seated in that match."""
        other = copy.copy(self)
        other.agents = tuple(agent.for_match(match, move_time) for agent in self.agents)
        return other

    def standard_error(self) -> str:
        """Return the end of each member's standard error."""
        return "".join(agent.standard_error() for agent in self.agents)

    def _choose(self, decisions: Decisions) -> Array:
        """Ask each member about the tables at which it has the mover's seat."""
        drawn = self.memory.recall(decisions, self._draw)
        self.memory.keep(decisions, drawn)
        actions = np.empty(len(decisions), np.int64)
        for member in sorted(set(drawn)):
            rows = np.flatnonzero(np.equal(drawn, member))
            actions[rows] = as_actions(self.agents[member].choose(decisions.take(rows)), rows.size)
        return actions

    def _draw(self) -> int:
        return int(self.rng.choice(len(self.agents), p=self.weights))
