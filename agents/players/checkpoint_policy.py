"""The policy in one of our checkpoints. A built-in network plays without torch."""

from functools import cached_property
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, check_policy_fit, check_shapes
from golf_agents.models.compiled_policy import CompiledPolicy
from golf_agents.models.policy_network import NUMPY, forward, layer_sizes, values_of
from golf_agents.players.base import refuse_unless_finite
from golf_agents.players.policy_agent import TIE, PolicyAgent, PolicyModel
from golf_env import Rules
from golf_env.support import Array


class CheckpointModel(PolicyModel):
    """A model whose checkpoint's header says what it was trained on."""

    rules: Rules
    checkpoint: Checkpoint
    tie = TIE

    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        self.checkpoint, self.name = checkpoint, name
        self.rules, self.sha256 = checkpoint.rules, checkpoint.sha256

    def observation(self, rules: Rules) -> str:
        """Return the kind of observation in the header."""
        return self.checkpoint.header.observation

    def is_single_round(self, rules: Rules) -> bool:
        """Tell whether its episodes in training had one round."""
        return self.checkpoint.header.episode_rounds == 1

    def check(self, rules: Rules, transfer: bool) -> None:
        """Raise unless the checkpoint was trained for this kind of table."""
        check_policy_fit(
            self.name, self.rules, rules, self.observation(rules) if transfer else None
        )


class BuiltInModel(CheckpointModel):
    """A checkpoint of one of the built-in policy networks."""

    thread_safe = True

    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        super().__init__(checkpoint, name)
        header, tensors = checkpoint.header, checkpoint.tensors
        self._shape = header.network, self.rules, header.observation
        layers = layer_sizes(*self._shape)
        check_shapes(name, tensors, {key: size for key, size in layers.items() if key != "value"})
        self._weights = {key: array.astype(np.float32) for key, array in tensors.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    @cached_property
    def _compiled(self) -> CompiledPolicy:
        return CompiledPolicy(self.checkpoint, self.name)

    def compiled(self) -> CompiledPolicy:
        """Return the network as compiled code plays it."""
        return self._compiled

    def forward(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the network's logits."""
        if not self._compiled.is_faster_for(len(observations)):
            return self.forward_any(rules, observations, masks)
        logits = self._compiled.logits(observations)
        refuse_unless_finite(self.name, logits)
        return logits

    def forward_any(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the logits by NumPy, as compiled code takes each card to be one-hot."""
        logits: Array = forward(NUMPY, *self._shape, self._weights, observations)[0]
        refuse_unless_finite(self.name, logits)
        return logits

    def values(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the network's values."""
        return np.asarray(values_of(NUMPY, *self._shape, self._weights, observations))


def policy_of(
    checkpoint: Checkpoint, name: str, sample: bool = False, seed: int | None = None
) -> PolicyAgent:
    """Return the agent of a checkpoint of a built-in policy network."""
    return PolicyAgent(BuiltInModel(checkpoint, name), name, sample, seed)
