"""A trained policy as an agent, on NumPy alone."""

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, check_fit, check_shapes
from golf_agents.models.policy_network import NUMPY, forward, layer_sizes
from golf_agents.players.adapters import policy_inputs
from golf_agents.players.base import CheckedAgent, refuse_unless_finite
from golf_env import Decisions, Rules
from golf_env.core import observation_size
from golf_env.support import Array

# Logits this close count as tied, and the lower action wins. Symmetric slots tie exactly, and
# the rounding of a matrix product, which depends on the batch's size, must not pick among them.
_TIE = 1e-3


class PolicyAgent(CheckedAgent):
    """Plays a checkpoint's most likely legal action, or samples from its policy."""

    rules: Rules
    thread_safe = True

    def __init__(
        self, checkpoint: Checkpoint, name: str, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self.checkpoint, self.name, self.sample = checkpoint, name, sample
        self.rules, self.sha256 = checkpoint.rules, checkpoint.sha256
        self._take_weights()

    def _take_weights(self) -> None:
        header, tensors = self.checkpoint.header, self.checkpoint.tensors
        layers = layer_sizes(header.network, self.rules, header.observation)
        del layers["value"]
        check_shapes(self.name, tensors, layers)
        self._weights = {key: array.astype(np.float32) for key, array in tensors.items()}

    def check(self, rules: Rules) -> None:
        """Raise unless the checkpoint was trained for this kind of table."""
        check_fit(self.name, self.rules, rules)

    def checkpoint_for(self, rules: Rules) -> Checkpoint:
        """Return the checkpoint."""
        self.check(rules)
        return self.checkpoint

    def logits(self, observations: Array) -> Array:
        """Return the network's unmasked output for a batch of observations."""
        return self._logits(observations)

    def _logits(self, observations: Array) -> Array:
        header = self.checkpoint.header
        size, shape = observation_size(self.rules, header.observation), np.shape(observations)
        if shape[1:] != (size,):
            raise ValueError(
                f"{self.name} is for another kind of table or observation: it takes "
                f"{header.observation} observations of shape (N, {size}), not {shape}"
            )
        logits: Array = forward(
            NUMPY, header.network, self.rules, header.observation, self._weights, observations
        )[0]
        return logits

    def _choose(self, decisions: Decisions) -> Array:
        """Return an action for each table."""
        header = self.checkpoint.header
        inputs = policy_inputs(decisions, header.observation, header.episode_rounds == 1)
        logits = self.logits(inputs)
        refuse_unless_finite(self.name, logits)
        if self.sample:
            logits = logits + self.rng.gumbel(size=logits.shape)
        logits[~decisions.action_masks()] = -np.inf
        return np.asarray((logits >= logits.max(axis=1, keepdims=True) - _TIE).argmax(axis=1))
