"""What a column is expected to score, when its face-down cards are drawn from the unseen ones.

A column is summed up as `(points, downs, rank)`: the expected points of its cards if nothing
cancelled, how many are face down, and the rank that its face-up cards share. Lookups in a small
table of odds then replace branches, which random cards would make the processor mispredict.
"""

from typing import TypeAlias

import numpy as np

from golf_env.kernel.jit import inlined
from golf_env.kernel.scoring import matched_score
from golf_env.kernel.state import COLUMNS, HOLD_STOCK, NO_CARD, RANKS, Array, Struct, widen

Column: TypeAlias = tuple[float, int, int]

# Two symbols follow the ranks. They are the low four bits of NO_CARD and DOWN.
MIXED = 14  # the face-up cards differ, so the column cannot cancel as it lies
ANY = 15  # no card is face up
SYMBOLS = 16

ODDS = np.dtype(
    [
        ("unseen", "f8", (SYMBOLS,)),
        ("points", "f8", (SYMBOLS,)),  # for ANY, the mean of the unseen cards
        ("saved", "f8", (4, SYMBOLS)),  # expected points that cancel, by `downs` and `rank`
        ("total", "f8"),
    ],
    align=True,
)

# SHARED[a, b] is the rank that two groups of cards have in common.
SHARED = np.full((SYMBOLS, SYMBOLS), MIXED, np.uint8)
SHARED[ANY, :] = SHARED[:, ANY] = np.arange(SYMBOLS)
np.fill_diagonal(SHARED, np.arange(SYMBOLS))


def blank_odds(rules: Struct) -> Array:
    """Return a table of odds with the entries that the rules alone decide."""
    odds = np.zeros(1, ODDS)
    odds["points"][0, :RANKS] = rules.points
    for rank in range(RANKS):
        odds["saved"][0, 0, rank] = rules.points[rank] * rules.rows - matched_score(rules, rank)
    return odds


@inlined
def symbol(card: int) -> int:
    """Return a card's place in the tables: its rank, ANY if it is DOWN, MIXED for NO_CARD."""
    return card & (SYMBOLS - 1)


@inlined
def drawable(public: Struct, rank: int) -> int:
    """Return how many cards of this rank the next stock card could be."""
    return widen(public.recycled[rank] if public.reshuffled else public.unseen[rank])


@inlined
def privately_seen(public: Struct, held: int) -> int:
    """Return the unseen card that a seat knows by holding it, or a negative number."""
    return held if public.phase == HOLD_STOCK and not public.reshuffled else NO_CARD


@inlined
def weigh_unseen(rows: int, public: Struct, seen: int, odds: Struct) -> None:
    """Work out the odds for a seat that has also `seen` this card. Draws have no replacement."""
    total = 0
    for rank in range(RANKS):
        total += public.unseen[rank]
        odds.unseen[rank] = public.unseen[rank]
    odds.unseen[symbol(seen)] -= seen >= 0
    odds.total = total - (seen >= 0)
    first = 1.0 / max(odds.total, 1.0)
    second = 1.0 / max(odds.total - 1.0, 1.0)
    third = 1.0 / max(odds.total - 2.0, 1.0)
    single = blind = 0.0
    for rank in range(RANKS):
        count = odds.unseen[rank]
        odds.saved[1, rank] = saved = odds.saved[0, rank] * count * first
        single += odds.points[rank] * rows * count * first
        saved *= count - 1.0
        if rows == 3:
            odds.saved[2, rank] = saved * second
            saved *= (count - 2.0) * third
        blind += saved
    odds.points[ANY] = single * (1 / rows)
    odds.saved[rows, ANY] = blind * second


@inlined
def with_card(odds: Struct, column: Column, card: int) -> Column:
    """Add a card, face up or DOWN, to part of a column."""
    points, downs, rank = column
    card = symbol(card)
    return points + odds.points[card], downs + (card == ANY), symbol(SHARED[symbol(rank), card])


@inlined
def partners(odds: Struct, rows: int, grid: Array, row: int, column: int) -> Column:
    """Sum up the other cards in a slot's column."""
    card = symbol(grid[(row + 1) % rows * COLUMNS + column])
    others = (odds.points[card], 0 + (card == ANY), card)
    if rows == 3:
        return with_card(odds, others, grid[(row + 2) % rows * COLUMNS + column])
    return others


@inlined
def expected_column(odds: Struct, column: Column) -> float:
    """Return the expected score of a whole column."""
    points, downs, rank = column
    expected: float = points - odds.saved[downs, rank]
    return expected


@inlined
def expected_with(odds: Struct, others: Column, card: int) -> float:
    """Return the expected score of a column that this card completes."""
    return expected_column(odds, with_card(odds, others, card))
