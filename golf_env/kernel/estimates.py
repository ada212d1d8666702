"""Values the cards that could come by the grids' expected scores, and finds the one that came.

The positions after each of those cards differ in one place, and by one card in the odds. So one
position stands for them all, and each figure has a lane for each rank that the card may have.
"""

from typing import Any

import numpy as np

from golf_env.kernel.dealer import held_card, play
from golf_env.kernel.deck import could_show, seen_by_drawing, uses_up
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.lanes import Lanes, add_up, counting, load, pick, store, where, zeros
from golf_env.kernel.loops import report
from golf_env.kernel.moves import count_bits, is_flip, open_slots, top_discard, turns_up_a_card
from golf_env.kernel.odds import (
    ANY,
    ONE_IN,
    SYMBOLS,
    Column,
    partners,
    weigh,
    whole_column,
    with_card,
)
from golf_env.kernel.scoring import margin
from golf_env.kernel.state import (
    COLUMNS,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    HOLD_STOCK,
    MAX_PLAYERS,
    NO_CARD,
    OVER,
    RANKS,
    ROUND_ENDED,
    TAKE_DISCARD,
    Array,
    Struct,
    widen,
)
from golf_env.kernel.successors import simulate

# Only the share of the luck that is removed depends on these, never the estimate's mean.
MENDED_PER_FACE_DOWN = 0.22  # how fast a bad column stops mattering, as more of the round remains
GOOD_COLUMN = 2.0  # points that nobody bothers to mend
USUAL_DRAW = 2.5  # points that a stock card gains

# What the odds become after each card, by its rank.
EACH = np.dtype(
    [
        ("rise", "f8", (SYMBOLS,)),  # in the mean of the unseen cards
        ("blind", "f8", (SYMBOLS,)),  # expected points that cancel in a face-down column
        ("same", "f8", (4, SYMBOLS)),  # `saved` of the odds, for the card's own rank
        ("other", "f8", (4, SYMBOLS)),  # and for a rank that the card does not have
        ("scores", "f8", (MAX_PLAYERS, SYMBOLS)),
    ]
)


@inlined
def _lasting_share(rules: Struct, public: Struct) -> float:
    """Guess how much of a bad column's score will still be there when the round ends."""
    if public.phase == OVER:
        return 1.0
    nearest: int = rules.slots - rules.initial_flips
    for seat in range(rules.players):
        nearest = min(nearest, count_bits(public.face_down[seat]))
    return 1.0 / (1.0 + MENDED_PER_FACE_DOWN * nearest)


@inlined
def _weigh_each(rules: Struct, odds: Struct, gone: int, each: Struct) -> None:
    """Work out the odds after each card, of whose rank `gone` (0 or 1) is no longer unseen."""
    total, rows = odds.total - gone, widen(rules.rows)
    rise = (odds.points[ANY] - load(odds.printed, 0, SYMBOLS)) * (gone * pick(ONE_IN, total))
    store(each.rise, 0, rise, SYMBOLS)
    other = same = load(odds.saved, 0, SYMBOLS)
    for downs in range(rows + 1):
        store(each.other, downs * SYMBOLS, other, SYMBOLS)
        store(each.same, downs * SYMBOLS, same, SYMBOLS)
        if downs < rows:
            copies = load(odds.unseen, 0, SYMBOLS) - downs * odds.used
            one_in = pick(ONE_IN, max(total - downs * odds.used, 0))
            other, same = other * (copies * one_in), same * ((copies - gone) * one_in)
    store(each.blind, 0, add_up(other, RANKS) - other + same, SYMBOLS)


@inlined
def _expected(each: Struct, column: Column) -> Lanes:
    """Return the expected score of a whole column that the lane's card is not in."""
    points, downs, rank = column
    other = pick(each.other, downs * SYMBOLS + rank)
    same = pick(each.same, downs * SYMBOLS + rank)
    saved = where(counting(SYMBOLS) == rank, same, other)
    saved = load(each.blind, 0, SYMBOLS) if rank == ANY else saved
    return points + load(each.rise, 0, SYMBOLS) * downs - saved


@inlined
def _completed(odds: Struct, each: Struct, others: Column) -> Lanes:
    """Return the expected score of a column that the lane's card completes."""
    points, downs, rank = others
    matching = (counting(SYMBOLS) == rank) | (rank == ANY)
    saved = where(matching, load(each.same, downs * SYMBOLS, SYMBOLS), 0.0)
    return points + load(each.rise, 0, SYMBOLS) * downs + load(odds.printed, 0, SYMBOLS) - saved


