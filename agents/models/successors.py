"""The positions that actions can lead to, with their chances."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from golf_env import Rules
from golf_env.core import pack_rules
from golf_env.engine import successor_buffers
from golf_env.kernel import RANKS, list_successors
from golf_env.support import Array


class Successors(NamedTuple):
    """One entry for each action and each card that it can show.

    An action that ends the round leads to the phase OVER, with the face-down cards still down.
    """

    rows: Array  # which of the actions
    cards: Array  # 0 if the action shows none
    chances: Array
    positions: Array
    hands: Array


def successors_of(
    rules: Rules, public: Array, hands: Array, index: Array, actions: Array, certain_too: bool
) -> Successors:
    """List an action's outcomes at each of these tables.

    Without `certain_too`, actions that neither show a card nor end the round are left out.
    """
    capacity = index.size * RANKS + 1
    arrays = np.empty(capacity, np.int64), *successor_buffers(capacity)
    count = list_successors(pack_rules(rules), public, hands, index, actions, certain_too, *arrays)
    return Successors(*[array[:count] for array in arrays])


def evaluate_successors(
    rules: Rules,
    public: Array,
    hands: Array,
    index: Array,
    actions: Array,
    value: Callable[[Rules, Array, Array], Array],
) -> tuple[Array, Array]:
    """Return each action's value for each card that it could show, and the mean over the cards."""
    after = successors_of(rules, public, hands, index, actions, certain_too=False)
    rated = value(rules, after.positions, after.hands)
    values = np.zeros((index.size, RANKS, rated.shape[1]))
    chances = np.zeros((index.size, 1, RANKS))
    values[after.rows, after.cards], chances[after.rows, 0, after.cards] = rated, after.chances
    return values, np.matmul(chances, values)[:, 0]
