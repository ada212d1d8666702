"""What actions do to positions, and the positions that they can lead to, with their chances."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from golf_env import Decisions
from golf_env.core import pack_rules
from golf_env.engine import successor_buffers
from golf_env.kernel import FIRST_SLOT, HOLD_DISCARD, HOLD_STOCK, RANKS, list_successors
from golf_env.support import Array


class Successors(NamedTuple):
    """One entry for each action and each card that it can show.

    An action that ends the round leads to the phase OVER, with the face-down cards still down.
    """

    rows: Array  # which of the actions
    cards: Array  # 0 if the action shows none
    chances: Array
    positions: Decisions


def successors_of(at: Decisions, actions: Array, certain_too: bool = True) -> Successors:
    """List an action's outcomes at each of these tables.

    Without `certain_too`, actions that neither show a card nor end the round are left out.
    """
    capacity = len(at) * RANKS + 1
    arrays = np.empty(capacity, np.int64), *successor_buffers(capacity)
    count = list_successors(
        pack_rules(at.rules), at.public, at.hands, actions, certain_too, *arrays
    )
    rows, cards, chances, public, hands = (array[:count] for array in arrays)
    return Successors(rows, cards, chances, Decisions(at.rules, public, hands))


def by_card(
    value: Callable[[Decisions], Array], at: Decisions, actions: Array
) -> tuple[Array, Array]:
    """Make a `ValueFunction` of a function that values positions."""
    after = successors_of(at, actions, certain_too=False)
    rated = value(after.positions)
    chances, values = np.zeros((len(at), RANKS)), np.zeros((len(at), RANKS, rated.shape[1]))
    values[after.rows, after.cards], chances[after.rows, after.cards] = rated, after.chances
    return chances, values


def holding(positions: Array) -> Array:
    """Tell in which positions the mover has a card in hand."""
    return np.asarray((positions["phase"] == HOLD_STOCK) | (positions["phase"] == HOLD_DISCARD))


def face_down_actions(positions: Array) -> Array:
    """Return a bit for each of the mover's face-down slots, at the place of that slot's action."""
    bits: Array = positions["face_down"][np.arange(len(positions)), positions["to_move"]]
    return bits.astype(np.int64) << FIRST_SLOT


def covers_blind(positions: Array, actions: Array) -> Array:
    """Tell which actions put the card in hand over a face-down one."""
    return np.asarray(holding(positions) & (face_down_actions(positions) >> actions & 1 == 1))
