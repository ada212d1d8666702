"""Builds a view from the cards on a real table."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from golf_env.core.cards import NAMES, Cards, Grid, parse_cards, parse_grid
from golf_env.core.rules import Rules, check_present, resolve_rules
from golf_env.core.view import Grids, Phase, View
from golf_env.engine.decisions import Decisions
from golf_env.kernel.state import DOWN, RANKS
from golf_env.support import BadValue, check_type, concerning, whole_number

MAX_TOTAL = 30_000


def view_of_table(
    rules: Rules,
    grids: Sequence[Grid],
    discard: Cards = (),
    *,
    held: Cards = (),
    taken: bool = False,
    flipping: bool = False,
    seen: Cards = (),
    totals: Sequence[int] | None = None,
    round_number: int = 1,
) -> View:
    """Return seat 0's view when it is to move. Discards that are not given count as unseen.

    Args:
        rules: The table's rules.
        grids: Seat 0's grid, then the others in turn order, with `?` for a face-down card.
        discard: The top discard.
        held: The card in seat 0's hand, if any: from the stock, unless it was `taken`.
        flipping: Seat 0 has discarded, and must flip a card.
        seen: The discards below the top one, in any order.
        totals: The totals before this round, in the order of `grids`.
        round_number: Counted from 1.
    """
    rules = resolve_rules(rules, {})
    table = _grids(rules, grids)
    top, hand = _face_up("discard", discard, 1), _face_up("held", held, 1)
    pile = _face_up("seen", seen, sum(rules.copies)) + top
    if taken and not hand:
        raise BadValue("taken says where the held card came from, but no card is held")
    if not top and (pile or not taken):
        raise BadValue("discard is missing: give the top card of the discard pile")
    phase, dealer = _phase(rules, table, bool(hand), taken, flipping)

    on_table = Counter([*(card for grid in table for card in grid), *pile, *hand])
    check_present(rules, on_table, "there is")
    if rules.endless:  # Seen cards tell nothing, and only the top discard is kept.
        on_table, pile = Counter(), () if taken else top
    for rank, copies in enumerate(rules.copies):
        if on_table[rank] > copies:
            raise BadValue(
                f"there are {on_table[rank]} cards of rank {NAMES[rank]}, but only {copies} in play"
            )
    unseen = tuple(copies - on_table[rank] for rank, copies in enumerate(rules.copies))
    stock = sum(unseen) - on_table[DOWN]
    if stock < (phase not in (Phase.HOLD_STOCK, Phase.FLIP)):
        raise BadValue("seen has so many cards that none is left for the stock")

    scores = _score_card(rules, totals, round_number)
    view = View(
        rules=rules,
        seat=0,
        dealer=dealer,
        to_move=0,
        phase=phase,
        turns=0,
        grids=table,
        held=hand[0] if hand else None,
        discards=pile,
        stock_size=stock,
        unseen=unseen,
        stock_odds=(0.0,) * RANKS,
        round_scores=scores,
        totals=scores[0] if scores else (0,) * rules.num_players,
        last_grids=((0,) * rules.cards,) * rules.num_players if scores else None,
        legal_actions=(),
    )
    return Decisions.of(view).view(0)  # The kernel fills in the odds and the legal actions.


def _parse(name: str, cards: Grid, read: Callable[[Any], tuple[int, ...]]) -> tuple[int, ...]:
    with concerning(name):
        return read(cards)


def _face_up(name: str, cards: Cards, most: int) -> tuple[int, ...]:
    ranks = _parse(name, cards, parse_cards)
    if len(ranks) > most:
        raise BadValue(f"{name} has {len(ranks)} cards, but can have at most {most}")
    if DOWN in ranks:
        raise BadValue(f"{name} cannot have a face-down card")
    return ranks


def _listed(name: str, items: object) -> list[Any]:
    wanted = "a list with an entry for each seat"
    return list(check_type(name, items, list | tuple | np.ndarray, wanted))


def _grids(rules: Rules, grids: Sequence[Grid]) -> Grids:
    if len(grids := _listed("grids", grids)) != rules.num_players:
        raise BadValue(f"there must be {rules.num_players} grids, not {len(grids)}")
    table = tuple(_parse(f"grid {n}", grid, parse_grid) for n, grid in enumerate(grids, 1))
    for number, grid in enumerate(table, 1):
        if len(grid) != rules.cards:
            raise BadValue(f"grid {number} has {len(grid)} cards, but must have {rules.cards}")
        if DOWN not in grid and (number == 1 or not rules.final_turn):
            raise BadValue(f"grid {number} is all face up, so the round is already over")
    return table


def _phase(
    rules: Rules, table: Grids, holding: bool, taken: bool, flipping: bool
) -> tuple[Phase, int]:
    """Return the phase, and a dealer that fits it."""
    flips = [rules.cards - grid.count(DOWN) for grid in table]
    waiting = [seat for seat, count in enumerate(flips) if count < rules.initial_flips]
    if waiting:
        in_order = waiting == list(range(len(waiting))) and max(flips) <= rules.initial_flips
        if holding or flipping or not in_order:
            raise BadValue(
                f"grid {waiting[-1] + 1} has {flips[waiting[-1]]} cards face up, but play starts "
                f"only when everyone has turned up {rules.initial_flips}, in turn order"
            )
        return Phase.OPENING, waiting[-1]
    if flipping and (holding or not rules.flip_on_discard):
        raise BadValue("a flip follows only a discard, and only with flip_on_discard=true")
    phase = Phase.HOLD_DISCARD if taken else Phase.HOLD_STOCK if holding else Phase.DRAW
    return Phase.FLIP if flipping else phase, rules.num_players - 1


def _score_card(
    rules: Rules, totals: Sequence[int] | None, round_number: int
) -> tuple[tuple[int, ...], ...]:
    """Make up finished rounds that add up to the totals."""
    finished = whole_number("round", round_number, 1, rules.num_rounds) - 1
    nothing = (0,) * rules.num_players
    given = nothing if totals is None else _listed("totals", totals)
    sums = tuple(whole_number("each total", n, -MAX_TOTAL, MAX_TOTAL) for n in given)
    if len(sums) != rules.num_players:
        raise BadValue(f"totals must have one score for each of {rules.num_players} grids")
    if any(sums) and not finished:
        raise BadValue("totals are all 0 in round 1; say which round it is")
    return (sums, *[nothing] * (finished - 1)) if finished else ()
