"""Turns a name, a path or a user's object into an agent."""

import copy
import importlib
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from golf_agents.models.checkpoints import Checkpoint
from golf_agents.players.adapters import ViewAgent
from golf_agents.players.base import Agent
from golf_agents.players.bots import GreedyBot, RandomBot
from golf_agents.players.champion import Champion
from golf_agents.players.memory import RememberingAgent
from golf_agents.players.onnx_policy import OnnxAgent
from golf_agents.players.policy import PolicyAgent
from golf_agents.players.sb3_models import SB3Agent, load_sb3
from golf_agents.players.shipped import CHAMPION, SHIPPED, Shipped, ShippedChampion
from golf_agents.players.torch_policy import NeedsNetwork, TorchAgent
from golf_env.support import brief, flag, one_of, seed_or_random, suggestion

# A name, a path, "module:attribute", an `Agent`, or a user's agent or a maker of one.
AgentLike: TypeAlias = Any

# Where a training run leaves its agents.
POLICY_FILE = "policy.safetensors"
CHECKPOINT_FOLDER = "checkpoints"

# A released version never changes. A bare name stands for the last version listed.
_BUILT_IN: dict[str, Callable[..., Agent]] = {
    "random-v0": RandomBot,
    "greedy-v0": GreedyBot,
    **SHIPPED,
}
_LATEST = {name.rpartition("-")[0]: name for name in _BUILT_IN}
_OPTIONS = {
    "sample": False,
    "depth": 1,
    "objective": "win",
    "vec_normalize": None,
    "single_round": None,
}
_OPTION = r"(?:vec_normalize=[^,]*|\w+=\w*)"
_WITH_OPTIONS = re.compile(rf"(.+):({_OPTION}(?:,{_OPTION})*)")
_Trained = Champion | PolicyAgent | Shipped | SB3Agent | OnnxAgent


def load(
    agent: AgentLike,
    seed: int | None = None,
    *,
    sample: bool = False,
    depth: int = 1,
    objective: str = "win",
    vec_normalize: Any = None,
    single_round: bool | None = None,
    network: Any = None,
) -> Agent:
    """Return an agent.

    Args:
        agent: A built-in name, the path of a checkpoint or a run's folder, `"my_module:my_agent"`,
            `"sb3:model.zip"`, `"policy.onnx"`, an object with `act(view)`, or a class or function
            that makes one.
            `"torch:run"` imports the class that a checkpoint of your own network names.
            A name or path may end in the options below: `"champion:depth=2,objective=margin"`.
        seed: For agents that use randomness. `None` takes one from the operating system.
        sample: Let a trained agent sample its actions, instead of taking the best.
        depth: For a champion, the turns to search: 1 or 2.
        objective: For a champion, what to play for: `"win"` or `"margin"`.
        vec_normalize: For `sb3:`, as `from_sb3` takes it.
        single_round: For `sb3:` and ONNX models, as `from_sb3` takes it.
        network: For a checkpoint of your own network, its class. Then nothing is imported.

    An option that the agent has no use for is refused.
    """
    given = {"sample": flag("sample", sample), "depth": depth, "objective": objective}
    options: dict[str, Any] = given | {"vec_normalize": vec_normalize, "single_round": single_round}
    if isinstance(agent, str) and not os.path.exists(agent):
        agent, options = _split_options(agent, options)
    changed = {key: value for key, value in options.items() if value != _OPTIONS[key]}
    sample = flag("sample", options["sample"])
    search = {key: value for key, value in changed.items() if key in ("depth", "objective")}
    inputs = {key: changed[key] for key in ("vec_normalize", "single_round") if key in changed}

    prefix = agent.partition(":")[0] if isinstance(agent, str) and ":" in agent else ""
    if (prefix == "torch" or network is not None) and not inputs:
        loaded = _own_network(agent, network, seed_or_random(seed))
    elif prefix == "sb3" and network is None:
        loaded = load_sb3(Path(agent[4:]).expanduser(), agent, **inputs)
        loaded = loaded.seeded(seed_or_random(seed))
    elif _is_onnx(agent) and network is None and "vec_normalize" not in inputs:
        name = agent if isinstance(agent, str) else _path_name(agent)
        loaded = OnnxAgent(Path(agent).expanduser(), name, seed_or_random(seed), **inputs)
    elif inputs:
        raise ValueError(f"{min(inputs)} is for sb3:model.zip, not for {brief(agent)}")
    elif isinstance(agent, Agent):
        loaded = agent if seed is None else agent.seeded(seed_or_random(seed))
    else:
        loaded = _find(agent, seed_or_random(seed), search)
    named = isinstance(agent, str | os.PathLike) and not _is_attribute(agent)
    if search and not (named and isinstance(loaded, Champion | ShippedChampion)):
        raise ValueError(f"{min(search)} is for a champion's name or path, not for {loaded.name}")
    if sample and (isinstance(loaded, RandomBot) or _samples(loaded)):
        del changed["sample"]
    elif sample:
        loaded = _sampling(loaded)
    if loaded.remembers and not isinstance(loaded, RememberingAgent):
        loaded = ViewAgent(loaded, loaded.name)
    if changed:
        loaded.name += ":" + ",".join(f"{key}={_word(value)}" for key, value in changed.items())
    return loaded


