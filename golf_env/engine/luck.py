"""The luck in a step, as judged by expected scores: a control variate that needs no agent.

Luck is what the card that came was worth, less what was expected. Its mean is zero, so taking it
out of a reward removes noise and adds no bias.
"""

import numpy as np

from golf_env.core.observation import new_odds
from golf_env.core.rules import Rules, pack_rules
from golf_env.engine.tables import StepResult, Tables
from golf_env.kernel.luck import estimate_margins, play_and_estimate
from golf_env.kernel.state import PUBLIC, RANKS
from golf_env.support import Array


def expected_margins(rules: Rules, positions: Array, hands: Array) -> Array:
    """Value positions by their grids' expected scores. This works under any rules."""
    margins = np.empty((len(positions), rules.num_players))
    estimate_margins(pack_rules(rules), positions, hands, new_odds(rules), margins)
    return margins


def successor_buffers(capacity: int) -> tuple[Array, ...]:
    """Return arrays for the cards, chances, positions and hands of this many successors."""
    return tuple(np.empty(capacity, kind) for kind in (np.int64, np.float64, PUBLIC, np.int8))


def play_with_expected_luck(
    tables: Tables, index: Array, actions: Array, reward_kind: int, result: StepResult
) -> Array:
    """Do as `Tables.play`, and return each seat's luck in points of margin, as (N, players)."""
    count, players = index.size, tables.rules.num_players
    chances, values = np.zeros((count, RANKS)), np.zeros((count, RANKS, players))
    luck = np.empty((count, players))
    state = tables.packed_rules, tables.public, tables.hidden, tables.hands, tables.score_cards
    scratch = new_odds(tables.rules), successor_buffers(RANKS)
    play_and_estimate(*state, index, actions, reward_kind, *scratch, chances, values, luck, *result)
    # BLAS rounds this sum in its own way, which saved runs need to resume to the same bytes.
    luck -= np.matmul(chances[:, None], values)[:, 0]
    return luck
