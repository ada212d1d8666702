"""Builds a view from the cards on a real table."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from golf_env.core import Rules, check_present, resolve_rules
from golf_env.core.cards import NAMES, Cards, Grid, parse_cards, parse_grid
from golf_env.core.view import Grids, Phase, View
from golf_env.engine.decisions import Decisions
from golf_env.kernel.state import DOWN, RANKS
from golf_env.support import BadValue, check_type, concerning, counted, whole_number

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
    reshuffled: Cards = (),
    totals: Sequence[int] | None = None,
    round_number: int = 1,
) -> View:
    """Return seat 0's view when it is to move. Discards that are not given count as unseen.

    Args:
        rules: The table's rules.
        grids: Seat 0's grid, then the others in turn order, with `?` for a face-down card.
        discard: The top discard.
        held: The card in seat 0's hand, if any: from the stock, unless it was `taken`.
        flipping: Seat 0 has discarded, and must or may now flip a card.
        seen: The discards below the top one, in any order. If they leave no card for the stock,
            they have been shuffled into it.
        reshuffled: After a reshuffle, all the old discards that are still in the stock.
        totals: The totals before this round, in the order of `grids`.
        round_number: Counted from 1.
    """
    rules = resolve_rules(rules, {})
    table = _grids(rules, grids)
    top, hand = _face_up("discard", discard, 1), _face_up("held", held, 1)
    below = _face_up("seen", seen, sum(rules.copies))
    recycled = _face_up("reshuffled", reshuffled, sum(rules.copies))
    if taken and not hand:
        raise BadValue("taken says where the held card came from, but no card is held")
    if not top and (below or not taken):
        raise BadValue("discard is missing: give the top card of the discard pile")
    phase, dealer = _phase(rules, table, bool(hand), taken, flipping)

    shown = Counter([*(card for grid in table for card in grid), *below, *top, *hand, *recycled])
    check_present(rules, shown, "there is")
    if rules.endless:  # Seen cards tell nothing, and only the top discard is kept.
        if recycled:
            raise BadValue("an endless deck is never reshuffled; leave out reshuffled")
        unseen, stock, pile = rules.copies, sum(rules.copies), () if taken else top
    else:
        unseen, stock = _count_cards(rules, shown, len(recycled))
        pile = below + top
        if not stock and phase not in (Phase.HOLD_STOCK, Phase.FLIP):
            stock, pile = _reshuffle(pile, taken)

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


def _count_cards(rules: Rules, shown: Counter[int], recycled: int) -> tuple[tuple[int, ...], int]:
    """Return the unseen cards of each rank, and the stock's size. `shown` has `DOWN` too."""
    for rank, copies in enumerate(rules.copies):
        if shown[rank] > copies:
            raise BadValue(
                f"there are {shown[rank]} cards of rank {NAMES[rank]}, but only {copies} in play"
            )
    unseen = tuple(copies - shown[rank] for rank, copies in enumerate(rules.copies))
    spare = sum(unseen) - shown[DOWN]
    if spare < 0:
        raise BadValue(
            f"the deck is {counted(-spare, 'card')} short for this table; name each card once, in "
            "seen if it is in the discard pile now, and in reshuffled if it is in the stock"
        )
    if recycled and spare:
        raise BadValue(
            f"seen and reshuffled lack {counted(spare, 'card')}: after a reshuffle, only the "
            "face-down ones are unknown; name all others, or leave out reshuffled"
        )
    return unseen, recycled or spare


def _reshuffle(pile: tuple[int, ...], taken: bool) -> tuple[int, tuple[int, ...]]:
    """Return the stock's size and the pile, in a turn that began with no stock left."""
    kept = () if taken else pile[-1:]
    return len(pile) - len(kept), kept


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
            raise BadValue(
                f"grid {number} has {counted(len(grid), 'card')}, but must have {rules.cards}"
            )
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
                f"grid {waiting[-1] + 1} has {counted(flips[waiting[-1]], 'card')} face up, but "
                f"play starts only when everyone has turned up {rules.initial_flips}, in turn order"
            )
        return Phase.OPENING, waiting[-1]
    if flipping and (holding or not rules.flip_on_discard):
        raise BadValue(
            'a flip follows only a discard, and only with flip_on_discard=true or "optional"; '
            "for a flip as the whole turn, give the position at the start of the turn"
        )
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
