"""The project's networks as an RLlib module that obeys the action mask."""

from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule

from golf_train.networks import ActorCritic


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """Reads observations as the AEC environment gives them: `observation` and `action_mask`.

    Its `model_config` has the arguments of `ActorCritic`: `network`, `rules` and `observation`.
    """

    def setup(self) -> None:
        """Build the network."""
        shape = (self.model_config[key] for key in ("network", "rules", "observation"))
        self.network = ActorCritic(*shape)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        return {Columns.ACTION_DIST_INPUTS: self.rate(batch[Columns.OBS])[0]}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, torch.Tensor]:
        logits, values = self.rate(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values}

    def compute_values(
        self, batch: dict[str, Any], embeddings: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Return the critic's values. In training, the forward pass has already made them."""
        return self.rate(batch[Columns.OBS])[1] if embeddings is None else embeddings

    def rate(self, seen: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return masked logits and values for a batch of observations, as tensors or arrays."""
        logits, values = self.network(torch.as_tensor(seen["observation"]), seen["action_mask"])
        return logits, values[:, 0]
