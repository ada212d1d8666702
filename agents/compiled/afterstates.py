"""What the champion's value network is told about a position.

It rates positions in which nobody holds a card, from the mover's seat. The top discard may be
DOWN: a card that was replaced blind, and is yet to be turned up. A grid is described by the
types of its columns and by its loose cards, those that are face up and have not cancelled. So the
order of columns and of rows cannot matter.
"""

from typing import NamedTuple

from golf_agents.compiled.layers import Layers
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.lanes import count_bits
from golf_env.kernel.moves import left_of, top_discard
from golf_env.kernel.odds import (
    ANY,
    MIXED,
    SYMBOLS,
    best_placement,
    drawable,
    expected_column,
    symbol,
    weigh,
    with_card,
)
from golf_env.kernel.state import (
    COLUMNS,
    DRAW,
    FLIP,
    MAX_SLOTS,
    NO_CARD,
    RANKS,
    Array,
    Index,
    Struct,
    widen,
)

# A seat's inputs: three amounts, then one for each number of face-down cards, each kind of loose
# card, each loose card that the top discard matches, and each type of column.
OUTS = 4  # levels of how much of a rank may still be drawn
FACE_DOWN_INPUTS = 3
LOOSE_INPUTS = FACE_DOWN_INPUTS + MAX_SLOTS + 1
MATCH_INPUTS = LOOSE_INPUTS + RANKS * 2 * OUTS * 2
COLUMN_INPUTS = MATCH_INPUTS + RANKS * 2
# The table's inputs: five amounts, then one for each top discard in each of three stages.
TOP_INPUTS = 5
TABLE_INPUTS = TOP_INPUTS + 3 * SYMBOLS
LOW_CARD = 1  # points


class Workspace(NamedTuple):
    """A network, and one thread's scratch space to describe positions in."""

    layers: Layers
    column_types: Array  # a number for each unordered set of up to three symbols
    seat_inputs: int  # how many inputs each seat has
    scores: Array  # each grid's expected score as it lies, from the mover on
    odds: Array


def most_features(players: int, slots: int) -> int:
    """Return how many inputs can be other than 0 at once."""
    return players * (FACE_DOWN_INPUTS + 1 + COLUMNS + 2 * slots) + TOP_INPUTS + 1


@inlined
def summarise_column(rows: int, grid: Array, column: int, odds: Struct) -> tuple[float, int, int]:
    """Sum up a whole column, as `golf_env.kernel.odds` does."""
    summary = with_card(odds, (0.0, 0, ANY), grid[column])
    for row in range(1, rows):
        summary = with_card(odds, summary, grid[row * COLUMNS + column])
    return summary


@inlined
def column_type(rules: Struct, types: Array, grid: Array, column: int) -> int:
    """Return a number that columns share if they hold the same cards."""
    third = symbol(grid[column + 2 * COLUMNS]) if rules.rows == 3 else MIXED
    return widen(types[symbol(grid[column]), symbol(grid[column + COLUMNS]), third])


@inlined
def _tell(layers: Layers, count: int, number: int, amount: float) -> int:
    layers.inputs[Index(count)], layers.levels[0, Index(number)] = number, amount
    return count + 1


@inlined
def _loose_ranks(rules: Struct, grid: Array, column: int) -> int:
    """Return a bit for each symbol in a column, unless they are all the same."""
    symbols = 0
    for row in range(rules.rows):
        symbols |= 1 << symbol(grid[row * COLUMNS + column])
    return symbols if symbols & (symbols - 1) else 0


@inlined
def _describe_seat(
    rules: Struct,
    public: Struct,
    seat: int,
    place: int,
    per_card: float,
    work: Workspace,
    count: int,
) -> int:
    layers, odds, grid = work.layers, work.odds[0], public.grids[seat]
    first, top = place * work.seat_inputs, top_discard(public)
    wanted_next = 0
    for column in range(COLUMNS):
        wanted_next |= _loose_ranks(rules, public.grids[left_of(rules, seat)], column)
    score = open_outs = shown_outs = 0.0
    for column in range(COLUMNS):
        summary = summarise_column(rules.rows, grid, column, odds)
        points, (_, downs, shared) = expected_column(odds, summary), summary
        score += points
        kind = column_type(rules, work.column_types, grid, column)
        count = _tell(layers, count, first + COLUMN_INPUTS + kind, 1.0)
        for row in range(rules.rows if _loose_ranks(rules, grid, column) else 0):
            rank = grid[row * COLUMNS + column]
            if rank >= 0:
                copies = drawable(public, rank)
                open_outs += copies * points * (downs > 0)
                shown_outs += copies * points * (downs == 0)
                card = rank * 2 + (shared != MIXED)
                outs = min(copies * OUTS // rules.copies[rank], OUTS - 1)
                kind = (card * OUTS + outs) * 2 + (wanted_next >> rank & 1)
                count = _tell(layers, count, first + LOOSE_INPUTS + kind, 1.0)
                if rank == top:
                    count = _tell(layers, count, first + MATCH_INPUTS + card, 1.0)
    work.scores[place] = score
    count = _tell(layers, count, first, score * 0.1 - 1.5)
    count = _tell(layers, count, first + 1, open_outs * per_card)
    count = _tell(layers, count, first + 2, shown_outs * per_card)
    return _tell(layers, count, first + FACE_DOWN_INPUTS + count_bits(public.face_down[seat]), 1.0)


@compiled
def describe(rules: Struct, public: Struct, work: Workspace) -> int:
    """Fill in the workspace's inputs and scores, and return the number of inputs."""
    layers, odds, count, seat = work.layers, work.odds[0], 0, widen(public.to_move)
    weigh(rules, public, NO_CARD, odds)
    # The chance that one given card is the next from the stock.
    per_card = 1.0 / max(public.stock_size if public.reshuffled else odds.total, 1.0)
    for place in range(rules.players):
        count = _describe_seat(rules, public, seat, place, per_card, work, count)
        seat = left_of(rules, seat)

    top, gain = top_discard(public), 0.0
    if top >= 0:
        _, gain = best_placement(rules, public, top, odds)
    stock_points = low_cards = 0
    for rank in range(rules.ranks):
        stock_points += drawable(public, rank) * rules.points[rank]
        low_cards += drawable(public, rank) * (rules.points[rank] <= LOW_CARD)
    first = rules.players * work.seat_inputs
    count = _tell(layers, count, first, max(gain, 0.0) * 0.2)
    count = _tell(layers, count, first + 1, (stock_points * per_card - 5.5) * 0.5)
    count = _tell(layers, count, first + 2, low_cards * per_card * 4.0 - 1.0)
    count = _tell(layers, count, first + 3, (odds.points[ANY] - 5.5) * 0.25)
    count = _tell(layers, count, first + 4, public.stock_size / rules.deck_size)
    stage = 0 if public.phase == DRAW else 1 if public.phase == FLIP else 2
    return _tell(layers, count, first + TOP_INPUTS + stage * SYMBOLS + symbol(top), 1.0)


@entry
def describe_many(
    rules: Array, positions: Array, work: Workspace, inputs: Array, amounts: Array, scores: Array
) -> None:
    """Write each position's features over rows of zeros, and its expected scores."""
    for row in range(positions.size):
        for k in range(describe(rules[0], positions[row], work)):
            inputs[row, k] = number = work.layers.inputs[k]
            amounts[row, k] = work.layers.levels[0, number]
        for place in range(work.scores.size):
            scores[row, place] = work.scores[place]
