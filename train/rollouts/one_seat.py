"""Tables at which the learner has one seat, and opponents have the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from golf_agents import Pool
from golf_agents.envs import OneSeatTables, SeatStep
from golf_env.engine import margins
from golf_env.kernel import POINTS_PER_REWARD
from golf_env.support import Array
from golf_train.config import Config
from golf_train.rollouts.episode_log import EpisodeLog
from golf_train.rollouts.shaping import Potential


class OneSeat(OneSeatTables):
    """`OneSeatTables` for a config, with a log, shaping, and games that can be saved.

    Attributes:
        episodes: Their log.
    """

    def __init__(self, config: Config, count: int, potential: Potential | None = None) -> None:
        super().__init__(
            count,
            0,
            rules=config.episode,
            reward=config.reward,
            observation=config.observation,
            remove_luck=config.ppo.remove_luck and config.reward == "margin",
        )
        self.episodes = EpisodeLog(self.tables)
        self._gamma, self._potential = config.ppo.gamma, potential

    def start(self, seed: int, opponents: Pool | None) -> None:
        """Begin a game at every table."""
        self.set_opponents(opponents)
        self.reset(seed)
        self.episodes.restart()
        self._potentials = self._measure()

    def state(self) -> dict[str, Array]:
        """Return all that `restore` needs. An opponent is known by its place in the pool."""
        places = (self._seated[:, :, None] == self._choices[0][0]).argmax(axis=2)
        return self.episodes.state() | {"seats": self.seats.copy(), "opponents": places}

    def restore(self, state: Mapping[str, Array], seed: int, opponents: Pool | None) -> None:
        """Go on from a `state`. Each opponent gives way to the one in its place in this pool."""
        self.episodes.restore(state)
        self.seats[:], self._seated[:] = state["seats"], -1
        self._rng = np.random.default_rng(seed)
        self.set_opponents(opponents)
        self._seated[:] = self._choices[0][0][state["opponents"]]
        self._seated[self.tables.everyone, self.seats] = -1
        self._ready = True
        self._potentials = self._measure()

    def look(self) -> tuple[Array, Array, dict[str, Any]]:
        """Return the learner's observations and masks. To a buffer, its seat is the only one."""
        about = {"seats": 0, "movers": self.seats, "stakes": 1}
        return self.observe(), self.decisions().action_masks(), about

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        """Play as `AllSeats` does. Here, advantages run on from round to round."""
        step = self.step(actions, restart_at_once=True)
        return step.reward[:, None], step.terminated, step.terminated

    def step(self, *arguments: Any, **keywords: Any) -> SeatStep:
        """Play the learner's actions, and add the change in the potential to the reward."""
        step, own = super().step(*arguments, **keywords), self.tables.everyone
        earned = step.reward
        if self.settings.remove_luck:
            earned = margins(step.round_scores)[own, step.seat] / POINTS_PER_REWARD
        scores = step.round_scores[own, step.seat]
        self.episodes.add(earned, scores, step.round_ended, step.terminated)
        if self._potential:
            before, self._potentials = self._potentials, self._measure()
            step.reward[:] += self._gamma * self._potentials * ~step.terminated - before
        return step

    def _measure(self) -> Array:
        return self._potential(self.observe()) if self._potential else np.zeros(self.count)
