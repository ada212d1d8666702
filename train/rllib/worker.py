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
from golf_env.support import Array, failing_as
from golf_train.config import Config
from golf_train.networks import import_weights, torch_threads
from golf_train.rollouts.buffer import SeatBuffer
from golf_train.rollouts.collector import Choice, collect
from golf_train.rollouts.one_seat import OneSeat

# RLlib's columns, and their names in a `SeatBuffer`.
_COLUMNS = {
    "action_mask": "action_mask",
    "observation": "observation",
    Columns.ACTION_DIST_INPUTS: "all_log_probs",
    Columns.ACTIONS: "actions",
    Columns.ACTION_LOGP: "log_probs",
    Columns.VF_PREDS: "estimates",
    Columns.REWARDS: "rewards",
    Columns.TERMINATEDS: "round_ended",
}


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
        with failing_as("a worker cannot load opponents.bots, which every node needs:"):
            opponents = cloudpickle.loads(order.opponents)
        # With the steps in the key, a worker that restarts does not deal the same cards again.
        key = np.random.SeedSequence(order.seed, spawn_key=(self.worker_index, order.steps))
        self._rng = np.random.default_rng(key)
        self.tables.start(int(self._rng.integers(2**63)), opponents)
        self._segment = order.seed

    def _act(self, observations: Array, masks: Array) -> Choice:
        logits, values = self.module.rate({"observation": observations, "action_mask": masks})
        log_probs = logits.log_softmax(dim=1).numpy()
        noisy = log_probs + self._rng.gumbel(size=log_probs.shape)
        actions = np.where(masks, noisy, -np.inf).argmax(axis=1)
        chosen = log_probs[np.arange(len(actions)), actions]
        return Choice(actions, values.numpy(), chosen, {"all_log_probs": log_probs})

    def _estimate(self, observations: Array) -> Any:
        return self.module.rate({"observation": observations, "action_mask": None})[1].numpy()

    def _roll_out(self) -> dict[str, Array]:
        ppo = self.golf.ppo
        buffer = SeatBuffer(ppo.rollout_steps, self.tables.count, 1, ppo.gamma, ppo.gae_lambda)
        collect(self.tables, self._act, self._estimate, buffer)
        known = buffer.take(buffer.closed)
        advantages = buffer.advantages[buffer.closed]
        targets = {
            Columns.ADVANTAGES: advantages,
            Columns.VALUE_TARGETS: advantages + known["estimates"],
        }
        return {column: known[name] for column, name in _COLUMNS.items()} | targets
