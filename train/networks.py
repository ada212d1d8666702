"""The built-in networks in torch, and moving weights between torch and NumPy."""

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
    Network,
    apply_layers,
    forward,
    inputs_of,
    layer_sizes,
    value_layer_sizes,
)
from golf_agents.players import build_network, call_network, from_checkpoint, own_module
from golf_env import Rules
from golf_env.support import Array, BadValue
from golf_train.config import Config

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


class Diverged(FloatingPointError):
    """A network in training has weights or outputs that are no longer finite."""


def _layer(name: str, outputs: int, inputs: int) -> nn.Linear:
    """Return a layer with orthogonal weights, at the gain that SB3 gives its kind."""
    layer = nn.Linear(inputs, outputs)
    if "logit" in name:
        gain = 0.01
    elif name == "value":
        gain = 1.0
    else:
        gain = 2**0.5
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class BuiltInNetwork(nn.Module):
    """A policy network with a value head. Its parameters have the names that checkpoints use."""

    def __init__(self, network: Network, rules: Rules, observation: str) -> None:
        super().__init__()
        self._shape = network, rules, observation
        for name, (outputs, inputs) in layer_sizes(network, rules, observation).items():
            self.add_module(name, _layer(name, outputs, inputs))

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits of shape (N, A) and values of shape (N,)."""
        return self.rate(self.inputs(observations))

    def features(self, observations: torch.Tensor) -> torch.Tensor:
        """Return what the heads read: the last hidden layer's outputs, as (N, hidden[-1])."""
        weights = dict(self.named_parameters())
        features: torch.Tensor = forward(TORCH, *self._shape, weights, observations)[1]
        return features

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


class StockNetwork(BuiltInNetwork):
    """An `mlp` from SB3's own policy, whose critic has layers of its own."""

    def __init__(self, network: Network, rules: Rules, observation: str) -> None:
        super().__init__(network, rules, observation)
        activation = {"relu": nn.ReLU, "tanh": nn.Tanh}[network.activation]
        sizes = layer_sizes(network, rules, observation)
        hidden = [_layer(name, *size) for name, size in sizes.items() if "hidden" in name]
        layers = nn.Sequential(*[part for layer in hidden for part in (layer, activation())])
        parts = {"mlp_extractor": nn.ModuleDict({"value_net": layers})}
        self.critic = nn.ModuleDict(parts | {"value_net": self.get_submodule("value")})
        del self.value

    def rate(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits and the critic's values."""
        logits, _ = apply_layers(TORCH, *self._shape, dict(self.named_parameters()), inputs)
        features = self.get_submodule("critic.mlp_extractor.value_net")(inputs[0])
        return logits, self.critic["value_net"](features)[:, 0]


class ValueModel(nn.Module):
    """A champion's value network: that of `golf_agents.compiled.layers`, in torch."""

    def __init__(self, network: Network, rules: Rules) -> None:
        super().__init__()
        for name, (outputs, inputs) in value_layer_sizes(network, rules).items():
            layer = nn.Linear(inputs, outputs)
            deviation = {"hidden0": 0.1, "outputs": 0.01}.get(name, (2 / inputs) ** 0.5)
            nn.init.normal_(layer.weight, std=deviation)
            nn.init.zeros_(layer.bias)
            self.add_module(name, layer)

    def forward(self, inputs: torch.Tensor, amounts: torch.Tensor) -> torch.Tensor:
        """Return the outputs for sparse inputs, as `ValueNetwork.describe` lists them."""
        first, *others = self.children()
        assert isinstance(first, nn.Linear)
        used = amounts != 0
        counts = used.sum(dim=1)
        outputs: torch.Tensor = first.bias + nn.functional.embedding_bag(
            inputs[used].long(),
            first.weight.T.contiguous(),
            offsets=counts.cumsum(0) - counts,
            mode="sum",
            per_sample_weights=amounts[used],
        )
        for layer in others:
            outputs = layer(outputs.relu())
        return outputs


def new_network(config: Config, own_class: Any = None) -> nn.Module:
    """Return the untrained network that a config describes."""
    if config.network.is_own:
        return build_network(own_class, config.header())
    if config.network.is_champion:
        return ValueModel(config.network, config.game_rules)
    stock = config.algorithm == "ppo" and config.ppo.implementation == "stock"
    kind = StockNetwork if stock else BuiltInNetwork
    return kind(config.network, config.game_rules, config.observation)


def outputs_of(
    module: Any,
    network: Network,
    num_actions: int,
    inputs: Sequence[torch.Tensor],
    states: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    """Return the logits, the values and any next states of a policy network in training.

    `inputs` has the observations alone, or what a built-in network's `inputs` made of them.
    """
    if network.is_own:
        return call_network(module, network.kind, inputs[0], num_actions, states)
    if len(inputs) == 1:
        return tuple(module(inputs[0]))
    return tuple(module.rate(inputs))


def torch_module(checkpoint: Checkpoint, network: Any = None) -> nn.Module:
    """Return any policy checkpoint as a module: observations -> logits (N, A) and values (N,).

    The logits are not masked. `network` is the class, for a checkpoint of a user's own network.
    """
    header = checkpoint.header
    if header.network.is_champion:
        raise BadValue("a champion searches, and has no policy network")
    agent = from_checkpoint(checkpoint, "the checkpoint", network=network)  # This checks shapes.
    if (own := own_module(agent)) is not None:
        return own
    kind = StockNetwork if "critic.value_net.weight" in checkpoint.tensors else BuiltInNetwork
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


def masked_log_softmax(logits: torch.Tensor, masks: Any) -> torch.Tensor:
    """Return the log-probabilities of (N, A) logits, among the actions that the masks allow."""
    # Torch is several times faster down the columns than along such short rows.
    return masked(logits, masks).T.contiguous().log_softmax(dim=0).T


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
