"""A numbering of the value network's inputs that all rules at one size of table share.

An ordinary champion's inputs name cards by rank, and its rules are implied. Shared inputs name
cards by their points, and there are more of them that tell the rules. Under given rules each
ordinary input stands for a fixed mix of shared ones. The first layer is linear, so that mix can be
applied to the inputs, in training, or once to the weights, for play.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from golf_agents.compiled.afterstates import FACE_DOWN_INPUTS, LOOSE_INPUTS, OUTS, TOP_INPUTS
from golf_agents.models.usual_rules import OPENING_FLIPS
from golf_env import Rules
from golf_env.kernel import ANY, RANKS, SYMBOLS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The points that have inputs of their own. A card between two of them is a mix of both.
ANCHORS = (-20, -10, -5, -2, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 13)
_TABLE = -1  # in the place of a seat
_STAGES, _OPENING = 3, 2  # a draw, a flip, and the opening flips
_FACE_DOWN_LEVELS = LOOSE_INPUTS - FACE_DOWN_INPUTS
_LOOSE_LEVELS = 2 * OUTS * 2  # whether its column can still cancel, its outs, and who wants it
_THRESHOLDS = (-5, 0, 4, 8, 13)  # points, against which a draw from the deck is measured

# For each different rank: the rank or its anchor, and how many such cards. So a jack over a queen
# is ((10, 1), (10, 1)) by anchors, and no pair.
Cards: TypeAlias = tuple[tuple[int, int], ...]


class Input(NamedTuple):
    """An input of the first layer. `golf_agents.compiled.afterstates` says what each one tells."""

    seat: int  # counted from the mover
    name: str
    level: int = 0
    cards: Cards = ()
    rule: str = ""  # the rule whose effect this one adds, to the input that has none


def _counted(cards: Iterable[int]) -> Cards:
    return tuple(sorted(Counter(card for card in cards if card != ANY).items()))


def _seat_inputs(seat: int, cards: Sequence[int], columns: Iterable[Cards]) -> list[Input]:
    return [
        *(Input(seat, "amount", n) for n in range(FACE_DOWN_INPUTS)),
        *(Input(seat, "face down", n) for n in range(_FACE_DOWN_LEVELS)),
        *(Input(seat, "loose", n, ((c, 1),)) for c in cards for n in range(_LOOSE_LEVELS)),
        *(Input(seat, "match", n, ((c, 1),)) for c in cards for n in range(2)),
        *(Input(seat, "column", 0, column) for column in columns),
    ]


def _table_inputs(tops: Sequence[Cards]) -> list[Input]:
    return [
        *(Input(_TABLE, "amount", n) for n in range(TOP_INPUTS)),
        *(Input(_TABLE, "top", stage, top) for stage in range(_STAGES) for top in tops),
    ]


@cache
def _ordinary_inputs(players: int, rows: int, ranks: int) -> list[Input]:
    symbols = itertools.combinations_with_replacement([*range(ranks), ANY], rows)
    columns = [_counted(column) for column in symbols]
    seats = [x for seat in range(players) for x in _seat_inputs(seat, range(RANKS), columns)]
    return seats + _table_inputs([((top, 1),) if top < RANKS else () for top in range(SYMBOLS)])


def ordinary_inputs(rules: Rules) -> list[Input]:
    """List an ordinary champion's inputs, in the order in which the compiled code numbers them."""
    return _ordinary_inputs(rules.num_players, rules.num_rows, rules.num_ranks)


