"""Builds, calls and saves a user's own torch network. Torch is imported only when one is built."""

from __future__ import annotations

import copy
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, CheckpointError, Header
from golf_agents.models.probes import probe_positions, same_outputs
from golf_env import Rules
from golf_env.core import observation_layout, observation_size, resolve_rules
from golf_env.support import Array, BadType, BadValue, brief, failing_as, require_extra

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class NetworkSpec:
    """What a user's network is told when it is built.

    Attributes:
        observation_size: The length of an observation.
        num_actions: How many logits to return for each.
        rules: The table's rules.
        layout: Each block's slice of the observation, by name.
        observation: Its kind.
    """

    observation_size: int
    num_actions: int
    rules: Rules
    layout: dict[str, slice]
    observation: str = "full"

    @classmethod
    def of(cls, header: Header) -> NetworkSpec:
        """Describe the table of a checkpoint."""
        rules, kind = resolve_rules(None, header.rules), header.observation
        layout = observation_layout(rules, kind)
        return cls(observation_size(rules, kind), rules.num_actions, rules, layout, kind)


class NeedsNetwork(CheckpointError):
    """A checkpoint of a user's own network, whose class was neither given nor asked for."""

    kind = ""


def name_of(thing: Any) -> str:
    """Return `module:name` for a class or function, or for the class of another object."""
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    module = getattr(named, "__module__", None) or "builtins"
    # A worker process knows its parent's script by another name.
    return f"{'__main__' if module == '__mp_main__' else module}:{named.__qualname__}"


def _require_module_class(found: Any, kind: str) -> None:
    """Raise unless a name leads to a network's class. A file must not pick any function to call."""
    require_extra("train", f"the network {kind}")
    import torch

    if not (isinstance(found, type) and issubclass(found, torch.nn.Module)):
        raise BadType(f"the network {kind} must be a subclass of torch.nn.Module: {brief(found)}")


