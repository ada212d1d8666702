"""Writes one seat's observation and action mask, from the public state and its card in hand.

`at` has the offset of each block. `golf_env.core.observation` says what the blocks mean.

Offsets and cards are read several at a time, before the writes that they place. A processor may
hold up each read until it knows where all earlier writes go, and taking turns would be slow.
"""

from typing import Any

import numpy as np

from golf_env.kernel.deck import privately_seen
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.lanes import Lanes, add_up, load, pick, store, where
from golf_env.kernel.moves import count_bits, left_of, legal_actions, top_discard
from golf_env.kernel.odds import (
    MIXED,
    ONE_IN,
    SYMBOLS,
    Column,
    expected_column,
    expected_with_rank,
    joined,
    one_card,
    weigh_unseen,
)
from golf_env.kernel.state import (
    COLUMNS,
    DOWN,
    FIRST_SLOT,
    HOLD_STOCK,
    JOKER,
    MAX_SLOTS,
    NO_CARD,
    NOBODY,
    OVER,
    Array,
    Index,
    Struct,
    widen,
)

PER_POINT = 0.1
PER_TOTAL = 0.01
ROUNDS_AT_HALF = 8
MOVER = NOBODY  # as a seat to observe from: whoever is to move
ONE_HOT = np.eye(SYMBOLS, dtype=np.float32)
ACTION_LANES = 16
ACTION_BITS = 1 << np.arange(ACTION_LANES, dtype=np.int32)


@inlined
def write_mask(rules: Struct, public: Struct, seat: int, out: Array) -> None:
    """Write which actions a seat may take: none, off turn."""
    legal = legal_actions(rules, public) if seat == MOVER or seat == public.to_move else 0
    allowed = (legal & load(ACTION_BITS, 0, ACTION_LANES)) != 0
    if rules.rows == 2:
        store(out, 0, allowed, FIRST_SLOT + 2 * COLUMNS)
    else:
        store(out, 0, allowed, FIRST_SLOT + 3 * COLUMNS)


@compiled
def observe(
    rules: Struct, at: Struct, public: Struct, hand: int, seat: int, odds: Struct, out: Array
) -> None:
    """Write what a seat observes, given the mover's hand."""
    held = widen(hand if seat == public.to_move else public.held)
    # With the number of rows a constant, the compiler unrolls the loops over a grid.
    if rules.rows == 2:
        _write_all(rules, 2, at, public, seat, held, odds, out)
    else:
        _write_all(rules, 3, at, public, seat, held, odds, out)


@inlined
def _write_all(
    rules: Struct,
    rows: int,
    at: Struct,
    public: Struct,
    seat: int,
    held: int,
    odds: Struct,
    out: Array,
) -> None:
    # The odds take long to arrive, so all that does without them is done in the meantime.
    weigh_unseen(rows, public, privately_seen(rules, public, held), odds)
    _write_grids(rules, rows, at, public, seat, out)
    for position in range(Index(at.held), Index(out.size)):  # The grids are the first block.
        out[position] = 0
    _write_seats(rules, at, public, seat, out)
    _write_progress(rules, at, public, out)
    _write_cards_in_play(rules, at, public, held, out)
    if _is_glimpse(at):
        _hide_old_cards(rules, at, public, seat, out)
    else:
        _write_counts(rules, at, public, held, odds, out)
    if at.has_relations:
        _write_relations(rules, rows, at, public, seat, held, odds, out)


@inlined
def _is_glimpse(at: Struct) -> bool:
    return bool(at.unseen == 0)  # It lacks that block.


@inlined
def _put(out: Array, start: int, offset: int, value: float) -> None:
    out[Index(start) + Index(offset)] = value


@inlined
def _put_ranks(rules: Struct, out: Array, start: int, by_rank: Lanes) -> None:
    store(out, start, by_rank, JOKER)
    if rules.jokers:
        _put(out, start, JOKER, pick(by_rank, JOKER))


@inlined
def _write_cards_in_play(rules: Struct, at: Struct, public: Struct, held: int, out: Array) -> None:
    top, held_at, top_at, size_at = top_discard(public), at.held, at.top_discard, at.stock_size
    _put(out, held_at, where(held < 0, rules.num_ranks, held), where(held == NO_CARD, 0.0, 1.0))
    _put(out, top_at, where(top < 0, 0, top), where(top == NO_CARD, 0.0, 1.0))
    _put(out, size_at, 0, public.stock_size / rules.deck_size)


@compiled
def _hide_old_cards(rules: Struct, at: Struct, public: Struct, seat: int, out: Array) -> None:
    """Give each face-up card that its owner's latest turn did not show the last symbol."""
    symbols, one_hot = rules.num_ranks + 2, widen(at.grids)
    for _ in range(rules.players):
        for slot in range(rules.slots):
            if not (public.face_down[seat] | public.fresh[seat]) >> slot & 1:
                out[one_hot + public.grids[seat, slot]], out[one_hot + symbols - 1] = 0, 1
            one_hot += symbols
        seat = left_of(rules, seat)


