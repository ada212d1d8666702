"""A user's own torch network as an agent. Torch is imported only when one is built."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, CheckpointError, Network
from golf_agents.players.policy import PolicyAgent
from golf_env import Decisions, Rules
from golf_env.core import observation_layout, observation_size
from golf_env.support import Array, brief, require_extra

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
    """

    observation_size: int
    num_actions: int
    rules: Rules
    layout: dict[str, slice]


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
        raise TypeError(f"the network {kind} must be a subclass of torch.nn.Module: {brief(found)}")


def build_network(cls: Any, network: Network, rules: Rules, observation: str) -> torch.nn.Module:
    """Call a user's class with the spec and the config's options."""
    _require_module_class(cls, network.kind)
    size, layout = observation_size(rules, observation), observation_layout(rules, observation)
    try:
        module: torch.nn.Module = cls(
            NetworkSpec(size, rules.num_actions, rules, layout), **copy.deepcopy(network.options)
        )
    except Exception as error:
        options = "".join(f", {key}={value!r}" for key, value in network.options.items())
        raise ValueError(
            f"the network {network.kind} must be built from (spec{options}), "
            f"but raised {type(error).__name__}: {error}"
        ) from error
    return module


def call_network(
    module: torch.nn.Module, kind: str, observations: torch.Tensor, actions: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return a user's network's logits and values, or say how they break the contract."""
    import torch

    count = len(observations)
    expected = (
        f"the network {kind} must turn observations of shape {tuple(observations.shape)} into "
        f"logits of shape {(count, actions)} and values of shape {(count,)}"
    )
    try:
        output = module(observations)
    except Exception as error:
        raise ValueError(f"{expected}, but raised {type(error).__name__}: {error}") from error
    parts = list(output) if isinstance(output, tuple | list) else [output]
    shapes = [tuple(x.shape) if isinstance(x, torch.Tensor) else type(x).__name__ for x in parts]
    if shapes != [(count, actions), (count,)]:
        raise ValueError(f"{expected}, but returned {' and '.join(map(str, shapes)) or 'nothing'}")
    logits, values = parts[0].float(), parts[1].float()
    if not (logits.isfinite().all() and values.isfinite().all()):
        raise ValueError(
            f"the network {kind} must return finite logits and values, but gave NaN or infinity; "
            "leave the masking to the trainer, and if training diverged, lower ppo.learning_rate"
        )
    return logits, values


def saved_tensors(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Return what a checkpoint holds of a module: its parameters, and buffers but for masks."""
    buffers = module.named_buffers(remove_duplicate=False)
    masks = {name for name, buffer in buffers if buffer.isinf().any()}
    return {name: x for name, x in module.state_dict().items() if name not in masks}


def load_tensors(module: torch.nn.Module, tensors: Mapping[str, Array], name: str) -> None:
    """Give a user's network the weights of a checkpoint, which must be exactly those it has."""
    import torch

    own = saved_tensors(module)
    for key in sorted(own.keys() | {key for key in tensors if "/" not in key}):
        wanted = (tuple(own[key].shape) or (1,)) if key in own else "nothing"
        found = (tensors[key].shape or (1,)) if key in tensors else "nothing"
        if wanted != found:
            raise CheckpointError(
                f"{name}: the weights do not fit the class {name_of(type(module))}: for {key} "
                f"it has {wanted}, and the checkpoint has {found}"
            )
        own[key].copy_(torch.tensor(tensors[key]).reshape(own[key].shape))


def network_from(checkpoint: Checkpoint, cls: Any, name: str) -> torch.nn.Module:
    """Return a user's network with a checkpoint's weights, ready to play."""
    require_extra("train", name)
    import torch

    header = checkpoint.header
    with torch.random.fork_rng(devices=[]):  # Loading must not steer a run that is under way.
        module = build_network(cls, header.network, checkpoint.rules, header.observation)
    load_tensors(module, checkpoint.tensors, name)
    return module.eval()


class TorchAgent(PolicyAgent):
    """Plays the checkpoint of a user's own network.

    Attributes:
        module: The user's network, with the checkpoint's weights.
    """

    thread_safe = False

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        sample: bool = False,
        seed: int | None = None,
        *,
        network: Any,
    ) -> None:
        self.module = network_from(checkpoint, network, name)
        super().__init__(checkpoint, name, sample, seed)

    def _take_weights(self) -> None:
        """Leave them to `module`."""

    def _logits(self, observations: Array) -> Array:
        return self._outputs(observations)[0]

    def _values_of(self, decisions: Decisions) -> Array:
        return self._outputs(self._inputs(decisions))[1]

    def _outputs(self, observations: Array) -> list[Array]:
        import torch

        kind, actions = self.checkpoint.header.network.kind, self.rules.num_actions
        with torch.no_grad():
            inputs = torch.from_numpy(np.array(observations, np.float32))
            outputs = call_network(self.module, kind, inputs, actions)
        return [output.detach().numpy().copy() for output in outputs]
