"""Turns a name, a path or a user's object into an agent."""

import copy
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, CheckpointError
from golf_agents.models.own_network import NeedsNetwork
from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.bots import GreedyBot, RandomBot
from golf_agents.players.champion import Champion
from golf_agents.players.names import (
    ATTRIBUTE,
    BUILT_IN,
    BUILT_IN_PREFIX,
    CHECKPOINT,
    AgentName,
    import_attribute,
)
from golf_agents.players.objects import from_object, with_own_memory
from golf_agents.players.onnx_policy import OnnxAgent
from golf_agents.players.optimal import OPTIMAL, Optimal
from golf_agents.players.policy import PolicyAgent
from golf_agents.players.sb3_models import load_sb3
from golf_agents.players.shipped import CHAMPION, SHIPPED
from golf_agents.players.torch_policy import TorchAgent
from golf_agents.run_folders import CHECKPOINT_FOLDER as CHECKPOINT_FOLDER
from golf_agents.run_folders import POLICY_FILE as POLICY_FILE
from golf_agents.run_folders import run_checkpoints as run_checkpoints
from golf_env.support import (
    BadValue,
    StrPath,
    brief,
    flag,
    one_of,
    seed_or_random,
    suggestion,
)

# A name, a path, "module:attribute", an `Agent`, or a user's agent or a maker of one.
AgentLike: TypeAlias = Any

# A released version never changes. A bare name stands for the last version listed.
_BUILT_IN: dict[str, Callable[..., Agent]] = {
    "random-v0": RandomBot,
    "greedy-v0": GreedyBot,
    **SHIPPED,
    OPTIMAL: Optimal,  # It cannot be improved, and so has no version.
}
_LATEST = {name.partition("-")[0]: name for name in _BUILT_IN}
# For each option: its default, and what it is for.
_OPTIONS = {
    "sample": (False, "a trained policy or a champion"),
    "transfer": (False, "a trained policy"),
    "depth": (1, "a champion's name or path"),
    "objective": ("win", "a champion's name or path"),
    "vec_normalize": (None, "sb3:model.zip"),
    "single_round": (None, "sb3:model.zip"),
    "house_rules": (None, "sb3:model.zip"),
    "ignore_wrappers": (False, "sb3:model.zip"),
    "network": (None, "the path of a checkpoint"),
}
_SWITCHES = {"sample": "has no probabilities to sample from", "transfer": "is none"}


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
        transfer: Let a trained policy play under other rules than its own, of the same shape.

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
    options |= _read_options(name, options) if name else {}
    changed = {key: value for key, value in options.items() if value != _OPTIONS[key][0]}
    others = {key: value for key, value in changed.items() if key not in _SWITCHES}
    loader, takes = _KINDS[name.kind] if name else (None, ())
    _refuse_options(others.keys() - takes, brief(agent))
    if name and loader:
        loaded = loader(name, seed_or_random(seed), **others)
    elif isinstance(agent, Agent):
        loaded = agent if seed is None else agent.seeded(seed_or_random(seed))
    else:
        loaded = from_object(agent, None, seed_or_random(seed))
    for key in _SWITCHES:
        if flag(key, options[key]) and isinstance(loaded, CheckedAgent) and getattr(loaded, key):
            del changed[key]
        elif options[key]:
            loaded = _switched_on(loaded, key)
    loaded = with_own_memory(loaded)
    if words := [f"{key}={_word(value)}" for key, value in changed.items() if key != "network"]:
        loaded.name += ":" + ",".join(words)
    return loaded


def _built_in(name: AgentName, seed: int, **search: Any) -> Agent:
    version = _LATEST.get(name.source, name.source)
    if version not in _BUILT_IN:
        hint = suggestion(name.source, _LATEST | _BUILT_IN)
        raise BadValue(f"there is no built-in agent {brief(name.source)}; {hint}")
    _refuse_options(() if version == CHAMPION else search, version)
    if name.text == name.source and _holds_agent(name.path):
        taken = version == name.text or _holds_agent(Path(version))
        spelling = BUILT_IN_PREFIX + version if taken else version
        raise BadValue(
            f"{name.text} is both a built-in agent and yours in this folder; write "
            f"./{name.text} for yours, or {spelling} for the built-in one"
        )
    return _BUILT_IN[version](seed, **search)


