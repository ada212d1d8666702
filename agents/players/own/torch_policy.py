"""A user's own torch network as an agent, with memory if it is recurrent."""

from typing import Any

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, CheckpointError
from golf_agents.models.own_network import (
    first_states,
    is_as_saved,
    name_of,
    network_from,
    picklable,
    run_network,
)
from golf_agents.players.memory import RememberingAgent
from golf_agents.players.policy import TIE, PolicyAgent, pick_actions
from golf_env import Decisions
from golf_env.support import Array, BadValue


class TorchAgent(PolicyAgent, RememberingAgent):
    """Plays the checkpoint of a user's own network.

    Attributes:
        module: The user's network, with the checkpoint's weights.
    """

    thread_safe = False
    worker_safe = True

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        sample: bool = False,
        seed: int | None = None,
        *,
        network: Any,
    ) -> None:
        self.module = network_from(checkpoint, network, name)
        if not is_as_saved(self.module, checkpoint.header):
            raise CheckpointError(
                f"{name} would not play as it was trained: with the same weights, the class "
                f"{name_of(network)} now gives other outputs. Restore the code that trained it, "
                "or keep that code under another name and give it to golf_agents.load as network="
            )
        super().__init__(checkpoint, name, sample, seed)
        if (states := first_states(self.module, 1)) is not None:
            self.remembers, self._first_state = True, states[0].numpy()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"module": picklable(self.module, self.checkpoint.header)}

    def _choose(self, decisions: Decisions) -> Array:
        if not self.remembers:
            return super()._choose(decisions)
        header = self.checkpoint.header
        before = self._recall(decisions, lambda: self._first_state, header.episode_rounds == 1)
        inputs = self._inputs(decisions), np.stack(before)
        logits, _, states = run_network(self.module, header, *inputs)
        self._keep(decisions, states)
        return pick_actions(self, logits, decisions.action_masks(), self.sample, TIE)

    def _logits(self, observations: Array) -> Array:
        return self._outputs(observations)[0]

    def _values_of(self, decisions: Decisions) -> Array:
        return self._outputs(self._inputs(decisions))[1]

    def _outputs(self, observations: Array) -> list[Array]:
        if self.remembers:
            raise BadValue(
                f"{self.name} has memory, so one position alone does not fix its outputs"
            )
        return run_network(self.module, self.checkpoint.header, observations)
