"""Calls a policy with batches of one size, as JAX compiles a function anew for each size."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from golf_env.support import Array

JAX_BATCH = 256


class FixedBatches:
    """A function of arrays with a row for each table, which returns one such array or several.

    Attributes:
        size: The rows of each call. If that is `None`, the function gets batches as they come,
            until it returns a JAX array.
    """

    def __init__(self, function: Callable[..., Any], size: int | None) -> None:
        self.function, self.size = function, size

    def __call__(self, *arrays: Array) -> Any:
        """Call the function for as many full batches as these rows need."""
        if self.size is None:
            answer = self.function(*arrays)
            if _is_from_jax(answer):
                self.size = JAX_BATCH
            return answer
        count = len(arrays[0])
        # The last batch is filled up with rows from the start.
        rows = np.arange(count + -count % self.size).reshape(-1, self.size) % count
        answers = [self.function(*(array[batch] for array in arrays)) for batch in rows]
        if len(arrays) > 2 and isinstance(answers[0], tuple | list):  # actions and states
            return [self._joined(parts, count) for parts in zip(*answers, strict=True)]
        return self._joined(answers, count)

    def _joined(self, parts: Any, count: int) -> Any:
        if np.shape(parts[0])[:1] != (self.size,):
            return parts[0]  # The caller says what is wrong with it.
        return np.concatenate(parts)[:count]


def _is_from_jax(answer: Any) -> bool:
    first = answer[0] if isinstance(answer, tuple | list) and answer else answer
    return "jax" in sys.modules and isinstance(first, sys.modules["jax"].Array)
