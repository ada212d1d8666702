"""Turns a name, a path or a user's object into an agent."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.loading.folders import can_import_here
from golf_agents.players.loading.identity import AgentLike, identity, name_by_paths, tell_apart
from golf_agents.players.loading.kinds import KINDS, from_checkpoint, is_built_in, parse_name
from golf_agents.players.loading.names import ATTRIBUTE, AgentName, check_file
from golf_agents.players.loading.options import (
    OPTIONS,
    SWITCHES,
    as_word,
    read_options,
    refuse_options,
    switched_on,
)
from golf_agents.players.own.objects import from_object, with_own_memory
from golf_agents.players.processes.agents import CannotStart, Hosted
from golf_env.support import BadValue, brief, flag, seed_or_random

__all__ = [
    "AgentLike",
    "from_checkpoint",
    "is_built_in",
    "load",
    "load_all",
    "load_each",
    "name_by_paths",
    "parse_name",
    "tell_apart",
]


class Hosting(NamedTuple):
    """How agents from Python files are loaded, and what becomes of a bot that cannot start.

    Attributes:
        always: Whether each gets a host, even if it could be imported here.
        in_several_folders: Whether the agents that are loaded together lie in several folders.
        move_time: The time limit of a move, if there is one.
        keep_broken: Whether a bot that cannot start is loaded all the same, to be withdrawn.
        advice: What a refusal of such a bot ends with.
    """

    always: bool = False
    in_several_folders: bool = False
    move_time: float | None = None
    keep_broken: bool = False
    advice: str = ""


_AS_NEEDED = Hosting()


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
            `"my_file.py:my_agent"`, `"bot.py"`, `"exec:node bot.js"`, `"sb3:model.zip"`,
            `"policy.onnx"`, an object with `act(view)`, a class or function that makes one, or a
            function of a view.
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

    An option that the agent has no use for is refused. Once an agent has been imported from one
    folder, those from other folders play in processes of their own, so that they share no modules.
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
    return _load(agent, seed, options, _AS_NEEDED)


def _load(agent: AgentLike, seed: int | None, options: dict[str, Any], hosting: Hosting) -> Agent:
    name = parse_name(agent) if isinstance(agent, str | os.PathLike) else None
    options |= read_options(name, options) if name else {}
    changed = {key: value for key, value in options.items() if value != OPTIONS[key][0]}
    others = {key: value for key, value in changed.items() if key not in SWITCHES}
    loader, takes = KINDS[name.kind] if name else (None, ())
    refuse_options(others.keys() - takes, brief(agent))
    switches = [key for key in SWITCHES if flag(key, options[key])]
    if name and _needs_host(name, hosting):
        if name.module.endswith(".py"):
            check_file(name.text, Path(name.module).expanduser())
        folder, first_seed = name.own_folder(), seed_or_random(seed)
        loaded: Agent = Hosted(name.text, folder, changed, first_seed, hosting.move_time)
        switches = []  # The host has applied them.
    elif name and loader:
        loaded = loader(name, seed_or_random(seed), **others)
    elif isinstance(agent, Agent):
        loaded = agent if seed is None else agent.seeded(seed_or_random(seed))
    else:
        loaded = from_object(agent, None, seed_or_random(seed))
    for key in switches:
        if isinstance(loaded, CheckedAgent) and getattr(loaded, key):
            del changed[key]
        else:
            loaded = switched_on(loaded, key)
    loaded = with_own_memory(loaded)
    if words := [f"{key}={as_word(value)}" for key, value in changed.items() if key != "network"]:
        loaded.name += ":" + ",".join(words)
    return loaded


def _needs_host(name: AgentName, hosting: Hosting) -> bool:
    if name.kind != ATTRIBUTE or name.module == "__main__":
        return False
    if hosting.always:
        return True
    folder = name.own_folder()
    if folder is None or name.is_imported():  # The caller may have changed that module's objects.
        return False
    return hosting.in_several_folders or not can_import_here(folder)


def _load_entry(agent: AgentLike, hosting: Hosting) -> Agent:
    defaults = {key: default for key, (default, _) in OPTIONS.items()}
    try:
        return _load(agent, None, defaults, hosting)
    except CannotStart as refusal:
        if hosting.keep_broken:
            return refusal.agent
        raise BadValue(f"{refusal}{hosting.advice}") from None


def _hosting_for(agents: Sequence[AgentLike], hosting: Hosting) -> Hosting:
    """Give every file a host if they lie in several folders, so that their order cannot matter."""
    names = [parse_name(agent) for agent in agents if isinstance(agent, str | os.PathLike)]
    folders = {name.own_folder() for name in names} - {None}
    return hosting._replace(in_several_folders=len(folders) > 1)


def load_all(agents: list[AgentLike], hosting: Hosting = _AS_NEEDED) -> list[Agent]:
    """Load several agents. Those that are given alike become one and the same object."""
    hosting = _hosting_for(agents, hosting)
    loaded: dict[Hashable, Agent] = {}
    keys = [identity(agent) for agent in agents]
    for key, agent in zip(keys, agents, strict=True):
        if key not in loaded:
            loaded[key] = _load_entry(agent, hosting)
    return [loaded[key] for key in keys]


def load_each(agents: list[AgentLike], hosting: Hosting = _AS_NEEDED) -> list[Agent]:
    """Load agents that are to be compared: each is an object of its own, with a name of its own."""
    hosting = _hosting_for(agents, hosting)
    loaded = [_load_entry(agent, hosting).seeded(0) for agent in agents]
    return tell_apart(name_by_paths(loaded, agents), agents)
