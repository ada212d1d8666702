"""Tells which of the agents that a user gives are the same, and which files they stand on."""

import copy
import os
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from golf_agents.players.base import Agent, without_pools
from golf_agents.players.loading.kinds import built_in_version, is_built_in, parse_name
from golf_agents.players.loading.names import ATTRIBUTE, BUILT_IN_PREFIX
from golf_agents.run_folders import own_files

# A name, a path, "module:attribute", an `Agent`, or a user's agent or a maker of one.
AgentLike: TypeAlias = Any


def tell_apart(agents: list[Agent], given: list[AgentLike]) -> list[Agent]:
    """Number the agents that share a name without having been given alike: `sb3 #1`, `sb3 #2`."""
    namesakes: dict[str, list[Hashable]] = {}
    keys = [identity(agent) for agent in given]
    for key, agent in dict(zip(keys, agents, strict=True)).items():
        namesakes.setdefault(agent.name, []).append(key)
    renamed: dict[int, Agent] = {}
    for key, agent in zip(keys, agents, strict=True):
        if len(alike := namesakes.get(agent.name, [])) > 1:
            renamed[id(agent)] = other = copy.copy(agent)
            with suppress(AttributeError):  # A user's class may make its name a property.
                other.name = f"{agent.name} #{alike.index(key) + 1}"
    return [renamed.get(id(agent), agent) for agent in agents]


def name_by_paths(agents: list[Agent], given: list[AgentLike]) -> list[Agent]:
    """Name agents just loaded from Python files by the part of their paths that differs.

    `entries/ann/bot.py` and `entries/bob/bot.py` become `ann` and `bob`.
    """
    files: dict[int, tuple[Agent, str]] = {}
    for agent, spec in zip(agents, given, strict=True):
        name = parse_name(spec) if isinstance(spec, str | os.PathLike) else None
        if name and name.kind == ATTRIBUTE and name.module.endswith(".py"):
            files[id(agent)] = agent, name.text
    paths = {
        text: Path(os.path.abspath(os.path.expanduser(text))).parts for _, text in files.values()
    }
    if len(set(paths.values())) > 1:
        for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
            while min(map(len, paths.values())) > 1 and len({p[end] for p in paths.values()}) == 1:
                paths = {text: parts[rest] for text, parts in paths.items()}
        for agent, text in files.values():
            agent.name = "/".join(paths[text]) + agent.name.removeprefix(text)
    return agents


def agent_files(agent: AgentLike) -> list[Path]:
    """Return the files behind an agent. A run's folder stands for all of that run's files."""
    return [
        file
        for path in agent_paths(agent)
        for file in (own_files(path) if path.is_dir() else [path])
    ]


def agent_paths(agent: AgentLike) -> list[Path]:
    """Return the files and run folders behind an agent. A loaded one is known by its name."""
    if isinstance(agent, Agent) and (members := without_pools([agent]))[0] is not agent:
        return [path for member in members for path in agent_paths(member)]
    if isinstance(agent, Agent):  # If it came from a file, no name makes it a built-in one.
        agent = f"./{agent.name}" if agent.sha256 and is_built_in(agent.name) else agent.name
    return parse_name(agent).files() if isinstance(agent, str | os.PathLike) else []


def identity(agent: AgentLike) -> Hashable:
    """Return something that is equal only for two ways of giving the same agent."""
    if isinstance(agent, os.PathLike):
        # The text of a path that is not there can stand for something else: `module:attribute`.
        return parse_name(agent).text if os.path.exists(agent) else id(agent)
    if not isinstance(agent, str):
        return id(agent)
    version = built_in_version(agent)
    return agent if version is None else BUILT_IN_PREFIX + version
