"""Turns a `View` back into the kernel's structs. Anyone can build a view, so it is checked."""

from typing import Any

import numpy as np

from golf_env.core.cards import NAMES
from golf_env.core.deck_checks import check_present
from golf_env.core.rules import Rules
from golf_env.core.view import Phase, View
from golf_env.kernel.state import DOWN, JOKER, NO_CARD, NOBODY, PUBLIC, RANKS
from golf_env.support import Array, BadValue, check_type, whole_number

_MAX_SCORE = 2**15 - 1


def check_view(view: View) -> None:
    """Raise, naming the field, unless a view's fields fit together. Cards are not counted."""
    check_type("view", view, View, "a golf_env.View")
    check_type("view.rules", view.rules, Rules, "a golf_env.Rules")
    _check_shapes(view)
    _check_progress(view)


def pack_view(view: View) -> tuple[Array, Array, Array]:
    """Return the public states, hands and score cards of one table that looks like this view.

    Another's stock card stays `DOWN` in the hands.
    """
    check_view(view)
    rules, recycled = view.rules, _recycled_cards(view)

    players, finished = rules.num_players, len(view.round_scores)
    drawing = view.phase == Phase.HOLD_STOCK
    held = NO_CARD if view.held is None else view.held
    public = np.zeros(1, PUBLIC)
    position = public[0]
    position["totals"][:players] = view.totals
    position["turns"], position["round"], position["phase"] = view.turns, finished, view.phase
    position["stock_size"], position["pile_size"] = view.stock_size, len(view.discards)
    position["to_move"] = NOBODY if view.to_move is None else view.to_move
    position["dealer"], position["held"] = view.dealer, DOWN if drawing else held
    position["unseen"], position["recycled"] = view.unseen, recycled
    position["reshuffled"] = any(recycled)
    if drawing and held != DOWN and not rules.endless:  # The other players have not seen it.
        position["recycled" if any(recycled) else "unseen"][held] += 1
    position["grids"][:players, : rules.cards] = view.grids
    position["face_down"][:players] = [
        sum(1 << slot for slot, card in enumerate(grid) if card == DOWN) for grid in view.grids
    ]
    for seat, slots in enumerate(view.fresh):
        position["fresh"][seat] = sum(1 << slot for slot in set(slots))
    position["pile"][: len(view.discards)] = view.discards
    score_cards = np.zeros((1, rules.num_rounds, players), np.int16)
    if finished:
        position["last_grids"][:players, : rules.cards] = view.last_grids
        score_cards[0, :finished] = view.round_scores
    return public, np.array([held], np.int8), score_cards


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise BadValue(f"this view cannot occur in a game: {problem}")


def _items(name: str, items: Any) -> Any:
    if isinstance(items, tuple):  # Every move of an `act(view)` comes here many times.
        return items
    return check_type(f"view.{name}", items, list, "made of tuples")


def _check_numbers(name: str, numbers: object, low: int, high: int) -> None:
    for number in _items(name, numbers):
        if type(number) is not int or not low <= number <= high:
            whole_number(f"view.{name}", number, low, high)


