"""`MaskablePPO` with its slow parts replaced: the policy, the buffer and the collecting loop.

The loss and the update are Stable-Baselines3's own.
"""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv

from golf_agents.models import Network
from golf_env import Rules
from golf_train.ppo.networks import ActorCritic
from golf_train.sb3 import GolfVecEnv


def _gumbel(like: torch.Tensor) -> torch.Tensor:
    """Return noise that makes the largest of the noisy logits a sample from their softmax."""
    return torch.rand_like(like).clamp_(1e-20).log_().neg_().log_().neg_()


class GolfPolicy(MaskableActorCriticPolicy):
    """One of the project's networks, with a masked softmax in place of distribution objects."""

    def __init__(self, *args: Any, shape: tuple[Network, Rules, str], **kwargs: Any) -> None:
        self._shape = shape
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = ActorCritic(*self._shape)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def _evaluate(self, obs: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        logits, values = self.network(obs, masks)
        return logits.log_softmax(dim=1), values

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return actions, values and the actions' log-probabilities."""
        log_probs, values = self._evaluate(obs, action_masks)
        actions = (log_probs if deterministic else log_probs + _gumbel(log_probs)).argmax(dim=1)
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


class FlatBuffer(MaskableRolloutBuffer):
    """Keeps its memory between rollouts, and serves minibatches without transposing it."""

    def reset(self) -> None:
        """Start a new rollout."""
        if not hasattr(self, "observations"):
            super().reset()
        self.pos, self.full = 0, False

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        """Yield the rollout in shuffled minibatches."""
        count = self.buffer_size * self.n_envs
        arrays = (self.observations, self.actions, self.values, self.log_probs)
        arrays += (self.advantages, self.returns, self.action_masks)  # type: ignore[assignment]
        tensors = [torch.as_tensor(array, device=self.device).flatten(0, 1) for array in arrays]
        for rows in torch.randperm(count, device=self.device).split(batch_size or count):  # type: ignore[no-untyped-call]
            yield MaskableRolloutBufferSamples(*[t.index_select(0, rows) for t in tensors])


class FastPPO(MaskablePPO):
    """Collects from a `GolfVecEnv` in whole arrays, with no `info` for each table."""

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Fill the buffer. Golf never truncates an episode, so nothing needs bootstrapping."""
        assert isinstance(env, GolfVecEnv) and isinstance(rollout_buffer, FlatBuffer)
        obs: Any = self._last_obs
        starts: Any = self._last_episode_starts
        rollout_buffer.reset()
        callback.on_rollout_start()
        with torch.no_grad():
            for _ in range(n_rollout_steps):
                masks, inputs = env.action_masks(), torch.as_tensor(obs, device=self.device)
                chosen, values, log_probs = self.policy(inputs, action_masks=masks)
                actions = chosen.cpu().numpy()
                step = env.core.step(actions, restart_at_once=True)
                rewards = step.reward.astype(np.float32)
                rollout_buffer.add(
                    obs, actions, rewards, starts, values, log_probs, action_masks=masks
                )
                obs, starts = env.core.observe(), step.terminated
                self.num_timesteps += env.num_envs
                if not callback.on_step():
                    return False
            values = self.policy.predict_values(torch.as_tensor(obs, device=self.device))
        self._last_obs, self._last_episode_starts = obs, starts
        rollout_buffer.compute_returns_and_advantage(last_values=values, dones=starts)
        callback.on_rollout_end()
        return True
