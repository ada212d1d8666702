"""The decisions of the scripted bots."""

from golf_env.kernel.deck import drawable, privately_seen, seen_by_drawing
from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.moves import count_bits, legal_actions, may_decline_flip, nth_bit, top_discard
from golf_env.kernel.odds import TIE, best_placement, weigh
from golf_env.kernel.state import (
    COLUMNS,
    DECLINE_FLIP,
    DISCARD_HELD,
    DOWN,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    FLIP,
    HOLD_STOCK,
    NO_CARD,
    OPENING,
    TAKE_DISCARD,
    Array,
    Struct,
    widen,
)


@entry
def choose_randomly(rules: Array, public: Array, draws: Array, out: Array) -> None:
    """Turn uniform draws from [0, 1) into legal actions."""
    for row in range(public.size):
        legal = legal_actions(rules[0], public[row])
        out[row] = nth_bit(legal, int(draws[row] * count_bits(legal)))


@entry
def choose_greedily(rules: Array, public: Array, hands: Array, odds: Array, out: Array) -> None:
    """Write the greedy action at each table."""
    for row in range(public.size):
        out[row] = greedy_action(rules[0], public[row], widen(hands[row]), odds[0])


@compiled
def greedy_action(rules: Struct, public: Struct, held: int, odds: Struct) -> int:
    """Return what gives the mover the lowest expected score after this turn.

    A flip leaves that expectation as it is, and a draw cannot raise it. So it never spends its
    turn on a flip.
    """
    if may_decline_flip(rules, public) and not _gains_by_flipping(rules, public):
        return DECLINE_FLIP
    if public.phase == OPENING or public.phase == FLIP:
        return FIRST_SLOT + _darkest_slot(rules, public)
    if public.phase == DRAW:
        return _choose_pile(rules, public, odds)
    weigh(rules, public, privately_seen(rules, public, held), odds)
    slot, gain = best_placement(rules, public, held, odds)
    return FIRST_SLOT + slot if gain > TIE or public.phase != HOLD_STOCK else DISCARD_HELD


@compiled
def _gains_by_flipping(rules: Struct, public: Struct) -> bool:
    """Tell whether the mover could still replace a bad card that it turns up."""
    return bool(rules.replace_face_up and count_bits(public.face_down[public.to_move]) > 1)


@compiled
def _choose_pile(rules: Struct, public: Struct, odds: Struct) -> int:
    weigh(rules, public, NO_CARD, odds)
    _, taking = best_placement(rules, public, top_discard(public), odds)
    if taking <= TIE:
        return DRAW_STOCK
    drawing, cards = 0.0, 0
    for rank in range(rules.num_ranks):
        cards += drawable(public, rank)
    for rank in range(rules.num_ranks):
        copies = drawable(public, rank)
        if copies:
            weigh(rules, public, seen_by_drawing(rules, public, rank), odds)
            _, gain = best_placement(rules, public, rank, odds)
            drawing += copies * max(gain, 0.0)
            if taking <= drawing / cards + TIE:  # The other ranks can only add to it.
                return DRAW_STOCK
    return TAKE_DISCARD


@compiled
def _darkest_slot(rules: Struct, public: Struct) -> int:
    """Return a face-down slot in the column that has most of them."""
    grid, best_slot, most = public.grids[public.to_move], 0, 0
    for slot in range(rules.slots):
        downs = 0
        for other in range(slot % COLUMNS, rules.slots, COLUMNS):
            downs += grid[other] == DOWN
        if grid[slot] == DOWN and downs > most:
            best_slot, most = slot, downs
    return best_slot
