"""Value iteration over pairs of grids, and looking positions up in what it found.

A value is the margin that the mover will make beyond that of the grids' expected scores as they
lie. So a round that is over is worth 0, and so is every position before it has been worked on.

Values lie as `[mover // TILE, other, top, mover % TILE]`, by the numbers of the two grids and the
place of the top discard. A move hands the turn over, so one move against a whole tile of other
grids reads one run of memory, and is worked out with a lane for each.
"""

from typing import NamedTuple

import numpy as np

from golf_agents.compiled.afterstates import summarise_column
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.lanes import Lanes, load, store, where, zeros
from golf_env.kernel.moves import is_legal, top_discard
from golf_env.kernel.odds import expected_column, symbol, weigh
from golf_env.kernel.state import (
    COLUMNS,
    DISCARD_HELD,
    FIRST_SLOT,
    HOLD_DISCARD,
    HOLD_STOCK,
    NO_CARD,
    OVER,
    Array,
    Struct,
    widen,
)
from golf_env.kernel.successors import add_successors, place_unseen

TILE = 32
ILLEGAL = -1  # in `Moves.leads`


class Numbering(NamedTuple):
    """Finds a position in the values, which have a number for each grid but for its order."""

    columns: Array  # by the symbols of its two cards, a column's kind
    grids: Array  # by the kinds of its three columns, a grid's number
    tops: Array  # by symbol, a top discard's place. The last is for a face-down one.
    odds: Array  # which never change, as the deck is endless


class Moves(NamedTuple):
    """What each use of a card does, by grid, card and action. The first action is to discard."""

    leads: Array  # to the row `new grid * tops + top discard` of a tile
    gains: Array  # the fall in the grid's expected score
    chances: Array  # by card


@entry
def improve(
    values: Array, moves: Moves, movers: Array, other: int, halfway: bool, fresh: Array
) -> float:
    """Search one turn for the tiles `movers` against the tile `other`. Return the largest error.

    Each value is replaced by what the search finds, or moved `halfway` there. Its error is how far
    apart the two were. `values` has its grids and tops as one axis. `fresh` is scratch space,
    (TILE, tops, TILE).
    """
    known, tops, largest = values[other], fresh.shape[1], np.float32(0)
    kept = np.float32(0.5 if halfway else 0.0)
    for tile in movers:
        for n in range(TILE):
            _search_turn(known, moves, tile * TILE + n, fresh[n])
        for lane in range(TILE):
            for top in range(tops):
                row = values[tile, (other * TILE + lane) * tops + top]
                for n in range(TILE):
                    new = fresh[n, top, lane]
                    error = row[n] - new
                    largest = max(largest, abs(error))
                    row[n] = new + kept * error
    return float(largest)


@inlined
def _larger(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, b, a)


@inlined
def _after(known: Array, moves: Moves, grid: int, card: int, action: int) -> Lanes:
    theirs = load(known, moves.leads[grid, card, action] * TILE, TILE)
    return moves.gains[grid, card, action] - theirs


@inlined
def _search_turn(known: Array, moves: Moves, grid: int, fresh: Array) -> None:
    """Write one grid's values against a tile of others, for each top discard."""
    cards, drawing, unknown = moves.chances.size, zeros(known, TILE), zeros(known, TILE)
    for card in range(cards):
        placing = zeros(known, TILE) - np.float32(np.inf)
        for action in range(1, moves.leads.shape[2]):
            if moves.leads[grid, card, action] != ILLEGAL:
                placing = _larger(placing, _after(known, moves, grid, card, action))
        store(fresh, card * TILE, placing, TILE)
        discarding = _after(known, moves, grid, card, 0)
        drawing = drawing + moves.chances[card] * _larger(placing, discarding)
    for card in range(cards):
        best = _larger(drawing, load(fresh, card * TILE, TILE))  # Draw, or take the top discard.
        store(fresh, card * TILE, best, TILE)
        unknown = unknown + moves.chances[card] * best
    store(fresh, cards * TILE, unknown, TILE)


@entry
def weigh_deck(rules: Array, public: Array, odds: Array) -> None:
    """Work out the odds of an endless deck, from any position."""
    weigh(rules[0], public[0], NO_CARD, odds[0])


@inlined
def _identify(numbering: Numbering, grid: Array) -> tuple[int, float]:
    """Return a grid's number and its expected score."""
    odds, kinds, score = numbering.odds[0], 0, 0.0
    for column in range(COLUMNS):
        kind = numbering.columns[symbol(grid[column]), symbol(grid[column + COLUMNS])]
        kinds = kinds * len(numbering.grids) + kind
        score += expected_column(odds, summarise_column(2, grid, column, odds))
    return widen(numbering.grids.flat[kinds]), score


@entry
def identify_grids(numbering: Numbering, public: Array, numbers: Array, scores: Array) -> None:
    """Write the number and the expected score of seat 0's grid in each position."""
    for row in range(public.size):
        numbers[row], scores[row] = _identify(numbering, public[row].grids[0])


@compiled
def _look_up(numbering: Numbering, values: Array, public: Struct, seat: int) -> float:
    """Return a seat's margin in a position in which nobody holds a card."""
    mover, own = _identify(numbering, public.grids[public.to_move])
    other, theirs = _identify(numbering, public.grids[1 - public.to_move])
    margin = theirs - own
    if public.phase != OVER:
        top = numbering.tops[symbol(top_discard(public))]
        margin += values[mover // TILE, other, top, mover % TILE]
    return margin if seat == public.to_move else -margin


@compiled
def _margin(
    rules: Struct, numbering: Numbering, values: Array, public: Struct, held: int, spare: Array
) -> float:
    """Return seat 0's margin in any position. `spare` is room for a public state."""
    if public.phase != HOLD_STOCK and public.phase != HOLD_DISCARD:
        return _look_up(numbering, values, public, 0)
    best = -np.inf
    for action in range(DISCARD_HELD, FIRST_SLOT + rules.slots):
        if is_legal(rules, public, action):
            spare[0] = public
            place_unseen(rules, spare[0], action, held)
            best = max(best, _look_up(numbering, values, spare[0], widen(public.to_move)))
    return -best if public.to_move else best


@entry
def rate_cards(
    rules: Array,
    numbering: Numbering,
    values: Array,
    public: Array,
    hands: Array,
    rows: Array,
    actions: Array,
    certain_too: bool,
    scratch: tuple[Array, ...],
    chances: Array,
    margins: Array,
) -> None:
    """Fill `chances` and `margins`, which start at 0, for each card that an action can show.

    A margin is seat 0's. `rows` has each action's position.
    `certain_too` is that of `add_successors`.
    """
    game, (cards, listed_chances, after, new_hands) = rules[0], scratch
    for n in range(rows.size):
        position, held = public[rows[n]], widen(hands[rows[n]])
        for k in range(add_successors(game, position, held, actions[n], certain_too, 0, *scratch)):
            chances[n, cards[k]], hand = listed_chances[k], widen(new_hands[k])
            margins[n, cards[k]] = _margin(game, numbering, values, after[k], hand, after[-1:])
