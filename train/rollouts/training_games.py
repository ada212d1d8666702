"""The games behind `run.self_play()`: they yield rollouts, and can be saved between two."""

from collections.abc import Mapping
from functools import partial

import torch

from golf_agents import Pool
from golf_env.support import Array
from golf_train.config import Config
from golf_train.rollouts.actor import INPUTS, Act, Actor
from golf_train.rollouts.all_seats import AllSeats
from golf_train.rollouts.buffer import SeatBuffer
from golf_train.rollouts.collector import collect
from golf_train.rollouts.episodes import OpenEpisodes
from golf_train.rollouts.one_seat import OneSeat
from golf_train.rollouts.rollout import Columns, closed_decisions
from golf_train.rollouts.shaping import Potential


class TrainingGames:
    """The tables that a config's `[ppo]` describes, with the network that moves at them."""

    def __init__(
        self,
        config: Config,
        network: torch.nn.Module,
        potential: Potential | None,
        device: str,
        episodes: bool,
        scale_by_stakes: bool,
    ) -> None:
        ppo = self._ppo = config.ppo
        self._network = network
        self.episodes, self.scale_by_stakes = episodes, scale_by_stakes
        self.seats: AllSeats | OneSeat
        if ppo.seats == "all":
            self.seats = AllSeats(config, potential, scale_by_stakes)
            learners = config.game_rules.num_players
        else:
            self.seats, learners = OneSeat(config, ppo.tables, potential), 1
        self.actor = Actor(network, config, self.seats.tables, device)
        self._buffer = SeatBuffer(
            ppo.rollout_steps, ppo.tables, learners, ppo.gamma, ppo.gae_lambda
        )
        self._open: Columns = {}  # the decisions whose outcome is not known yet
        self._waiting = OpenEpisodes({})

    def begin(self, saved: Mapping[str, Array], seed: int, opponents: Pool | None) -> None:
        """Go on from a `state`, or without one deal at every table."""
        if saved:
            self.seats.restore(saved, seed, opponents)
        else:
            self.seats.start(seed, opponents)
        self.actor.restore(_part(saved, "memory"))
        self._waiting = OpenEpisodes(_part(saved, "waiting"))
        self._open = _part(saved, "open")
        if self._open:
            self._open |= self.actor.inputs_of(self._open["observation"])

    def state(self) -> dict[str, Array]:
        """Return the games under way, with the decisions in them that no rollout has had yet."""
        parts = {
            "open": {name: array for name, array in self._open.items() if name not in INPUTS},
            "memory": self.actor.memory,
            "waiting": self._waiting.state(),
        }
        return self.seats.state() | {
            f"{part}/{name}": array
            for part, arrays in parts.items()
            for name, array in arrays.items()
        }

    def collect(self, act: Act | None, steps: int) -> Columns:
        """Play a rollout, after so many steps of the run. Return the fields of a `Rollout`."""
        actor, buffer = self.actor, self._buffer
        buffer.begin(self._open)
        self._network.eval()
        time = steps // self._ppo.tables
        collect(self.seats, partial(actor.act, act), actor.estimate, buffer, time)
        self._network.train()
        self._open = buffer.carry_over()
        decisions = closed_decisions(buffer, self._ppo.gamma)
        return self._waiting.add(decisions) if self.episodes else decisions


def _part(saved: Mapping[str, Array], part: str) -> Columns:
    prefix = f"{part}/"
    return {name.removeprefix(prefix): x for name, x in saved.items() if name.startswith(prefix)}
