"""A built-in agent pickles as a call of `golf_agents.load`: no weights, no internal name."""

import copyreg
from typing import Any

from golf_agents.players.base import Agent
from golf_agents.players.built_in.bots import GreedyBot, RandomBot
from golf_agents.players.built_in.optimal import Optimal
from golf_agents.players.built_in.shipped import Shipped
from golf_agents.players.loading.loader import load
from golf_agents.players.loading.names import BUILT_IN_PREFIX


def pickle_built_in_agents_by_name() -> None:
    """Tell `pickle` how to write these classes. They lie below `load`, and cannot name it."""
    load.__module__ = "golf_agents"  # A pickle names a function by this attribute.
    for kind in (RandomBot, GreedyBot, Optimal, Shipped):
        copyreg.pickle(kind, _by_name)


def _by_name(agent: Agent) -> tuple[Any, ...]:
    """Return the call that loads an agent, and what has changed since: its generator, for one."""
    spec = agent.spec if isinstance(agent, Shipped) else type(agent).name
    public = {key: value for key, value in vars(agent).items() if not key.startswith("_")}
    return load, (BUILT_IN_PREFIX + spec, 0), public