def _holds_agent(path: Path) -> bool:
    """Tell whether a path leads to a checkpoint, or to a run that has saved one."""
    if os.path.isdir(path):
        return os.path.isfile(path / POLICY_FILE)
    if not os.path.isfile(path):
        return False
    try:
        Checkpoint.load(path)
    except (CheckpointError, OSError):
        return False
    return True


def _checkpoint(name: AgentName, seed: int, network: Any = None, **search: Any) -> Agent:
    """Load a checkpoint. After `torch:`, the class of a user's network is imported if need be."""
    path = name.path / POLICY_FILE if os.path.isdir(name.path) else name.path
    if not name.text or not (os.path.exists(name.path) or re.search(r"[./\\:]", name.text)):
        hint = suggestion(name.text, _LATEST | _BUILT_IN)
        raise BadValue(
            f"there is no agent {brief(name.text)}; {hint} "
            "(or give a checkpoint's path, module:attribute, torch:run or sb3:model.zip)"
        )
    if path.suffix == ".py":
        raise BadValue(
            f"{name.text} is a Python file; name the agent in it, as in {name.text}:MyAgent"
        )
    if not os.path.isfile(path):
        raise BadValue(f"there is no checkpoint at {str(path)!r}")
    checkpoint = Checkpoint.load(path)
    kind = checkpoint.header.network.kind
    if name.kind == "torch:" and network is None and checkpoint.header.network.is_own:
        if kind.startswith("__main__:") and not hasattr(sys.modules["__main__"], kind[9:]):
            raise BadValue(
                f"{name.text}: the class {kind[9:]} was defined in a script or notebook, and "
                "cannot be imported; give it to golf_agents.load as network="
            )
        network = import_attribute(kind)
    return from_checkpoint(checkpoint, name.text, seed=seed, network=network, **search)


def _attribute(name: AgentName, seed: int) -> Agent:
    return from_object(import_attribute(name.text), name.text, seed)


# Each kind of agent, by its prefix or its ending if it has one. Its loader is called with the name,
# the seed, and any of the listed options that were given.
_KINDS: dict[str, tuple[Callable[..., Agent], tuple[str, ...]]] = {
    BUILT_IN: (_built_in, ("depth", "objective")),
    CHECKPOINT: (_checkpoint, ("depth", "objective", "network")),
    ATTRIBUTE: (_attribute, ()),
    "torch:": (_checkpoint, ("network",)),
    "sb3:": (load_sb3, ("vec_normalize", "single_round", "house_rules", "ignore_wrappers")),
    ".onnx": (OnnxAgent, ("single_round",)),
}


def parse_name(agent: StrPath) -> AgentName:
    """Read a name or a path as `load` does."""
    return AgentName.parse(agent, _KINDS, [*_BUILT_IN, *_LATEST])


def is_built_in(spec: str) -> bool:
    """Tell whether a text names an agent that comes with the project."""
    return parse_name(spec).kind == BUILT_IN


def _read_options(name: AgentName, keywords: dict[str, Any]) -> dict[str, Any]:
    words = {"true": True, "false": False, "1": 1, "2": 2}
    options: dict[str, Any] = {}
    for key, _, word in (option.partition("=") for option in name.options):
        default, _ = _OPTIONS[one_of("an agent's option", key, list(_OPTIONS)[:-1])]
        value = words.get(word.lower(), word)
        if options.setdefault(key, value) != value or keywords[key] not in (default, value):
            raise BadValue(f"{key} is given twice for {brief(name.text)}, with different values")
    return options


def _refuse_options(keys: Iterable[str], agent: str) -> None:
    if refused := sorted(keys):
        key = refused[0]
        raise BadValue(f"{key} is for {_OPTIONS[key][1]}, not for {agent}")


