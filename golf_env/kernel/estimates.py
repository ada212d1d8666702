"""Values the cards that could come by the grids' expected scores, and finds the one that came."""

from golf_env.kernel.dealer import held_card, play
from golf_env.kernel.deck import privately_seen
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.loops import report
from golf_env.kernel.moves import count_bits, top_discard
from golf_env.kernel.odds import best_placement, discounted_score, weigh
from golf_env.kernel.scoring import margin
from golf_env.kernel.state import (
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    FLIP,
    HOLD_STOCK,
    OPENING,
    OVER,
    ROUND_ENDED,
    Array,
    Struct,
    widen,
)
from golf_env.kernel.successors import add_successors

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
def _to_margins(players: int, scores: Array) -> None:
    total = 0.0
    for seat in range(players):
        total += scores[seat]
    for seat in range(players):
        scores[seat] = margin(scores[seat], total, players)


@compiled
def _estimate_margins(rules: Struct, public: Struct, hand: int, odds: Struct, out: Array) -> None:
    """Guess each seat's margin for the round. It is exact in the phase OVER."""
    weigh(rules, public, privately_seen(rules, public, hand), odds)
    lasting = _lasting_share(rules, public)
    for seat in range(rules.players):
        if rules.rows == 2:
            out[seat] = discounted_score(2, public.grids[seat], GOOD_COLUMN, lasting, odds)
        else:
            out[seat] = discounted_score(3, public.grids[seat], GOOD_COLUMN, lasting, odds)
    if public.phase != OVER and public.phase != OPENING and public.phase != FLIP:
        card = top_discard(public) if public.phase == DRAW else hand
        _, gain = best_placement(rules, public, card, odds)
        least = 0.0 if public.phase == HOLD_STOCK else USUAL_DRAW
        out[public.to_move] -= max(gain, least) * lasting
    _to_margins(rules.players, out)


@entry
def estimate_cards(
    rules: Array,
    public: Array,
    hands: Array,
    actions: Array,
    odds: Array,
    scratch: tuple[Array, ...],
    chances: Array,
    values: Array,
) -> None:
    """Write over zeros the chance of each card that an action can show, and its margins."""
    game, (cards, listed_chances, successors, new_hands) = rules[0], scratch
    for row in range(public.size):
        position, held = public[row], widen(hands[row])
        for n in range(add_successors(game, position, held, actions[row], False, 0, *scratch)):
            chances[row, cards[n]], hand = listed_chances[n], widen(new_hands[n])
            _estimate_margins(game, successors[n], hand, odds[0], values[row, cards[n]])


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
    values: Array,
    came: Array,
    *result: Array,
) -> None:
    """Do as `play_many`, and write the margins of the card that came, or those of the score."""
    game = rules[0]
    for row in range(index.size):
        table, action = index[row], actions[row]
        position, score_card = public[table], score_cards[table]
        mover, flipping = position.to_move, position.phase == OPENING or position.phase == FLIP
        events = play(game, position, hidden[table], score_card, action)
        hands[table] = held_card(game, position, hidden[table])
        report(game, position, score_card, events, reward_kind, result, row)
        if events & ROUND_ENDED:
            for seat in range(game.players):
                came[row, seat] = score_card[position.round - 1, seat]
            _to_margins(game.players, came[row])
            continue
        card = widen(hands[table]) if action == DRAW_STOCK else max(top_discard(position), 0)
        card = widen(position.grids[mover, action - FIRST_SLOT]) if flipping else card
        for seat in range(game.players):
            came[row, seat] = values[row, card, seat]
