"""The value of a position in which nobody holds a card: the network's, or exact if it is OVER.

A value is a row of numbers, each an expectation, so chance averages rows. By seat, `SCORE` is
the round's score less the table's mean, and `WIN` the chance to win the game. `SQUARE` is the
mean square of the gap between two seats' scores, from which the variance follows.
"""

import math
from typing import NamedTuple

from golf_agents.compiled.afterstates import Workspace, describe, summarise_column
from golf_agents.compiled.endgame import final_win_chances
from golf_agents.compiled.layers import BATCH, run_layers
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.moves import left_of
from golf_env.kernel.odds import ANY, expected_column, weigh
from golf_env.kernel.state import COLUMNS, MAX_PLAYERS, NO_CARD, OVER, Array, Struct, widen

SCORE, WIN, SQUARE, VALUE_SIZE = 0, MAX_PLAYERS, 2 * MAX_PLAYERS, 2 * MAX_PLAYERS + 1
POINTS_PER_OUTPUT = 4.0
USUAL_VARIANCE = 64.0
LOGISTIC_PER_NORMAL = 1.702  # makes the logistic curve fit the normal distribution function


class Aims(NamedTuple):
    """What a search wants to know, and what it plays for."""

    scores_only: bool  # `WIN` and `SQUARE` are left at 0
    points_per_win: float  # what the whole game is worth in points of margin; 0 ignores it
    round_variance: float  # of the gap between two seats, in a round that has not begun


@inlined
def clear(value: Array) -> None:
    """Set a value to 0."""
    for n in range(VALUE_SIZE):
        value[n] = 0


@compiled
def evaluate_leaves(
    rules: Struct, positions: Array, aims: Aims, work: Workspace, out: Array
) -> None:
    """Write the value of each position, without searching."""
    waiting = 0
    for row in range(positions.size):
        clear(out[row])
        if positions[row].phase == OVER:
            _evaluate_end(
                rules, positions[row], aims, work.odds[BATCH], work.distributions, out[row]
            )
        else:
            weigh(rules, positions[row], NO_CARD, work.odds[waiting])
            work.rows[waiting] = row
            waiting += 1
        if waiting == BATCH or row + 1 == positions.size:
            _ask_network(rules, positions, waiting, aims, work, out)
            waiting = 0


@inlined
def _ask_network(
    rules: Struct, positions: Array, count: int, aims: Aims, work: Workspace, out: Array
) -> None:
    for n in range(count):
        work.layers.counts[n] = describe(rules, positions[work.rows[n]], work, n, False)
    run_layers(work.layers, count)
    for n in range(count):
        public, value, outputs = positions[work.rows[n]], out[work.rows[n]], work.layers.neurons[n]
        seat = widen(public.to_move)
        for place in range(rules.players):
            value[SCORE + seat] = work.scores[n, place] + outputs[place] * POINTS_PER_OUTPUT
            seat = left_of(rules, seat)
        _centre_scores(rules, value)
        if not aims.scores_only:
            variance = USUAL_VARIANCE * math.exp(min(outputs[rules.players], 10.0))
            _write_square(rules, variance, value)
            _spread_win(rules, public, aims, variance, value)


@compiled
def _evaluate_end(
    rules: Struct, public: Struct, aims: Aims, odds: Struct, distributions: Array, out: Array
) -> None:
    variance = _score_as_it_lies(rules, public, odds, out)
    _centre_scores(rules, out)
    if aims.scores_only:
        return
    _write_square(rules, variance, out)
    if public.round + 1 == rules.rounds and aims.points_per_win:
        final_win_chances(rules, public, odds, distributions, out[WIN:])
    else:
        _spread_win(rules, public, aims, variance, out)


@inlined
def _score_as_it_lies(rules: Struct, public: Struct, odds: Struct, out: Array) -> float:
    """Write the exact expected scores of a finished round. Return about their gap's variance."""
    weigh(rules, public, NO_CARD, odds)
    spread = -(odds.points[ANY] ** 2)
    for rank in range(rules.num_ranks):
        spread += odds.unseen[rank] * odds.points[rank] ** 2 / max(odds.total, 1.0)
    variance = 0.0
    for seat in range(rules.players):
        for column in range(COLUMNS):
            summary = summarise_column(rules.rows, public.grids[seat], column, odds)
            points, downs, rank = summary
            expected = expected_column(odds, summary)
            out[SCORE + seat] += expected
            cancelled = odds.saved[downs, rank] * rules.rows * odds.points[rank]
            variance += max(points**2 + downs * spread - cancelled - expected**2, 0.0)
    return float(2 * variance / rules.players)


@inlined
def _centre_scores(rules: Struct, out: Array) -> None:
    mean = 0.0
    for seat in range(rules.players):
        mean += out[SCORE + seat] / rules.players
    for seat in range(rules.players):
        out[SCORE + seat] -= mean


@inlined
def _write_square(rules: Struct, variance: float, out: Array) -> None:
    out[SQUARE] = variance
    for seat in range(rules.players):
        out[SQUARE] += out[SCORE + seat] ** 2 * 2 / (rules.players - 1)


@compiled
def _spread_win(rules: Struct, public: Struct, aims: Aims, variance: float, out: Array) -> None:
    """Spread the win by the expected final totals, as if all played equally well from here."""
    variance += (rules.rounds - public.round - 1) * aims.round_variance
    slope, lowest, total = LOGISTIC_PER_NORMAL / math.sqrt(variance + 0.01), math.inf, 0.0
    for seat in range(rules.players):
        lowest = min(lowest, public.totals[seat] + out[SCORE + seat])
    for seat in range(rules.players):
        out[WIN + seat] = math.exp(slope * (lowest - public.totals[seat] - out[SCORE + seat]))
        total += out[WIN + seat]
    for seat in range(rules.players):
        out[WIN + seat] /= total