def _switched_on(agent: Agent, key: str) -> Agent:
    """Return a twin that samples its actions, or that may be transferred."""
    if not (isinstance(agent, CheckedAgent) and getattr(agent, f"can_{key}")):
        raise BadValue(
            f"{key} is for {_OPTIONS[key][1]}, and {agent.name} {_SWITCHES[key]}; leave it out"
        )
    setattr(twin := copy.copy(agent), key, True)
    return twin


def _word(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return str(value).lower() if np.isscalar(value) else type(value).__name__


def from_checkpoint(
    checkpoint: Checkpoint,
    name: str,
    sample: bool = False,
    seed: int | None = None,
    network: Any = None,
    **search: Any,
) -> Agent:
    """Return the kind of agent that a checkpoint's weights are for. Nothing is imported."""
    kind, is_own = checkpoint.header.network.kind, checkpoint.header.network.is_own
    _refuse_options(() if kind == "afterstates" else search, name)
    if is_own and network is None:
        refusal = NeedsNetwork(
            f"{name} needs the class {kind}, and importing that runs its code. If you trust it, "
            f"write torch:{name}; or from Python, give the class as network="
        )
        refusal.kind = kind
        raise refusal
    if is_own:
        return TorchAgent(checkpoint, name, sample, seed, network=network)
    if network is not None:
        raise BadValue(f"network is for a network of your own, but {name} is a {kind!r}")
    if kind == "afterstates":
        return Champion(checkpoint, name, sample, seed, **search)
    return PolicyAgent(checkpoint, name, sample, seed)


def load_all(agents: list[AgentLike]) -> list[Agent]:
    """Load several agents. Those that are given alike become one and the same object."""
    loaded: dict[Hashable, Agent] = {}
    keys = [_identity(agent) for agent in agents]
    for key, agent in zip(keys, agents, strict=True):
        if key not in loaded:
            loaded[key] = load(agent)
    return [loaded[key] for key in keys]


def load_each(agents: list[AgentLike]) -> list[Agent]:
    """Load agents that are to be compared: each is an object of its own, with a name of its own."""
    return tell_apart([load(agent).seeded(0) for agent in agents], agents)


def tell_apart(agents: list[Agent], given: list[AgentLike]) -> list[Agent]:
    """Number the agents that share a name without having been given alike: `sb3 #1`, `sb3 #2`."""
    namesakes: dict[str, list[Hashable]] = {}
    keys = [_identity(agent) for agent in given]
    for key, agent in dict(zip(keys, agents, strict=True)).items():
        namesakes.setdefault(agent.name, []).append(key)
    renamed: dict[int, Agent] = {}
    for key, agent in zip(keys, agents, strict=True):
        if len(alike := namesakes.get(agent.name, [])) > 1:
            renamed[id(agent)] = twin = copy.copy(agent)
            with suppress(AttributeError):  # A user's class may make its name a property.
                twin.name = f"{agent.name} #{alike.index(key) + 1}"
    return [renamed.get(id(agent), agent) for agent in agents]


def agent_paths(agent: AgentLike) -> list[Path]:
    """Return the files and run folders behind an agent. A loaded one is known by its name."""
    if isinstance(agent, Agent):  # If it came from a file, no name makes it a built-in one.
        agent = f"./{agent.name}" if agent.sha256 and is_built_in(agent.name) else agent.name
    return parse_name(agent).files() if isinstance(agent, str | os.PathLike) else []


def _identity(agent: AgentLike) -> Hashable:
    """Return something that is equal only for two ways of giving the same agent."""
    if isinstance(agent, os.PathLike):
        # The text of a path that is not there can stand for something else: `module:attribute`.
        return parse_name(agent).text if os.path.exists(agent) else id(agent)
    if not isinstance(agent, str):
        return id(agent)
    if agent in _LATEST | _BUILT_IN and _holds_agent(Path(agent)):
        return agent, "ambiguous"  # It equals no other spelling, so that `load` gets to refuse it.
    text = agent.removeprefix(BUILT_IN_PREFIX) if is_built_in(agent) else agent
    return _LATEST.get(text, text)
