"""Rates a mistake anew, by searching the next decision after both moves.

The move that a network rates highest is, on average, rated too high. Left in, that error would add
to the cost of every mistake; a second opinion does not share it.
"""

import numpy as np

from golf_agents.models.successors import successors_of
from golf_agents.models.value_network import ValueNetwork, margins_of, movers_margins
from golf_env import Decisions
from golf_env.kernel import OVER
from golf_env.support import Array


def deeper_values(network: ValueNetwork, at: Decisions, actions: Array, draws: Array) -> Array:
    """Return the mover's margin after each action that ends its use of a card.

    Where an action may uncover several cards, only one is searched: the one that a draw from
    [0, 1) picks. What the search adds to the network's value then stands for all, with no bias.
    """
    each = np.arange(len(at))
    rows, _, chances, after = successors_of(at, actions)
    quick = network.margins(after)[np.arange(rows.size), at.movers[rows]]
    values = np.bincount(rows, quick * chances, len(at))

    firsts, ends = (rows.searchsorted(each, side) for side in ("left", "right"))
    picked = chances.cumsum().searchsorted(each + draws).clip(firsts, ends - 1)
    going_on = after.public["phase"][picked] != OVER
    picked = picked[going_on]
    searched = after.take(picked)
    options = network.evaluate_actions(searched)
    best = options[np.arange(picked.size), np.nanargmax(movers_margins(options, searched), axis=1)]
    found = margins_of(best, at.rules.num_players)[np.arange(picked.size), at.movers[going_on]]
    values[going_on] += found - quick[picked]
    return values
