"""The course of a round, as everyone at the table sees it.

These functions change the public state alone. Whoever calls them names each card as it is
turned up: the dealer from the deck, or a search from its own imagination.
"""

import numpy as np

from golf_env.kernel.deck import (
    add_discard,
    draw_from_stock,
    open_deck,
    show_face_down,
    show_stock_card,
)
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.lanes import where
from golf_env.kernel.scoring import score_grid
from golf_env.kernel.state import (
    DECLINE_FLIP,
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
    TAKE_DISCARD,
    Array,
    Struct,
    widen,
)

_ONES = np.array([byte.bit_count() for byte in range(256)], np.int8)  # Quicker than a loop.


@inlined
def count_bits(bits: int) -> int:
    """Count the members of a set of slots or actions, which has at most 16 bits."""
    return widen(_ONES[bits & 255] + _ONES[bits >> 8])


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
def top_discard(public: Struct) -> int:
    """Return the card on top of the discard pile, or NO_CARD."""
    return widen(public.pile[public.pile_size - 1]) if public.pile_size else NO_CARD


@inlined
def open_slots(rules: Struct, public: Struct, seat: int) -> int:
    """Return a bit for each slot in which this seat may put a card."""
    everywhere: int = (1 << rules.slots) - 1
    return everywhere if rules.replace_face_up else public.face_down[seat] & everywhere


@inlined
def holds_a_card(public: Struct) -> bool:
    """Tell whether the mover has a card in hand."""
    return bool((public.phase == HOLD_STOCK) | (public.phase == HOLD_DISCARD))


@inlined
def may_flip(rules: Struct, public: Struct) -> bool:
    """Tell whether the mover may flip one of its face-down cards now."""
    phase = public.phase
    return bool((phase == OPENING) | (phase == FLIP) | ((phase == DRAW) & rules.flip_as_turn))


@inlined
def may_decline_flip(rules: Struct, public: Struct) -> bool:
    """Tell whether the mover has discarded, and may end its turn without a flip."""
    return bool((public.phase == FLIP) & rules.flip_is_optional)


@inlined
def legal_actions(rules: Struct, public: Struct) -> int:
    """Return a bit for each action that the mover may take."""
    # The phases of a batch come in no order, so each branch here would often be mispredicted.
    phase, mover = public.phase, where(public.phase == OVER, 0, public.to_move)
    flips = where(may_flip(rules, public), public.face_down[mover], 0)
    places = where(holds_a_card(public), open_slots(rules, public, mover), 0)
    piles = where(phase == DRAW, 1 << DRAW_STOCK | 1 << TAKE_DISCARD, 0)
    discard = where(phase == HOLD_STOCK, 1 << DISCARD_HELD, 0)
    decline = where(may_decline_flip(rules, public), 1 << DECLINE_FLIP, 0)
    return widen((flips | places) << FIRST_SLOT | piles | discard | decline)


@inlined
def is_legal(rules: Struct, public: Struct, action: int) -> bool:
    """Tell whether the mover may take this action, which can be any integer."""
    in_range = 0 <= action < FIRST_SLOT + rules.slots
    return bool(in_range and legal_actions(rules, public) >> action & 1)


@inlined
def turns_up_a_card(public: Struct, action: int) -> bool:
    """Tell whether this action flips a face-down card or replaces one blind."""
    return bool(action >= FIRST_SLOT and public.grids[public.to_move, action - FIRST_SLOT] == DOWN)


@inlined
def is_flip(public: Struct, action: int) -> bool:
    """Tell whether a legal action turns up a card that then stays in its slot."""
    return bool((action >= FIRST_SLOT) & (not holds_a_card(public)))


@compiled
def begin_round(rules: Struct, public: Struct, upcard: int) -> None:
    """Lay out face-down grids, the upcard and the stock."""
    for seat in range(rules.players):
        public.face_down[seat], public.fresh[seat] = (1 << rules.slots) - 1, 0
        for slot in range(rules.slots):
            public.grids[seat, slot] = DOWN
    open_deck(rules, public, upcard)
    public.pile[0], public.pile_size = upcard, 1
    public.held = NO_CARD
    public.turns = 0
    public.to_move = left_of(rules, public.dealer)
    public.phase = OPENING if rules.initial_flips else DRAW


@inlined
def move(rules: Struct, public: Struct, action: int, held: int, uncovered: int) -> bool:
    """Play a legal action, and tell whether it ends the round.

    `held` is the card in the mover's hand. `uncovered` is the face-down card that the action
    turns up. Each is ignored where there is none.
    """
    if action == DRAW_STOCK:
        draw_from_stock(rules, public)
        public.held, public.phase = DOWN, HOLD_STOCK
        return False
    if action == TAKE_DISCARD:
        public.pile_size -= 1
        public.held, public.phase = public.pile[public.pile_size], HOLD_DISCARD
        return False

    slot = action - FIRST_SLOT
    if turns_up_a_card(public, action):
        turn_up(rules, public, widen(public.to_move), slot, uncovered)
    if public.phase == OPENING:
        public.fresh[public.to_move] |= 1 << slot
        _continue_opening(rules, public)
        return False
    if public.phase == HOLD_STOCK:
        show_stock_card(rules, public, held)

    if holds_a_card(public):
        if action == DISCARD_HELD:
            _discard(rules, public, held)
            if rules.flip_on_discard:
                public.phase = FLIP
                return False
        else:
            _discard(rules, public, public.grids[public.to_move, slot])
            public.grids[public.to_move, slot] = held
    public.fresh[public.to_move] = 1 << action >> FIRST_SLOT
    return _end_turn(rules, public)


@inlined
def turn_up(rules: Struct, public: Struct, seat: int, slot: int, card: int) -> None:
    """Show a face-down card."""
    public.grids[seat, slot] = card
    public.face_down[seat] &= ~(1 << slot)
    show_face_down(rules, public, card)


@inlined
def _discard(rules: Struct, public: Struct, card: int) -> None:
    add_discard(rules, public, card)
    public.held = NO_CARD


@inlined
def _continue_opening(rules: Struct, public: Struct) -> None:
    if rules.slots - count_bits(public.face_down[public.to_move]) == rules.initial_flips:
        if public.to_move == public.dealer:
            public.phase = DRAW
        public.to_move = left_of(rules, public.to_move)


@inlined
def _end_turn(rules: Struct, public: Struct) -> bool:
    mover = public.to_move
    public.turns += 1
    public.to_move = left_of(rules, mover)
    public.phase = DRAW
    # With a final turn, the round lasts until play comes back to the player who went out.
    closer = public.to_move if rules.final_turn else mover
    return bool(public.face_down[closer] == 0 or public.turns == rules.max_turns * rules.players)


@compiled
def first_out(rules: Struct, public: Struct) -> int:
    """Return the seat that has had all its cards up for longest, or NOBODY."""
    for place in range(rules.players):
        seat: int = (public.to_move + place) % rules.players
        if public.face_down[seat] == 0:
            return seat
    return NOBODY


@compiled
def score_round(rules: Struct, public: Struct, score_card: Array) -> bool:
    """Score a round whose cards are all face up, and pass the deal on. Tell if the game is over."""
    for seat in range(rules.players):
        for slot in range(rules.slots):
            public.last_grids[seat, slot] = public.grids[seat, slot]
        score_card[public.round, seat] = score_grid(rules, public.grids[seat])
        public.totals[seat] += score_card[public.round, seat]
    public.round += 1
    if public.round == rules.rounds:
        public.phase, public.to_move = OVER, NOBODY
        return True
    public.dealer = left_of(rules, public.dealer)
    return False
