"""The user's own code in a run: an algorithm, a network, a potential and callbacks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from golf_agents.models import Checkpoint, same_outputs
from golf_agents.players import (
    fixed_randomness,
    import_attribute,
    is_as_saved,
    name_of,
    network_from,
    probe_inputs,
)
from golf_agents.run_folders import Sources
from golf_env.support import BadType, BadValue, CodeFailed, brief, check_type, describe, flatten
from golf_train.config import WIN_CHANCE, Config
from golf_train.rollouts.shaping import Potential, checked, win_chance
from golf_train.runs.logs import Row
from golf_train.runs.own_algorithm import Algorithm, is_resumable
from golf_train.runs.sources import has_source_file, own_sources

Callback: TypeAlias = Callable[[Row], Any]

_FAILURE = "golf_callback_failure"  # the attribute that marks what a callback has raised


@dataclass(frozen=True)
class OwnCode:
    """What a run has of the user's.

    Attributes:
        network: The class, unless the network is a built-in one.
        potential: The user's or the built-in one, if the reward is shaped.
        callbacks: Each with its name.
        potentials: What a user's potential gives in the probe positions.
        algorithm: The function, unless the algorithm is a built-in one.
        sources: The source files of the algorithm, the network and the potential.
        without_file: The names of those among the three that have no source file.
    """

    network: Any = None
    potential: Potential | None = None
    callbacks: Sequence[tuple[str, Callback]] = ()
    potentials: list[float] | None = None
    algorithm: Any = None
    sources: Sources = field(default_factory=dict)
    without_file: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        config: Config,
        network: Any,
        potential: Any,
        callbacks: Sequence[Callback],
        algorithm: Any = None,
    ) -> "OwnCode":
        """Take what was given from Python, and import the rest of what the config names."""
        check_type("callbacks", callbacks, list | tuple, "a list of functions")
        named = [(name, _function("callback", name)) for name in config.callbacks]
        named += [(name_of(fn), _function("callback", name_of(fn), fn)) for fn in callbacks]
        network = own_class(config, network)
        algorithm = own_algorithm(config, algorithm)
        code = {config.algorithm: algorithm, config.network.kind: network}
        probed = None
        if config.shaping in ("", WIN_CHANCE):
            potential = win_chance(config.episode, config.observation) if config.shaping else None
        else:
            code[config.shaping] = _function("potential", config.shaping, potential)
            potential = checked(code[config.shaping], config.shaping)
            with fixed_randomness(0):
                probed = potential(probe_inputs(config.header())).tolist()
        code = {name: thing for name, thing in code.items() if thing is not None}
        without_file = [name for name, thing in code.items() if not has_source_file(thing)]
        return cls(network, potential, named, probed, algorithm, own_sources(code), without_file)

    @property
    def resumable(self) -> bool:
        """Whether the algorithm is a built-in one, or has declared that it can be resumed."""
        return self.algorithm is None or is_resumable(self.algorithm)

    def check_unchanged(self, state: Checkpoint, path: Path) -> None:
        """Raise unless the network and the potential give what they gave when a run was saved."""
        edited, potentials = "", (state.header.training or {}).get("potentials")
        if potentials and self.potentials and not same_outputs(self.potentials, potentials):
            edited = "its potential"
        module = self.network and network_from(state, self.network, str(path))
        if module is not None and not is_as_saved(module, state.header):
            edited = f"the class {name_of(self.network)}"
        if edited:
            raise BadValue(
                f"cannot resume {path.parent}: {edited} gives other outputs than when the run was "
                "saved. Restore that code, or train the edited one in another folder, with this "
                "run as init if it is to start from these weights"
            )

    def report(self, row: Row) -> bool:
        """Give every callback a saved row. Return whether all let the run go on."""
        answers = []
        for name, callback in self.callbacks:
            try:
                answers.append(callback(dict(row)))
            except Exception as error:
                saved = f"the run is saved at step {row['steps']:,}"
                vars(error)[_FAILURE] = f"the callback {name} raised {describe(error)}; {saved}"
                raise
        return not any(answer is False or answer is np.False_ for answer in answers)


@contextmanager
def blaming_callbacks() -> Iterator[None]:
    """Turn what a run's callback raises into a `CodeFailed`, where no Python caller will get it."""
    try:
        yield
    except Exception as error:
        if _FAILURE in vars(error):
            raise CodeFailed(vars(error)[_FAILURE]) from error
        raise


def own_algorithm(config: Config, given: Any) -> Algorithm | None:
    """Return the user's function that a config trains with, or `None` if that is built in."""
    return _function("algorithm", config.algorithm, given) if config.is_own else None


def can_resume(config: Config, algorithm: Any = None) -> bool:
    """Tell whether an unfinished run of a config can go on. `algorithm` is as `train` takes it."""
    return OwnCode(algorithm=own_algorithm(config, algorithm)).resumable


def own_class(config: Config, given: Any) -> Any:
    """Return the user's class that a config trains, or `None` if its network is built in."""
    return _function("network", config.network.kind, given) if config.network.is_own else None


def code_settings(
    network: Any, shaping: Any, algorithm: Any, saved: Config | None = None
) -> dict[str, str]:
    """Return the config's keys for code from Python. What has moved keeps its name in its run."""
    if not isinstance(network, type | str | None):
        raise BadType(f"network must be a class, and not an instance of one: {brief(network)}")
    old = flatten(saved.model_dump()) if saved else {}
    settings = {}
    for key, thing in (("network.kind", network), ("shaping", shaping), ("algorithm", algorithm)):
        before = old.get(key, "")
        if not (callable(thing) or isinstance(thing, str | None)):
            raise BadType(f"{key} must be a function: {brief(thing)}")
        if isinstance(thing, str):
            settings[key] = thing
        elif thing is not None:
            moved = before.partition(":")[2] == name_of(thing).partition(":")[2]
            settings[key] = before if moved else name_of(thing)
    return settings


def _function(role: str, name: str, given: Any = None) -> Any:
    try:
        found = import_attribute(name) if isinstance(given, str | None) else given
    except BadValue as error:  # A module that is there, and fails, is the user's to debug.
        if role != "algorithm" or isinstance(error.__cause__, ModuleNotFoundError | None):
            raise
        raise CodeFailed(str(error)) from error.__cause__
    return check_type(f"the {role} {name}", found, Callable, "a function or a class")
