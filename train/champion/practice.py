"""What self-play and a best response share: tables, search, and exploration."""

from abc import ABC, abstractmethod
from collections import Counter

import numpy as np
import torch

from golf_agents.compiled import VALUE_SIZE
from golf_agents.models import ORDINARY, ValueNetwork, face_down_actions, movers_margins
from golf_env import DOWN, Decisions, Rules
from golf_env.engine import Tables
from golf_env.support import Array, run_all
from golf_train.champion.loss import Batch
from golf_train.config import Config
from golf_train.rollouts.episode_log import EpisodeLog

_RANDOM_MOVES = 0.02
_MEAN_STALL = 12  # turns for each player


class Practice(ABC):
    """Tables at which a network plays, with enough noise to see odd positions.

    Their rules and their count are the config's, unless they are given.
    """

    def __init__(
        self,
        config: Config,
        rng: np.random.Generator,
        rules: Rules | None = None,
        count: int | None = None,
    ) -> None:
        self._config, self._rng = config, rng
        self._rules = rules or config.game_rules
        everyone = np.arange(count or config.champion.tables)
        self._tables = Tables(rules or config.episode, everyone, int(rng.integers(2**63)))
        self._stall = np.zeros(everyone.size)
        self.episodes = EpisodeLog(self._tables)

    def practise(self, weights: dict[str, Array], device: str) -> Batch:
        """Play a rollout with an ordinary champion's weights, and return what the search found."""
        shape = self._config.network.model_copy(update={"kind": ORDINARY})
        return self.collect(ValueNetwork(shape, self._rules, weights), device)

    def take_sums(self) -> Counter[str]:
        """Return the sums over the episodes that have ended since the last call."""
        return self.episodes.take_sums()

    @abstractmethod
    def collect(self, network: ValueNetwork, device: str) -> Batch:
        """Play on, and return what the search found in each position."""

    def _draw_stalls(self, index: Array) -> None:
        # In some rounds nobody goes out for a while. Without those, the network would never see a
        # thin or reshuffled stock, and a patient opponent could lead it there.
        turns = self._rng.exponential(_MEAN_STALL * self._tables.rules.num_players, index.size)
        self._stall[index] = turns * (self._rng.random(index.size) < self._config.champion.stalls)

    def _search(self, network: ValueNetwork, index: Array) -> tuple[Array, Array]:
        """Return the value of the best action at these tables, and the action to explore with."""
        at, threads = self._tables.decisions(index), self._config.threads
        values = np.empty((index.size, at.rules.num_actions, VALUE_SIZE))

        def search(rows: Array) -> None:
            values[rows] = network.evaluate_actions(at.take(rows))

        run_all(search, np.array_split(np.arange(index.size), min(threads, index.size)), threads)
        margins = movers_margins(values, at)
        if not np.isfinite(margins).any(axis=1).all():
            raise FloatingPointError("the network rates no move")
        best = values[np.arange(index.size), np.nanargmax(margins, axis=1)]
        return best, self._explore(margins, at)

    def _explore(self, margins: Array, at: Decisions) -> Array:
        wild = self._rng.random(len(margins)) < _RANDOM_MOVES
        noise = np.where(wild, 100.0, min(self._config.champion.temperature, 1e300))[:, None]
        going_out = face_down_actions(at.public)[:, None] == 1 << np.arange(margins.shape[1])
        appeal = margins + noise * self._rng.gumbel(size=margins.shape)
        appeal -= 1e6 * going_out * (at.public["turns"] < self._stall[at.tables])[:, None]
        return np.asarray(np.nanargmax(appeal, axis=1))


def training_batch(
    network: ValueNetwork, positions: Array, scores: Array, variances: Array, device: str
) -> Batch:
    """Describe positions and their targets: each seat's score, up to a constant, and a variance."""
    inputs, amounts, as_they_lie = network.describe(positions)
    players = network.rules.num_players
    seats = (positions["to_move"][:, None] + np.arange(players)) % players
    corrections = np.take_along_axis(scores, seats, axis=1) - as_they_lie
    targets = [array.astype(np.float32) for array in (corrections, variances)]
    return Batch(*[torch.as_tensor(array, device=device) for array in (inputs, amounts, *targets)])


def unturned(positions: Array) -> Array:
    """Put the top discard back among the unseen cards, as search does after a blind cover."""
    positions, rows, top = positions.copy(), np.arange(len(positions)), positions["pile_size"] - 1
    positions["unseen"][rows, positions["pile"][rows, top]] += 1
    positions["pile"][rows, top] = DOWN
    return positions
