"""Who may sit in the opponents' seats."""

from typing import Any, TypeAlias

from golf_agents.players.base import check_agents
from golf_agents.players.loading import load_all
from golf_agents.players.pool import Pool
from golf_env import Rules
from golf_env.support import BadValue

# What `load` takes, or a list with one of these for each other seat.
Opponents: TypeAlias = Any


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
