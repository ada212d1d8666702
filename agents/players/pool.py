"""A mixture of agents, of which one is drawn for each seat and game."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from golf_agents.players.base import Agent, check_agents
from golf_agents.players.loading.loader import AgentLike, load_all, tell_apart
from golf_agents.players.memory import RememberingAgent
from golf_agents.players.own.plain import in_person, plays_one_game_at_a_time
from golf_env import Decisions, Rules
from golf_env.core import as_actions
from golf_env.support import Array, BadType, BadValue, brief

_MOST_NAMED = 4  # members that the pool's name lists


class Pool(RememberingAgent):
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
    def rng(self) -> np.random.Generator:  # type: ignore[override]
        """The source of the draws. `seeded` replaces it."""
        return np.random.default_rng()

    @cached_property
    def worker_safe(self) -> bool:  # type: ignore[override]
        """Whether every member may play in worker processes."""
        return all(agent.thread_safe or agent.worker_safe for agent in self.agents)

    @property
    def one_game_at_a_time(self) -> bool:
        """Whether any member must see one game after another."""
        return any(map(plays_one_game_at_a_time, self.agents))

    def members(self) -> tuple[Agent, ...]:
        """Return the agents that it draws from."""
        return self.agents

    def check(self, rules: Rules) -> None:
        """Raise unless every member can play under these rules."""
        for agent in self.agents:
            agent.check(rules)

    def check_before_play(self, rules: Rules) -> None:
        """Let every member make its costly checks."""
        check_agents(self.agents, rules)

    def seeded(self, seed: int) -> Self:
        """Return a twin with twins of the members, which has drawn none yet."""
        twin = super().seeded(seed)
        twin.agents = tuple(agent.seeded(int(twin.rng.integers(2**63))) for agent in self.agents)
        return twin

    def in_person(self) -> Self:
        """Return a twin in which the users' own objects play, and not copies of them."""
        twin = copy.copy(self)
        twin.agents = tuple(map(in_person, self.agents))
        return twin

    def _choose(self, decisions: Decisions) -> Array:
        """Ask each member about the tables at which it has the mover's seat."""
        drawn = self._recall(decisions, self._draw)
        self._keep(decisions, drawn)
        actions = np.empty(len(decisions), np.int64)
        for member in sorted(set(drawn)):
            rows = np.flatnonzero(np.equal(drawn, member))
            actions[rows] = as_actions(self.agents[member].choose(decisions.take(rows)), rows.size)
        return actions

    def _draw(self) -> int:
        return int(self.rng.choice(len(self.agents), p=self.weights))
