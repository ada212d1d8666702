"""`MaskablePPO` with a faster buffer and collecting loop, for a learner in one seat.

The loss and the update are Stable-Baselines3's own.
"""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from golf_train.sb3 import GolfVecEnv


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
        self.policy.set_training_mode(False)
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
