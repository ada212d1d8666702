"""One turn of expectimax over the value network.

A search lists its leaves, the positions in which the turn can end, has them all evaluated at once,
and then takes the best action and the mean over the cards.
"""

import math
from typing import NamedTuple

from golf_agents.compiled.afterstates import Workspace, column_type
from golf_agents.compiled.layers import BATCH
from golf_agents.compiled.values import SCORE, VALUE_SIZE, WIN, Aims, clear, evaluate_leaves
from golf_env.kernel.deck import could_show, drawable
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.moves import (
    holds_a_card,
    legal_actions,
    may_decline_flip,
    may_flip,
    open_slots,
)
from golf_env.kernel.odds import weigh, weigh_placings
from golf_env.kernel.scoring import margin
from golf_env.kernel.state import (
    COLUMNS,
    DECLINE_FLIP,
    DISCARD_HELD,
    DOWN,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    HOLD_STOCK,
    MAX_SLOTS,
    NO_CARD,
    RANKS,
    TAKE_DISCARD,
    Array,
    Struct,
    widen,
)
from golf_env.kernel.successors import add_successors, place_unseen, simulate

EVERYTHING = 1e9  # as a window: prune nothing
UNTRIED = -1  # as an action's leaf
TAKEN = RANKS  # as a branch: the top discard, after one for each card from the stock
BRANCHES = RANKS + 1
MOST_LEAVES = BRANCHES * (MAX_SLOTS + 1)


class Search(NamedTuple):
    """A search's aims, and one thread's scratch space for it."""

    work: Workspace
    aims: Aims
    window: float  # a card yet to be drawn is tried only where it gains nearly the most
    holding: Array  # a public state, after the draw
    leaves: Array  # public states, after the turn
    values: Array  # of the leaves
    leaf_of: Array  # by branch and action


@inlined
def _add(total: Array, chance: float, value: Array) -> None:
    for n in range(VALUE_SIZE):
        total[n] += chance * value[n]


@inlined
def _copy(out: Array, value: Array) -> None:
    for n in range(VALUE_SIZE):
        out[n] = value[n]


@inlined
def _evaluate(rules: Struct, search: Search, count: int) -> None:
    evaluate_leaves(rules, search.leaves[:count], search.aims, search.work, search.values)


@inlined
def _first_alike(rules: Struct, public: Struct, types: Array, slot: int) -> int:
    """Return the first slot that has the same card as this one, in a column of the same type."""
    grid = public.grids[public.to_move]
    wanted = column_type(rules.rows, types, grid, slot % COLUMNS)
    for other in range(slot):
        if (
            grid[other] == grid[slot]
            and column_type(rules.rows, types, grid, other % COLUMNS) == wanted
        ):
            return other
    return slot


@compiled
def _list_placings(
    rules: Struct,
    public: Struct,
    held: int,
    window: float,
    types: Array,
    odds: Struct,
    leaves: Array,
    count: int,
    leaf_of: Array,
) -> int:
    """Add a leaf for each use of the held card within the window. Count all the leaves."""
    seat, most = public.to_move, 0.0 if public.phase == HOLD_STOCK else -EVERYTHING
    weigh(rules, public, NO_CARD, odds)
    weigh_placings(rules, public, held, odds)
    for slot in range(rules.slots):
        if open_slots(rules, public, seat) >> slot & 1:
            most = max(most, odds.gains[slot])

    legal = legal_actions(rules, public)
    last_turn = public.turns + 1 == rules.max_turns * rules.players
    for action in range(DISCARD_HELD, FIRST_SLOT + rules.slots):
        slot, leaf_of[action] = action - FIRST_SLOT, UNTRIED
        closing = last_turn or slot < 0 or public.face_down[seat] == 1 << slot
        if not legal >> action & 1 or (not closing and odds.gains[slot] < most - window):
            continue
        alike = slot if slot < 0 else _first_alike(rules, public, types, slot)
        if alike != slot:
            leaf_of[action] = leaf_of[FIRST_SLOT + alike]
            continue
        leaves[count], leaf_of[action] = public, count
        after, count = leaves[count], count + 1
        place_unseen(rules, after, action, held)
    return count


@inlined
def _add_placings(
    rules: Struct, public: Struct, held: int, window: float, search: Search, branch: int, count: int
) -> int:
    types, odds, leaf_of = search.work.column_types, search.work.odds[BATCH], search.leaf_of[branch]
    return _list_placings(rules, public, held, window, types, odds, search.leaves, count, leaf_of)


@inlined
def _best_leaf(rules: Struct, search: Search, branch: int, seat: int) -> int:
    """Return the leaf of a branch that a seat likes best."""
    best, best_appeal = 0, -math.inf
    for action in range(DISCARD_HELD, FIRST_SLOT + rules.slots):
        leaf = search.leaf_of[branch, action]
        if leaf != UNTRIED:
            appeal = margin(search.values[leaf, SCORE + seat], 0.0, rules.players)
            appeal += search.aims.points_per_win * search.values[leaf, WIN + seat]
            if appeal > best_appeal:
                best, best_appeal = leaf, appeal
    return best


@inlined
def _evaluate_placings(
    rules: Struct, public: Struct, held: int, search: Search, out: Array
) -> None:
    _evaluate(rules, search, _add_placings(rules, public, held, EVERYTHING, search, 0, 0))
    for action in range(DISCARD_HELD, FIRST_SLOT + rules.slots):
        if search.leaf_of[0, action] != UNTRIED:
            _copy(out[action], search.values[search.leaf_of[0, action]])


