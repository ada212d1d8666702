"""What the champion's value network is told about a position.

It rates positions in which nobody holds a card, from the mover's seat. The top discard may be
DOWN: a card that was replaced blind, and is yet to be turned up. A grid is described by the
types of its columns and by its loose cards, those that are face up and have not cancelled. So the
order of columns and of rows cannot matter.
"""

from typing import NamedTuple, TypeAlias

from golf_agents.compiled.layers import Layers
from golf_env.kernel.deck import drawable
from golf_env.kernel.jit import entry, inlined
from golf_env.kernel.lanes import add_up, load, pick, where
from golf_env.kernel.moves import count_bits, left_of, top_discard
from golf_env.kernel.odds import (
    ANY,
    MIXED,
    ONE_IN,
    SYMBOLS,
    best_placement,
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

Features: TypeAlias = tuple[Array, Array, bool]  # inputs, amounts, and whether to list zeros


class Workspace(NamedTuple):
    """A network, and one thread's scratch space to describe positions in."""

    layers: Layers
    column_types: Array  # a number for each unordered set of up to three symbols
    seat_inputs: int  # how many inputs each seat has
    rows: Array  # for each position of a batch: its number,
    scores: Array  # each grid's expected score as it lies, from the mover on,
    odds: Array  # and its odds; one more is to spare
    distributions: Array  # for `final_win_chances`


def most_features(players: int, slots: int) -> int:
    """Return how many inputs can be other than 0 at once."""
    return players * (FACE_DOWN_INPUTS + 1 + COLUMNS + 2 * slots) + TOP_INPUTS + 1


@inlined
def summarise_column(rows: int, grid: Array, column: int, odds: Struct) -> tuple[float, int, int]:
    """Sum up a whole column, as `golf_env.kernel.odds` does."""
    summary = with_card(odds, (0.0, 0, ANY), _card(grid, 0, column))
    for row in range(1, rows):
        summary = with_card(odds, summary, _card(grid, row, column))
    return summary


@inlined
def column_type(rows: int, types: Array, grid: Array, column: int) -> int:
    """Return a number that columns share if they hold the same cards."""
    first, second = _card(grid, 0, column), _card(grid, 1, column)
    third = _card(grid, 2, column) if rows == 3 else MIXED
    return widen(pick(types, (first * SYMBOLS + second) * SYMBOLS + third))


@inlined
def _card(grid: Array, row: int, column: int) -> int:
    return widen(symbol(pick(grid, row * COLUMNS + column)))


@inlined
def _tell(features: Features, count: int, number: int, amount: float) -> int:
    inputs, amounts, zeros_too = features
    inputs[Index(count)], amounts[Index(count)] = number, amount
    return count + ((amount != 0) | zeros_too)


@inlined
def _loose_ranks(rows: int, grid: Array, column: int) -> int:
    """Return a bit for each symbol in a column, unless they are all the same."""
    symbols = 0
    for row in range(rows):
        symbols |= 1 << _card(grid, row, column)
    return symbols if symbols & (symbols - 1) else 0


@inlined
def _outs_level(copies: int, out_of: int) -> int:
    """Return `min(copies * OUTS // out_of, OUTS - 1)`, without the slow division."""
    level = 0
    for step in range(1, OUTS):
        level += copies * OUTS >= step * out_of
    return level


@inlined
def _describe_seat(
    rules: Struct,
    rows: int,
    public: Struct,
    seat: int,
    first: int,
    per_card: float,
    types: Array,
    odds: Struct,
    features: Features,
    count: int,
) -> tuple[int, float]:
    """Add a seat's features, numbered from `first`. Return the count and its expected score."""
    grid, top, wanted_next = public.grids[Index(seat)], top_discard(public), 0
    for column in range(COLUMNS):
        wanted_next |= _loose_ranks(rows, public.grids[Index(left_of(rules, seat))], column)
    score = open_outs = shown_outs = 0.0
    for column in range(COLUMNS):
        summary = summarise_column(rows, grid, column, odds)
        points, (_, downs, shared) = expected_column(odds, summary), summary
        score += points
        kind = column_type(rows, types, grid, column)
        count = _tell(features, count, first + COLUMN_INPUTS + kind, 1.0)
        if not _loose_ranks(rows, grid, column):
            continue
        for row in range(rows):
            rank = _card(grid, row, column)
            if rank != ANY:
                copies = drawable(public, rank)
                if downs:
                    open_outs += copies * points
                else:
                    shown_outs += copies * points
                card, outs = rank * 2 + (shared != MIXED), _outs_level(copies, rules.copies[rank])
                kind = (card * OUTS + outs) * 2 + (wanted_next >> rank & 1)
                count = _tell(features, count, first + LOOSE_INPUTS + kind, 1.0)
                if rank == top:
                    count = _tell(features, count, first + MATCH_INPUTS + card, 1.0)
    count = _tell(features, count, first, score * 0.1 - 1.5)
    count = _tell(features, count, first + 1, open_outs * per_card)
    count = _tell(features, count, first + 2, shown_outs * per_card)
    face_down = FACE_DOWN_INPUTS + count_bits(public.face_down[Index(seat)])
    return _tell(features, count, first + face_down, 1.0), score


@inlined
def _describe_table(
    rules: Struct,
    public: Struct,
    first: int,
    per_card: float,
    odds: Struct,
    features: Features,
    count: int,
) -> int:
    top, gain = top_discard(public), 0.0
    if top >= 0:
        _, gain = best_placement(rules, public, top, odds)
    stock = load(public.recycled if public.reshuffled else public.unseen, 0, RANKS)
    points = load(rules.points, 0, RANKS)
    stock_points = add_up(stock * points, RANKS)
    low_cards = add_up(where(points < LOW_CARD + 1, stock, 0), RANKS)
    count = _tell(features, count, first, max(gain, 0.0) * 0.2)
    count = _tell(features, count, first + 1, (stock_points * per_card - 5.5) * 0.5)
    count = _tell(features, count, first + 2, low_cards * per_card * 4.0 - 1.0)
    count = _tell(features, count, first + 3, (odds.points[ANY] - 5.5) * 0.25)
    count = _tell(features, count, first + 4, public.stock_size / rules.deck_size)
    stage = 0 if public.phase == DRAW else 1 if public.phase == FLIP else 2
    return _tell(features, count, first + TOP_INPUTS + stage * SYMBOLS + symbol(top), 1.0)


@inlined
def describe(rules: Struct, public: Struct, work: Workspace, n: int, zeros_too: bool) -> int:
    """Fill in the inputs and scores of the batch's `n`th position, whose odds are worked out.

    Return the number of inputs.
    """
    features, odds = (work.layers.inputs[n], work.layers.amounts[n], zeros_too), work.odds[n]
    count, seat = 0, widen(public.to_move)
    # The chance that one given card is the next from the stock.
    stock = load(public.recycled if public.reshuffled else public.unseen, 0, RANKS)
    per_card = pick(ONE_IN, add_up(stock + 0, RANKS))
    for place in range(rules.players):
        told = public, seat, place * work.seat_inputs, per_card, work.column_types, odds, features
        if rules.rows == 2:
            count, work.scores[n, place] = _describe_seat(rules, 2, *told, count)
        else:
            count, work.scores[n, place] = _describe_seat(rules, 3, *told, count)
        seat = left_of(rules, seat)
    first = rules.players * work.seat_inputs
    return _describe_table(rules, public, first, per_card, odds, features, count)


@entry
def describe_many(
    rules: Array, positions: Array, work: Workspace, inputs: Array, amounts: Array, scores: Array
) -> None:
    """Fill in each position's features, whose rows start at 0, and its expected scores."""
    for row in range(positions.size):
        weigh(rules[0], positions[row], NO_CARD, work.odds[0])
        for k in range(describe(rules[0], positions[row], work, 0, True)):
            inputs[row, k], amounts[row, k] = work.layers.inputs[0, k], work.layers.amounts[0, k]
        for place in range(rules[0].players):
            scores[row, place] = work.scores[0, place]
