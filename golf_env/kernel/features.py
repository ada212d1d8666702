"""Writes one seat's observation, from the public state and the card that the seat holds.

`at` has the offset of each block. `golf_env.core.observation` says what the blocks mean.
"""

import numpy as np

from golf_env.kernel.jit import inlined
from golf_env.kernel.moves import count_bits, left_of
from golf_env.kernel.odds import (
    MIXED,
    expected_column,
    expected_with,
    partners,
    privately_seen,
    symbol,
    weigh_unseen,
    with_card,
)
from golf_env.kernel.state import COLUMNS, DOWN, HOLD_STOCK, NO_CARD, OVER, Array, Struct

PER_POINT = 0.1
PER_TOTAL = 0.01
ROUNDS_AT_HALF = 8

# Unsigned, an index needs no test for counting from the end, and nearby ones share an address.
Index = np.uint64


@inlined
def write_observation(
    rules: Struct, at: Struct, public: Struct, seat: int, held: int, odds: Struct, out: Array
) -> None:
    """Fill `out`. `held` is the mover's card as this seat knows it."""
    for position in range(out.size):
        out[position] = 0
    top = public.pile[public.pile_size - 1] if public.pile_size else NO_CARD
    # With the number of rows a constant, the compiler unrolls the loops over a grid.
    if rules.rows == 2:
        _write_players(rules, 2, at, public, seat, held, top, odds, out)
    else:
        _write_players(rules, 3, at, public, seat, held, top, odds, out)
    _write_piles(rules, at, public, held, top, odds, out)
    _write_progress(rules, at, public, out)


@inlined
def _put(out: Array, start: int, offset: int, value: float) -> None:
    out[Index(start) + Index(offset)] = value


@inlined
def _write_piles(
    rules: Struct, at: Struct, public: Struct, held: int, top: int, odds: Struct, out: Array
) -> None:
    _put(out, at.held, min(symbol(held), rules.ranks), held != NO_CARD)
    _put(out, at.top_discard, max(top, 0), top != NO_CARD)
    _put(out, at.stock_size, 0, public.stock_size / rules.deck_size)
    per_copy = 1.0 / rules.copies[0]
    per_unseen = (public.stock_size > 0) / max(odds.total, 1.0)
    unseen, stock_odds = at.unseen, at.stock_odds
    for rank in range(rules.ranks):
        count = odds.unseen[rank]
        _put(out, unseen, rank, count * per_copy)
        _put(out, stock_odds, rank, count * per_unseen)
    if public.reshuffled and public.stock_size > 0:
        drawn = held if public.phase == HOLD_STOCK else NO_CARD
        pool = public.stock_size + (drawn == DOWN)
        for rank in range(rules.ranks):
            _put(out, stock_odds, rank, (public.recycled[rank] - (rank == drawn)) / pool)


@inlined
def _write_progress(rules: Struct, at: Struct, public: Struct, out: Array) -> None:
    _put(out, at.phase, public.phase, 1.0)
    rounds_left = max(rules.rounds - public.round - 1, 0)
    _put(out, at.rounds_left, 0, rounds_left / (rounds_left + ROUNDS_AT_HALF))
    turns_left = (rules.max_turns * rules.players - public.turns) * (public.phase != OVER)
    _put(out, at.turns_left, 0, rules.players / (rules.players + turns_left))


@inlined
def _write_players(
    rules: Struct,
    rows: int,
    at: Struct,
    public: Struct,
    seat: int,
    held: int,
    top: int,
    odds: Struct,
    out: Array,
) -> None:
    slots, ranks = rows * COLUMNS, rules.ranks
    weigh_unseen(rows, public, privately_seen(public, held), odds)
    for place in range(rules.players):
        grid, one_hot = public.grids[Index(seat)], at.grids + place * slots * (ranks + 1)
        for slot in range(slots):
            _put(out, one_hot + slot * (ranks + 1), min(symbol(grid[slot]), ranks), 1.0)
        _put(out, at.to_move, place, seat == public.to_move)
        _put(out, at.dealer, place, seat == public.dealer)
        _put(out, at.totals, place, public.totals[Index(seat)] * PER_TOTAL)
        if at.has_relations:
            expected = _write_slots(rules, rows, at, grid, place * slots, held, top, odds, out)
            _put(out, at.expected_score, place, expected * PER_POINT)
            _put(out, at.face_down, place, count_bits(public.face_down[Index(seat)]) * (1 / slots))
        seat = left_of(rules, seat)


@inlined
def _write_slots(
    rules: Struct,
    rows: int,
    at: Struct,
    grid: Array,
    first: int,
    held: int,
    top: int,
    odds: Struct,
    out: Array,
) -> float:
    """Write how each slot of a grid relates to the cards in play. Return its expected score."""
    values, pairs, outs = at.slot_value + first, at.slot_paired + first, at.slot_outs + first
    held_matches, held_gains = at.held_matches + first, at.held_gain + first
    top_matches, top_gains = at.top_matches + first, at.top_gain + first
    per_copy, score = 1.0 / rules.copies[0], 0.0
    for column in range(COLUMNS):
        whole = with_card(odds, partners(odds, rows, grid, 0, column), grid[column])
        now = expected_column(odds, whole)
        paired = (whole[1] == 0) & (whole[2] != MIXED)
        score += now
        for row in range(rows):
            slot, others = row * COLUMNS + column, partners(odds, rows, grid, row, column)
            card = symbol(grid[slot])
            _put(out, values, slot, odds.points[card] * PER_POINT)
            if paired:
                _put(out, pairs, slot, 1.0)
            else:
                _put(out, outs, slot, odds.unseen[card] * per_copy)
            if held >= 0:
                _put(out, held_matches, slot, others[2] == held)
                _put(out, held_gains, slot, (now - expected_with(odds, others, held)) * PER_POINT)
            if top >= 0:
                _put(out, top_matches, slot, others[2] == top)
                _put(out, top_gains, slot, (now - expected_with(odds, others, top)) * PER_POINT)
    return score
