"""The options of `load`: how they are written after a name, and which agents take them."""

import copy
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.loading.names import (
    AgentName,
)
from golf_env.support import (
    BadValue,
    brief,
    one_of,
)

# For each option: its default, and what it is for.
OPTIONS = {
    "sample": (False, "a trained policy or a champion"),
    "transfer": (False, "a trained policy"),
    "depth": (1, "a champion's name or path"),
    "objective": ("win", "a champion's name or path"),
    "vec_normalize": (None, "sb3:model.zip"),
    "single_round": (None, "sb3:model.zip or an ONNX model"),
    "house_rules": (None, "sb3:model.zip"),
    "ignore_wrappers": (False, "sb3:model.zip"),
    "network": (None, "the path of a checkpoint"),
}
SWITCHES = {"sample": "has no probabilities to sample from", "transfer": "is none"}


def read_options(name: AgentName, keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the options that follow a name, unless they contradict the keywords."""
    words = {"true": True, "false": False, "1": 1, "2": 2}
    options: dict[str, Any] = {}
    for key, _, word in (option.partition("=") for option in name.options):
        default, _ = OPTIONS[one_of("an agent's option", key, list(OPTIONS)[:-1])]
        value = words.get(word.lower(), word)
        if options.setdefault(key, value) != value or keywords[key] not in (default, value):
            raise BadValue(f"{key} is given twice for {brief(name.text)}, with different values")
    return options


def refuse_options(keys: Iterable[str], agent: str) -> None:
    """Raise if there are any of these options, which an agent has no use for."""
    if refused := sorted(keys):
        key = refused[0]
        raise BadValue(f"{key} is for {OPTIONS[key][1]}, not for {agent}")


def switched_on(agent: Agent, key: str) -> Agent:
    """Return a copy that samples its actions, or that may be transferred."""
    if not (isinstance(agent, CheckedAgent) and getattr(agent, f"can_{key}")):
        raise BadValue(
            f"{key} is for {OPTIONS[key][1]}, and {agent.name} {SWITCHES[key]}; leave it out"
        )
    setattr(other := copy.copy(agent), key, True)
    return other


def as_word(value: object) -> str:
    """Write an option's value as it stands in an agent's name."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return str(value).lower() if np.isscalar(value) else type(value).__name__
