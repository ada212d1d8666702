"""The policy networks in torch, and moving weights between torch and NumPy."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from threadpoolctl import threadpool_limits
from torch import nn

from golf_agents.models import Backend, Network, forward, layer_sizes
from golf_env import Rules
from golf_env.support import Array

_FORBIDDEN = -1e8  # as a logit; minus infinity would make the entropy NaN

TORCH = Backend(
    linear=nn.functional.linear,
    relu=torch.relu_,
    tanh=torch.tanh,
    columns=lambda x, index: x.gather(
        1, torch.as_tensor(index, device=x.device).expand(x.shape[0], -1)
    ),
    join=lambda parts: torch.cat(parts, dim=1),
)


class ActorCritic(nn.Module):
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

    def forward(
        self, observations: torch.Tensor, masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits that rule out what the masks forbid, and values of shape (N, 1)."""
        logits, features = forward(TORCH, *self._shape, dict(self.named_parameters()), observations)
        if masks is not None:
            legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
            logits = torch.where(legal, logits, _FORBIDDEN)
        return logits, self.get_submodule("value")(features)


def export_weights(parameters: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    """Copy tensors to NumPy."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in parameters.items()}


def import_weights(parameters: Mapping[str, torch.Tensor], weights: Mapping[str, Array]) -> None:
    """Overwrite the parameters for which there are weights."""
    with torch.no_grad():
        for name in parameters.keys() & weights.keys():
            parameters[name].copy_(torch.tensor(weights[name]))


def export_optimizer(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    """Copy an optimizer's state to NumPy."""
    state = optimizer.state_dict()["state"]
    return export_weights({f"{n}/{key}": v for n, part in state.items() for key, v in part.items()})


def import_optimizer(optimizer: torch.optim.Optimizer, arrays: Mapping[str, Array]) -> None:
    """Give an optimizer the state that `export_optimizer` took."""
    state: dict[int, dict[str, torch.Tensor]] = {}
    for name, array in arrays.items():
        number, key = name.split("/")
        tensor = torch.tensor(array)
        state.setdefault(int(number), {})[key] = tensor.reshape(()) if key == "step" else tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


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