def _check_shapes(view: View) -> None:
    rules, players = view.rules, view.rules.num_players
    _check_numbers("seat", [view.seat], 0, players - 1)
    _check_numbers("dealer", [view.dealer], 0, players - 1)
    _check_numbers("phase", [view.phase], 0, Phase.OVER)
    _check_numbers("turns", [view.turns], 0, rules.max_turns * players)
    _check_numbers("stock_size", [view.stock_size], 0, sum(rules.copies))
    _check_numbers("discards", view.discards, 0, JOKER)
    _check_numbers("unseen", view.unseen, 0, max(rules.copies))
    _check_numbers("totals", view.totals, -(2**30), 2**30)
    _check_numbers("held", [] if view.held is None else [view.held], DOWN, JOKER)
    _check_numbers("to_move", [] if view.to_move is None else [view.to_move], 0, players - 1)
    _require(len(view.unseen) == RANKS, f"unseen must have {RANKS} counts")
    _require(len(view.totals) == players, "totals must have one score for each seat")
    for scores in _items("round_scores", view.round_scores):
        _check_numbers("round_scores", scores, -_MAX_SCORE, _MAX_SCORE)
        _require(len(scores) == players, "round_scores must have one score for each seat")
    for slots in _items("fresh", view.fresh):
        _check_numbers("fresh", slots, 0, rules.cards - 1)
    _require(len(view.fresh) in (0, players), "fresh must have some slots or none for each seat")
    for name in ("grids", "last_grids") if view.round_scores else ("grids",):
        for grid in (grids := _items(name, getattr(view, name))):
            _check_numbers(name, grid, DOWN, JOKER)
        shaped = len(grids) == players and all(len(grid) == rules.cards for grid in grids)
        _require(shaped, f"{name} must have {rules.cards} cards for each of {players} seats")


def _check_progress(view: View) -> None:
    rules, phase = view.rules, view.phase
    rounds_left = rules.num_rounds - len(view.round_scores)
    holding = phase in (Phase.HOLD_STOCK, Phase.HOLD_DISCARD)
    _require((view.held is not None) == holding, "held does not fit the phase")
    secret = phase == Phase.HOLD_STOCK and view.seat != view.to_move
    _require((view.held == DOWN) == secret, "held is DOWN exactly for another's stock card")
    if phase == Phase.OVER:
        over = rounds_left == 0 and view.to_move is None
        _require(over, "by its to_move or round_scores, phase has the game over too early")
        return
    _require(view.to_move is not None, "to_move is None, but phase is not OVER")
    assert view.to_move is not None
    _require(rounds_left > 0, "round_scores leaves no round to play")
    _require(view.turns < rules.max_turns * rules.num_players, "turns has reached max_turns")
    _require(view.discards or phase == Phase.HOLD_DISCARD, "discards is empty")
    _require(view.stock_size or phase in (Phase.HOLD_STOCK, Phase.FLIP), "stock_size is 0")
    playing = [view.grids[view.to_move]] if rules.final_turn else view.grids
    _require(all(DOWN in grid for grid in playing), "one of grids is all face up, so play is over")
    if phase == Phase.OPENING:
        waiting = (view.dealer - view.to_move) % rules.num_players + 1
        for place in range(rules.num_players):
            flips = rules.cards - view.grids[(view.to_move + place) % rules.num_players].count(DOWN)
            fits = flips < rules.initial_flips if place < waiting else flips == rules.initial_flips
            _require(fits, "grids does not fit the opening flips")


def _recycled_cards(view: View) -> list[int]:
    """Count the cards that were seen but are not on the table: they were reshuffled."""
    recycled = [copies - n for copies, n in zip(view.rules.copies, view.unseen, strict=True)]
    cards = [card for grid in view.grids for card in grid]
    shown = (*cards, *view.discards, DOWN if view.held is None else view.held)
    if view.rules.endless:
        check_present(view.rules, shown, "this view has")
        whole = not any(recycled) and view.stock_size == sum(view.unseen)
        _require(whole, "with an endless deck, unseen and stock_size are those of the whole deck")
        _require(len(view.discards) <= 1, "with an endless deck, discards has only the top card")
        return recycled
    for card in shown:
        if card != DOWN:
            recycled[card] -= 1
    for name, count in zip(NAMES, recycled, strict=True):
        _require(count >= 0, f"unseen, grids, discards and held have too many cards of rank {name}")
    face_down, stock = cards.count(DOWN), view.stock_size + (view.held == DOWN)
    pools = (sum(view.unseen), sum(recycled))
    conserved = pools in ((face_down + stock, 0), (face_down, stock))
    _require(conserved, "unseen and stock_size do not add up to the deck")
    return recycled
