"""The luck in a step: what the card that came was worth, less what was expected.

Its mean is zero whatever the value function, so taking it out of a reward or a result removes
noise and adds no bias. A better value function removes more.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from golf_env.core import pack_rules
from golf_env.core.observation import new_odds
from golf_env.core.rules import Rules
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


def _no_cards(rules: Rules, tables: int) -> tuple[Array, Array]:
    return np.zeros((tables, RANKS)), np.zeros((tables, RANKS, rules.num_players))


def _work(rules: Rules) -> tuple[Array, Array, Array]:
    return new_odds(rules), np.empty(1, PUBLIC), np.empty(1, EACH)


def luck_scratch(rules: Rules) -> tuple[Any, ...]:
    """Return the space in which compiled code finds the luck of one move at a time."""
    chances, values = _no_cards(rules, 1)
    return _work(rules), chances[0], values[0], np.zeros(rules.num_players)


def expected_margins(at: Decisions, actions: Array) -> tuple[Array, Array]:
    """Value cards by the grids' expected scores. This works under any rules."""
    out = _no_cards(at.rules, len(at))
    estimate_cards(pack_rules(at.rules), at.public, at.hands, actions, _work(at.rules), *out)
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
    if value is expected_margins:  # The loop that plays can work that out on its way.
        cards: tuple[Any, ...] = _work(tables.rules), *_no_cards(tables.rules, 1)
    else:
        cards = None, *value(tables.decisions(index), actions)
    luck = np.zeros((index.size, tables.rules.num_players))
    play_and_look_up(*tables.state, index, actions, reward_kind, *cards, luck, *result)
    return luck