@inlined
def _guess_score(
    rules: Struct, public: Struct, seat: int, flipped: int, odds: Struct, each: Struct
) -> Lanes:
    """Guess a seat's score for the round. It is exact in the phase OVER.

    The lane's card is in slot `flipped`, counted through all grids. Without one, it is in play.
    """
    rows, grid, lasting = widen(rules.rows), public.grids[seat], _lasting_share(rules, public)
    score, own = zeros(each.rise, SYMBOLS), flipped - seat * rules.slots
    gain = score + (0.0 if public.phase == HOLD_STOCK else USUAL_DRAW)
    placing = seat == public.to_move and (public.phase == DRAW or public.phase == HOLD_STOCK)
    allowed = open_slots(rules, public, seat) * placing
    for column in range(COLUMNS):
        if 0 <= own < rules.slots and own % COLUMNS == column:
            points = _completed(odds, each, partners(odds, rows, grid, own))
        else:
            points = _expected(each, whole_column(odds, rows, grid, column))
        mended = GOOD_COLUMN + (points - GOOD_COLUMN) * lasting
        score = score + where(mended < points, mended, points)
        for slot in range(column, rows * COLUMNS, COLUMNS):
            if allowed >> slot & 1:
                others = partners(odds, rows, grid, slot)
                if flipped < 0:
                    placed = _completed(odds, each, others)
                else:
                    placed = _expected(each, with_card(odds, others, top_discard(public)))
                gain = where(gain < points - placed, points - placed, gain)
    return score - gain * (lasting * placing)


@compiled
def estimate(
    rules: Struct, before: Struct, held: int, action: int, work: Any, chances: Array, values: Array
) -> None:
    """Write the chance of each card that an action can show, and the margins after it.

    An action that shows no card has an entry only if it ends the round.
    """
    for rank in range(RANKS):
        chances[rank] = 0
    if action == TAKE_DISCARD:
        return
    odds, after, each = work[0][0], work[1][0], work[2][0]
    drawing, turning = action == DRAW_STOCK, turns_up_a_card(before, action)
    work[1][0] = before
    simulate(rules, after, action, held, 0)  # Any card will do.
    after.unseen[0] += turning * uses_up(rules)
    if drawing or turning:
        total = 0
        for rank in range(RANKS):
            total += could_show(rules, before, drawing, held, rank)
        for rank in range(RANKS):
            chances[rank] = could_show(rules, before, drawing, held, rank) * ONE_IN[total]
    elif after.phase == OVER:
        chances[0] = 1
    else:
        return
    gone = turning * uses_up(rules) + (drawing and seen_by_drawing(rules, before, 0) == 0)
    flipped = before.to_move * rules.slots + action - FIRST_SLOT if is_flip(before, action) else -1
    weigh(rules, after, NO_CARD, odds)
    _weigh_each(rules, odds, gone, each)
    scores = zeros(each.rise, SYMBOLS)
    for seat in range(rules.players):
        score = _guess_score(rules, after, seat, flipped, odds, each)
        store(each.scores, seat * SYMBOLS, score, SYMBOLS)
        scores = scores + score
    for seat in range(rules.players):
        margins = margin(load(each.scores, seat * SYMBOLS, SYMBOLS), scores, rules.players)
        for rank in range(RANKS):
            values[rank, seat] = pick(margins, rank)


@entry
def estimate_cards(
    rules: Array,
    public: Array,
    hands: Array,
    actions: Array,
    work: Any,
    chances: Array,
    values: Array,
) -> None:
    """Do as `estimate` at each table. `work` has scratch space: odds, a position and `EACH`."""
    for row in range(public.size):
        held = widen(hands[row])
        estimate(rules[0], public[row], held, actions[row], work, chances[row], values[row])


@entry
def play_and_look_up(
    rules: Array,
    public: Array,
    hidden: Array,
    hands: Array,
    score_cards: Array,
    index: Array,
    actions: Array,
    reward_kind: int,
    work: Any,
    all_chances: Array,
    all_values: Array,
    luck: Array,
    *result: Array,
) -> None:
    """Do as `play_many`, and fill `luck` with each seat's.

    With `work`, each table's cards are estimated here, into one row that stays in the cache.
    """
    game = rules[0]
    for row in range(index.size):
        table, action, place = index[row], actions[row], row if work is None else 0
        position, cards, score_card = public[table], hidden[table], score_cards[table]
        chances, values = all_chances[place], all_values[place]
        if work is not None:
            estimate(game, position, widen(hands[table]), action, work, chances, values)
        events = play_for_luck(
            game, position, cards, score_card, action, chances, values, luck[row]
        )
        hands[table] = held_card(game, position, cards)
        report(game, position, score_card, events, reward_kind, result, row)


@inlined
def play_for_luck(
    rules: Struct,
    public: Struct,
    hidden: Struct,
    score_card: Array,
    action: int,
    chances: Array,
    values: Array,
    luck: Array,
) -> int:
    """Do as `play`, and fill `luck`: the value with the card that came, minus the mean of all."""
    mover, flipping = public.to_move, is_flip(public, action)
    shows = action == DRAW_STOCK or turns_up_a_card(public, action)
    events = play(rules, public, hidden, score_card, action)
    if events & ROUND_ENDED:
        scores = score_card[public.round - 1]
        for seat in range(rules.players):
            luck[seat] = margin(scores[seat], scores.sum(), rules.players)
    elif shows:
        card = held_card(rules, public, hidden) if action == DRAW_STOCK else top_discard(public)
        card = public.grids[mover, action - FIRST_SLOT] if flipping else card
        for seat in range(rules.players):
            luck[seat] = values[card, seat]
    else:
        for seat in range(rules.players):
            luck[seat] = 0
        return events
    for seat in range(rules.players):
        mean = 0.0
        for rank in range(RANKS):
            mean += chances[rank] * values[rank, seat]
        luck[seat] -= mean
    return events
