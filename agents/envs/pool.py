"""Who may sit in the opponents' seats."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players.base import check_agents
from golf_agents.players.loading import AgentLike, load_all
from golf_env import Rules
from golf_env.support import BadType, BadValue, brief

# What `load` takes, a `Pool`, or a list with one of these for each other seat.
Opponents: TypeAlias = Any


class Pool:
    """Agents from which an opponent is drawn for each seat and game.

    Args:
        agents: Anything that `load` takes.
        weights: How often each is drawn, in proportion. By default, equally often.
    """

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
        self.agents = tuple(load_all(list(agents)))
        self.weights = tuple((shares / shares.sum()).tolist())


def pools_by_seat(opponents: Opponents, rules: Rules) -> list[Pool]:
    """Return a pool for each other seat, clockwise from the learner, all fit for these rules."""
    others = rules.num_players - 1
    if not isinstance(opponents, list | tuple):
        opponents = [opponents] * others
    if len(opponents) != others:
        raise BadValue(
            f"opponents must have one entry for each other seat: {others} at a table of "
            f"{rules.num_players}, not {len(opponents)}. To draw from several, use a Pool"
        )
    agents = iter(load_all([entry for entry in opponents if not isinstance(entry, Pool)]))
    pools = [entry if isinstance(entry, Pool) else Pool([next(agents)]) for entry in opponents]
    for pool in pools:
        check_agents(pool.agents, rules)
    return pools