@contextmanager
def fixed_randomness(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch, and afterwards put them back."""
    import torch

    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            for reseed in (random.seed, np.random.seed, torch.default_generator.manual_seed):
                reseed(seed)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def build_network(cls: Any, header: Header) -> torch.nn.Module:
    """Call a user's class with the spec and the config's options, and run it once."""
    network, spec = header.network, NetworkSpec.of(header)
    _require_module_class(cls, network.kind)
    options = "".join(f", {key}={value!r}" for key, value in network.options.items())
    with failing_as(f"the network {network.kind} must be built from (spec{options}), but raised"):
        module: torch.nn.Module = cls(spec, **copy.deepcopy(network.options))
    # Lazy layers get their weights from the first call. Five is the size of no other axis.
    run_network(module.eval(), header, probe_inputs(header)[:5])
    return module


def first_states(module: torch.nn.Module, count: int) -> torch.Tensor | None:
    """Return a recurrent network's first state, `count` times. One that is not has none."""
    import torch

    if not hasattr(module, "first_state"):
        return None
    expected = f"the network {name_of(type(module))} must return one tensor from first_state()"
    with failing_as(f"{expected}, but that led to"):
        state = module.first_state()  # type: ignore[operator]
        device = next(module.parameters(), state).device
        return torch.stack([state.detach().to(device)]).repeat_interleave(count, 0)


def call_network(
    module: torch.nn.Module,
    kind: str,
    observations: torch.Tensor,
    actions: int,
    states: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    """Return a network's logits and values, or say how they break the contract.

    A recurrent one goes on from `states`, or else from its first, and its next states come third.
    """
    import torch

    count = len(observations)
    states = first_states(module, count) if states is None else states
    carried = [] if states is None else [states]
    expected = (
        f"the network {kind} must turn observations of shape {tuple(observations.shape)} into "
        f"logits of shape {(count, actions)} and values of shape {(count,)}"
    ) + "".join(f", and states of shape {tuple(x.shape)} into the next" for x in carried)
    with failing_as(f"{expected}, but raised"):
        output = module(observations, *carried)
    parts = list(output) if isinstance(output, tuple | list) else [output]
    shapes = [tuple(x.shape) if isinstance(x, torch.Tensor) else type(x).__name__ for x in parts]
    wanted = [(count, actions), (count,), *(tuple(x.shape) for x in carried)]
    if shapes[: len(wanted)] != wanted:
        raise BadValue(f"{expected}, but returned {' and '.join(map(str, shapes)) or 'nothing'}")
    logits, values = parts[0].float(), parts[1].float()
    if not (logits.isfinite().all() and values.isfinite().all()):
        raise BadValue(
            f"the network {kind} must return finite logits and values, but gave NaN or infinity; "
            "leave the masking to the trainer, and if training diverged, lower ppo.learning_rate"
        )
    return logits, values, *parts[2 : len(wanted)]


def probe_inputs(header: Header) -> Array:
    """Return the probe positions, as the network of a checkpoint sees them in training."""
    episode = replace(resolve_rules(None, header.rules), num_rounds=header.episode_rounds)
    return probe_positions(episode, header.observation)[0]


def probe_outputs(module: torch.nn.Module, header: Header, rows: int = 32, seed: int = 0) -> Array:
    """Return a row of logits and the value for each probe position. No weight or buffer changes."""
    before = saved_arrays(module)
    with fixed_randomness(seed):
        found = run_network(module, header, observations := probe_inputs(header)[:rows])
        # A second step shows what a recurrent network does with its state.
        found = run_network(module, header, observations, *found[2:]) if found[2:] else found
    load_arrays(module, before, "its own state_dict")
    return np.column_stack(found[:2])


def run_network(
    module: torch.nn.Module, header: Header, observations: Array, *states: Array
) -> list[Array]:
    """Do as `call_network`, on arrays."""
    import torch

    device = next(module.parameters(), torch.empty(0)).device
    actions = resolve_rules(None, header.rules).num_actions
    with torch.no_grad():
        inputs = torch.tensor(np.asarray(observations, np.float32), device=device)
        carried = [torch.tensor(array, device=device) for array in states]
        outputs = call_network(module, header.network.kind, inputs, actions, *carried)
    return [output.detach().cpu().numpy().copy() for output in outputs]


def saved_arrays(module: torch.nn.Module) -> dict[str, Array]:
    """Return what a checkpoint holds of a module: a copy of its `state_dict`."""
    arrays = {}
    for key, value in module.state_dict().items():
        try:
            arrays[key] = value.detach().cpu().numpy().copy()
        except (AttributeError, TypeError, ValueError, RuntimeError):
            found = getattr(value, "dtype", f"a {type(value).__name__}")
            raise BadValue(
                f"the network {name_of(type(module))} has {found} as {key}, but a checkpoint "
                "holds only plain tensors, and none in bfloat16; keep it in a float32 buffer, "
                "return a tensor from get_extra_state, and use every lazy layer in forward"
            ) from None
    return arrays


def load_arrays(module: torch.nn.Module, arrays: Mapping[str, Array], name: str) -> None:
    """Give a user's network the weights of a checkpoint, which must be exactly those it has."""
    import torch

    state, own = module.state_dict(), saved_arrays(module)
    unfit = f"{name}: the weights do not fit the class {name_of(type(module))}"
    for key in sorted(own.keys() | {key for key in arrays if "/" not in key}):
        if key not in arrays and np.isinf(own[key]).any():  # Format 2 left such buffers out.
            continue
        wanted, found = ((x[key].shape or (1,)) if key in x else "nothing" for x in (own, arrays))
        if wanted != found:
            raise CheckpointError(
                f"{unfit}: for {key} it has {wanted}, and the checkpoint has {found}"
            )
        state[key] = torch.tensor(arrays[key]).reshape(own[key].shape)
    with failing_as(f"{unfit}:", kind=CheckpointError):
        module.load_state_dict(state)


def network_from(checkpoint: Checkpoint, cls: Any, name: str) -> torch.nn.Module:
    """Return a user's network with a checkpoint's weights, ready to play."""
    require_extra("train", name)
    with fixed_randomness(0):  # Loading must not steer a run that is under way.
        module = build_network(cls, checkpoint.header)
    load_arrays(module, checkpoint.tensors, name)
    return module


def class_of(module: torch.nn.Module) -> type:
    """Return the class that a network was built from."""
    import torch

    return torch.nn.utils.parametrize.type_before_parametrizations(module)


class _BuiltAnew:
    """Stands for a network in a pickle, from which it comes back as from a checkpoint."""

    def __init__(self, module: torch.nn.Module, header: Header) -> None:
        self._arguments = Checkpoint(header, saved_arrays(module)), class_of(module), "the pickle"

    def __reduce__(self) -> tuple[Any, ...]:
        return network_from, self._arguments


def picklable(module: torch.nn.Module, header: Header) -> Any:
    """Return what to pickle for a network. Torch itself refuses one with parametrizations."""
    import torch

    parametrized = any(map(torch.nn.utils.parametrize.is_parametrized, module.modules()))
    return _BuiltAnew(module, header) if parametrized else module


def is_as_saved(module: torch.nn.Module, header: Header) -> bool:
    """Tell whether a network gives the outputs that its checkpoint keeps, if that keeps any."""
    return header.outputs is None or same_outputs(probe_outputs(module, header), header.outputs)
