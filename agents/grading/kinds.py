"""Gives each mistake one name, of those that a player would use."""

import numpy as np

from golf_agents.models.successors import successors_of
from golf_agents.players.champion import Champion
from golf_env import Decisions, Rules
from golf_env.kernel import DRAW, FIRST_SLOT, FLIP, HOLD_DISCARD, HOLD_STOCK
from golf_env.support import Array

_DRAW_STOCK, _TAKE_DISCARD, _DISCARD_HELD = range(FIRST_SLOT)

# A mistake is of the first kind that fits it.
KINDS = (
    "took_the_discard",
    "passed_up_the_discard",
    "turned_up_the_wrong_card",
    "went_out_too_early",
    "went_out_too_late",
    "fed_the_next_player",
    "threw_a_good_card",
    "kept_a_bad_card",
    "covered_the_wrong_slot",
)


def kinds_of(
    judge: Champion, mistakes: Decisions, played: Array, best: Array, cost: Array
) -> Array:
    """Return an index into `KINDS` for each action that cost something against the best one."""
    rules, positions = mistakes.rules, mistakes.public[mistakes.index]
    hands, phases = mistakes.hands[mistakes.index], positions["phase"]
    holding = np.isin(phases, (HOLD_STOCK, HOLD_DISCARD))
    out, better_out = (_goes_out(rules, positions, actions) for actions in (played, best))

    # It fed the next player if its discard, beyond the best action's, gives away half the cost.
    # Nobody is blamed for a card that it covered blind.
    fed = holding & ~_covers_blind(positions, played)
    excess = -cost / 2
    for sign, actions in ((1, played), (-1, best)):
        gifts = _gifts(judge, rules, positions[fed], hands[fed], actions[fed])
        excess[fed] += sign * gifts / (rules.num_players - 1)
        fed &= excess >= 0

    fits = [
        (phases == DRAW) & (played == _TAKE_DISCARD),
        phases == DRAW,
        ~holding,
        out & ~better_out,
        better_out & ~out,
        fed,
        played == _DISCARD_HELD,
        best == _DISCARD_HELD,
        holding,
    ]
    return np.asarray(np.argmax(fits, axis=0))


def _face_down(positions: Array) -> Array:
    """Return a bit for each of the mover's face-down slots, at the place of that slot's action."""
    bits: Array = positions["face_down"][np.arange(len(positions)), positions["to_move"]]
    return bits.astype(np.int64) << FIRST_SLOT


def _covers_blind(positions: Array, actions: Array) -> Array:
    return np.asarray(_face_down(positions) >> actions & 1 == 1)


def _goes_out(rules: Rules, positions: Array, actions: Array) -> Array:
    """Tell whether an action makes its mover the first to have all cards up."""
    down = _face_down(positions)
    shows = _covers_blind(positions, actions) | (actions == _DISCARD_HELD) & rules.flip_on_discard
    nobody_out = positions["face_down"][:, : rules.num_players].all(axis=1)
    return np.asarray(shows & (down & (down - 1) == 0) & nobody_out)


def _gifts(judge: Champion, rules: Rules, positions: Array, hands: Array, actions: Array) -> Array:
    """Return the margin that the next player gains by each action's discard, over a stock card."""
    if not actions.size:
        return np.zeros(0)
    after = successors_of(rules, positions, hands, np.arange(actions.size), actions, True)
    gifts, phases = np.zeros(after.rows.size), after.positions["phase"]
    index = np.isin(phases, (DRAW, FLIP)).nonzero()[0]
    values = judge.action_values(Decisions(rules, after.positions, after.hands, np.empty(0), index))
    gifts[index] = np.maximum(values[:, _TAKE_DISCARD] - values[:, _DRAW_STOCK], 0)
    flipping = phases[index] == FLIP  # The turn has a flip to come.
    state = after.positions[index[flipping]], after.hands[index[flipping]]
    gifts[index[flipping]] = _gifts(judge, rules, *state, np.nanargmax(values[flipping], axis=1))
    return np.bincount(after.rows, gifts * after.chances, actions.size)
