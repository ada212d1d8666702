"""Which files stand behind an agent's name, so that nothing is written over them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import resources
from importlib.machinery import PathFinder
from pathlib import Path

from golf_agents import Agent
from golf_agents.players import AgentLike, is_built_in
from golf_env.support import StrPath


def agent_paths(agent: AgentLike) -> list[Path]:
    """Return the files and run folders that `load` reads for an agent. Nothing is imported."""
    if isinstance(agent, os.PathLike):
        return [Path(agent)]
    text = agent.name if isinstance(agent, Agent) else agent
    if not isinstance(text, str) or not text:
        return []
    name, *options = re.split(r"[:,]\w+=", text)
    if is_built_in(name) and getattr(agent, "sha256", None) is None:
        return list(Path(str(resources.files("golf_agents")), "weights").iterdir())
    # The prefix of "sb3:model.zip" and the options may also be a part of a file's own name.
    unprefixed = [re.sub(r"^\w\w+:", "", whole) for whole in (text, name)]
    paths = [Path(os.path.expanduser(t)) for t in (text, name, *unprefixed, *options) if t]
    if name.startswith("sb3:"):  # SB3 lets a model's name go without its ending.
        paths.append(Path(os.path.expanduser(f"{name[4:]}.zip")))
    if found := re.fullmatch(r"(\w+(?:\.\w+)*):\w+(\.\w+)*", name):
        paths += _module_files(found[1])
    return [path for path in paths if os.path.exists(path)]


def same_file(first: StrPath, second: StrPath) -> bool:
    """Tell whether two paths lead to one file, by any kind of link. It need not exist yet."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        first, second = (os.path.normcase(os.path.realpath(path)) for path in (first, second))
        return first == second


def first_shared(inputs: Iterable[Path], outputs: Iterable[Path]) -> Path | None:
    """Return an input that is among the outputs, if there is one."""
    outputs = list(outputs)
    return next((path for path in inputs if any(same_file(path, o) for o in outputs)), None)


def _module_files(module: str) -> Iterator[Path]:
    places = [*sys.path, os.getcwd()]
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, places)) is None:
            return
        if spec.origin:
            yield Path(spec.origin)
            places = list(spec.submodule_search_locations or ())
        else:  # a package without `__init__.py`
            places = [os.path.join(place, part) for place in places]
