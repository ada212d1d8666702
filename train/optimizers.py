"""Adam and Muon."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn

from golf_env.support import BadType, brief
from golf_train.config import NARROWEST_HIDDEN, PPOSettings

_MOMENTUM, _ITERATIONS = 0.9, 4
# Keller Jordan's odd polynomial of degree five, which drives singular values towards 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.7750, 2.0315


def adam(parameters: Iterable[nn.Parameter]) -> torch.optim.Adam:
    """Return Adam as SB3 sets it up. The fused kind is faster, but takes no notice of strides."""
    parameters = list(parameters)
    fused = all(parameter.is_contiguous() for parameter in parameters)
    return torch.optim.Adam([{"params": parameters}], eps=1e-5, fused=fused)


def _orthogonal(direction: torch.Tensor) -> torch.Tensor:
    """Return a matrix with the same singular vectors, and singular values near 1."""
    tall = direction.shape[0] > direction.shape[1]
    wide = direction.T if tall else direction
    wide = wide / wide.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        square = wide @ wide.T
        higher = torch.addmm(square, square, square, beta=_CUBIC, alpha=_QUINTIC)
        wide = torch.addmm(wide, higher, wide, beta=_LINEAR)
    return wide.T if tall else wide


class Muon(torch.optim.Optimizer):
    """Muon for the hidden layers' matrices, at `factor` times the rate, and Adam for the rest.

    The rate is that of `param_groups[0]`.

    Torch's own Muon turns to bfloat16, which most processors can only emulate. The weights of an
    `Embedding` or `EmbeddingBag` are looked up and not multiplied, so they are left to Adam.
    """

    def __init__(self, network: nn.Module, lr: float = 1e-3, factor: float = 10.0) -> None:
        if not isinstance(network, nn.Module):
            raise BadType(f"Muon takes the network itself, not {brief(network)}")
        lookups = (m for m in network.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag))
        embeddings = {parameter for module in lookups for parameter in module.parameters()}
        hidden: list[nn.Parameter] = []
        rest: list[nn.Parameter] = []
        for p in network.parameters():
            matrix = p.ndim == 2 and min(p.shape) >= NARROWEST_HIDDEN and p not in embeddings
            (hidden if matrix else rest).append(p)
        self._adam, self._factor = adam(rest), factor
        self._adam.param_groups[0]["lr"] = lr
        super().__init__([*self._adam.param_groups, {"params": hidden}], {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Move every parameter."""
        self._adam.param_groups, self._adam.state = self.param_groups[:1], self.state
        self._adam.step()
        rate = self._factor * self.param_groups[0]["lr"]
        for matrix in self.param_groups[1]["params"]:
            if (gradient := matrix.grad) is None:
                continue
            if not (state := self.state[matrix]):
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(gradient, 1 - _MOMENTUM)
            ahead = gradient.lerp(momentum, _MOMENTUM)
            stretch = math.sqrt(max(1, matrix.shape[0] / matrix.shape[1]))
            matrix.add_(_orthogonal(ahead), alpha=-rate * stretch)


def make_optimizer(network: nn.Module, settings: PPOSettings) -> torch.optim.Optimizer:
    """Return the optimizer that `[ppo]` describes. Its learning rate is yours to set."""
    if settings.optimizer == "adam":
        return adam(network.parameters())
    return Muon(network, factor=settings.muon_factor)


def load_optimizer(optimizer: torch.optim.Optimizer, state: Mapping[str, Any]) -> None:
    """Load a `state_dict`. One without `param_groups` leaves those as they are."""
    optimizer.load_state_dict(optimizer.state_dict() | dict(state))
    # A save keeps no strides, and the rounding of a step depends on them.
    for parameter, moments in optimizer.state.items():
        for name, moment in moments.items():
            if name != "step" and _has_an_entry_for_each(moment, parameter):
                like = torch.empty_like(parameter, dtype=moment.dtype, requires_grad=False)
                moments[name] = like.copy_(moment.reshape(parameter.shape))


def _has_an_entry_for_each(moment: Any, parameter: Any) -> bool:
    if not (torch.is_tensor(moment) and torch.is_tensor(parameter)):
        return False
    return bool(moment.shape == parameter.shape or (moment.shape, parameter.shape) == ((1,), ()))
