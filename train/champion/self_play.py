"""Practice in which the network plays every seat."""

import numpy as np

from golf_agents.compiled import SCORE, VALUE_SIZE
from golf_agents.models import ValueNetwork, evaluate_successors, variance_of
from golf_env.engine import StepResult
from golf_env.kernel import DRAW, MARGIN_REWARD
from golf_env.support import Array
from golf_train.champion.model import Batch
from golf_train.champion.practice import Practice, covers_blind, holding, lessons, unturn
from golf_train.config import Config


class SelfPlay(Practice):
    """Tables at which the network plays every seat."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._blind = np.zeros(config.champion.tables, np.bool_)  # The top discard was just
        self._luck = np.zeros((0, VALUE_SIZE))  # replaced blind, and beat expectation by this.
        self._begin(self._tables.everyone)

    def collect(self, network: ValueNetwork, device: str) -> Batch:
        """Play on, and return what the search found in each position."""
        steps = [self._step(network) for _ in range(self._config.champion.rollout_steps)]
        positions = np.concatenate([seen for seen, _ in steps], dtype=self._tables.public.dtype)
        values = np.concatenate([found for _, found in steps])
        variances = variance_of(values, self._tables.rules.num_players)
        return lessons(network, positions, values[:, SCORE:], variances, device)

    def _begin(self, index: Array) -> None:
        self._tables.begin(index)
        self._draw_stalls(index)

    def _step(self, network: ValueNetwork) -> tuple[Array, Array]:
        tables, rules, rows = self._tables, self._tables.rules, self._tables.everyone
        public, hands = tables.public.copy(), tables.hands.copy()
        best, actions = self._search(network, rows)

        # What holds once a blind-replaced card is known, less its luck, is what held before.
        unturned, rated = public[self._blind], ~holding(public)
        unturn(unturned, np.arange(len(unturned)))
        positions = np.concatenate([public[rated], unturned], dtype=public.dtype)
        targets = np.concatenate([best[rated], best[self._blind] - self._luck])

        result = StepResult.empty(rows.size, rules.num_players)
        tables.play(rows, actions, MARGIN_REWARD, result)
        self.episodes.add_for_all(result)
        self._blind = covers_blind(public, rows, actions) & ~result.round_ended
        self._blind &= tables.public["phase"] == DRAW
        index = self._blind.nonzero()[0]
        state, after = (public, hands, index, actions[index]), tables.public[index]
        by_card, expected = evaluate_successors(rules, *state, network.evaluate_positions)
        each = np.arange(index.size)
        self._luck = by_card[each, after["pile"][each, after["pile_size"] - 1]] - expected
        self._begin(result.terminated.nonzero()[0])
        return positions, targets