@inlined
def _write_counts(
    rules: Struct, at: Struct, public: Struct, held: int, odds: Struct, out: Array
) -> None:
    unseen_at, odds_at, unseen = at.unseen, at.stock_odds, load(odds.unseen, 0, SYMBOLS)
    _put_ranks(rules, out, unseen_at, unseen * pick(ONE_IN, rules.per_rank))
    _put_ranks(rules, out, odds_at, unseen * ((public.stock_size > 0) * pick(ONE_IN, odds.total)))
    if public.reshuffled and public.stock_size > 0:
        drawn = held if public.phase == HOLD_STOCK else NO_CARD
        pool = public.stock_size + (drawn == DOWN)
        for rank in range(rules.num_ranks):
            _put(out, odds_at, rank, (public.recycled[rank] - (rank == drawn)) / pool)


@inlined
def _write_progress(rules: Struct, at: Struct, public: Struct, out: Array) -> None:
    rounds_at, turns_at = at.rounds_left, at.turns_left
    _put(out, at.phase, widen(public.phase), 1.0)
    rounds_left = max(rules.rounds - public.round - 1, 0)
    _put(out, rounds_at, 0, rounds_left / (rounds_left + ROUNDS_AT_HALF))
    turns_left = (rules.max_turns * rules.players - public.turns) * (public.phase != OVER)
    _put(out, turns_at, 0, rules.players / (rules.players + turns_left))


@inlined
def _place(rules: Struct, seat: int, other: int) -> int:
    """Return how far clockwise from a seat another one is."""
    return widen(where(other < seat, other + rules.players, other) - seat)


@inlined
def _write_seats(rules: Struct, at: Struct, public: Struct, seat: int, out: Array) -> None:
    mover, dealer = widen(public.to_move), widen(public.dealer)
    mover_at, dealer_at, totals_at = at.to_move, at.dealer, at.totals
    _put(out, mover_at, _place(rules, seat, mover), where(mover == NOBODY, 0.0, 1.0))
    _put(out, dealer_at, _place(rules, seat, dealer), 1.0)
    for place in range(rules.players):
        _put(out, totals_at, place, public.totals[Index(seat)] * PER_TOTAL)
        seat = left_of(rules, seat)


@inlined
def _write_grids(
    rules: Struct, rows: int, at: Struct, public: Struct, seat: int, out: Array
) -> None:
    """Write each slot's one-hot card whole. What is too much of it, the next one overwrites."""
    symbols, start = rules.num_ranks + 1, widen(at.grids)
    width = symbols + _is_glimpse(at)
    for _ in range(rules.players):
        cards = load(public.grids[Index(seat)], 0, MAX_SLOTS)
        seat = left_of(rules, seat)
        for slot in range(rows * COLUMNS):
            card = widen(pick(cards, slot))  # DOWN is -1, and its place follows the ranks.
            one_hot = load(ONE_HOT, (card + (card >> 7 & symbols)) * SYMBOLS, SYMBOLS)
            store(out, start, one_hot, SYMBOLS)
            start += width


@inlined
def _write_relations(
    rules: Struct,
    rows: int,
    at: Struct,
    public: Struct,
    seat: int,
    held: int,
    odds: Struct,
    out: Array,
) -> None:
    """Write how each grid relates to the cards in play: row by row, with a lane for each column."""
    size, in_play = rows * COLUMNS, (held, top_discard(public))
    per_copy = pick(ONE_IN, rules.per_rank)
    for place in range(rules.players):
        grid, start = public.grids[Index(seat)], place * size
        first = one_card(odds, load(grid, 0, COLUMNS))
        second = one_card(odds, load(grid, COLUMNS, COLUMNS))
        third = one_card(odds, load(grid, 2 * COLUMNS, COLUMNS)) if rows == 3 else first
        beside_first = joined(second, third) if rows == 3 else second
        beside_second = joined(third, first) if rows == 3 else first

        _, downs, rank = whole = joined(beside_first, first)
        now, paired = expected_column(odds, whole), (downs == 0) & (rank != MIXED)
        shared = now, paired, in_play, per_copy
        _write_row(at, start, first, beside_first, shared, odds, out)
        _write_row(at, start + COLUMNS, second, beside_second, shared, odds, out)
        if rows == 3:
            _write_row(at, start + 2 * COLUMNS, third, joined(first, second), shared, odds, out)
        _put(out, at.expected_score, place, add_up(now, COLUMNS) * PER_POINT)
        _put(out, at.face_down, place, count_bits(public.face_down[Index(seat)]) * (1 / size))
        seat = left_of(rules, seat)


@inlined
def _write_row(
    at: Struct, start: int, row: Column, others: Column, shared: Any, odds: Struct, out: Array
) -> None:
    """Write the features of a row's slots. `others` are the other cards of their columns."""
    (points, _, cards), (now, paired, (held, top), per_copy) = row, shared
    outs = where(paired, 0.0, pick(odds.unseen, cards) * per_copy)
    store(out, at.slot_value + start, points * PER_POINT, COLUMNS)
    store(out, at.slot_paired + start, paired, COLUMNS)
    store(out, at.slot_outs + start, outs, COLUMNS)
    _write_uses(odds, now, others, held, out, at.held_matches + start, at.held_gain + start)
    _write_uses(odds, now, others, top, out, at.top_matches + start, at.top_gain + start)


@inlined
def _write_uses(
    odds: Struct, now: Lanes, others: Column, card: int, out: Array, matches_at: int, gains_at: int
) -> None:
    """Write where in a row a card would match, and what it would gain, if the card is known."""
    if card >= 0:
        gains = now - expected_with_rank(odds, others, card)
        store(out, matches_at, others[2] == card, COLUMNS)
        store(out, gains_at, gains * PER_POINT, COLUMNS)