def _own_network(agent: AgentLike, network: Any, seed: int) -> Agent:
    """Load the checkpoint of a user's network, with the class given or the one that it names."""
    if not isinstance(agent, str | os.PathLike) or (isinstance(agent, str) and is_built_in(agent)):
        raise ValueError(f"network is for the path of a checkpoint, not for {brief(agent)}")
    name = agent if isinstance(agent, str) else _path_name(agent)
    checkpoint = _read(Path(os.path.expanduser(name.removeprefix("torch:"))))
    kind = checkpoint.header.network.kind
    if network is None and checkpoint.header.network.is_own:
        if kind.startswith("__main__:") and not hasattr(sys.modules["__main__"], kind[9:]):
            raise ValueError(
                f"{name}: the class {kind[9:]} was defined in a script or notebook, and cannot be "
                "imported; give it to golf_agents.load as network="
            )
        network = import_attribute(kind)
    return from_checkpoint(checkpoint, name, seed=seed, network=network)


def _is_onnx(agent: AgentLike) -> bool:
    return isinstance(agent, str | os.PathLike) and Path(agent).suffix.lower() == ".onnx"


def _samples(agent: Agent) -> bool:
    return isinstance(agent, _Trained) and agent.sample


def _sampling(agent: Agent) -> Agent:
    """Return a twin that samples its actions."""
    if not isinstance(agent, _Trained) or (isinstance(agent, SB3Agent) and not agent.can_sample):
        raise ValueError(
            f"sample is for a trained policy or a champion, and {agent.name} has no "
            "probabilities to sample from; leave it out"
        )
    twin = copy.copy(agent)
    twin.sample = True
    return twin


def _word(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return str(value).lower() if np.isscalar(value) else type(value).__name__


def is_built_in(spec: str) -> bool:
    """Tell whether a text names an agent that comes with the project."""
    found = _WITH_OPTIONS.fullmatch(spec)
    name = found[1] if found else spec
    return name in _BUILT_IN or name in _LATEST


def _is_attribute(spec: object) -> bool:
    if not isinstance(spec, str) or os.path.exists(spec):
        return False
    return bool(re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", spec))


def _split_options(spec: str, keywords: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    found = _WITH_OPTIONS.fullmatch(spec)
    if found is None:
        return spec, keywords
    words = {"true": True, "false": False, "1": 1, "2": 2}
    options: dict[str, Any] = {}
    for key, _, word in (pair.partition("=") for pair in found[2].split(",")):
        default = _OPTIONS[one_of("an agent's option", key, _OPTIONS)]
        value = words.get(word.lower(), word)
        if options.setdefault(key, value) != value or keywords[key] not in (default, value):
            raise ValueError(f"{key} is given twice for {brief(spec)}, with different values")
    return found[1], keywords | options


def _path_name(path: os.PathLike[str]) -> str:
    """Spell a path so that it cannot be taken for another kind of agent."""
    text = os.fspath(path)
    return f"./{text}" if is_built_in(text) or text.startswith(("sb3:", "torch:")) else text


def _find(agent: AgentLike, seed: int, search: dict[str, Any]) -> Agent:
    if isinstance(agent, os.PathLike):
        return from_checkpoint(_read(Path(agent)), _path_name(agent), seed=seed, **search)
    if not isinstance(agent, str):
        return _from_object(agent, None, seed)
    if (name := _LATEST.get(agent, agent)) in _BUILT_IN:
        if os.path.exists(agent):
            warnings.warn(
                f"{agent} is the built-in agent {name}; for your own of that name, write ./{agent}",
                stacklevel=3,
            )
        return _BUILT_IN[name](seed, **(search if name == CHAMPION else {}))
    path = Path(os.path.expanduser(agent))
    if _is_attribute(agent):
        return _from_object(import_attribute(agent), agent, seed)
    if agent and (os.path.exists(path) or path.suffix or len(path.parts) > 1):
        return from_checkpoint(_read(path), agent, seed=seed, **search)
    raise ValueError(
        f"there is no agent {brief(agent)}; {suggestion(agent, [*_LATEST, *_BUILT_IN])} "
        "(or give a checkpoint's path, module:attribute, torch:run or sb3:model.zip)"
    )


def from_checkpoint(
    checkpoint: Checkpoint,
    name: str,
    sample: bool = False,
    seed: int | None = None,
    network: Any = None,
    **search: Any,
) -> Agent:
    """Return the kind of agent that a checkpoint's weights are for. Nothing is imported."""
    kind = checkpoint.header.network.kind
    if checkpoint.header.network.is_own and network is None:
        refusal = NeedsNetwork(
            f"{name} needs the class {kind}, and importing that runs its code. If you trust it, "
            f"write torch:{name}; or from Python, give the class as network="
        )
        refusal.kind = kind
        raise refusal
    if checkpoint.header.network.is_own:
        return TorchAgent(checkpoint, name, sample, seed, network=network)
    if network is not None:
        raise ValueError(f"network is for a network of your own, but {name} is a {kind!r}")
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


def import_attribute(spec: str) -> Any:
    """Import what `module:attribute` names, from the installed packages or the current folder."""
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
    loaded: dict[Hashable, Agent] = {}
    keys = [_identity(agent) for agent in agents]
    for key, agent in zip(keys, agents, strict=True):
        if key not in loaded:
            loaded[key] = load(agent)
    return [loaded[key] for key in keys]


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


def _identity(agent: AgentLike) -> Hashable:
    """Return something that is equal only for two ways of giving the same agent."""
    if isinstance(agent, os.PathLike):
        # The text of a path that is not there can stand for something else: `module:attribute`.
        return _path_name(agent) if os.path.exists(agent) else id(agent)
    return _LATEST.get(agent, agent) if isinstance(agent, str) else id(agent)


def describe(error: BaseException) -> str:
    """Return an exception's kind and message."""
    return f"{type(error).__name__}: {error}"
