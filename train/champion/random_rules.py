"""Self-play under ever new rules, which trains a champion's shared weights."""

import math
from collections import Counter

import numpy as np
import torch
from scipy.sparse import csr_array

from golf_agents.models import Checkpoint, draw_rules, folded, mixing_matrix
from golf_env import Rules
from golf_env.support import Array
from golf_train.champion.loss import Batch
from golf_train.champion.self_play import SelfPractice
from golf_train.config import Config

_MOST_TABLES = 32  # that play by the same rules


class RandomRulesPractice:
    """Deals new tables for each rollout, in groups that each draw their own usual rules."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        self._sums: Counter[str] = Counter()

    def practise(self, weights: dict[str, Array], device: str) -> Batch:
        """Play a rollout, and return what the search found, with shared inputs."""
        config, tables = self._config, self._config.champion.tables
        shared, batches = Checkpoint(config.header(), weights), []
        for group in np.array_split(range(tables), math.ceil(tables / _MOST_TABLES)):
            rules = draw_rules(config.episode, self._rng)
            games = SelfPractice(config, self._rng, rules, len(group))
            batch = games.practise(folded(shared, rules).tensors, "cpu")
            batches.append(with_shared_inputs(batch, rules))
            self._sums.update(games.take_sums())
        return Batch(*[part.to(device) for part in Batch.joined(batches)])

    def take_sums(self) -> Counter[str]:
        """Return the sums over the episodes that have ended since the last call."""
        sums, self._sums = self._sums, Counter()
        return sums


def with_shared_inputs(batch: Batch, rules: Rules) -> Batch:
    """Replace the ordinary inputs of positions under these rules by the shared ones."""
    mixing = mixing_matrix(rules)
    count, bias = len(batch.inputs), mixing.shape[0] - 1
    numbers = np.column_stack([batch.inputs.numpy(), np.full(count, bias)])
    amounts = np.column_stack([batch.amounts.numpy(), np.ones(count, np.float32)])
    starts = np.arange(count + 1) * numbers.shape[1]
    shared = csr_array((amounts.ravel(), numbers.ravel(), starts), shape=(count, bias + 1)) @ mixing

    lengths = np.diff(shared.indptr)
    used = np.arange(lengths.max(initial=0)) < lengths[:, None]
    numbers, amounts = np.zeros(used.shape, np.int32), np.zeros(used.shape, np.float32)
    numbers[used], amounts[used] = shared.indices, shared.data
    return batch._replace(inputs=torch.as_tensor(numbers), amounts=torch.as_tensor(amounts))
