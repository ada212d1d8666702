"""Values positions by their grids' expected scores, and so measures the luck in a step."""

from golf_env.kernel.dealer import held_card, play
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.lanes import add_up, count_bits, load, where
from golf_env.kernel.loops import report
from golf_env.kernel.moves import top_discard
from golf_env.kernel.odds import (
    best_placement,
    expected_column,
    privately_seen,
    slots_from,
    weigh,
    whole_column,
)
from golf_env.kernel.scoring import margin
from golf_env.kernel.state import (
    COLUMNS,
    DRAW,
    FLIP,
    HOLD_STOCK,
    MAX_SLOTS,
    NOBODY,
    OPENING,
    OVER,
    ROUND_ENDED,
    Array,
    Struct,
    widen,
)
from golf_env.kernel.successors import add_successors, shown_card

# Only the share of the luck that is removed depends on these, never the estimate's mean.
MENDED_PER_FACE_DOWN = 0.22  # how fast a bad column stops mattering, as more of the round remains
GOOD_COLUMN = 2.0  # points that nobody bothers to mend
USUAL_DRAW = 2.5  # points that a stock card gains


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
def _estimate_grid(rows: int, grid: Array, lasting: float, odds: Struct) -> float:
    columns = whole_column(odds, rows, load(grid, 0, MAX_SLOTS), slots_from(rows, 0))
    points = expected_column(odds, columns)
    mended = GOOD_COLUMN + (points - GOOD_COLUMN) * lasting
    return float(add_up(where(mended < points, mended, points), COLUMNS))


@inlined
def _to_margins(players: int, scores: Array) -> None:
    total = 0.0
    for seat in range(players):
        total += scores[seat]
    for seat in range(players):
        scores[seat] = margin(scores[seat], total, players)


@compiled
def _estimate_margins(rules: Struct, public: Struct, hand: int, odds: Struct, out: Array) -> None:
    weigh(rules, public, privately_seen(public, hand), odds)
    lasting = _lasting_share(rules, public)
    for seat in range(rules.players):
        if rules.rows == 2:
            out[seat] = _estimate_grid(2, public.grids[seat], lasting, odds)
        else:
            out[seat] = _estimate_grid(3, public.grids[seat], lasting, odds)
    if public.phase != OVER and public.phase != OPENING and public.phase != FLIP:
        card = top_discard(public) if public.phase == DRAW else hand
        _, gain = best_placement(rules, public, card, odds)
        least = 0.0 if public.phase == HOLD_STOCK else USUAL_DRAW
        out[public.to_move] -= max(gain, least) * lasting
    _to_margins(rules.players, out)


@entry
def estimate_margins(rules: Array, positions: Array, hands: Array, odds: Array, out: Array) -> None:
    """Guess each seat's margin for the round. It is exact in the phase OVER."""
    for row in range(positions.size):
        _estimate_margins(rules[0], positions[row], widen(hands[row]), odds[0], out[row])


@entry
def play_and_estimate(
    rules: Array,
    public: Array,
    hidden: Array,
    hands: Array,
    score_cards: Array,
    index: Array,
    actions: Array,
    reward_kind: int,
    odds: Array,
    scratch: tuple[Array, ...],
    chances: Array,
    values: Array,
    came: Array,
    *result: Array,
) -> None:
    """Do as `play_many`, and write what the margins could have been and what they came to.

    `chances` and `values` come in as zeros, and have an entry for each card that a step can show.
    """
    game, (cards, listed_chances, successors, new_hands) = rules[0], scratch
    for row in range(index.size):
        table, action = index[row], actions[row]
        position, score_card = public[table], score_cards[table]
        for n in range(
            add_successors(game, position, widen(hands[table]), action, False, 0, *scratch)
        ):
            chances[row, cards[n]] = listed_chances[n]
            _estimate_margins(
                game, successors[n], widen(new_hands[n]), odds[0], values[row, cards[n]]
            )

        flipping = position.phase == OPENING or position.phase == FLIP
        flipper = widen(position.to_move) if flipping else NOBODY
        events = play(game, position, hidden[table], score_card, action)
        hands[table] = hand = held_card(game, position, hidden[table])
        report(game, position, score_card, events, reward_kind, result, row)
        if events & ROUND_ENDED:
            for seat in range(game.players):
                came[row, seat] = score_card[position.round - 1, seat]
            _to_margins(game.players, came[row])
        else:
            card = shown_card(position, widen(hand), action, flipper)
            for seat in range(game.players):
                came[row, seat] = values[row, card, seat]
