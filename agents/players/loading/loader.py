"""Turns a name, a path or a user's object into an agent."""

import os
from collections.abc import Hashable
from typing import Any

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.loading.identity import AgentLike, identity, tell_apart
from golf_agents.players.loading.kinds import KINDS, from_checkpoint, is_built_in, parse_name
from golf_agents.players.loading.options import (
    OPTIONS,
    SWITCHES,
    as_word,
    read_options,
    refuse_options,
    switched_on,
)
from golf_agents.players.own.objects import from_object, with_own_memory
from golf_env.support import brief, flag, seed_or_random

__all__ = [
    "AgentLike",
    "from_checkpoint",
    "is_built_in",
    "load",
    "load_all",
    "load_each",
    "parse_name",
    "tell_apart",
]


def load(
    agent: AgentLike,
    seed: int | None = None,
    *,
    sample: bool = False,
    depth: int = 1,
    objective: str = "win",
    vec_normalize: Any = None,
    single_round: bool | None = None,
    house_rules: bool | None = None,
    ignore_wrappers: bool = False,
    network: Any = None,
    transfer: bool = False,
) -> Agent:
    """Return an agent.

    Args:
        agent: A built-in name, the path of a checkpoint or a run's folder, `"my_module:my_agent"`,
            `"my_file.py:my_agent"`, `"sb3:model.zip"`, `"policy.onnx"`, an object with `act(view)`,
            a class or function that makes one, or a function of a view.
            `"builtin:ppo"` is the built-in agent even beside a run of that name.
            `"torch:run"` imports the class that a checkpoint of your own network names.
            A name or path may end in the options below: `"champion:depth=2,objective=margin"`.
        seed: For agents that use randomness. `None` takes one from the operating system.
        sample: Let a trained agent sample its actions, instead of taking the best.
        depth: For a champion, the turns to search: 1 or 2.
        objective: For a champion, what to play for: `"win"` or `"margin"`.
        vec_normalize: For `sb3:`, as `from_sb3` takes it.
        single_round: For `sb3:` and ONNX models, as `from_sb3` takes it.
        house_rules: For `sb3:`, as `from_sb3` takes it.
        ignore_wrappers: For `sb3:`, as `from_sb3` takes it.
        network: For a checkpoint of your own network, its class. Then nothing is imported.
        transfer: Let a trained policy play under other rules than its own, of the same shape. It
            stays the same function, so a `relations` network keeps its own card points.

    An option that the agent has no use for is refused.
    """
    options = {
        "sample": flag("sample", sample),
        "depth": depth,
        "objective": objective,
        "vec_normalize": vec_normalize,
        "single_round": single_round,
        "house_rules": house_rules,
        "ignore_wrappers": ignore_wrappers,
        "network": network,
        "transfer": flag("transfer", transfer),
    }
    name = parse_name(agent) if isinstance(agent, str | os.PathLike) else None
    options |= read_options(name, options) if name else {}
    changed = {key: value for key, value in options.items() if value != OPTIONS[key][0]}
    others = {key: value for key, value in changed.items() if key not in SWITCHES}
    loader, takes = KINDS[name.kind] if name else (None, ())
    refuse_options(others.keys() - takes, brief(agent))
    if name and loader:
        loaded = loader(name, seed_or_random(seed), **others)
    elif isinstance(agent, Agent):
        loaded = agent if seed is None else agent.seeded(seed_or_random(seed))
    else:
        loaded = from_object(agent, None, seed_or_random(seed))
    for key in SWITCHES:
        if flag(key, options[key]) and isinstance(loaded, CheckedAgent) and getattr(loaded, key):
            del changed[key]
        elif options[key]:
            loaded = switched_on(loaded, key)
    loaded = with_own_memory(loaded)
    if words := [f"{key}={as_word(value)}" for key, value in changed.items() if key != "network"]:
        loaded.name += ":" + ",".join(words)
    return loaded


def load_all(agents: list[AgentLike]) -> list[Agent]:
    """Load several agents. Those that are given alike become one and the same object."""
    loaded: dict[Hashable, Agent] = {}
    keys = [identity(agent) for agent in agents]
    for key, agent in zip(keys, agents, strict=True):
        if key not in loaded:
            loaded[key] = load(agent)
    return [loaded[key] for key in keys]


def load_each(agents: list[AgentLike]) -> list[Agent]:
    """Load agents that are to be compared: each is an object of its own, with a name of its own."""
    return tell_apart([load(agent).seeded(0) for agent in agents], agents)
