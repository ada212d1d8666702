"""An RLlib `EnvRunner` that steps a whole batch of tables in compiled code.

RLlib's own runners build a Python object for every episode, which costs far more than a step of
Golf. This one returns whole arrays, with the advantages already in them.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from ray import cloudpickle
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES, INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner

from golf_agents import AgentError
from golf_agents.players import describe
from golf_env.support import Array
from golf_train.config import Config
from golf_train.ppo.networks import import_weights, torch_threads
from golf_train.ppo.one_seat import OneSeat


class Order(NamedTuple):
    """All that a worker needs for one rollout, so that a new worker can take up the work.

    Attributes:
        steps: The run's steps so far.
        weights: The learner's, by their names in a checkpoint.
        seed: The segment's. A worker starts new games when it changes.
        opponents: The segment's `Pool`, serialised, so that a worker can say if it cannot load it.
    """

    steps: int
    weights: dict[str, Array]
    seed: int
    opponents: bytes


class TablesRunner(EnvRunner):  # type: ignore[misc]
    """Plays one seat at this worker's share of the tables."""

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.golf = golf = Config(**config.env_config)
        self.tables = OneSeat(golf, -(-golf.ppo.tables // golf.rllib.workers))
        self.module = config.get_rl_module_spec(spaces=self.get_spaces()).build()
        self._segment: int | None = None

    def assert_healthy(self) -> None:
        """Check that the worker has been built."""
        assert self.module is not None

    def get_spaces(self) -> dict[str, tuple[spaces.Dict, Any]]:
        """Return the observation and action spaces, under each name that RLlib looks for."""
        mask = spaces.Box(0, 1, (self.tables.rules.num_actions,), np.int8)
        seen = spaces.Dict(observation=self.tables.observation_space, action_mask=mask)
        names = INPUT_ENV_SPACES, INPUT_ENV_SINGLE_SPACES, DEFAULT_MODULE_ID
        return dict.fromkeys(names, (seen, self.tables.action_space))

    def set_state(self, state: dict[str, Any]) -> None:
        """Ignore the state that RLlib sends to a restarted worker: each order carries its own."""

    def sample(self, *, order: Order) -> dict[str, Array] | Exception:
        """Return a rollout as flat columns, or an error that a restart would not mend."""
        try:
            if order.seed != self._segment:
                self._begin_segment(order)
            import_weights(dict(self.module.network.named_parameters()), order.weights)
            with torch_threads(1), torch.no_grad():
                return self._roll_out()
        except (AgentError, ValueError) as error:
            return error

    def take_sums(self) -> Counter[str]:
        """Return the sums over the episodes that have ended since the last call."""
        return self.tables.episodes.take_sums()

    def _begin_segment(self, order: Order) -> None:
        try:
            opponents = cloudpickle.loads(order.opponents)
        except Exception as error:
            raise ValueError(
                f"a worker cannot load opponents.bots, which every node needs: {describe(error)}"
            ) from None
        # With the steps in the key, a worker that restarts does not deal the same cards again.
        key = np.random.SeedSequence(order.seed, spawn_key=(self.worker_index, order.steps))
        self._rng = np.random.default_rng(key)
        self.tables.start(int(self._rng.integers(2**63)), opponents)
        self._segment = order.seed

    def _look(self) -> tuple[dict[str, Array], Array, Array]:
        masks = self.tables.decisions().action_masks()
        seen = {"observation": self.tables.observe(), "action_mask": masks}
        logits, values = self.module.rate(seen)
        return seen, logits.log_softmax(dim=1).numpy(), values.numpy()

    def _roll_out(self) -> dict[str, Array]:
        ppo, rows = self.golf.ppo, []
        for _ in range(ppo.rollout_steps):
            seen, log_probs, values = self._look()
            noisy = log_probs + self._rng.gumbel(size=log_probs.shape)
            actions = np.where(seen["action_mask"], noisy, -np.inf).argmax(axis=1)
            step = self.tables.step(actions, restart_at_once=True)
            rows.append(
                seen
                | {
                    Columns.ACTIONS: actions,
                    Columns.ACTION_DIST_INPUTS: log_probs,
                    Columns.ACTION_LOGP: log_probs[np.arange(len(actions)), actions],
                    Columns.VF_PREDS: values,
                    Columns.REWARDS: step.reward.astype(np.float32),
                    Columns.TERMINATEDS: step.terminated,
                }
            )

        later_values, advantages = self._look()[2], np.float32(0)
        for row in reversed(rows):
            discount = np.float32(ppo.gamma) * ~row[Columns.TERMINATEDS]
            td_error = row[Columns.REWARDS] + discount * later_values - row[Columns.VF_PREDS]
            advantages = td_error + discount * ppo.gae_lambda * advantages
            later_values = row[Columns.VF_PREDS]
            row[Columns.ADVANTAGES] = advantages
            row[Columns.VALUE_TARGETS] = advantages + later_values
        return {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
