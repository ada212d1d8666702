"""A rollout as an algorithm gets it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import torch

from golf_env.envs import GAME_OVER
from golf_env.support import Array
from golf_train.rollouts.actor import INPUTS
from golf_train.rollouts.buffer import SeatBuffer

Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Rollout:
    """Decisions whose outcome is known, as tensors that are yours to keep. Each comes just once.

    The first fields are those of `golf_v0.Transitions`, and `time` counts from the run's start.
    There is a row for each decision. With `episodes=True` there is one for each episode of a seat,
    longest first, and the second axis has its decisions, padded with zeros.

    Attributes:
        logits: The network's at the time of the move, with -1e8 for the illegal actions.
        log_prob: That of the action under those logits.
        value: The network's value then.
        stake: The unit of `value` and of the advantage: 1, unless `scale_by_stakes` applies.
        valid: False where an episode is padded.
    """

    time: torch.Tensor
    table: torch.Tensor
    seat: torch.Tensor
    observation: torch.Tensor
    action_mask: torch.Tensor
    action: torch.Tensor
    reward: torch.Tensor
    terminated: torch.Tensor
    next_time: torch.Tensor
    next_observation: torch.Tensor
    next_action_mask: torch.Tensor
    logits: torch.Tensor
    log_prob: torch.Tensor
    value: torch.Tensor
    stake: torch.Tensor
    valid: torch.Tensor
    _advantage: torch.Tensor = field(repr=False)
    _inputs: Sequence[torch.Tensor] = field(default=(), repr=False)

    def __len__(self) -> int:
        return len(self.action)

    def advantages(self) -> torch.Tensor:
        """Return the GAE advantages, by `ppo.gamma` and `ppo.gae_lambda`.

        They run along each seat's own decisions. Add `value` for the critic's targets.
        """
        return self._advantage.clone()

    def inputs(self, rows: torch.Tensor) -> Sequence[torch.Tensor]:
        """Return what `run.forward` takes for the decisions whose numbers are in `rows`."""
        rows = rows.to(self.action.device)
        if self._inputs:
            return [part.index_select(-2, rows) for part in self._inputs]
        return [self.observation.index_select(0, rows)]

    @classmethod
    def of(cls, columns: Columns, device: str) -> "Rollout":
        """Return the rollout of some arrays, as `closed_decisions` names them."""
        tensors: dict[str, Any] = {k: torch.from_numpy(x).to(device) for k, x in columns.items()}
        inputs = [tensors.pop(name) for name in INPUTS if name in tensors]
        return cls(**tensors, _inputs=inputs)


def closed_decisions(buffer: SeatBuffer, gamma: float) -> Columns:
    """Return the fields of a rollout, and any `INPUTS`, from a finished buffer."""
    now, following = buffer.take(buffer.closed), buffer.following(buffer.closed)
    terminated = following == GAME_OVER  # In the buffer, what follows that is all zeros.
    shaping = gamma * buffer.decisions["potentials"][following] - now["potentials"]
    return {name: now[name] for name in INPUTS if name in now} | {
        "time": now["times"],
        "table": now["tables"],
        "seat": now["movers"],
        "observation": now["observation"],
        "action_mask": now["action_mask"],
        "action": now["actions"],
        "reward": now["rewards"] + shaping,
        "terminated": terminated,
        "next_time": np.where(terminated, -1, buffer.decisions["times"][following]),
        "next_observation": buffer.arrays["observation"].take(following, axis=0),
        "next_action_mask": buffer.arrays["action_mask"].take(following, axis=0),
        "logits": now["logits"],
        "log_prob": now["log_probs"],
        "value": now["estimates"],
        "stake": now["stakes"],
        "valid": np.ones_like(terminated),
        "_advantage": buffer.advantages[buffer.closed],
    }
