"""The luck in a step: what the card that came was worth, less what was expected.

Its mean is zero whatever the value function, so taking it out of a reward or a result removes
noise and adds no bias. A better value function removes more.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from golf_env.core.observation import new_odds
from golf_env.core.rules import pack_rules
from golf_env.engine.decisions import Decisions
from golf_env.engine.tables import StepResult, Tables
from golf_env.kernel import PUBLIC, RANKS, margin
from golf_env.kernel.estimates import EACH, estimate_cards, play_and_look_up
from golf_env.support import Array

# (decisions, actions) -> the chance of each card that an action can show, as (N, ranks), and
# each seat's expected margin in this round after it, as (N, ranks, players). It must be exact
# where the round ends.
ValueFunction: TypeAlias = Callable[[Decisions, Array], tuple[Array, Array]]


def margins(scores: Array) -> Array:
    """Return the others' mean score minus each seat's own, with seats on the last axis."""
    return np.asarray(margin(scores, scores.sum(axis=-1, keepdims=True), scores.shape[-1]))


def successor_buffers(capacity: int) -> tuple[Array, ...]:
    """Return arrays for the cards, chances, positions and hands of this many successors."""
    return tuple(np.empty(capacity, kind) for kind in (np.int64, np.float64, PUBLIC, np.int8))


def expected_margins(at: Decisions, actions: Array) -> tuple[Array, Array]:
    """Value cards by the grids' expected scores. This works under any rules."""
    out = np.zeros((len(at), RANKS)), np.zeros((len(at), RANKS, at.rules.num_players))
    scratch = new_odds(at.rules), np.empty(1, PUBLIC), np.empty(1, EACH)
    estimate_cards(pack_rules(at.rules), at.public, at.hands, actions, *scratch, *out)
    return out


def play_with_luck(
    tables: Tables,
    index: Array,
    actions: Array,
    reward_kind: int,
    result: StepResult,
    value: ValueFunction = expected_margins,
) -> Array:
    """Do as `Tables.play`, and return each seat's luck in points of margin, as (N, players)."""
    at = tables.look() if np.array_equal(index, tables.everyone) else tables.decisions(index)
    chances, values = value(at, actions)
    luck = np.empty((index.size, tables.rules.num_players))
    play_and_look_up(*tables.state, index, actions, reward_kind, chances, values, luck, *result)
    return luck
