"""Moves for a user's network at the trainer's tables, and carries its memory along."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch

from golf_agents.players import call_network, first_states
from golf_env.engine import Tables
from golf_env.support import Array, BadValue, brief
from golf_train.config import Config
from golf_train.ppo.collector import Choice
from golf_train.ppo.networks import masked, sample

Act: TypeAlias = Callable[[torch.Tensor, torch.Tensor], Any]


class Actor:
    """The `act` and `estimate` of the collector.

    Attributes:
        time: How many steps the tables have taken in the run.
        memory: For a recurrent network: `states` by table and seat, and the `games` they are of.
    """

    def __init__(
        self, network: torch.nn.Module, config: Config, tables: Tables, device: str
    ) -> None:
        self._network, self._kind, self._tables = network, config.network.kind, tables
        self._device, self.time, self.memory = device, 0, dict[str, Array]()

    def begin(self, time: int, memory: Mapping[str, Array]) -> None:
        """Go on from a save."""
        self.time, self.memory = time, {name: array.copy() for name, array in memory.items()}

    def act(self, own: Act | None, observations: Array, masks: Array) -> Choice:
        """Draw an action at each table, or ask the user's function for them."""
        seats, legal = self._tables.public["to_move"], torch.tensor(masks, device=self._device)
        logits, values, *states = self._rate(observations)
        log_probs = masked(logits, legal).log_softmax(dim=1)
        if states:
            self.memory["states"][self._tables.everyone, seats] = states[0].cpu().numpy()
        if own is None:
            actions = sample(log_probs).cpu().numpy()
        else:
            actions = _checked(own(torch.tensor(observations, device=self._device), legal), masks)
        when = np.column_stack([np.full(len(seats), self.time), seats])
        self.time += 1
        chosen = log_probs.cpu().numpy()[self._tables.everyone, actions]
        return Choice(actions, values.cpu().numpy(), chosen, [observations, when])

    def estimate(self, observations: Array) -> Array:
        """Return the network's values, and leave its memory as it is."""
        return self._rate(observations)[1].cpu().numpy()

    @torch.no_grad()
    def _rate(self, observations: Array) -> tuple[torch.Tensor, ...]:
        tables, states = self._tables, first_states(self._network, 1)
        if states is not None:
            first, games = states[0].cpu().numpy(), tables.hidden["game"].copy()
            shape = len(games), tables.rules.num_players, *first.shape
            memory = self.memory or {"states": np.zeros(shape, first.dtype), "games": games * 0}
            memory["states"][games != memory["games"]] = first
            self.memory = memory | {"games": games}
            own = memory["states"][tables.everyone, tables.public["to_move"]]
            states = torch.tensor(own, device=self._device)
        seen = torch.tensor(observations, device=self._device)
        return call_network(self._network, self._kind, seen, tables.rules.num_actions, states)


def _checked(answer: Any, masks: Array) -> Array:
    actions = np.asarray(answer.detach().cpu() if isinstance(answer, torch.Tensor) else answer)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise BadValue(f"act must return {len(masks)} integers, one a table, not {brief(answer)}")
    for table in np.flatnonzero(~(masks & (actions[:, None] == range(masks.shape[1]))).any(axis=1)):
        raise BadValue(
            f"act chose the illegal action {actions[table]} at table {table}, "
            f"whose mask allows {np.flatnonzero(masks[table]).tolist()}"
        )
    return actions.astype(np.int64)
