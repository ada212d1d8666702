"""Self-play in which one network moves for every seat, and learns from all of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from golf_agents.play import expected_margins, play_with_luck
from golf_env.engine import StepResult, Tables
from golf_env.envs import REWARDS
from golf_env.kernel import POINTS_PER_REWARD
from golf_env.support import Array
from golf_train.config import WIN_CHANCE, Config
from golf_train.ppo.seat_buffer import SeatBuffer
from golf_train.runs.episodes import Episodes
from golf_train.shaping import Potential, win_slope, win_stake


class AllSeats:
    """Tables that take an action from each mover, and pay every seat.

    Attributes:
        episodes: Their log. An episode is a table's game, and its return the mean over the seats.
        open_decisions: Those that the last rollout left for the next.
    """

    def __init__(self, config: Config, potential: Potential | None) -> None:
        self.rules, self.count = config.episode, config.ppo.tables
        self.tables = Tables(self.rules, np.arange(self.count), 0)
        self.episodes = Episodes(self.tables)
        self.open_decisions: dict[str, Array] = {}
        self._config, self._potential = config, potential
        # By table and seat: the reward for ten points of margin, and the unit of values.
        self._slopes, self._stakes = np.ones((2, self.count, self.rules.num_players))

    def start(self, seed: int, opponents: None = None) -> None:
        """Begin a game at every table."""
        self.tables.reseed(seed)
        self.tables.begin(self.tables.everyone)
        self.episodes.restart()
        self.open_decisions = {}
        self._weigh(self.tables.everyone)

    def state(self) -> dict[str, Array]:
        """Return all that `restore` needs."""
        return self.episodes.state() | {f"open/{k}": v for k, v in self.open_decisions.items()}

    def restore(self, state: Mapping[str, Array], seed: int = 0, opponents: None = None) -> None:
        """Go on from a `state`. The other arguments are those that only `OneSeat` needs."""
        self.episodes.restore(state)
        self.open_decisions = {k[5:]: v for k, v in state.items() if k.startswith("open/")}
        self._weigh(self.tables.everyone)

    def observe(self) -> Array:
        """Return the movers' observations."""
        return self.tables.decisions(self.tables.everyone).observe(self._config.observation)

    def look(self) -> tuple[Array, Array, dict[str, Any]]:
        """Return the movers' observations and masks, and their seats, potentials and stakes."""
        decisions, observations = self.tables.decisions(self.tables.everyone), self.observe()
        seats = self.tables.public["to_move"].astype(np.int64)
        potentials = self._potential(observations) if self._potential else 0
        stakes = self._stakes[self.tables.everyone, seats]
        about = {"seats": seats, "potentials": potentials, "stakes": stakes}
        return observations, decisions.action_masks(), about

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Play legal actions. Return the seats' rewards, and where a round and a game ended."""
        tables, config = self.tables, self._config
        result = StepResult.empty(self.count, self.rules.num_players)
        play = tables.everyone, actions, REWARDS[config.reward], result
        rewards = result.rewards
        if config.ppo.remove_luck and config.reward != "score":
            luck = play_with_luck(tables, *play, expected_margins)
            rewards = rewards - luck * self._slopes / POINTS_PER_REWARD
        else:
            tables.play(*play)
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
            if self._config.shaping == WIN_CHANCE:
                self._stakes[index, seat] = win_stake(slope, rounds, players)


class AllSeatsPPO(MaskablePPO):
    """Collects from `AllSeats` into a `SeatBuffer`. The loss and the update are SB3's own."""

    policy: Any
    rollout_buffer: Any

    def collect_rollouts(  # type: ignore[override]
        self, env: Any, callback: BaseCallback, buffer: SeatBuffer, steps: int, use_masking: bool
    ) -> bool:
        """Play on at every table, and work out the advantages."""
        tables: AllSeats = env.core
        self.policy.set_training_mode(False)
        buffer.begin(tables.open_decisions)
        callback.on_rollout_start()
        with torch.no_grad():
            for _ in range(steps):
                observations, masks, about = tables.look()
                inputs = self.policy.inputs(observations)
                actions, values, log_probs = (
                    x.cpu().numpy() for x in self.policy(inputs, action_masks=masks)
                )
                seen = [masks, *(x.cpu().numpy() for x in inputs)]
                buffer.add(seen, actions=actions, estimates=values, log_probs=log_probs, **about)
                buffer.pay(*tables.step(actions))
                self.num_timesteps += tables.count
                if not callback.on_step():
                    return False
            observations, _, about = tables.look()
            values = self.policy.predict_values(self.policy.inputs(observations))
        buffer.finish(estimates=values.cpu().numpy(), **about)
        tables.open_decisions = buffer.carry_over()
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        """Update, unless a tiny rollout closed too few decisions to compare."""
        if len(self.rollout_buffer.values) > 1:
            super().train()
