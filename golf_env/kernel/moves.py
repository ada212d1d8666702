"""The course of a round, as everyone at the table sees it.

These functions change the public record alone. Whoever calls them names each card as it is
turned up: the dealer from the deck, or a search from its own imagination.
"""

from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.state import (
    DISCARD_HELD,
    DOWN,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    FLIP,
    HOLD_DISCARD,
    HOLD_STOCK,
    NO_CARD,
    NOBODY,
    OPENING,
    OVER,
    RANKS,
    TAKE_DISCARD,
    Struct,
)


@inlined
def count_bits(bits: int) -> int:
    """Count the ones among the low 16 bits."""
    bits = (bits & 0x5555) + (bits >> 1 & 0x5555)
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333)
    bits = (bits & 0x0F0F) + (bits >> 4 & 0x0F0F)
    return (bits & 0xFF) + (bits >> 8)


@compiled
def nth_bit(bits: int, n: int) -> int:
    """Return the position of the `n`th one, counting from 0 and from the low end."""
    for _ in range(n):
        bits &= bits - 1
    return count_bits((bits & -bits) - 1)


@inlined
def left_of(rules: Struct, seat: int) -> int:
    """Return the next seat clockwise."""
    return seat + 1 if seat + 1 < rules.players else 0


@inlined
def open_slots(rules: Struct, table: Struct, seat: int) -> int:
    """Return a bit for each slot in which this seat may put a card."""
    everywhere: int = (1 << rules.slots) - 1
    return everywhere if rules.replace_face_up else table.face_down[seat] & everywhere


@inlined
def legal_actions(rules: Struct, table: Struct) -> int:
    """Return a bit for each action that the mover may take."""
    if table.phase == OVER:
        return 0
    if table.phase == DRAW:
        return 1 << DRAW_STOCK | 1 << TAKE_DISCARD
    if table.phase == OPENING or table.phase == FLIP:
        flips: int = table.face_down[table.to_move] * (1 << FIRST_SLOT)
        return flips
    may_discard: bool = table.phase == HOLD_STOCK
    return open_slots(rules, table, table.to_move) << FIRST_SLOT | may_discard << DISCARD_HELD


@inlined
def is_legal(rules: Struct, table: Struct, action: int) -> bool:
    """Tell whether the mover may take this action, which can be any integer."""
    in_range = 0 <= action < FIRST_SLOT + rules.slots
    return bool(in_range and legal_actions(rules, table) >> action & 1)


@inlined
def turns_up_a_card(table: Struct, action: int) -> bool:
    """Tell whether this action flips a face-down card or replaces one blind."""
    return bool(action >= FIRST_SLOT and table.grids[table.to_move, action - FIRST_SLOT] == DOWN)


@compiled
def begin_round(rules: Struct, table: Struct, upcard: int) -> None:
    """Lay out face-down grids, the upcard and the stock."""
    for seat in range(rules.players):
        table.face_down[seat] = (1 << rules.slots) - 1
        for slot in range(rules.slots):
            table.grids[seat, slot] = DOWN
    for rank in range(RANKS):
        table.unseen[rank] = rules.copies[rank]
        table.recycled[rank] = 0
    table.unseen[upcard] -= 1
    table.pile[0] = upcard
    table.pile_size = 1
    table.stock_size = rules.deck_size - rules.players * rules.slots - 1
    table.reshuffled = False
    table.held = NO_CARD
    table.turns = 0
    table.to_move = left_of(rules, table.dealer)
    table.phase = OPENING if rules.initial_flips else DRAW


@inlined
def move(rules: Struct, table: Struct, action: int, held: int, uncovered: int) -> bool:
    """Play a legal action, and tell whether it ends the round.

    `held` is the card in the mover's hand. `uncovered` is the face-down card that the action
    turns up. Each is ignored where there is none.
    """
    if action == DRAW_STOCK:
        table.stock_size -= 1
        table.held, table.phase = DOWN, HOLD_STOCK
        return False
    if action == TAKE_DISCARD:
        table.pile_size -= 1
        table.held, table.phase = table.pile[table.pile_size], HOLD_DISCARD
        return False

    slot = action - FIRST_SLOT
    if turns_up_a_card(table, action):
        turn_up(table, table.to_move, slot, uncovered)
    if table.phase == OPENING:
        _continue_opening(rules, table)
        return False
    if table.phase == HOLD_STOCK:
        _show_stock_card(table, held)

    if action == DISCARD_HELD:
        _discard(table, held)
        if rules.flip_on_discard:
            table.phase = FLIP
            return False
    elif table.phase != FLIP:
        _discard(table, table.grids[table.to_move, slot])
        table.grids[table.to_move, slot] = held
    return _end_turn(rules, table)


@inlined
def turn_up(table: Struct, seat: int, slot: int, card: int) -> None:
    """Show a face-down card."""
    table.grids[seat, slot] = card
    table.face_down[seat] &= ~(1 << slot)
    table.unseen[card] -= 1


@inlined
def _show_stock_card(table: Struct, card: int) -> None:
    if table.reshuffled:
        table.recycled[card] -= 1
    else:
        table.unseen[card] -= 1


@inlined
def _discard(table: Struct, card: int) -> None:
    table.pile[table.pile_size] = card
    table.pile_size += 1
    table.held = NO_CARD


@inlined
def _continue_opening(rules: Struct, table: Struct) -> None:
    if rules.slots - count_bits(table.face_down[table.to_move]) == rules.initial_flips:
        if table.to_move == table.dealer:
            table.phase = DRAW
        table.to_move = left_of(rules, table.to_move)


@inlined
def _end_turn(rules: Struct, table: Struct) -> bool:
    mover = table.to_move
    table.turns += 1
    table.to_move = left_of(rules, mover)
    table.phase = DRAW
    # With a final turn, the round lasts until play comes back to the player who went out.
    closer = table.to_move if rules.final_turn else mover
    return bool(table.face_down[closer] == 0 or table.turns == rules.max_turns * rules.players)


@compiled
def first_out(rules: Struct, table: Struct) -> int:
    """Return the seat that has had all its cards up for longest, or NOBODY."""
    for place in range(rules.players):
        seat: int = (table.to_move + place) % rules.players
        if table.face_down[seat] == 0:
            return seat
    return NOBODY


@compiled
def recycle_discards(table: Struct) -> None:
    """Make all discards but the top one the new stock."""
    table.stock_size = table.pile_size - 1
    for position in range(table.stock_size):
        table.recycled[table.pile[position]] += 1
    table.pile[0] = table.pile[table.stock_size]
    table.pile_size = 1
    table.reshuffled = True
