"""Values the cards that could come by the grids' expected scores, and finds the one that came.

The positions after each of those cards differ in one place, and by one card in the odds. So one
position stands for them all, and each figure has a lane for each rank that the card may have.
"""

import numpy as np

from golf_env.kernel.dealer import held_card, play
from golf_env.kernel.deck import could_show, seen_by_drawing, uses_up
from golf_env.kernel.jit import entry, inlined
from golf_env.kernel.lanes import Lanes, add_up, counting, load, pick, store, where, zeros
from golf_env.kernel.loops import report
from golf_env.kernel.moves import count_bits, open_slots, top_discard, turns_up_a_card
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
    FLIP,
    HOLD_STOCK,
    MAX_PLAYERS,
    NO_CARD,
    OPENING,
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
    other, same = (
        pick(each.other, downs * SYMBOLS + rank),
        pick(each.same, downs * SYMBOLS + rank),
    )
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
        for slot in range(column, rules.slots, COLUMNS):
            if allowed >> slot & 1:
                others = partners(odds, rows, grid, slot)
                if flipped < 0:
                    placed = _completed(odds, each, others)
                else:
                    placed = _expected(each, with_card(odds, others, top_discard(public)))
                gain = where(gain < points - placed, points - placed, gain)
    return score - gain * (lasting * placing)


@entry
def estimate_cards(
    rules: Array,
    public: Array,
    hands: Array,
    actions: Array,
    odds: Array,
    after: Array,
    scratch: Array,
    chances: Array,
    values: Array,
) -> None:
    """Write over zeros the chance of each card that an action can show, and its margins.

    An action that shows no card has an entry only if it ends the round.
    """
    game, position, each = rules[0], after[0], scratch[0]
    for row in range(public.size):
        before, held, action = public[row], widen(hands[row]), actions[row]
        if action == TAKE_DISCARD:
            continue
        drawing, turning = action == DRAW_STOCK, turns_up_a_card(before, action)
        after[0] = before
        simulate(game, position, action, held, 0)  # Any card will do.
        position.unseen[0] += turning * uses_up(game)
        if drawing or turning:
            total = 0
            for rank in range(RANKS):
                total += could_show(game, before, drawing, held, rank)
            for rank in range(RANKS):
                chances[row, rank] = could_show(game, before, drawing, held, rank) * ONE_IN[total]
        elif position.phase == OVER:
            chances[row, 0] = 1
        else:
            continue
        gone = turning * uses_up(game) + (drawing and seen_by_drawing(game, before, 0) == 0)
        flipping = before.phase == OPENING or before.phase == FLIP
        flipped = before.to_move * game.slots + action - FIRST_SLOT if flipping else -1
        weigh(game, position, NO_CARD, odds[0])
        _weigh_each(game, odds[0], gone, each)
        scores = zeros(each.rise, SYMBOLS)
        for seat in range(game.players):
            score = _guess_score(game, position, seat, flipped, odds[0], each)
            store(each.scores, seat * SYMBOLS, score, SYMBOLS)
            scores = scores + score
        for seat in range(game.players):
            margins = margin(load(each.scores, seat * SYMBOLS, SYMBOLS), scores, game.players)
            for rank in range(RANKS):
                values[row, rank, seat] = pick(margins, rank)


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
    chances: Array,
    values: Array,
    luck: Array,
    *result: Array,
) -> None:
    """Do as `play_many`, and write how far the card that came, or the score, beat the mean."""
    game = rules[0]
    for row in range(index.size):
        table, action = index[row], actions[row]
        position, score_card = public[table], score_cards[table]
        mover, flipping = position.to_move, position.phase == OPENING or position.phase == FLIP
        events = play(game, position, hidden[table], score_card, action)
        hands[table] = held_card(game, position, hidden[table])
        report(game, position, score_card, events, reward_kind, result, row)
        if events & ROUND_ENDED:
            scores = score_card[position.round - 1]
            for seat in range(game.players):
                luck[row, seat] = margin(scores[seat], scores.sum(), game.players)
        else:
            card = widen(hands[table]) if action == DRAW_STOCK else max(top_discard(position), 0)
            card = widen(position.grids[mover, action - FIRST_SLOT]) if flipping else card
            for seat in range(game.players):
                luck[row, seat] = values[row, card, seat]
        for seat in range(game.players):
            mean = 0.0
            for card in range(RANKS):
                mean += chances[row, card] * values[row, card, seat]
            luck[row, seat] -= mean
