"""A user's own torch network as a policy, with memory if it is recurrent."""

from typing import Any

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, CheckpointError
from golf_agents.models.own_network import (
    first_states,
    fixed_randomness,
    is_as_saved,
    name_of,
    network_from,
    picklable,
    run_network,
)
from golf_agents.players.checkpoint_policy import CheckpointModel
from golf_env import Rules
from golf_env.support import Array


class TorchModel(CheckpointModel):
    """A checkpoint of a user's own network, whose class is `network`."""

    worker_safe = True

    def __init__(self, checkpoint: Checkpoint, name: str, network: Any) -> None:
        super().__init__(checkpoint, name)
        self.module = network_from(checkpoint, network, name)
        if not is_as_saved(self.module, checkpoint.header):
            raise CheckpointError(
                f"{name} would not play as it was trained: with the same weights, the class "
                f"{name_of(network)} now gives other outputs. Restore the code that trained it, "
                "or keep that code under another name and give it to golf_agents.load as network="
            )
        with fixed_randomness(0):  # Loading must not steer a run that is under way.
            states = first_states(self.module, 1)
        if states is not None:
            self.first_state = states[0].numpy()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"module": picklable(self.module, self.checkpoint.header)}

    def forward(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the network's logits."""
        return run_network(self.module, self.checkpoint.header, observations)[0]

    def forward_with_states(
        self, rules: Rules, observations: Array, masks: Array, states: list[Any]
    ) -> tuple[Array, list[Any]]:
        """Return a recurrent network's logits, and its next states."""
        header = self.checkpoint.header
        logits, _, next_states = run_network(self.module, header, observations, np.stack(states))
        return logits, list(next_states)

    def values(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the network's values."""
        return run_network(self.module, self.checkpoint.header, observations)[1]
