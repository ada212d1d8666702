"""Practice in which the network plays every seat."""

import numpy as np

from golf_agents import load
from golf_agents.compiled import SCORE, VALUE_SIZE
from golf_agents.models import ValueNetwork, by_card, covers_blind, holding, variance_of
from golf_agents.play import play_actions
from golf_env import Rules
from golf_env.kernel import DRAW, NOBODY, PUBLIC
from golf_env.support import Array
from golf_train.champion.loss import Batch
from golf_train.champion.practice import Practice, training_batch, unturned
from golf_train.config import Config


class SelfPractice(Practice):
    """Tables at which the network rates every position, and plays all seats but any of `greedy`."""

    def __init__(
        self,
        config: Config,
        rng: np.random.Generator,
        rules: Rules | None = None,
        count: int | None = None,
    ) -> None:
        super().__init__(config, rng, rules, count)
        self._blind = np.zeros(self._tables.everyone.size, np.bool_)  # The top discard was just
        self._luck = np.zeros((0, VALUE_SIZE))  # replaced blind, and beat expectation by this.
        self._greedy, self._greedys_seat = load("greedy-v0"), np.full(self._blind.size, NOBODY)
        self._begin(self._tables.everyone)

    def collect(self, network: ValueNetwork, device: str) -> Batch:
        """Play on, and return what the search found in each position."""
        steps = [self._step(network) for _ in range(self._config.champion.rollout_steps)]
        positions = np.concatenate([seen for seen, _ in steps], dtype=PUBLIC)
        values = np.concatenate([found for _, found in steps])
        variances = variance_of(values, self._tables.rules.num_players)
        return training_batch(network, positions, values[:, SCORE:], variances, device)

    def _begin(self, index: Array) -> None:
        self._tables.begin(index)
        self._draw_stalls(index)
        # A judge must also value the positions that a weaker player gets into.
        if share := self._config.champion.with_greedy:
            seats = self._rng.integers(self._rules.num_players, size=index.size)
            takes_part = self._rng.random(index.size) < share
            self._greedys_seat[index] = np.where(takes_part, seats, NOBODY)

    def _step(self, network: ValueNetwork) -> tuple[Array, Array]:
        tables, at = self._tables, self._tables.decisions(self._tables.everyone)
        best, actions = self._search(network, tables.everyone)
        if (rows := (at.movers == self._greedys_seat).nonzero()[0]).size:
            actions[rows] = self._greedy.choose(at.take(rows))

        # What holds once a blind-replaced card is known, less its luck, is what held before.
        rated = ~holding(at.public)
        positions = np.concatenate(
            [at.public[rated], unturned(at.public[self._blind])], dtype=PUBLIC
        )
        targets = np.concatenate([best[rated], best[self._blind] - self._luck])

        result, _ = play_actions(tables, tables.everyone, actions)
        self.episodes.add_for_all(result)
        self._blind = covers_blind(at.public, actions) & ~result.round_ended
        self._blind &= tables.public["phase"] == DRAW
        index = self._blind.nonzero()[0]
        chances, values = by_card(network.evaluate_positions, at.take(index), actions[index])
        came = tables.public["pile"][index, tables.public["pile_size"][index] - 1]
        self._luck = values[np.arange(index.size), came] - np.matmul(chances[:, None], values)[:, 0]
        self._begin(result.terminated.nonzero()[0])
        return positions, targets
