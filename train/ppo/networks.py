"""The policy networks in torch, and moving weights between torch and NumPy."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from threadpoolctl import threadpool_limits
from torch import nn

from golf_agents import CheckpointError
from golf_agents.models import (
    Backend,
    Checkpoint,
    Header,
    Network,
    apply_layers,
    inputs_of,
    layer_sizes,
)
from golf_agents.players import TorchAgent, build_network, call_network, from_checkpoint
from golf_env import Rules
from golf_env.support import Array, BadValue

_FORBIDDEN = -1e8  # as a logit; minus infinity would make the entropy NaN

TORCH = Backend(
    linear=nn.functional.linear,
    relu=torch.relu_,
    tanh=torch.tanh,
    columns=lambda x, index: x.gather(
        1, torch.as_tensor(index, device=x.device).expand(x.shape[0], -1)
    ),
    join=torch.cat,
    transpose=lambda x: x.T.clone(memory_format=torch.contiguous_format),
    largest=torch.amax,
    maximum=torch.maximum,
    dot=lambda x, y: (x * y).sum(2).T,
    constant=lambda array, like: torch.as_tensor(array, device=like.device),
)


class BuiltInNetwork(nn.Module):
    """A policy network with a value head. Its parameters have the names that checkpoints use."""

    def __init__(self, network: Network, rules: Rules, observation: str) -> None:
        super().__init__()
        self._shape = network, rules, observation
        for name, (outputs, inputs) in layer_sizes(network, rules, observation).items():
            layer = nn.Linear(inputs, outputs)
            gain = 0.01 if "logit" in name else 1.0 if name == "value" else 2**0.5
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)
            self.add_module(name, layer)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits of shape (N, A) and values of shape (N,)."""
        return self.rate(self.inputs(observations))

    def inputs(self, observations: torch.Tensor) -> Sequence[torch.Tensor]:
        """Do the part of `forward` that needs no weights, and so need be done only once."""
        return inputs_of(TORCH, *self._shape[:2], observations)

    def rate(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Do the rest of `forward`."""
        logits, features = apply_layers(TORCH, *self._shape, dict(self.named_parameters()), inputs)
        return logits, self.get_submodule("value")(features)[:, 0]


class ActorCritic(BuiltInNetwork):
    """A built-in network that takes the action masks too."""

    def forward(
        self, observations: torch.Tensor, masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits that rule out what the masks forbid, and values of shape (N, 1)."""
        logits, values = super().forward(observations)
        return masked(logits, masks), values[:, None]


class CheckedNetwork(nn.Module):
    """A user's network with the methods of a built-in one. Whatever goes wrong names its class."""

    def __init__(self, cls: Any, header: Header, actions: int) -> None:
        super().__init__()
        self.module = build_network(cls, header)
        self._kind, self._actions = header.network.kind, actions

    def inputs(self, observations: torch.Tensor) -> Sequence[torch.Tensor]:
        """Return the observations as they are."""
        return (observations,)

    def rate(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits and values. The module gets a copy, as it may change its input."""
        logits, values = call_network(self.module, self._kind, inputs[0].clone(), self._actions)
        return logits, values


class _StockNetwork(BuiltInNetwork):
    """An `mlp` from SB3's own policy, whose critic has layers of its own."""

    def __init__(self, network: Network, rules: Rules, observation: str) -> None:
        super().__init__(network, rules, observation)
        activation = {"relu": nn.ReLU, "tanh": nn.Tanh}[network.activation]
        hidden = [copy.deepcopy(x) for name, x in self.named_children() if "hidden" in name]
        layers = nn.Sequential(*[part for layer in hidden for part in (layer, activation())])
        parts = {"mlp_extractor": nn.ModuleDict({"value_net": layers})}
        self.critic = nn.ModuleDict(parts | {"value_net": self.get_submodule("value")})
        del self.value

    def rate(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits and the critic's values."""
        logits, _ = apply_layers(TORCH, *self._shape, dict(self.named_parameters()), inputs)
        features = self.get_submodule("critic.mlp_extractor.value_net")(inputs[0])
        return logits, self.critic["value_net"](features)[:, 0]


def torch_module(checkpoint: Checkpoint, network: Any = None) -> nn.Module:
    """Return any policy checkpoint as a module: observations -> logits (N, A) and values (N,).

    The logits are not masked. `network` is the class, for a checkpoint of a user's own network.
    """
    header = checkpoint.header
    if header.network.kind == "afterstates":
        raise BadValue("a champion searches, and has no policy network")
    agent = from_checkpoint(checkpoint, "the checkpoint", network=network)  # This checks shapes.
    if isinstance(agent, TorchAgent):
        return agent.module
    kind = _StockNetwork if "critic.value_net.weight" in checkpoint.tensors else BuiltInNetwork
    with torch.random.fork_rng(devices=[]):
        module = kind(header.network, checkpoint.rules, header.observation)
    parameters = dict(module.named_parameters())
    if missing := parameters.keys() - checkpoint.tensors.keys():
        raise CheckpointError(f"the checkpoint has no {min(missing)}")
    import_weights(parameters, checkpoint.tensors)
    return module.eval()


def masked(logits: torch.Tensor, masks: Any) -> torch.Tensor:
    """Return logits that are -1e8 where the masks forbid an action, if there are masks."""
    if masks is None:
        return logits
    legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
    return torch.where(legal, logits, _FORBIDDEN)


def sample(log_probs: torch.Tensor) -> torch.Tensor:
    """Draw an action for each row. With Gumbel noise, the largest is a sample from the softmax."""
    noise = torch.rand_like(log_probs).clamp_(1e-20).log_().neg_().log_().neg_()
    return (log_probs + noise).argmax(dim=1)


def export_weights(parameters: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    """Copy tensors to NumPy."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in parameters.items()}


def import_weights(parameters: Mapping[str, torch.Tensor], weights: Mapping[str, Array]) -> None:
    """Overwrite the parameters for which there are weights."""
    with torch.no_grad():
        for name in parameters.keys() & weights.keys():
            parameters[name].copy_(torch.tensor(weights[name]).reshape(parameters[name].shape))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give torch this many threads, and NumPy one, so that their pools do not fight for cores."""
    before = torch.get_num_threads()
    with threadpool_limits(1, "blas"):
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)
