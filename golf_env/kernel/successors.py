"""The positions that an action can lead to, and their chances, from the public state alone."""

from golf_env.kernel.deck import could_show, hide_again, needs_reshuffle, recycle_discards
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.moves import move, turns_up_a_card
from golf_env.kernel.state import DRAW_STOCK, OVER, RANKS, Array, Struct, widen


@inlined
def move_openly(rules: Struct, public: Struct, action: int, held: int, uncovered: int) -> bool:
    """Do as `move` where there is no dealer to reshuffle the discards."""
    ended = move(rules, public, action, held, uncovered)
    if not ended and needs_reshuffle(public):
        recycle_discards(public)
    return ended


@compiled
def simulate(rules: Struct, public: Struct, action: int, held: int, uncovered: int) -> None:
    """Play an action on a copy of a public state. A round that ends is left unscored, as OVER."""
    if move_openly(rules, public, action, held, uncovered):
        public.phase = OVER


@inlined
def place_unseen(rules: Struct, public: Struct, action: int, held: int) -> None:
    """Simulate a use of the held card. A card that it covers blind is discarded face down."""
    blind = turns_up_a_card(public, action)
    simulate(rules, public, action, held, 0)  # Any card will do.
    if blind:
        hide_again(rules, public, 0)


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
    total = 0
    for rank in range(RANKS):
        total += could_show(rules, public, drawing, held, rank)
    for rank in range(RANKS if shows else 1):
        chance = could_show(rules, public, drawing, held, rank) / total if shows else 1.0
        if chance > 0:
            positions[count] = public
            simulate(rules, positions[count], action, held, rank)
            cards[count], chances[count] = rank, chance
            hands[count] = rank if drawing else positions[count].held
            count += shows or certain_too or positions[count].phase == OVER
    return count


@entry
def list_successors(
    rules: Array, public: Array, hands: Array, actions: Array, certain_too: bool, *listed: Array
) -> int:
    """Fill in the arrays of `golf_agents.models.successors.Successors`, and return their length."""
    count, rows = 0, listed[0]
    for row in range(public.size):
        first, position, held = count, public[row], widen(hands[row])
        count = add_successors(
            rules[0], position, held, actions[row], certain_too, first, *listed[1:]
        )
        for n in range(first, count):
            rows[n] = row
    return count
