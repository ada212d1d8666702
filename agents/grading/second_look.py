"""Rates a mistake anew, by searching the next decision after both moves.

The move that a network rates highest is, on average, rated too high. Left in, that error would add
to the cost of every mistake; a second opinion does not share it.
"""

import numpy as np

from golf_agents.models.successors import successors_of
from golf_agents.models.value_network import ValueNetwork, margins_of
from golf_env import Decisions
from golf_env.kernel import OVER
from golf_env.support import Array


def deeper_values(network: ValueNetwork, at: Decisions, actions: Array, draws: Array) -> Array:
    """Return the mover's margin after each action that ends its use of a card.

    Where an action may uncover several cards, only one is searched: the one that a draw from
    [0, 1) picks. What the search adds to the network's value then stands for all, with no bias.
    """
    rules, players, each = at.rules, at.rules.num_players, np.arange(len(at))
    seats = at.public["to_move"][at.index]
    after = successors_of(rules, at.public, at.hands, at.index, actions, True)
    quick = margins_of(network.evaluate_positions(rules, after.positions, after.hands), players)
    quick = quick[np.arange(after.rows.size), seats[after.rows]]
    values = np.bincount(after.rows, quick * after.chances, len(at))

    firsts, ends = (after.rows.searchsorted(each, side) for side in ("left", "right"))
    picked = after.chances.cumsum().searchsorted(each + draws).clip(firsts, ends - 1)
    going_on = after.positions["phase"][picked] != OVER
    picked = picked[going_on]
    positions, rows = after.positions[picked], np.arange(picked.size)
    options = margins_of(network.evaluate_actions(rules, positions, after.hands[picked]), players)
    best = np.nanargmax(options[rows, :, positions["to_move"]], axis=1)
    values[going_on] += options[rows, best, seats[going_on]] - quick[picked]
    return values
