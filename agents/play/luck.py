"""Measures the luck in each step: what the card that came was worth, less what was expected.

Luck has a mean of zero whatever the value function, so subtracting it from a result removes
noise and adds no bias. A better value function removes more.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from golf_agents.models.successors import evaluate_successors
from golf_agents.models.value_network import margins_of
from golf_agents.players.shipped import CHAMPION, has_weights, shipped_network
from golf_env import Rules
from golf_env.engine import StepResult, Tables, play_with_expected_luck
from golf_env.engine import expected_margins as expected_margins
from golf_env.kernel import FLIP, NOBODY, OPENING, margin, shown_cards
from golf_env.support import Array

# (rules, public states, held cards) -> each seat's expected margin in this round. It must be
# exact for a state in the phase OVER, whose face-down cards are yet to be turned up.
ValueFunction: TypeAlias = Callable[[Rules, Array, Array], Array]


def margins(scores: Array) -> Array:
    """Return the others' mean score minus each seat's own, with seats on the last axis."""
    return np.asarray(margin(scores, scores.sum(axis=-1, keepdims=True), scores.shape[-1]))


def champion_margins(rules: Rules, positions: Array, hands: Array) -> Array:
    """Value positions as the shipped champion does. This works under the base rules."""
    values = shipped_network(rules.num_players).evaluate_positions(rules, positions, hands)
    return margins_of(values, rules.num_players)


def play_with_luck(
    tables: Tables,
    index: Array,
    actions: Array,
    reward_kind: int,
    result: StepResult,
    value: ValueFunction,
) -> Array:
    """Do as `Tables.play`, and return each seat's luck in points of margin."""
    if value is expected_margins:
        return play_with_expected_luck(tables, index, actions, reward_kind, result)
    rules, count = tables.rules, index.size
    state = (tables.public, tables.hands, index, actions)
    if value is champion_margins:
        values, expected = shipped_network(rules.num_players).evaluate_cards(rules, *state)
    else:
        values, expected = evaluate_successors(rules, *state, value)

    phases = tables.public["phase"][index]
    flipping = (phases == OPENING) | (phases == FLIP)
    cards = np.where(flipping, tables.public["to_move"][index], NOBODY).astype(np.int64)
    tables.play(index, actions, reward_kind, result)
    shown_cards(*state, cards)

    came = values[np.arange(count), cards]
    came[result.round_ended] = margins(result.round_scores[result.round_ended])
    luck: Array = came - expected
    return luck


def best_value_function(rules: Rules) -> ValueFunction:
    """Return the value function that removes most luck under these rules."""
    return champion_margins if has_weights(rules) else expected_margins


def value_function_name(rules: Rules) -> str:
    """Name the best value function, for a report."""
    return CHAMPION if has_weights(rules) else "expected scores"
