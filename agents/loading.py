"""Turns a name, a path or a user's object into an agent."""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from golf_agents.adapters import ViewAgent
from golf_agents.base import Agent
from golf_agents.bots import GreedyBot, RandomBot
from golf_agents.champion import Champion
from golf_agents.checkpoints import Checkpoint
from golf_agents.policy import PolicyAgent
from golf_agents.sb3_models import load_sb3
from golf_agents.shipped import CHAMPION, PPO, Shipped, ShippedChampion
from golf_env.arguments import brief, flag, one_of, seed_or_random, suggestion

# A name, a path, "module:attribute", an `Agent`, or a user's agent or a maker of one.
AgentLike: TypeAlias = Any

# Where a training run leaves its agents.
POLICY_FILE = "policy.safetensors"
CHECKPOINT_FOLDER = "checkpoints"

# A released version never changes. A bare name stands for the last version listed.
_BUILT_IN: dict[str, Callable[..., Agent]] = {
    "random-v0": lambda seed, sample: RandomBot(seed),
    "greedy-v0": lambda seed, sample: GreedyBot(seed),
    PPO: Shipped,
    CHAMPION: ShippedChampion,
}
_LATEST = {name.rpartition("-")[0]: name for name in _BUILT_IN}
_OPTIONS = {"sample": False, "depth": 1, "objective": "win"}


def load(
    agent: AgentLike,
    seed: int | None = None,
    *,
    sample: bool = False,
    depth: int = 1,
    objective: str = "win",
) -> Agent:
    """Return an agent.

    Args:
        agent: A built-in name, the path of a checkpoint or a run's folder, `"my_module:my_agent"`,
            `"sb3:model.zip"`, an object with `act(view)`, or a class or function that makes one.
            A name or path may end in the options below: `"champion:depth=2,objective=margin"`.
        seed: For agents that use randomness. `None` takes one from the operating system.
        sample: Let a trained agent sample its actions, instead of taking the best.
        depth: For a champion, the turns to search: 1 or 2.
        objective: For a champion, what to play for: `"win"` or `"margin"`.
    """
    options: dict[str, Any] = {"sample": sample, "depth": depth, "objective": objective}
    if isinstance(agent, str) and not os.path.exists(agent):
        agent, options = _split_options(agent, options)
    sample = flag("sample", options["sample"])
    changed = {key: value for key, value in options.items() if value != _OPTIONS[key]}
    search = {key: value for key, value in changed.items() if key != "sample"}

    if isinstance(agent, Agent):
        loaded = agent if seed is None else agent.seeded(seed_or_random(seed))
    else:
        loaded = _find(agent, seed_or_random(seed), sample, search)
    named = isinstance(agent, str | os.PathLike)
    if search and not (named and isinstance(loaded, Champion | ShippedChampion)):
        raise ValueError(f"{min(search)} is for a champion's name or path, not for {loaded.name}")
    if changed and named and isinstance(loaded, Champion | PolicyAgent | Shipped):
        loaded.name += ":" + ",".join(f"{key}={value}".lower() for key, value in changed.items())
    return loaded


def is_built_in(spec: str) -> bool:
    """Tell whether a text names an agent that comes with the project."""
    name = _split_options(spec, {})[0]
    return name in _BUILT_IN or name in _LATEST


def _split_options(spec: str, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    found = re.fullmatch(r"(.+):(\w+=\w*(?:,\w+=\w*)*)", spec)
    if found is None:
        return spec, options
    words = {"true": True, "false": False, "1": 1, "2": 2}
    for key, _, value in (pair.partition("=") for pair in found[2].split(",")):
        options[one_of("an agent's option", key, _OPTIONS)] = words.get(value.lower(), value)
    return found[1], options


def _find(agent: AgentLike, seed: int, sample: bool, search: dict[str, Any]) -> Agent:
    if isinstance(agent, os.PathLike):
        return from_checkpoint(_read(Path(agent)), os.fspath(agent), sample, seed, **search)
    if not isinstance(agent, str):
        return _from_object(agent, None, seed)
    if (name := _LATEST.get(agent, agent)) in _BUILT_IN:
        return _BUILT_IN[name](seed, sample, **(search if name == CHAMPION else {}))
    if agent.startswith("sb3:"):
        return load_sb3(Path(agent[4:]).expanduser(), agent)
    path = Path(os.path.expanduser(agent))
    if re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", agent) and not os.path.exists(path):
        return _from_object(_import(agent), agent, seed)
    if agent and (os.path.exists(path) or path.suffix or len(path.parts) > 1):
        return from_checkpoint(_read(path), agent, sample, seed, **search)
    raise ValueError(
        f"there is no agent {brief(agent)}; {suggestion(agent, [*_LATEST, *_BUILT_IN])} "
        "(or give a checkpoint's path, module:attribute or sb3:model.zip)"
    )


def from_checkpoint(
    checkpoint: Checkpoint, name: str, sample: bool = False, seed: int | None = None, **search: Any
) -> Agent:
    """Return the kind of agent that a checkpoint's weights are for."""
    if checkpoint.header.network.kind == "afterstates":
        return Champion(checkpoint, name, sample, seed, **search)
    return PolicyAgent(checkpoint, name, sample, seed)


def run_checkpoints(folder: Path) -> dict[int, Path]:
    """Return the checkpoints in a run's folder by their steps, oldest first."""
    paths = (folder / CHECKPOINT_FOLDER).glob("step_*.safetensors")
    return dict(sorted((int(p.stem[5:]), p) for p in paths if p.stem[5:].isdecimal()))


def _read(path: Path) -> Checkpoint:
    if os.path.isdir(path):
        path /= POLICY_FILE
    if not os.path.isfile(path):
        raise ValueError(f"there is no checkpoint at {str(path)!r}")
    return Checkpoint.load(path)


def _import(spec: str) -> Any:
    module, _, attributes = spec.partition(":")
    if os.getcwd() not in sys.path and "" not in sys.path:
        sys.path.append(os.getcwd())  # Last, so that it shadows no installed package.
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(module)
    except Exception as error:
        raise ValueError(f"{spec}: cannot import {module}: {describe(error)}") from error
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            hint = suggestion(attribute, [name for name in dir(found) if name[0] != "_"])
            raise ValueError(f"{spec}: there is no {attribute!r} in {module}; {hint}")
        found = getattr(found, attribute)
    return found


def _from_object(thing: Any, name: str | None, seed: int) -> Agent:
    player = thing
    if inspect.isclass(thing) or (callable(thing) and not hasattr(thing, "act")):
        try:
            player = thing()
        except Exception as error:
            raise ValueError(
                f"{name or brief(thing)} must make an agent when called without arguments, "
                f"but raised {describe(error)}"
            ) from error
    if isinstance(player, Agent):
        player = player.seeded(seed)
        player.name = name or player.name
        return player
    if not callable(getattr(player, "act", None)):
        raise TypeError(f"{name or brief(thing)} is no agent: it has no method act(view)")
    return ViewAgent(player, name or str(getattr(player, "name", type(player).__name__)))


def load_all(agents: list[AgentLike]) -> list[Agent]:
    """Load several agents. Those that are given alike become one and the same object."""
    loaded: dict[object, Agent] = {}
    keys = [
        _LATEST.get(str(a), str(a)) if isinstance(a, str | os.PathLike) else id(a) for a in agents
    ]
    for key, agent in zip(keys, agents, strict=True):
        if key not in loaded:
            loaded[key] = load(agent)
    return [loaded[key] for key in keys]


def describe(error: BaseException) -> str:
    """Return an exception's kind and message."""
    return f"{type(error).__name__}: {error}"
