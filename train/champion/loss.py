"""The loss of a champion's value network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from golf_agents.compiled import POINTS_PER_OUTPUT, USUAL_VARIANCE

_VARIANCE_WEIGHT = 0.3


class Batch(NamedTuple):
    """Positions as the network sees them, and what it should say. Seats count from the mover."""

    inputs: torch.Tensor
    amounts: torch.Tensor
    corrections: torch.Tensor  # to the scores that are expected as the grids lie
    variances: torch.Tensor

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        """Return the positions of several batches. Shorter lists of inputs get amounts of 0."""
        width = max(batch.inputs.shape[1] for batch in batches)

        def padded(part: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.pad(part, (0, width - part.shape[1]))

        alike = [(padded(inputs), padded(amounts), *rest) for inputs, amounts, *rest in batches]
        return cls(*[torch.cat(parts) for parts in zip(*alike, strict=True)])


def value_loss(network: torch.nn.Module, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the loss to minimise, and the scores' mean squared error in points."""
    outputs = network(batch.inputs, batch.amounts)
    players = outputs.shape[1] - 1
    misses = outputs[:, :players] * POINTS_PER_OUTPUT - batch.corrections
    squares = (misses - misses.mean(dim=1, keepdim=True)).square().sum(dim=1)
    # The variance is about the network's own mean, so it includes the miss.
    variances = (batch.variances + squares.detach() * 2 / (players - 1)) / USUAL_VARIANCE
    log_variances = outputs[:, players]
    deviance = variances * (-log_variances).exp() + log_variances
    error = squares.mean() / players
    return error + _VARIANCE_WEIGHT * deviance.mean(), error.detach()
