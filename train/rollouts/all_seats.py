"""Self-play in which one network moves for every seat, and learns from all of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from golf_agents.play import play_actions
from golf_env.engine import Tables, expected_margins
from golf_env.envs import REWARDS
from golf_env.kernel import POINTS_PER_REWARD
from golf_env.support import Array
from golf_train.config import WIN_CHANCE, Config
from golf_train.rollouts.episode_log import EpisodeLog
from golf_train.rollouts.shaping import Potential, win_slope, win_stake


class AllSeats:
    """Tables that take an action from each mover, and pay every seat.

    Attributes:
        episodes: Their log. An episode is a table's game, and its return the mean over the seats.
    """

    def __init__(
        self, config: Config, potential: Potential | None, scale_by_stakes: bool = False
    ) -> None:
        self.rules, self.count = config.episode, config.ppo.tables
        self.tables = Tables(self.rules, np.arange(self.count), 0)
        self.episodes = EpisodeLog(self.tables)
        self._config, self._potential = config, potential
        self._scaled = scale_by_stakes and config.shaping == WIN_CHANCE
        # By table and seat: the reward for ten points of margin, and the unit of values.
        self._slopes, self._stakes = np.ones((2, self.count, self.rules.num_players))

    def start(self, seed: int, opponents: Any = None) -> None:
        """Begin a game at every table."""
        self.tables.reseed(seed)
        self.tables.begin(self.tables.everyone)
        self.episodes.restart()
        self._weigh(self.tables.everyone)

    def state(self) -> dict[str, Array]:
        """Return all that `restore` needs."""
        return self.episodes.state()

    def restore(self, state: Mapping[str, Array], seed: int = 0, opponents: Any = None) -> None:
        """Go on from a `state`. The other arguments are those that only `OneSeat` needs."""
        self.episodes.restore(state)
        self._weigh(self.tables.everyone)

    def observe(self) -> Array:
        """Return the movers' observations."""
        return self.tables.look().observe(self._config.observation)

    def look(self) -> tuple[Array, Array, dict[str, Any]]:
        """Return the movers' observations and masks, and what a buffer notes of each decision."""
        observations = self.observe()
        seats = self.tables.public["to_move"].astype(np.int64)
        potentials = self._potential(observations) if self._potential else 0
        stakes = self._stakes[self.tables.everyone, seats]
        about = {"seats": seats, "movers": seats, "potentials": potentials, "stakes": stakes}
        return observations, self.tables.look().action_masks(), about

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        """Play legal actions. Return the seats' rewards, and where a round and a game ended."""
        tables, config = self.tables, self._config
        value = expected_margins if config.ppo.remove_luck and config.reward != "score" else None
        result, luck = play_actions(
            tables, tables.everyone, actions, None, value, REWARDS[config.reward]
        )
        rewards = result.rewards
        if luck is not None:
            rewards = rewards - luck * self._slopes / POINTS_PER_REWARD
        self.episodes.add_for_all(result)
        tables.begin(result.terminated.nonzero()[0])
        self._weigh(result.round_ended.nonzero()[0])
        return rewards, result.round_ended, result.terminated

    def _weigh(self, index: Array) -> None:
        """Work out what a point is worth in the round that these tables are in."""
        if self._config.reward != "win":
            return
        public, players = self.tables.public[index], self.rules.num_players
        rounds = self.rules.num_rounds - public["round"].astype(np.float64)
        for seat in range(players):
            slope = win_slope(np.roll(public["totals"][:, :players], -seat, axis=1), rounds)
            self._slopes[index, seat] = slope
            if self._scaled:
                self._stakes[index, seat] = win_stake(slope, rounds, players)
