"""The decisions of the scripted bots."""

from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.moves import count_bits, legal_actions, nth_bit, open_slots
from golf_env.kernel.odds import drawable, expected_with, partners, privately_seen, weigh_unseen
from golf_env.kernel.state import (
    COLUMNS,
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
)

# Expectations closer than this are equal but for rounding, and the lower action wins.
TIE = 1e-9


@entry
def choose_randomly(rules: Array, public: Array, index: Array, draws: Array, out: Array) -> None:
    """Turn uniform draws from [0, 1) into legal actions."""
    for row in range(index.size):
        legal = legal_actions(rules[0], public[index[row]])
        out[row] = nth_bit(legal, int(draws[row] * count_bits(legal)))


@entry
def choose_greedily(
    rules: Array, public: Array, hands: Array, index: Array, odds: Array, out: Array
) -> None:
    """Choose what gives each mover the lowest expected score after this turn."""
    for row in range(index.size):
        position, held = public[index[row]], hands[index[row]]
        if position.phase == OPENING or position.phase == FLIP:
            out[row] = FIRST_SLOT + _darkest_slot(rules[0], position)
        elif position.phase == DRAW:
            out[row] = _choose_pile(rules[0], position, odds[0])
        else:
            weigh(rules[0], position, privately_seen(position, held), odds[0])
            slot, gain = best_placement(rules[0], position, position.to_move, held, odds[0])
            keep = gain > TIE or position.phase != HOLD_STOCK
            out[row] = FIRST_SLOT + slot if keep else DISCARD_HELD


@compiled
def weigh(rules: Struct, public: Struct, seen: int, odds: Struct) -> None:
    """Work out the odds for a seat that has also `seen` this card."""
    if rules.rows == 2:
        weigh_unseen(2, public, seen, odds)
    else:
        weigh_unseen(3, public, seen, odds)


@compiled
def best_placement(
    rules: Struct, public: Struct, seat: int, card: int, odds: Struct
) -> tuple[int, float]:
    """Return the slot where a card lowers a seat's expected score most, and by how much."""
    if rules.rows == 2:
        return _best_placement(rules, 2, public, seat, card, odds)
    return _best_placement(rules, 3, public, seat, card, odds)


@inlined
def _best_placement(
    rules: Struct, rows: int, public: Struct, seat: int, card: int, odds: Struct
) -> tuple[int, float]:
    grid, allowed = public.grids[seat], open_slots(rules, public, seat)
    best_slot, best_gain = 0, -1e9
    for row in range(rows):
        for column in range(COLUMNS):
            slot, gain = row * COLUMNS + column, _gain(odds, rows, grid, row, column, card)
            if allowed >> slot & 1 and gain > best_gain + TIE:
                best_slot, best_gain = slot, gain
    return best_slot, best_gain


@compiled
def placement_gain(rules: Struct, grid: Array, slot: int, card: int, odds: Struct) -> float:
    """Return how far a grid's expected score falls if a card goes into this slot."""
    if rules.rows == 2:
        return _gain(odds, 2, grid, slot // COLUMNS, slot % COLUMNS, card)
    return _gain(odds, 3, grid, slot // COLUMNS, slot % COLUMNS, card)


@inlined
def _gain(odds: Struct, rows: int, grid: Array, row: int, column: int, card: int) -> float:
    others, old = partners(odds, rows, grid, row, column), grid[row * COLUMNS + column]
    return expected_with(odds, others, old) - expected_with(odds, others, card)


@compiled
def _choose_pile(rules: Struct, public: Struct, odds: Struct) -> int:
    weigh(rules, public, NO_CARD, odds)
    _, taking = best_placement(
        rules, public, public.to_move, public.pile[public.pile_size - 1], odds
    )
    if taking <= TIE:
        return DRAW_STOCK
    drawing, cards = 0.0, 0
    for rank in range(rules.ranks):
        copies = drawable(public, rank)
        if copies:
            weigh(rules, public, NO_CARD if public.reshuffled else rank, odds)
            _, gain = best_placement(rules, public, public.to_move, rank, odds)
            drawing += copies * max(gain, 0.0)
            cards += copies
    return TAKE_DISCARD if taking > drawing / cards + TIE else DRAW_STOCK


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
