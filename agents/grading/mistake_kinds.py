"""Gives each mistake one name, of those that a player would use."""

import numpy as np

from golf_agents.models.successors import covers_blind, face_down_actions, holding, successors_of
from golf_agents.players.built_in.judge import Judge
from golf_env import Decisions, Rules
from golf_env.core import DISCARD_HELD, FIRST_SLOT, TAKE_DISCARD
from golf_env.kernel import DRAW, FLIP
from golf_env.support import Array

# A mistake is of the first kind that fits it.
MISTAKE_KINDS = (
    "took_the_discard",
    "passed_up_the_discard",
    "turned_up_the_wrong_card",
    "went_out_too_early",
    "went_out_too_late",
    "flipped_needlessly",
    "passed_up_a_flip",
    "fed_the_next_player",
    "threw_a_good_card",
    "kept_a_bad_card",
    "covered_the_wrong_slot",
)


def kinds_of(judge: Judge, mistakes: Decisions, played: Array, best: Array, cost: Array) -> Array:
    """Return an index into `MISTAKE_KINDS` for each action that was worse than the best one."""
    rules, positions = mistakes.rules, mistakes.public
    phases, placing = positions["phase"], holding(positions)
    out, better_out = (_goes_out(rules, positions, actions) for actions in (played, best))
    flipped, better_flip = (~placing & (actions >= FIRST_SLOT) for actions in (played, best))

    # It fed the next player if its discard, beyond the best action's, gives away half the cost.
    # Nobody is blamed for a card that it covered blind.
    fed = placing & ~covers_blind(positions, played)
    excess = -cost / 2
    for sign, actions in ((1, played), (-1, best)):
        gifts = _gifts(judge, mistakes.take(fed.nonzero()[0]), actions[fed])
        excess[fed] += sign * gifts / (rules.num_players - 1)
        fed &= excess >= 0

    fits = [
        (phases == DRAW) & (played == TAKE_DISCARD),
        (phases == DRAW) & (best == TAKE_DISCARD),
        flipped & better_flip,
        out & ~better_out,
        better_out & ~out,
        flipped,
        better_flip,
        fed,
        played == DISCARD_HELD,
        best == DISCARD_HELD,
        placing,
    ]
    return np.asarray(np.argmax(fits, axis=0))


def _goes_out(rules: Rules, positions: Array, actions: Array) -> Array:
    """Tell whether an action makes its mover the first to have all cards up."""
    down = face_down_actions(positions)
    shows = down >> actions & 1 == 1
    if rules.flip_on_discard is True:
        shows |= actions == DISCARD_HELD
    nobody_out = positions["face_down"][:, : rules.num_players].all(axis=1)
    return np.asarray(shows & (down & (down - 1) == 0) & nobody_out)


def _gifts(judge: Judge, at: Decisions, actions: Array) -> Array:
    """Return the margin that the next player gains by each action's discard, over not taking it."""
    if not actions.size:
        return np.zeros(0)
    rows, _, chances, after = successors_of(at, actions)
    gifts, phases = np.zeros(rows.size), after.public["phase"]
    index = np.isin(phases, (DRAW, FLIP)).nonzero()[0]
    values = judge.action_values(after.take(index))
    without_taking = np.nanmax(np.delete(values, TAKE_DISCARD, axis=1), axis=1)
    gifts[index] = np.maximum(values[:, TAKE_DISCARD] - without_taking, 0)
    flipping = phases[index] == FLIP  # The turn has a flip to come.
    flips = np.nanargmax(values[flipping], axis=1)
    gifts[index[flipping]] = _gifts(judge, after.take(index[flipping]), flips)
    return np.bincount(rows, gifts * chances, actions.size)