@cache
def shared_inputs(players: int, rows: int) -> dict[Input, int]:
    """Number the shared inputs for a size of table. Stored weights depend on this order."""
    groups = [(anchor, count) for anchor in ANCHORS for count in range(1, rows + 1)]
    columns = [
        column
        for ranks in range(rows + 1)
        for column in itertools.combinations_with_replacement(groups, ranks)
        if sum(count for _, count in column) <= rows
    ]
    singles: list[Cards] = [((anchor, 1),) for anchor in ANCHORS]
    inputs = []
    for seat in range(players):
        inputs += _seat_inputs(seat, ANCHORS, columns)
        for rule in _rule_amounts(Rules()):
            inputs += [Input(seat, "face down", n, rule=rule) for n in range(_FACE_DOWN_LEVELS)]
        inputs += [Input(seat, "loose", n, c, "face-down only") for c in singles for n in range(2)]
    inputs += _table_inputs([*singles, ()])
    inputs += [Input(_TABLE, "opening", n, rule="flips") for n in range(OPENING_FLIPS[1] + 1)]
    inputs += [Input(_TABLE, "deck", n, rule="points") for n in range(len(_THRESHOLDS))]
    return {feature: number for number, feature in enumerate(inputs)}


def _rule_amounts(rules: Rules) -> dict[str, float]:
    """Tell how far each rule that changes play is in force, from 0 to 1."""
    return {
        "last turn": rules.final_turn,
        "must flip": rules.flip_on_discard is True,
        "may flip": rules.flip_on_discard == "optional",
        "flip as a turn": rules.flip_as_turn,
        "face-down only": not rules.replace_face_up,
        "endless": rules.endless,
        "more decks": 1 if rules.endless else 1 - 1 / rules.decks,
    }


def _gains_of_a_draw(rules: Rules) -> list[float]:
    """Return what a card from the full deck saves on average, in place of each threshold."""
    points = np.clip(rules.points, ANCHORS[0], ANCHORS[-1])
    return [float(np.average(np.maximum(t - points, 0), weights=rules.copies)) for t in _THRESHOLDS]


def _between_anchors(points: int) -> list[tuple[int, float]]:
    """Return the one or two anchors that stand for a card, each with its share."""
    place = float(np.interp(points, ANCHORS, range(len(ANCHORS))))
    below, rest = int(place), place % 1
    if not rest:
        return [(ANCHORS[below], 1.0)]
    return [(ANCHORS[below], 1 - rest), (ANCHORS[below + 1], rest)]


def _mixes(rules: Rules) -> Iterator[tuple[int, Input, float]]:
    """Yield the number of an ordinary input, a shared input that it stands for, and how much."""
    anchors = [_between_anchors(points) for points in rules.points]
    in_force = {rule: amount for rule, amount in _rule_amounts(rules).items() if amount}
    inputs = ordinary_inputs(rules)
    for number, (seat, name, level, ranks, _) in enumerate(inputs):
        counts = [count for _, count in ranks]
        for choice in itertools.product(*(anchors[rank] for rank, _ in ranks)):
            cards = tuple(sorted(zip((anchor for anchor, _ in choice), counts, strict=True)))
            share = math.prod(share for _, share in choice)
            yield number, Input(seat, name, level, cards), share
            if name == "loose" and not rules.replace_face_up:
                can_cancel = level // (_LOOSE_LEVELS // 2)
                yield number, Input(seat, name, can_cancel, cards, "face-down only"), share
        if name == "face down":
            for rule, amount in in_force.items():
                yield number, Input(seat, name, level, rule=rule), amount
        if name == "top" and level == _OPENING:
            flips = min(rules.initial_flips, OPENING_FLIPS[1])
            yield number, Input(_TABLE, "opening", flips, rule="flips"), 1
    gains = np.subtract(_gains_of_a_draw(rules), _gains_of_a_draw(Rules()))
    for level, gain in enumerate(gains):
        yield len(inputs), Input(_TABLE, "deck", level, rule="points"), gain / 2


def mixing_matrix(rules: Rules) -> "csr_array[np.float32]":
    """Return how much of each shared input (a column) each ordinary one (a row) stands for.

    A last row is for the bias, as an input that is always 1.
    """
    from scipy.sparse import csr_array

    numbers = shared_inputs(rules.num_players, rules.num_rows)
    rows, inputs, amounts = zip(*_mixes(rules), strict=True)
    places = np.array(rows), np.array([numbers[shared] for shared in inputs])
    shape = len(ordinary_inputs(rules)) + 1, len(numbers)
    return csr_array((np.array(amounts, np.float32), places), shape=shape)
