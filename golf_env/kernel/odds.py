"""What a column is expected to score, when its face-down cards are drawn from the unseen ones.

A column is summed up as `(points, downs, rank)`: the expected points of its cards if nothing
cancelled, how many are face down, and the rank that its face-up cards share. Lookups in a small
table of odds then replace branches, which random cards would make the processor mispredict.
Given lanes for a slot or a card, the functions on columns work out a lane for each.
"""

from typing import Any, TypeAlias

import numpy as np

from golf_env.kernel.deck import uses_up
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.lanes import Lanes, add_up, counting, load, pick, store, where
from golf_env.kernel.moves import open_slots
from golf_env.kernel.scoring import matched_score
from golf_env.kernel.state import COLUMNS, MAX_CARDS, MAX_SLOTS, RANKS, Array, Struct

Column: TypeAlias = tuple[Any, Any, Any]

# Two symbols follow the ranks. They are the low four bits of NO_CARD and DOWN.
MIXED = 14  # the face-up cards differ, so the column cannot cancel as it lies
ANY = 15  # no card is face up
SYMBOLS = 16

ODDS = np.dtype(
    [
        ("unseen", "f8", (SYMBOLS,)),
        ("points", "f8", (SYMBOLS,)),  # for ANY, the mean of the unseen cards
        ("saved", "f8", (4, SYMBOLS)),  # expected points that cancel, by `downs` and `rank`
        ("printed", "f8", (SYMBOLS,)),  # `points`, with nothing for ANY
        ("gains", "f8", (SYMBOLS,)),  # by slot, see `weigh_placings`
        ("total", "i8"),
        ("used", "i8"),  # see `uses_up`
        ("padding", "i8", (6,)),  # to a whole number of cache lines
    ],
    align=True,
)

ONE_IN = 1.0 / np.arange(MAX_CARDS + 1).clip(1)  # A lookup is quicker than a division.
_ONE_OF = np.eye(SYMBOLS)  # by symbol, the counts of that one card
SLOT_LANES = 8  # how many slots are worked on at once

# Expectations closer than this are equal but for rounding, and the lower action wins.
TIE = 1e-9


def blank_odds(rules: Struct) -> Array:
    """Return a table of odds with the entries that the rules alone decide."""
    odds = np.zeros(1, ODDS)
    odds["printed"][0, :RANKS], odds["used"] = rules.points, uses_up(rules)
    for rank in range(RANKS):
        odds["saved"][0, 0, rank] = rules.points[rank] * rules.rows - matched_score(rules, rank)
    return odds


@inlined
def symbol(card: Any) -> Any:
    """Return a card's place in the tables: its rank, ANY if it is DOWN, MIXED for NO_CARD."""
    return card & (SYMBOLS - 1)


@inlined
def weigh_unseen(rows: int, public: Struct, seen: int, odds: Struct) -> None:
    """Work out the odds for a seat that has also `seen` this card."""
    # Rows are written whole, or reading them whole would stall. The two last lanes count no cards.
    ranks, used = counting(SYMBOLS), odds.used
    unseen, in_hand = (
        load(public.unseen, 0, SYMBOLS),
        load(_ONE_OF, symbol(seen) * SYMBOLS, SYMBOLS),
    )
    counts = where(ranks < RANKS, unseen - in_hand, 0.0)
    odds.total = total = add_up(unseen + 0, RANKS) - (seen >= 0)  # Adding 0 widens the bytes.
    first, second = pick(ONE_IN, total), pick(ONE_IN, max(total - used, 0))
    store(odds.unseen, 0, counts, SYMBOLS)
    saved = load(odds.saved, 0, SYMBOLS) * counts * first
    store(odds.saved, SYMBOLS, saved, SYMBOLS)
    saved = saved * (counts - 1.0 * used)
    if rows == 3:
        store(odds.saved, 2 * SYMBOLS, saved * second, SYMBOLS)
        saved = saved * ((counts - 2.0 * used) * pick(ONE_IN, max(total - 2 * used, 0)))
    printed = load(odds.printed, 0, SYMBOLS)
    mean = add_up(printed * rows * counts * first, RANKS) * (1 / rows)
    store(odds.points, 0, where(ranks == ANY, mean, printed), SYMBOLS)
    blind = add_up(saved, RANKS) * second
    store(odds.saved, rows * SYMBOLS, where(ranks == ANY, blind, 0.0), SYMBOLS)


