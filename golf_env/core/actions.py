"""Actions: checking their type, and saying why one is illegal."""

import operator
from typing import Any

import numpy as np

from golf_env.core.view import Phase, View
from golf_env.kernel.state import DECLINE_FLIP, DISCARD_HELD, FIRST_SLOT
from golf_env.support import Array, BadType, BadValue, brief


class IllegalAction(BadValue):
    """An action that the rules forbid. The game is as it was before."""


def as_action(action: Any) -> int:
    """Return an action as an int, whatever kind of integer it was."""
    if type(action) is int:
        return action
    try:
        if not isinstance(action, bool | np.bool_):  # NumPy before 2.3 lets its bools index.
            return operator.index(action)
    except TypeError:
        pass
    raise BadType(f"action must be an integer, not {brief(action)}")


def as_actions(actions: Any, count: int) -> Array:
    """Return a fresh int64 array of `count` actions."""
    try:
        array = np.asarray(actions)
    except ValueError:
        raise BadValue(f"actions must be a flat list of {count} integers") from None
    if array.shape != (count,):
        raise BadValue(f"actions must have shape ({count},), one per table, not {array.shape}")
    if array.dtype.kind not in "iu":
        raise BadType(f"actions must be integers, not {array.dtype}")
    return array.astype(np.int64, order="C")


def refusal(view: View, action: int, place: str = "") -> IllegalAction:
    """Return the error for an illegal action, from the mover's view."""
    return IllegalAction(
        f"{place}action {brief(action)} is illegal for seat {view.seat}: {_reason(view, action)}; "
        f"the legal actions are {list(view.legal_actions)}"
    )


def _reason(view: View, action: int) -> str:
    if view.phase is Phase.OVER:
        return "the game is over"
    if not 0 <= action < view.rules.num_actions:
        return f"actions run from 0 to {view.rules.num_actions - 1}"
    if view.phase is Phase.DRAW and not view.rules.flip_as_turn:
        return "a turn begins by drawing from the stock or taking the discard"
    if view.held is None:
        if action >= FIRST_SLOT:
            return f"slot {action - FIRST_SLOT} is already face up"
        if view.phase is Phase.DRAW:
            return "a turn begins by drawing from the stock, taking the discard or flipping a card"
        if DECLINE_FLIP in view.legal_actions:
            return f"flip a face-down card now, or decline with action {DECLINE_FLIP}"
        return "a face-down card must be flipped now"
    if action < DISCARD_HELD:
        return "a card is already in hand"
    if action == DISCARD_HELD:
        return "a card taken from the discard pile must be placed"
    return f"slot {action - FIRST_SLOT} is face up, and only face-down cards may be replaced"
