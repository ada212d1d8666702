"""The value network in torch, and its loss."""

from typing import NamedTuple

import torch
from torch import nn

from golf_agents.compiled import POINTS_PER_OUTPUT, USUAL_VARIANCE
from golf_agents.models import value_layer_sizes
from golf_train.config import Config

_VARIANCE_WEIGHT = 0.3


class Batch(NamedTuple):
    """Positions as the network sees them, and what it should say. Seats count from the mover."""

    inputs: torch.Tensor
    amounts: torch.Tensor
    corrections: torch.Tensor  # to the scores that are expected as the grids lie
    variances: torch.Tensor


class ValueModel(nn.Module):
    """The network of `golf_agents.compiled.layers`, in torch."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        for name, (outputs, inputs) in value_layer_sizes(config.network, config.game_rules).items():
            layer = nn.Linear(inputs, outputs)
            deviation = {"hidden0": 0.1, "outputs": 0.01}.get(name, (2 / inputs) ** 0.5)
            nn.init.normal_(layer.weight, std=deviation)
            nn.init.zeros_(layer.bias)
            self.add_module(name, layer)

    def loss(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the loss to minimise, and the scores' mean squared error in points."""
        first, *others = self.children()
        assert isinstance(first, nn.Linear)
        used = batch.amounts != 0
        counts = used.sum(dim=1)
        x = first.bias + nn.functional.embedding_bag(
            batch.inputs[used].long(),
            first.weight.T.contiguous(),
            offsets=counts.cumsum(0) - counts,
            mode="sum",
            per_sample_weights=batch.amounts[used],
        )
        for layer in others:
            x = layer(x.relu())
        players = x.shape[1] - 1
        misses = x[:, :players] * POINTS_PER_OUTPUT - batch.corrections
        squares = (misses - misses.mean(dim=1, keepdim=True)).square().sum(dim=1)
        # The variance is about the network's own mean, so it includes the miss.
        variances = (batch.variances + squares.detach() * 2 / (players - 1)) / USUAL_VARIANCE
        deviance = variances * (-x[:, players]).exp() + x[:, players]
        error = squares.mean() / players
        return error + _VARIANCE_WEIGHT * deviance.mean(), error.detach()
