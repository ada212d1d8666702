"""Who may sit in the opponents' seats."""

import copy
from typing import Any, TypeAlias

from golf_agents.players.base import Agent, check_agents
from golf_agents.players.loading.loader import load_all
from golf_agents.players.loading.pool import Pool
from golf_env import Rules
from golf_env.support import BadValue

# What `load` takes, or a list with one of these for each other seat.
Opponents: TypeAlias = Any


def pools_by_seat(opponents: Opponents, rules: Rules, tables: int) -> list[Pool]:
    """Return an environment's own pool for each other seat, clockwise from the learner."""
    others = rules.num_players - 1
    if not isinstance(opponents, list | tuple):
        opponents = [opponents] * others
    if len(opponents) != others:
        raise BadValue(
            f"opponents must have one entry for each other seat: {others} at a table of "
            f"{rules.num_players}, not {len(opponents)}. To draw from several, use a Pool"
        )
    pools = [copy.copy(_flat(agent)) for agent in load_all(list(opponents))]
    given = {id(agent): agent for pool in pools for agent in pool.agents}
    check_agents(given.values(), rules)
    own = {key: agent.for_environment(tables) for key, agent in given.items()}
    for pool in pools:
        pool.agents = tuple(own[id(agent)] for agent in pool.agents)
    return pools


def _flat(agent: Agent) -> Pool:
    """Return an agent as a pool with no pool among its members, for the tables to draw from."""
    if not isinstance(agent, Pool):
        return Pool([agent])
    if not any(isinstance(member, Pool) for member in agent.agents):
        return agent
    members: list[Agent] = []
    weights: list[float] = []
    for inner, share in zip(map(_flat, agent.agents), agent.weights, strict=True):
        members += inner.agents
        weights += [share * weight for weight in inner.weights]
    return Pool(members, weights)
