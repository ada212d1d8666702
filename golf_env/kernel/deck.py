"""Where cards come from, as everyone knows it: how likely each rank is, and what seeing it does.

The rest of the kernel asks here for the copies of a rank that a card could be, and tells here of
each card that is shown. `dealer.py` has the hidden side. An endless deck stays whole: its counts
are proportions, which no card changes.
"""

from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.state import DOWN, DRAW, HOLD_STOCK, NO_CARD, RANKS, Struct, widen


@inlined
def uses_up(rules: Struct) -> int:
    """Return how many cards less the deck has for one that comes: 1, or 0 if it is endless."""
    return 0 if rules.endless else 1


@inlined
def open_deck(rules: Struct, public: Struct, upcard: int) -> None:
    """Count a fresh deck, of which the grids have been dealt and the upcard shown."""
    for rank in range(RANKS):
        public.unseen[rank] = rules.copies[rank]
        public.recycled[rank] = 0
    public.stock_size = rules.deck_size - uses_up(rules) * (rules.dealt + 1)
    public.reshuffled = False
    show_face_down(rules, public, upcard)


@inlined
def drawable(public: Struct, rank: int) -> int:
    """Return how many cards of this rank the next stock card could be."""
    return widen(public.recycled[rank] if public.reshuffled else public.unseen[rank])


@inlined
def seen_by_drawing(rules: Struct, public: Struct, card: int) -> int:
    """Return a stock card if that is one less for the face-down cards to be, or else NO_CARD."""
    return NO_CARD if public.reshuffled or rules.endless else card


@inlined
def privately_seen(rules: Struct, public: Struct, held: int) -> int:
    """Return the unseen card that a seat knows by holding it, or a negative number."""
    return seen_by_drawing(rules, public, held) if public.phase == HOLD_STOCK else NO_CARD


@inlined
def could_show(rules: Struct, public: Struct, drawing: bool, held: int, rank: int) -> int:
    """Return how many cards of this rank a stock card, or else a face-down one, could be."""
    if drawing:
        return drawable(public, rank)
    return widen(public.unseen[rank]) - (rank == privately_seen(rules, public, held))


@inlined
def draw_from_stock(rules: Struct, public: Struct) -> None:
    """Take a card off the stock, which only the mover sees."""
    public.stock_size -= uses_up(rules)


@inlined
def show_stock_card(rules: Struct, public: Struct, card: int) -> None:
    """Count a card from the stock as seen."""
    counts = public.recycled if public.reshuffled else public.unseen
    counts[card] -= uses_up(rules)


@inlined
def show_face_down(rules: Struct, public: Struct, card: int) -> None:
    """Count a face-down card as seen."""
    public.unseen[card] -= uses_up(rules)


@inlined
def add_discard(rules: Struct, public: Struct, card: int) -> None:
    """Put a card on the pile. With an endless deck those under it never come back, and are gone."""
    place = public.pile_size * uses_up(rules)
    public.pile[place], public.pile_size = card, place + 1


@inlined
def hide_again(rules: Struct, public: Struct, card: int) -> None:
    """Take back the showing of a card that was replaced blind, and is now the top discard."""
    public.unseen[card] += uses_up(rules)
    public.pile[public.pile_size - 1] = DOWN


@inlined
def needs_reshuffle(public: Struct) -> bool:
    """Tell whether a turn is to begin with an empty stock."""
    return bool(public.stock_size == 0 and public.phase == DRAW)


@compiled
def recycle_discards(public: Struct) -> None:
    """Make all discards but the top one the new stock."""
    public.stock_size = public.pile_size - 1
    for position in range(public.stock_size):
        public.recycled[public.pile[position]] += 1
    public.pile[0] = public.pile[public.stock_size]
    public.pile_size = 1
    public.reshuffled = True
