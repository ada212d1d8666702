"""Adam and Muon, and their state as arrays."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import nn

from golf_env.support import Array, BadType, brief
from golf_train.config_tables import NARROWEST_HIDDEN, PPOSettings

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

    Torch's own Muon turns to bfloat16, which most processors can only emulate. Modules of the
    kinds in `lookups` are tables and not layers, so they are left to Adam.
    """

    def __init__(
        self,
        network: nn.Module,
        lr: float = 1e-3,
        factor: float = 10.0,
        lookups: tuple[type, ...] = (nn.Embedding, nn.EmbeddingBag),
    ) -> None:
        if not isinstance(network, nn.Module):
            raise BadType(f"Muon takes the network itself, not {brief(network)}")
        tables = {p for m in network.modules() if isinstance(m, lookups) for p in m.parameters()}
        hidden: list[nn.Parameter] = []
        rest: list[nn.Parameter] = []
        for p in network.parameters():
            matrix = p.ndim == 2 and min(p.shape) >= NARROWEST_HIDDEN and p not in tables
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


def make_optimizer(network: nn.Module, settings: PPOSettings, version: str) -> Any:
    """Return the optimizer that a config names, for a run that this version began."""
    if settings.optimizer == "adam":
        return adam(network.parameters())
    if version == "0.2.0":  # Such a run's saved state has Muon's momentum for an `EmbeddingBag`.
        return Muon(network, factor=settings.muon_factor, lookups=(nn.Embedding,))
    return Muon(network, factor=settings.muon_factor)


def export_optimizer(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    """Copy an optimizer's state to NumPy."""
    state = optimizer.state_dict()["state"].items()
    return {f"{n}/{key}": x.cpu().numpy().copy() for n, part in state for key, x in part.items()}


def import_optimizer(optimizer: torch.optim.Optimizer, arrays: Mapping[str, Array]) -> None:
    """Give an optimizer the state that `export_optimizer` took, laid out as its parameters are."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, torch.Tensor]] = {}
    for name, array in arrays.items():
        number, key = name.split("/")
        like = torch.empty(()) if key == "step" else torch.empty_like(parameters[int(number)])
        state.setdefault(int(number), {})[key] = like.copy_(torch.tensor(array).reshape(like.shape))
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
