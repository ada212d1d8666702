"""The positions that an action can lead to, and their chances, from the public state alone."""

from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.moves import move, recycle_discards, top_discard, turns_up_a_card
from golf_env.kernel.odds import drawable, privately_seen
from golf_env.kernel.state import (
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    OVER,
    RANKS,
    Array,
    Struct,
    widen,
)


@compiled
def simulate(rules: Struct, public: Struct, action: int, held: int, uncovered: int) -> None:
    """Play an action on a copy of a public state. A round that ends is left unscored, as OVER."""
    if move(rules, public, action, held, uncovered):
        public.phase = OVER
    elif public.stock_size == 0 and public.phase == DRAW:
        recycle_discards(public)


@inlined
def _could_show(public: Struct, drawing: bool, seen: int, rank: int) -> int:
    return (drawable(public, rank) if drawing else widen(public.unseen[rank])) - (rank == seen)


@compiled
def add_successors(
    rules: Struct,
    public: Struct,
    held: int,
    action: int,
    certain_too: bool,
    count: int,
    cards: Array,
    chances: Array,
    positions: Array,
    hands: Array,
) -> int:
    """Add an entry for each card that the action can show, after the first `count`. Count them all.

    Without `certain_too`, an action that neither shows a card nor ends the round adds none.
    """
    drawing = action == DRAW_STOCK
    shows = drawing or turns_up_a_card(public, action)
    seen, total = privately_seen(public, held), 0
    for rank in range(RANKS):
        total += _could_show(public, drawing, seen, rank)
    for rank in range(RANKS if shows else 1):
        chance = _could_show(public, drawing, seen, rank) / total if shows else 1.0
        if chance > 0:
            positions[count] = public
            simulate(rules, positions[count], action, held, rank)
            cards[count], chances[count] = rank, chance
            hands[count] = rank if drawing else positions[count].held
            count += shows or certain_too or positions[count].phase == OVER
    return count


@inlined
def shown_card(public: Struct, hand: int, action: int, flipper: int) -> int:
    """Return the card that an action has just shown. `flipper` is its seat if it was a flip."""
    if action == DRAW_STOCK:
        return hand
    if flipper >= 0:
        return widen(public.grids[flipper, action - FIRST_SLOT])
    return max(top_discard(public), 0)


@entry
def list_successors(
    rules: Array,
    public: Array,
    hands: Array,
    index: Array,
    actions: Array,
    certain_too: bool,
    rows: Array,
    *listed: Array,
) -> int:
    """Fill in the arrays of `golf_agents.models.successors.Successors`, and return their length."""
    count = 0
    for row in range(index.size):
        first, position, held = count, public[index[row]], widen(hands[index[row]])
        count = add_successors(rules[0], position, held, actions[row], certain_too, first, *listed)
        for n in range(first, count):
            rows[n] = row
    return count


@entry
def shown_cards(public: Array, hands: Array, index: Array, actions: Array, out: Array) -> None:
    """Write the card that each action showed. `out` comes in with its seat if it was a flip."""
    for row in range(index.size):
        out[row] = shown_card(public[index[row]], widen(hands[index[row]]), actions[row], out[row])