@inlined
def one_card(odds: Struct, card: Any) -> Column:
    """Sum up a single card, face up or DOWN, as part of a column."""
    card = symbol(card)
    return pick(odds.points, card), 0 + (card == ANY), card


@inlined
def joined(part: Column, other: Column) -> Column:
    """Sum up two parts of a column."""
    (points, downs, rank), (more_points, more_downs, card) = part, other
    shared = where(rank == ANY, card, where((card == ANY) | (card == rank), rank, MIXED))
    return points + more_points, downs + more_downs, shared


@inlined
def with_card(odds: Struct, column: Column, card: Any) -> Column:
    """Add a card to part of a column."""
    return joined(column, one_card(odds, card))


@inlined
def under(rows: int, slot: Any) -> Any:
    """Return the next slot in the same column. After the last row comes the first."""
    return where(slot < (rows - 1) * COLUMNS, slot + COLUMNS, slot - (rows - 1) * COLUMNS)


@inlined
def partners(odds: Struct, rows: int, grid: Any, slot: Any) -> Column:
    """Sum up the other cards in a slot's column."""
    slot = under(rows, slot)
    others = one_card(odds, pick(grid, slot))
    if rows == 3:
        return with_card(odds, others, pick(grid, under(rows, slot)))
    return others


@inlined
def whole_column(odds: Struct, rows: int, grid: Any, slot: Any) -> Column:
    """Sum up the column that a slot is in."""
    top = slot % COLUMNS
    return with_card(odds, partners(odds, rows, grid, top), pick(grid, top))


@inlined
def expected_column(odds: Struct, column: Column) -> Any:
    """Return the expected score of a whole column."""
    points, downs, rank = column
    return points - pick(odds.saved, downs * SYMBOLS + rank)


@inlined
def expected_with(odds: Struct, others: Column, card: Any) -> Any:
    """Return the expected score of a column that this card completes."""
    return expected_column(odds, with_card(odds, others, card))


@inlined
def expected_with_rank(odds: Struct, others: Column, rank: int) -> Any:
    """Do as `expected_with` for one face-up card, whose odds all lanes share."""
    points, downs, shared = others
    saved = where(downs == 0, pick(odds.saved, rank), pick(odds.saved, SYMBOLS + rank))
    saved = where(downs == 2, pick(odds.saved, 2 * SYMBOLS + rank), saved)
    can_cancel = (shared == rank) | (shared == ANY)
    return points + pick(odds.points, rank) - where(can_cancel, saved, 0.0)


@compiled
def weigh(rules: Struct, public: Struct, seen: int, odds: Struct) -> None:
    """Work out the odds for a seat that has also `seen` this card."""
    if rules.rows == 2:
        weigh_unseen(2, public, seen, odds)
    else:
        weigh_unseen(3, public, seen, odds)


@inlined
def slots_from(rows: int, first: int) -> Lanes:
    """Return the numbers of as many slots as there are lanes. The last slot fills any left over."""
    slots = counting(SLOT_LANES) + first
    return where(slots < rows * COLUMNS, slots, rows * COLUMNS - 1)


@compiled
def weigh_placings(rules: Struct, public: Struct, card: int, odds: Struct) -> None:
    """Write to `odds.gains` how far a card in each slot would lower the mover's expected score."""
    grid = load(public.grids[public.to_move], 0, MAX_SLOTS)
    if rules.rows == 2:
        _write_gains(2, 0, grid, card, odds)
    else:
        _write_gains(3, 0, grid, card, odds)
        _write_gains(3, SLOT_LANES, grid, card, odds)


@compiled
def best_placement(rules: Struct, public: Struct, card: int, odds: Struct) -> tuple[int, float]:
    """Return the slot where a card lowers the mover's expected score most, and by how much."""
    weigh_placings(rules, public, card, odds)
    allowed, best_slot, best_gain = open_slots(rules, public, public.to_move), 0, -1e9
    for slot in range(rules.slots):
        gain = pick(odds.gains, slot)
        better = (allowed >> slot & 1 == 1) & (gain > best_gain + TIE)
        best_slot, best_gain = where(better, slot, best_slot), where(better, gain, best_gain)
    return best_slot, best_gain


@inlined
def _write_gains(rows: int, first: int, grid: Lanes, card: int, odds: Struct) -> None:
    slots = slots_from(rows, first)
    others = partners(odds, rows, grid, slots)
    gains = expected_with(odds, others, pick(grid, slots)) - expected_with(odds, others, card)
    store(odds.gains, first, gains, SLOT_LANES)
