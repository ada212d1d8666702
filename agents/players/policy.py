"""A trained policy as an agent, on NumPy alone."""

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, check_shapes
from golf_agents.models.policy_network import NUMPY, forward, layer_sizes, values_of
from golf_agents.players.base import Agent, CheckpointAgent, refuse_unless_finite
from golf_agents.players.own.single_round import policy_inputs
from golf_env import Decisions
from golf_env.core import observation_size
from golf_env.support import Array, BadValue

# Logits this close count as tied, and the lower action wins. Symmetric slots tie exactly, and
# the rounding of a matrix product, which depends on the batch's size, must not pick among them.
TIE = 1e-3


def pick_actions(agent: Agent, logits: Array, masks: Array, sample: bool, tie: float) -> Array:
    """Return the best legal actions, or samples from the logits' softmax."""
    if sample:
        logits = logits + agent.rng.gumbel(size=logits.shape)
    logits = np.where(masks, logits, -np.inf)
    refuse_unless_finite(agent.name, best := logits.max(axis=1, keepdims=True))
    return np.asarray((logits >= best - tie).argmax(axis=1))


class PolicyAgent(CheckpointAgent):
    """Plays a checkpoint's most likely legal action, or samples from its policy."""

    can_transfer = True

    def __init__(
        self, checkpoint: Checkpoint, name: str, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(checkpoint, name, sample, seed)
        header, tensors = checkpoint.header, checkpoint.tensors
        if not header.network.is_own:
            layers = layer_sizes(header.network, self.rules, header.observation)
            check_shapes(name, tensors, {key: x for key, x in layers.items() if key != "value"})
            self._weights = {key: array.astype(np.float32) for key, array in tensors.items()}

    def logits(self, observations: Array) -> Array:
        """Return the network's unmasked output for a batch of observations."""
        empty = np.empty((0, self.rules.num_actions), np.float32)
        return self._logits(observations) if len(observations) else empty

    def _logits(self, observations: Array) -> Array:
        header = self.checkpoint.header
        size, shape = observation_size(self.rules, header.observation), np.shape(observations)
        if shape[1:] != (size,):
            raise BadValue(
                f"{self.name} is for another kind of table or observation: it takes "
                f"{header.observation} observations of shape (N, {size}), not {shape}"
            )
        logits: Array = forward(
            NUMPY, header.network, self.rules, header.observation, self._weights, observations
        )[0]
        return logits

    def _choose(self, decisions: Decisions) -> Array:
        """Return an action for each table."""
        logits = self._logits_of(decisions)
        return pick_actions(self, logits, decisions.action_masks(), self.sample, TIE)

    def _inputs(self, decisions: Decisions) -> Array:
        header = self.checkpoint.header
        return policy_inputs(decisions, header.observation, header.episode_rounds == 1)

    def _logits_of(self, decisions: Decisions) -> Array:
        refuse_unless_finite(self.name, logits := self.logits(self._inputs(decisions)))
        return logits

    def _values_of(self, decisions: Decisions) -> Array:
        header = self.checkpoint.header
        shape = header.network, self.rules, header.observation
        return np.asarray(values_of(NUMPY, *shape, self._weights, self._inputs(decisions)))
