"""Muon for the hidden layers' matrices and Adam for the rest, as one optimizer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from golf_train.config_tables import NARROWEST_HIDDEN


def adam(parameters: Any) -> torch.optim.Adam:
    """Return Adam as SB3 sets it up, but fused."""
    return torch.optim.Adam(parameters, eps=1e-5, fused=True)


class _InFloat32(TorchFunctionMode):
    """Keeps torch's Muon from turning to bfloat16, which most processors can only emulate."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return args[0].clone() if func is torch.Tensor.bfloat16 else func(*args, **kwargs or {})


class MuonWithAdam:
    """Has what SB3 uses of an optimizer. Muon's rate is `factor` times Adam's, which SB3 sets."""

    def __init__(self, network: nn.Module, factor: float) -> None:
        tables = {id(m.weight) for m in network.modules() if isinstance(m, nn.Embedding)}
        hidden: list[nn.Parameter] = []
        rest: list[nn.Parameter] = []
        for p in network.parameters():
            matrix = p.ndim == 2 and min(p.shape) >= NARROWEST_HIDDEN and id(p) not in tables
            (hidden if matrix else rest).append(p)
        self._factor, self._first_hidden = factor, len(rest)
        self._adam = adam([{"params": rest}])
        self._muon = torch.optim.Muon(
            [{"params": hidden}], weight_decay=0, momentum=0.9, ns_steps=4
        )

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        """Adam's."""
        return self._adam.param_groups

    def zero_grad(self) -> None:
        """Forget the gradients."""
        self._adam.zero_grad()
        self._muon.zero_grad()

    def step(self) -> None:
        """Move every parameter."""
        self._muon.param_groups[0]["lr"] = self._factor * self.param_groups[0]["lr"]
        self._adam.step()
        with _InFloat32():
            self._muon.step()  # type: ignore[no-untyped-call]

    def state_dict(self) -> dict[str, Any]:
        """Return each parameter's state by its number, with Muon's after Adam's."""
        muon = {self._first_hidden + n: x for n, x in self._muon.state_dict()["state"].items()}
        return {"state": self._adam.state_dict()["state"] | muon}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Take what `state_dict` gave."""
        first, state = self._first_hidden, saved["state"].items()
        for optimizer, own in (
            (self._adam, {n: x for n, x in state if n < first}),
            (self._muon, {n - first: x for n, x in state if n >= first}),
        ):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": own})
