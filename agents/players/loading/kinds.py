"""The kinds of agent that a name or a path can stand for, each with its loader."""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from golf_agents.models.checkpoints import Checkpoint, CheckpointError
from golf_agents.models.own_network import NeedsNetwork, fixed_randomness
from golf_agents.players.base import Agent
from golf_agents.players.built_in.bots import GreedyBot, RandomBot
from golf_agents.players.built_in.champion import Champion
from golf_agents.players.built_in.optimal import OPTIMAL, Optimal
from golf_agents.players.built_in.shipped import CHAMPION, SHIPPED, Shipped
from golf_agents.players.checkpoint_policy import policy_of
from golf_agents.players.loading.folders import imported_folders
from golf_agents.players.loading.names import (
    ATTRIBUTE,
    BUILT_IN,
    BUILT_IN_PREFIX,
    CHECKPOINT,
    PROGRAM,
    AgentName,
    import_agent,
    import_attribute,
)
from golf_agents.players.loading.options import refuse_options
from golf_agents.players.own.objects import from_object
from golf_agents.players.own.onnx_policy import load_onnx
from golf_agents.players.own.sb3_policy import load_sb3
from golf_agents.players.own.torch_policy import TorchModel
from golf_agents.players.policy_agent import PolicyAgent
from golf_agents.players.processes.agents import Program
from golf_agents.run_folders import POLICY_FILE
from golf_env.support import (
    BadValue,
    StrPath,
    brief,
    require_extra,
    suggestion,
)

# A released version never changes. A bare name stands for the last version listed.
_BUILT_IN: dict[str, Callable[..., Agent]] = {
    "random-v0": RandomBot,
    "greedy-v0": GreedyBot,
    **{version: partial(Shipped, version) for version in SHIPPED},
    OPTIMAL: Optimal,  # It cannot be improved, and so has no version.
}
_TORCH_FILES = (".pt", ".pth", ".pt2", ".ckpt")
_LATEST = {name.partition("-")[0]: name for name in _BUILT_IN}


def _built_in(name: AgentName, seed: int, **search: Any) -> Agent:
    version = _LATEST.get(name.source, name.source)
    if version not in _BUILT_IN:
        hint = suggestion(name.source, _LATEST | _BUILT_IN)
        raise BadValue(f"there is no built-in agent {brief(name.source)}; {hint}")
    refuse_options(() if version == CHAMPION else search, version)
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
            "(or give a checkpoint's path, bot.py, module:attribute, exec:COMMAND, torch:run or "
            "sb3:model.zip)"
        )
    if not os.path.isfile(path):
        raise BadValue(f"there is no checkpoint at {str(path)!r}")
    try:
        checkpoint = Checkpoint.load(path)
    except CheckpointError:
        if path.suffix.lower() not in _TORCH_FILES:
            raise
        raise CheckpointError(
            f"{name.text} is no checkpoint of ours. To play a network that torch saved, load it in "
            "Python, and give a function of observations and masks to golf_agents.from_policy"
        ) from None
    kind = checkpoint.header.network.kind
    if name.kind == "torch:" and network is None and checkpoint.header.network.is_own:
        if kind.startswith("__main__:") and not hasattr(sys.modules["__main__"], kind[9:]):
            raise BadValue(
                f"{name.text}: the class {kind[9:]} was defined in a script or notebook, and "
                "cannot be imported; give it to golf_agents.load as network="
            )
        require_extra("train", name.text)
        with fixed_randomness(0):  # A module that sets seeds must not steer a run under way.
            network = import_attribute(kind)
    return from_checkpoint(checkpoint, name.text, seed=seed, network=network, **search)


def _attribute(name: AgentName, seed: int) -> Agent:
    folder = name.own_folder()
    if folder and not imported_folders and all(file.exists() for file in name.files()):
        imported_folders.add(folder)
    return from_object(import_agent(name.text), name.text, seed)


def _program(name: AgentName, seed: int) -> Agent:
    return Program(name.source, name.text, seed)


def _sb3(name: AgentName, seed: int, **options: Any) -> Agent:
    return load_sb3(name.path, name.text, seed, **options)


def _onnx(name: AgentName, seed: int, **options: Any) -> Agent:
    return load_onnx(name.path, name.text, seed, **options)


# Each kind of agent, by its prefix or its ending if it has one. Its loader is called with the name,
# the seed, and any of the listed options that were given.
KINDS: dict[str, tuple[Callable[..., Agent], tuple[str, ...]]] = {
    BUILT_IN: (_built_in, ("depth", "objective")),
    CHECKPOINT: (_checkpoint, ("depth", "objective", "network")),
    ATTRIBUTE: (_attribute, ()),
    PROGRAM: (_program, ()),
    "torch:": (_checkpoint, ("network",)),
    "sb3:": (_sb3, ("vec_normalize", "single_round", "house_rules", "ignore_wrappers")),
    ".onnx": (_onnx, ("single_round",)),
}


def parse_name(agent: StrPath) -> AgentName:
    """Read a name or a path as `load` does."""
    return AgentName.parse(agent, KINDS, [*_BUILT_IN, *_LATEST])


def is_built_in(spec: str) -> bool:
    """Tell whether a text names an agent that comes with the project."""
    return parse_name(spec).kind == BUILT_IN


def built_in_version(text: str) -> str | None:
    """Return the version that a built-in name stands for, unless it may mean the user's own."""
    source = text.removeprefix(BUILT_IN_PREFIX)
    version = _LATEST.get(source, source)
    if version not in _BUILT_IN or (text == source and _holds_agent(Path(text))):
        return None
    return version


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
    refuse_options(() if checkpoint.header.network.is_champion else search, name)
    if is_own and network is None:
        refusal = NeedsNetwork(
            f"{name} needs the class {kind}, and importing that runs its code. If you trust it, "
            f"write torch:{name}; or from Python, give the class as network="
        )
        refusal.kind = kind
        raise refusal
    if is_own:
        return PolicyAgent(TorchModel(checkpoint, name, network), name, sample, seed)
    if network is not None:
        raise BadValue(f"network is for a network of your own, but {name} is a {kind!r}")
    if checkpoint.header.network.is_champion:
        return Champion(checkpoint, name, sample, seed, **search)
    return policy_of(checkpoint, name, sample, seed)
