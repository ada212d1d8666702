"""The policy that SB3 trains: a built-in network or a user's own, and its optimizer."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from golf_env.support import Array
from golf_train.config_tables import PPOSettings
from golf_train.optimizers import make_optimizer
from golf_train.ppo.collector import Choice
from golf_train.ppo.networks import BuiltInNetwork, CheckedNetwork, masked, sample


class GolfPolicy(MaskableActorCriticPolicy):
    """A network, with a masked softmax in place of distribution objects.

    Where SB3 passes observations, this also takes what `inputs` has made of them.
    """

    def __init__(
        self,
        *args: Any,
        make_network: Callable[[], BuiltInNetwork | CheckedNetwork],
        settings: PPOSettings,
        version: str,
        **kwargs: Any,
    ) -> None:
        self._make_network, self._settings, self._begun_by = make_network, settings, version
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self._make_network()
        self.optimizer = make_optimizer(self.network, self._settings, self._begun_by)

    def inputs(self, observations: Array) -> Sequence[torch.Tensor]:
        """Prepare observations for the network."""
        return self.network.inputs(torch.as_tensor(observations, device=self.device))

    @torch.no_grad()
    def act(self, observations: Array, masks: Array) -> Choice:
        """Draw an action at each table."""
        inputs = self.inputs(observations)
        actions, values, log_probs = (x.cpu().numpy() for x in self(inputs, action_masks=masks))
        return Choice(actions, values, log_probs, [x.cpu().numpy() for x in inputs])

    @torch.no_grad()
    def estimate(self, observations: Array) -> Array:
        """Return the critic's values, as an array."""
        return self.predict_values(self.inputs(observations)).cpu().numpy()

    def _evaluate(self, obs: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = self.network.inputs(obs) if isinstance(obs, torch.Tensor) else obs
        logits, values = self.network.rate(inputs)
        # Torch is several times faster down the columns than along such short rows.
        if masks is not None and self._settings.seats == "all":
            return masked(logits, masks).T.contiguous().log_softmax(dim=0).T, values
        return masked(logits, masks).log_softmax(dim=1), values

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return actions, values and the actions' log-probabilities."""
        log_probs, values = self._evaluate(obs, action_masks)
        actions = log_probs.argmax(dim=1) if deterministic else sample(log_probs)
        return actions, values, log_probs.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: torch.Tensor, actions: torch.Tensor, action_masks: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return values, the actions' log-probabilities and the entropies."""
        log_probs, values = self._evaluate(obs, action_masks)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> torch.Tensor:
        """Return the critic's values."""
        return self._evaluate(obs, None)[1]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """Return the policy as SB3's distribution, which `predict` uses."""
        return self.action_dist.proba_distribution(self._evaluate(obs, action_masks)[0])
