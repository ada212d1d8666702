"""Moves for the network in training at its tables, and carries a recurrent one's memory along."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch

from golf_agents.models import compiled_relations
from golf_agents.players import first_states
from golf_env.engine import Tables
from golf_env.support import Array, BadValue, brief
from golf_train.config import Config
from golf_train.networks import Diverged, masked, masked_log_softmax, outputs_of, sample
from golf_train.rollouts.collector import Choice

Act: TypeAlias = Callable[[torch.Tensor, torch.Tensor], Any]
# What `relations` works out from an observation before it uses a weight. The buffer keeps these,
# so that an update need not work them out again.
INPUTS = ("own_slots", "other_slots", "shared_inputs")


class Actor:
    """The `act` and `estimate` of the collector.

    Attributes:
        memory: For a recurrent network: `states` by table and seat, and the `games` they are of.
    """

    def __init__(self, network: Any, config: Config, tables: Tables, device: str) -> None:
        self._network, self._shape = network, config.network
        self._tables, self._device = tables, device
        self.memory: dict[str, Array] = {}

    def restore(self, memory: Mapping[str, Array]) -> None:
        """Go on from a save."""
        self.memory = {name: array.copy() for name, array in memory.items()}

    def inputs_of(self, observations: Array) -> dict[str, Array]:
        """Return the `INPUTS` for some observations, if the network has such."""
        if self._shape.kind != "relations":
            return {}
        return dict(zip(INPUTS, compiled_relations(self._tables.rules, observations), strict=True))

    def act(self, choose: Act | None, observations: Array, masks: Array) -> Choice:
        """Sample an action at each table, or ask the user's function for them."""
        inputs = self.inputs_of(observations)
        logits, values, *states = self._outputs(observations, inputs)
        legal = torch.tensor(masks, device=self._device)
        logits = masked(logits, legal)
        log_probs = masked_log_softmax(logits, masks=None)
        everyone, movers = self._tables.everyone, self._tables.public["to_move"]
        if states:
            self.memory["states"][everyone, movers] = states[0].cpu().numpy()
        if choose is None:
            actions = sample(log_probs).cpu().numpy()
        else:
            actions = choose(torch.tensor(observations, device=self._device), legal)
        actions = _checked(actions, masks, by_user=choose is not None)
        chosen = log_probs.cpu().numpy()[everyone, actions]
        arrays = inputs | {"logits": logits.cpu().numpy()}
        return Choice(actions, values.cpu().numpy(), chosen, arrays)

    def estimate(self, observations: Array) -> Array:
        """Return the network's values, and leave its memory as it is."""
        return self._outputs(observations, self.inputs_of(observations))[1].cpu().numpy()

    @torch.no_grad()
    def _outputs(self, observations: Array, inputs: dict[str, Array]) -> tuple[torch.Tensor, ...]:
        if inputs:
            tensors = [torch.as_tensor(part, device=self._device) for part in inputs.values()]
        else:  # A copy, as a user's network may change its input.
            tensors = [torch.tensor(observations, device=self._device)]
        actions = self._tables.rules.num_actions
        outputs = outputs_of(self._network, self._shape, actions, tensors, self._states())
        if not outputs[0].sum().isfinite():
            raise Diverged
        return outputs

    def _states(self) -> torch.Tensor | None:
        """Return each mover's recurrent state. Where a new game has begun, it is the first one."""
        initial = first_states(self._network, 1)
        if initial is None:
            return None
        tables, first = self._tables, initial[0].cpu().numpy()
        games = tables.hidden["game"].copy()
        if not self.memory:
            shape = len(games), tables.rules.num_players, *first.shape
            self.memory = {"states": np.zeros(shape, first.dtype), "games": np.zeros_like(games)}
        self.memory["states"][games != self.memory["games"]] = first
        self.memory["games"] = games
        states = self.memory["states"][tables.everyone, tables.public["to_move"]]
        return torch.tensor(states, device=self._device)


def _checked(answer: Any, masks: Array, by_user: bool) -> Array:
    """Return actions that are known to be legal. The kernel checks none."""
    actions = np.asarray(answer.detach().cpu() if isinstance(answer, torch.Tensor) else answer)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise BadValue(f"act must return {len(masks)} integers, one a table, not {brief(answer)}")
    in_range = actions.clip(0, masks.shape[1] - 1)
    legal = masks[np.arange(len(masks)), in_range] & (in_range == actions)
    if legal.all():
        return actions.astype(np.int64)
    if not by_user:  # Every legal logit has sunk below that of the masked actions.
        raise Diverged
    table = int(legal.argmin())
    raise BadValue(
        f"act chose the illegal action {actions[table]} at table {table}, "
        f"whose mask allows {np.flatnonzero(masks[table]).tolist()}"
    )