@inlined
def _evaluate_piles(rules: Struct, public: Struct, search: Search, out: Array) -> None:
    holding, seat, cards, count = search.holding[0], widen(public.to_move), 0, 0
    search.holding[0] = public
    simulate(rules, holding, DRAW_STOCK, NO_CARD, NO_CARD)
    for rank in range(rules.num_ranks):
        if drawable(public, rank):
            cards += drawable(public, rank)
            count = _add_placings(rules, holding, rank, search.window, search, rank, count)
    search.holding[0] = public
    simulate(rules, holding, TAKE_DISCARD, NO_CARD, NO_CARD)
    count = _add_placings(rules, holding, widen(holding.held), EVERYTHING, search, TAKEN, count)

    _evaluate(rules, search, count)
    clear(out[DRAW_STOCK])
    for rank in range(rules.num_ranks):
        if drawable(public, rank):
            best = search.values[_best_leaf(rules, search, rank, seat)]
            _add(out[DRAW_STOCK], drawable(public, rank) / cards, best)
    _copy(out[TAKE_DISCARD], search.values[_best_leaf(rules, search, TAKEN, seat)])


@inlined
def _evaluate_flips(rules: Struct, public: Struct, search: Search, out: Array) -> None:
    cards = 0
    for rank in range(rules.num_ranks):
        cards += could_show(rules, public, False, NO_CARD, rank)
    for slot in range(rules.slots):
        if public.grids[public.to_move, slot] != DOWN:
            continue
        value = out[FIRST_SLOT + slot]
        alike = _first_alike(rules, public, search.work.column_types, slot)
        if alike != slot:
            _copy(value, out[FIRST_SLOT + alike])
            continue
        count = 0
        for rank in range(rules.num_ranks):
            if could_show(rules, public, False, NO_CARD, rank):
                search.leaves[count], search.leaf_of[rank, 0] = public, count
                simulate(rules, search.leaves[count], FIRST_SLOT + slot, NO_CARD, rank)
                count += 1
        _evaluate(rules, search, count)
        clear(value)
        for rank in range(rules.num_ranks):
            copies = could_show(rules, public, False, NO_CARD, rank)
            if copies:
                _add(value, copies / cards, search.values[search.leaf_of[rank, 0]])


@inlined
def _evaluate_declining(rules: Struct, public: Struct, search: Search, out: Array) -> None:
    search.leaves[0] = public
    simulate(rules, search.leaves[0], DECLINE_FLIP, NO_CARD, NO_CARD)
    _evaluate(rules, search, 1)
    _copy(out[DECLINE_FLIP], search.values[0])


@entry
def evaluate_actions(
    rules: Array, positions: Array, hands: Array, search: Search, out: Array
) -> None:
    """Write a value for each legal action in each position."""
    for row in range(positions.size):
        public = positions[row]
        if public.phase == DRAW:
            _evaluate_piles(rules[0], public, search, out[row])
        elif holds_a_card(public):
            _evaluate_placings(rules[0], public, widen(hands[row]), search, out[row])
        if may_flip(rules[0], public):
            _evaluate_flips(rules[0], public, search, out[row])
        if may_decline_flip(rules[0], public):
            _evaluate_declining(rules[0], public, search, out[row])


@inlined
def _evaluate_quickly(rules: Struct, positions: Array, hands: Array, search: Search) -> None:
    """Evaluate a branch for each position, and leave its best leaf first in `leaf_of`."""
    count = 0
    for n in range(positions.size):
        if holds_a_card(positions[n]):
            held = widen(hands[n])
            count = _add_placings(rules, positions[n], held, search.window, search, n, count)
        else:
            search.leaves[count], search.leaf_of[n, 0] = positions[n], count
            count += 1
    _evaluate(rules, search, count)
    for n in range(positions.size):
        if holds_a_card(positions[n]):
            search.leaf_of[n, 0] = _best_leaf(rules, search, n, widen(positions[n].to_move))


@entry
def evaluate_positions(
    rules: Array, positions: Array, hands: Array, search: Search, out: Array
) -> None:
    """Write a value for each position, searching no further than the held card's best use."""
    for first in range(0, positions.size, BRANCHES):
        some = positions[first : first + BRANCHES]
        _evaluate_quickly(rules[0], some, hands[first:], search)
        for n in range(some.size):
            _copy(out[first + n], search.values[search.leaf_of[n, 0]])


@entry
def evaluate_cards(
    rules: Array,
    public: Array,
    hands: Array,
    actions: Array,
    search: Search,
    scratch: tuple[Array, ...],
    chances: Array,
    margins: Array,
) -> None:
    """Fill in the chance and the quick margins of each card that an action can show."""
    game, (cards, listed_chances, successors, new_hands) = rules[0], scratch
    for row in range(public.size):
        position, held = public[row], widen(hands[row])
        count = add_successors(game, position, held, actions[row], False, 0, *scratch)
        _evaluate_quickly(game, successors[:count], new_hands, search)
        for n in range(count):
            chances[row, cards[n]], value = listed_chances[n], search.values[search.leaf_of[n, 0]]
            for seat in range(game.players):
                margins[row, cards[n], seat] = margin(value[SCORE + seat], 0.0, game.players)
