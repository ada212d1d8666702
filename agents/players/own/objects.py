"""Tells what a user's object, class or function is, and makes an agent of it."""

import inspect
import sys
from typing import Any

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.own.view_agent import ViewAgent, ViewFunction
from golf_env.support import BadType, brief, failing_as, users_code


def from_object(thing: Any, name: str | None, seed: int) -> Agent:
    """Make an agent of an object with `act(view)`, a maker of one, or a function of a view."""
    label, player, maker = name or brief(thing), thing, None
    _refuse_bare_network(name, thing)
    if inspect.isclass(thing):
        maker = thing
    elif callable(thing) and not hasattr(thing, "act"):
        if _takes(thing, 0):
            maker = thing
        elif _takes(thing, 1):
            player = ViewFunction(thing)
        else:
            raise BadType(
                f"{label} is no agent: it must take one view, or no argument if it makes an agent. "
                "Give a function of observations and masks to golf_agents.from_policy"
            )
    if maker is not None:
        with failing_as(f"{label} must make an agent when called without arguments, but raised"):
            player = maker()
    if isinstance(player, Agent):
        with users_code():
            player = player.seeded(seed)
        player.name = name or player.name
        return player
    _refuse_bare_network(name, player)
    if not callable(getattr(player, "act", None)):
        raise BadType(f"{label} is no agent: it has no method act(view)")
    return ViewAgent(player, name or str(getattr(player, "name", type(player).__name__)), maker)


def with_own_memory(agent: Agent) -> Agent:
    """Wrap a user's subclass of `Agent` if what it keeps must stay with one game.

    That is so if it says that it remembers. If it does not say, and has an `act` of its own, it was
    written for one view at a time, and counts as a plain object.
    """
    if isinstance(agent, CheckedAgent):
        return agent
    has_own_act = type(agent).act is not Agent.act
    if agent.remembers or (has_own_act and agent.remembers is None):
        return ViewAgent(agent, agent.name)
    return agent


def _refuse_bare_network(name: str | None, thing: Any) -> None:
    is_module = "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Module)
    if is_module and not hasattr(thing, "act"):
        raise BadType(
            f"{name or type(thing).__name__} is a torch module, and no agent: call it in a "
            "function from observations and masks to actions, and give that to "
            "golf_agents.from_policy"
        )


def _takes(function: Any, count: int) -> bool:
    """Tell whether a function can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # Some compiled functions have no signature, and only a call can tell.
        return True
    return True
