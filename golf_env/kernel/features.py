"""Writes one seat's observation and action mask, from the public state and its card in hand.

`at` has the offset of each block. `golf_env.core.observation` says what the blocks mean.

Offsets and cards are read several at a time, before the writes that they place. A processor may
hold up each read until it knows where all earlier writes go, and taking turns would be slow.
"""

import numpy as np

from golf_env.kernel.deck import privately_seen
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.lanes import Lanes, add_up, load, pick, store, where
from golf_env.kernel.moves import count_bits, left_of, legal_actions, top_discard
from golf_env.kernel.odds import (
    MIXED,
    ONE_IN,
    SLOT_LANES,
    SYMBOLS,
    Column,
    expected_column,
    expected_with,
    partners,
    slots_from,
    symbol,
    weigh_unseen,
    whole_column,
)
from golf_env.kernel.state import (
    COLUMNS,
    DOWN,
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
ACTION_LANES = 16
ACTION_BITS = 1 << np.arange(ACTION_LANES, dtype=np.int32)


@inlined
def write_mask(rules: Struct, public: Struct, seat: int, out: Array) -> None:
    """Write which actions a seat may take: none, off turn."""
    legal = legal_actions(rules, public) if seat == MOVER or seat == public.to_move else 0
    store(out, 0, (legal & load(ACTION_BITS, 0, ACTION_LANES)) != 0, out.size)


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
    for position in range(out.size):
        out[position] = 0
    _write_seats(rules, rows, at, public, seat, out)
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
def _write_cards_in_play(rules: Struct, at: Struct, public: Struct, held: int, out: Array) -> None:
    top, held_at, top_at, size_at = top_discard(public), at.held, at.top_discard, at.stock_size
    _put(out, held_at, min(symbol(held), rules.num_ranks), held != NO_CARD)
    _put(out, top_at, max(top, 0), top != NO_CARD)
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
    unseen_at, odds_at, ranks = at.unseen, at.stock_odds, rules.num_ranks
    unseen = load(odds.unseen, 0, SYMBOLS)
    store(out, unseen_at, unseen * pick(ONE_IN, rules.per_rank), ranks)
    store(out, odds_at, unseen * ((public.stock_size > 0) * pick(ONE_IN, odds.total)), ranks)
    if public.reshuffled and public.stock_size > 0:
        drawn = held if public.phase == HOLD_STOCK else NO_CARD
        pool = public.stock_size + (drawn == DOWN)
        for rank in range(rules.num_ranks):
            _put(out, odds_at, rank, (public.recycled[rank] - (rank == drawn)) / pool)


@inlined
def _write_progress(rules: Struct, at: Struct, public: Struct, out: Array) -> None:
    rounds_at, turns_at = at.rounds_left, at.turns_left
    _put(out, at.phase, public.phase, 1.0)
    rounds_left = max(rules.rounds - public.round - 1, 0)
    _put(out, rounds_at, 0, rounds_left / (rounds_left + ROUNDS_AT_HALF))
    turns_left = (rules.max_turns * rules.players - public.turns) * (public.phase != OVER)
    _put(out, turns_at, 0, rules.players / (rules.players + turns_left))


@inlined
def _place(rules: Struct, seat: int, other: int) -> int:
    """Return how far clockwise from a seat another one is."""
    return int(where(other < seat, other + rules.players, other) - seat)


@inlined
def _write_seats(
    rules: Struct, rows: int, at: Struct, public: Struct, seat: int, out: Array
) -> None:
    mover, dealer = widen(public.to_move), widen(public.dealer)
    mover_at, dealer_at, totals_at, one_hot = at.to_move, at.dealer, at.totals, widen(at.grids)
    _put(out, mover_at, _place(rules, seat, mover), mover != NOBODY)
    _put(out, dealer_at, _place(rules, seat, dealer), 1.0)
    symbols, width = rules.num_ranks + 1, rules.num_ranks + 1 + _is_glimpse(at)
    for place in range(rules.players):
        cards = load(public.grids[Index(seat)], 0, MAX_SLOTS)
        _put(out, totals_at, place, public.totals[Index(seat)] * PER_TOTAL)
        seat = left_of(rules, seat)
        for slot in range(rows * COLUMNS):
            card = widen(pick(cards, slot))  # DOWN is -1, and its place follows the ranks.
            _put(out, one_hot, card + (card >> 7 & symbols), 1.0)
            one_hot += width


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
    size, in_play = rows * COLUMNS, (held, top_discard(public))
    per_copy = pick(ONE_IN, rules.per_rank)
    for place in range(rules.players):
        grid, start = load(public.grids[Index(seat)], 0, MAX_SLOTS), place * size
        columns = _write_slots(rows, 0, at, start, grid, in_play, per_copy, odds, out)
        if size > SLOT_LANES:
            _write_slots(rows, SLOT_LANES, at, start, grid, in_play, per_copy, odds, out)
        score_at, down_at = at.expected_score, at.face_down
        _put(out, score_at, place, add_up(columns, COLUMNS) * PER_POINT)
        _put(out, down_at, place, count_bits(public.face_down[Index(seat)]) * (1 / size))
        seat = left_of(rules, seat)


@inlined
def _write_slots(
    rows: int,
    first: int,
    at: Struct,
    start: int,
    grid: Lanes,
    in_play: tuple[int, int],
    per_copy: float,
    odds: Struct,
    out: Array,
) -> Lanes:
    """Write how a grid's slots from `first` on relate to the cards in play, a lane for each.

    Return the expected score of each slot's column.
    """
    slots, start, length = slots_from(rows, first), start + first, rows * COLUMNS - first
    values_at, pairs_at, outs_at = at.slot_value, at.slot_paired, at.slot_outs
    held_at, top_at = (at.held_matches, at.held_gain), (at.top_matches, at.top_gain)
    cards, whole = symbol(pick(grid, slots)), whole_column(odds, rows, grid, slots)
    now, paired = expected_column(odds, whole), (whole[1] == 0) & (whole[2] != MIXED)
    outs = where(paired, 0.0, pick(odds.unseen, cards) * per_copy)
    store(out, values_at + start, pick(odds.points, cards) * PER_POINT, length)
    store(out, pairs_at + start, paired, length)
    store(out, outs_at + start, outs, length)
    others, (held, top) = partners(odds, rows, grid, slots), in_play
    _write_uses(odds, now, others, held, out, held_at, start, length)
    _write_uses(odds, now, others, top, out, top_at, start, length)
    return now


@inlined
def _write_uses(
    odds: Struct,
    now: Lanes,
    others: Column,
    card: int,
    out: Array,
    blocks: tuple[int, int],
    start: int,
    length: int,
) -> None:
    """Write where a card would match, and what it would gain. An unknown card leaves zeros."""
    # Told that the card is a rank, the compiler leaves out the odds of a face-down one.
    length, card = where(card < 0, 0, length), min(symbol(card), JOKER)
    store(out, blocks[0] + start, others[2] == card, length)
    store(out, blocks[1] + start, (now - expected_with(odds, others, card)) * PER_POINT, length)
