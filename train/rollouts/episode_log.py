"""Counts the episodes and rounds that end in training, for the logs."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from golf_env.engine import StepResult, Tables
from golf_env.kernel import NOBODY
from golf_env.support import Array


class EpisodeLog:
    """The games at some tables: the length of each so far, and sums over those that ended."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._lengths = np.zeros(len(tables.everyone), np.int64)
        self._returns = np.zeros(len(tables.everyone))
        self._sums: Counter[str] = Counter()

    def add(self, rewards: Array, scores: Array, round_ended: Array, terminated: Array) -> None:
        """Note a step at every table, with the learner's own reward and score for the round."""
        self._lengths += 1
        self._returns += rewards
        self._sums.update(
            rounds=round_ended.sum(),
            capped=(self._tables.public["last_out"][round_ended] == NOBODY).sum(),
            score=scores[round_ended].sum(),
            episodes=terminated.sum(),
            length=self._lengths[terminated].sum(),
            reward=self._returns[terminated].sum(),
        )
        self._lengths[terminated] = self._returns[terminated] = 0

    def add_for_all(self, result: StepResult) -> None:
        """Note a step at tables where every seat learns, with the means over the seats."""
        share = np.full(result.rewards.shape[1], 1 / result.rewards.shape[1])
        means = result.rewards @ share, result.round_scores @ share
        self.add(*means, result.round_ended, result.terminated)

    def restart(self) -> None:
        """Forget the games under way."""
        self._lengths[:] = self._returns[:] = 0

    def take_sums(self) -> Counter[str]:
        """Return the sums since the last call, for `episode_figures`."""
        sums, self._sums = self._sums, Counter()
        return sums

    def state(self) -> dict[str, Array]:
        """Return the games under way, as arrays that safetensors can hold."""
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Go on with the games that `state` gave."""
        for name, array in self._arrays().items():
            array[:] = state[name]

    def _arrays(self) -> dict[str, Array]:
        tables = self._tables
        arrays: dict[str, Array] = {"lengths": self._lengths, "returns": self._returns}
        arrays |= {"hands": tables.hands, "score_cards": tables.score_cards}
        for struct in (tables.public, tables.hidden):
            arrays |= {field: struct[field] for field in struct.dtype.names or ()}
        return arrays


def episode_figures(sums: Mapping[str, float]) -> dict[str, float]:
    """Return the `rollout/` part of a row. The mean of nothing is NaN."""

    def mean(name: str, count: str) -> float:
        return float(sums[name] / sums[count]) if sums.get(count) else np.nan

    return {
        "rollout/episodes": float(sums.get("episodes", 0)),
        "rollout/ep_rew_mean": mean("reward", "episodes"),
        "rollout/ep_len_mean": mean("length", "episodes"),
        "rollout/capped_rounds": mean("capped", "rounds"),
        "rollout/score": mean("score", "rounds"),
    }
