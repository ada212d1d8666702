"""Actions and positions in words."""

from collections.abc import Sequence

from golf_env.core.cards import format_cards
from golf_env.core.view import Phase, View
from golf_env.kernel.state import (
    COLUMNS,
    DECLINE_FLIP,
    DISCARD_HELD,
    DOWN,
    DRAW_STOCK,
    FIRST_SLOT,
    TAKE_DISCARD,
)
from golf_env.support import BadValue

_ROWS = {6: ("top", "bottom"), 9: ("top", "middle", "bottom")}
_COLUMNS = ("left", "centre", "right")
_TASKS = {
    Phase.OPENING: "turn up an opening card",
    Phase.DRAW: "draw from the stock or take the discard",
    Phase.HOLD_STOCK: "place or discard a card from the stock",
    Phase.HOLD_DISCARD: "place the card from the discard pile",
    Phase.FLIP: "turn up a card",
}


def describe_card(rank: int) -> str:
    """Name a card as a sentence does."""
    return format_cards([rank]).replace("*", "joker")


def describe_action(view: View, action: int) -> str:
    """Say what a legal action does, such as `put the 4 over the Q at top left`."""
    if action == DRAW_STOCK:
        return "draw from the stock"
    if action == TAKE_DISCARD:
        return f"take the {describe_card(view.discards[-1])} from the discard pile"
    if action == DECLINE_FLIP and view.phase is Phase.FLIP:
        return "turn up no card"
    held = "card" if view.held is None or view.held == DOWN else describe_card(view.held)
    if action == DISCARD_HELD:
        return f"discard the {held}"
    place = _place(view, action - FIRST_SLOT)
    if view.held is None:
        return f"turn up the card at {place}"
    covered = view.grids[view.to_move or 0][action - FIRST_SLOT]
    old = "face-down card" if covered == DOWN else describe_card(covered)
    return f"put the {held} over the {old} at {place}"


def describe_move(before: View, action: int, after: View) -> str:
    """Say what everyone saw of an action, from its mover's views: `took the 9`."""
    if action == DRAW_STOCK:
        return "drew from the stock"
    if action == TAKE_DISCARD:
        return f"took the {describe_card(before.discards[-1])} from the discard pile"
    if action == DECLINE_FLIP and before.phase is Phase.FLIP:
        return "turned up no card"
    ended, slot = after.round_scores != before.round_scores, action - FIRST_SLOT
    if before.held is None:
        grids = after.last_grids if ended and after.last_grids else after.grids
        return f"turned up the {describe_card(grids[before.seat][slot])} at {_place(before, slot)}"
    told = describe_action(before, action).replace("discard", "discarded")
    if action >= FIRST_SLOT and before.grids[before.seat][slot] == DOWN and not ended:
        told += f", and uncovered the {describe_card(after.discards[-1])}"
    return told


def describe_grid(grid: Sequence[int]) -> str:
    """Write a grid on one line: `K 9 A / K ? A`."""
    return " / ".join(format_cards(grid[at : at + COLUMNS]) for at in range(0, len(grid), COLUMNS))


def seat_names(view: View, names: Sequence[str] | None) -> Sequence[str]:
    """Return the given names, or those of the AEC environment's agents."""
    count = view.rules.num_players
    if names is not None and len(names) != count:
        raise BadValue(f"names must have one for each of {count} seats, not {len(names)}")
    return [f"player_{seat}" for seat in range(count)] if names is None else names


def describe_status(view: View, names: Sequence[str] | None = None) -> str:
    """Say who has to decide what, or who has won."""
    names = seat_names(view, names)
    if view.to_move is not None:
        return f"{names[view.to_move]} to {_task(view)}"
    winners = [names[seat] for seat, total in enumerate(view.totals) if total == min(view.totals)]
    return f"Game over: {' and '.join(winners)} {'shared the win' if winners[1:] else 'won'}"


def describe_position(view: View) -> str:
    """Say in one line what a seat sees."""
    seats = [f"seat {seat} [{describe_grid(grid)}]" for seat, grid in enumerate(view.grids)]
    top = format_cards(view.discards[-1:]) or "empty"
    held = [] if view.held is None else [f"in hand {format_cards([view.held])}"]
    first = f"round {len(view.round_scores) + 1}"
    return ", ".join([first, *seats, f"discard {top}", *held, describe_status(view)])


def _task(view: View) -> str:
    if view.phase is Phase.DRAW and view.rules.flip_as_turn:
        return "draw, take the discard or turn up a card"
    if view.phase is Phase.FLIP and view.rules.flip_on_discard == "optional":
        return "turn up a card, or pass"
    return _TASKS[view.phase]


def _place(view: View, slot: int) -> str:
    row, column = divmod(slot, COLUMNS)
    return f"{_ROWS[view.rules.cards][row]} {_COLUMNS[column]}"
