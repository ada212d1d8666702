"""A rollout as an algorithm gets it: each seat's transitions, or its whole episodes."""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import torch

from golf_env.envs import GAME_OVER
from golf_env.kernel import MAX_PLAYERS
from golf_env.support import Array
from golf_train.ppo.seat_buffer import SeatBuffer

Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Rollout:
    """Decisions whose outcome is known, as tensors that are yours to keep. Each comes just once.

    The first fields are those of `golf_v0.Transitions`, and `time` counts from the run's start.
    There is a row for each decision. With `episodes=True` there is one for each episode of a seat,
    longest first, and the second axis has its decisions, padded with zeros.

    Attributes:
        log_prob: That of the action under the network's masked logits, at the time of the move.
        value: The network's value then.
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
    log_prob: torch.Tensor
    value: torch.Tensor
    valid: torch.Tensor
    _advantage: torch.Tensor = field(repr=False)

    def __len__(self) -> int:
        return len(self.action)

    def advantages(self) -> torch.Tensor:
        """Return the built-in PPO's advantages, by `ppo.gamma` and `ppo.gae_lambda`.

        They run along each seat's own decisions. Add `value` for the critic's targets.
        """
        return self._advantage.clone()


def closed_decisions(buffer: SeatBuffer, gamma: float) -> Columns:
    """Return a rollout's fields. The buffer's inputs are masks, observations, and time and seat."""
    following = buffer.following(buffer.closed)
    now, then, over = buffer.take(buffer.closed), buffer.take(following), following == GAME_OVER
    (time, seat), next_time = now["input2"].T.copy(), np.where(over, -1, then["input2"][:, 0])
    return {
        "time": time,
        "table": now["tables"],
        "seat": seat,
        "observation": now["input1"],
        "action_mask": now["input0"],
        "action": now["actions"],
        "reward": now["rewards"] + gamma * then["potentials"] - now["potentials"],
        "terminated": over,
        "next_time": next_time,
        "next_observation": then["input1"],  # What follows the end of a game is all zeros.
        "next_action_mask": then["input0"],
        "log_prob": now["log_probs"],
        "value": now["estimates"],
        "valid": np.ones_like(over),
        "_advantage": buffer.advantages[buffer.closed],
    }


def whole_episodes(waiting: Columns, new: Columns) -> tuple[Columns, Columns]:
    """Return the episodes that have ended, padded, and the decisions of those that have not."""
    known = (
        {name: np.concatenate([waiting[name], x]) for name, x in new.items()} if waiting else new
    )
    seats = known["table"] * MAX_PLAYERS + known["seat"]
    order = np.lexsort((known["time"], seats))
    over = known["terminated"][order]
    stops = 1 + np.flatnonzero(over | (np.diff(seats[order], append=-1) != 0))
    lengths, ended = np.diff(stops, prepend=0), over[stops - 1]
    going_on = order[~ended.repeat(lengths)]

    longest_first = np.flatnonzero(ended)[np.argsort(-lengths[ended], kind="stable")]
    stops, lengths = stops[longest_first, None], lengths[longest_first, None]
    places = np.arange(lengths.max(initial=0))
    rows, padding = order[np.minimum(stops - lengths + places, stops - 1)], places >= lengths
    episodes = {name: column[rows] for name, column in known.items()}
    for column in episodes.values():
        column[padding] = 0
    return episodes, {name: column[going_on] for name, column in known.items()}
