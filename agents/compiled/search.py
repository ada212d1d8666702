"""One turn of expectimax over the value network.

A value is a row of numbers, each an expectation, so chance averages rows. By seat, `SCORE` is
the round's score less the table's mean, and `WIN` the chance to win the game. `SQUARE` is the
mean square of the gap between two seats' scores, from which the variance follows.
"""

import math
from typing import NamedTuple

from golf_agents.compiled.afterstates import Workspace, column_type, describe, summarise_column
from golf_agents.compiled.endgame import final_win_chances
from golf_agents.compiled.layers import run_layers
from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.moves import legal_actions, open_slots, turns_up_a_card
from golf_env.kernel.odds import ANY, best_placement, drawable, expected_column, weigh
from golf_env.kernel.scoring import margin
from golf_env.kernel.state import (
    COLUMNS,
    DISCARD_HELD,
    DOWN,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    HOLD_DISCARD,
    HOLD_STOCK,
    MAX_PLAYERS,
    NO_CARD,
    OVER,
    TAKE_DISCARD,
    Array,
    Struct,
    widen,
)
from golf_env.kernel.successors import simulate

SCORE, WIN, SQUARE, VALUE_SIZE = 0, MAX_PLAYERS, 2 * MAX_PLAYERS, 2 * MAX_PLAYERS + 1
POINTS_PER_OUTPUT = 4.0
USUAL_VARIANCE = 64.0
LOGISTIC_PER_NORMAL = 1.702  # makes the logistic curve fit the normal distribution function
EVERYTHING = 1e9  # as a window: prune nothing


class Search(NamedTuple):
    """A search's aims, and one thread's scratch space for it."""

    work: Workspace
    points_per_win: float  # what the whole game is worth in points of margin; 0 ignores it
    round_variance: float  # of the gap between two seats, in a round that has not begun
    window: float  # a card yet to be drawn is tried only where it gains nearly the most
    positions: Array  # two public states: after the draw, and after the turn
    gains: Array
    leaf: Array
    placings: Array
    distributions: Array


@compiled
def _clear(value: Array) -> None:
    for n in range(VALUE_SIZE):
        value[n] = 0.0


@compiled
def _add(total: Array, chance: float, value: Array) -> None:
    for n in range(VALUE_SIZE):
        total[n] += chance * value[n]


@compiled
def _appeal(rules: Struct, search: Search, value: Array, seat: int) -> float:
    points = margin(value[SCORE + seat], 0.0, rules.players)
    return float(points + search.points_per_win * value[WIN + seat])


@compiled
def _score_as_it_lies(rules: Struct, public: Struct, odds: Struct, out: Array) -> float:
    """Write the exact expected scores of a finished round. Return about their gap's variance."""
    weigh(rules, public, NO_CARD, odds)
    spread = -(odds.points[ANY] ** 2)
    for rank in range(rules.ranks):
        spread += odds.unseen[rank] * odds.points[rank] ** 2 / max(odds.total, 1.0)
    variance = 0.0
    for seat in range(rules.players):
        for column in range(COLUMNS):
            summary = summarise_column(rules.rows, public.grids[seat], column, odds)
            points, downs, rank = summary
            expected = expected_column(odds, summary)
            out[SCORE + seat] += expected
            cancelled = odds.saved[downs, rank] * rules.rows * odds.points[rank]
            variance += max(points**2 + downs * spread - cancelled - expected**2, 0.0)
    return float(2 * variance / rules.players)


@compiled
def evaluate_position(rules: Struct, public: Struct, search: Search, out: Array) -> None:
    """Write the value of a position in which nobody holds a card, without searching."""
    work, players = search.work, rules.players
    _clear(out)
    if public.phase == OVER:
        variance = _score_as_it_lies(rules, public, work.odds[0], out)
    else:
        run_layers(work.layers, describe(rules, public, work))
        outputs = work.layers.levels[-1]
        for place in range(players):
            seat = public.to_move + place
            seat -= players if seat >= players else 0
            out[SCORE + seat] = work.scores[place] + outputs[place] * POINTS_PER_OUTPUT
        variance = USUAL_VARIANCE * math.exp(min(outputs[players], 10.0))

    mean = 0.0
    for seat in range(players):
        mean += out[SCORE + seat] / players
    out[SQUARE] = variance
    for seat in range(players):
        out[SCORE + seat] -= mean
        out[SQUARE] += out[SCORE + seat] ** 2 * 2 / (players - 1)
    if public.phase == OVER and public.round + 1 == rules.rounds and search.points_per_win:
        final_win_chances(rules, public, work.odds[0], search.distributions, out[WIN:])
    else:
        _evaluate_winning(rules, public, search, variance, out)


@compiled
def _evaluate_winning(
    rules: Struct, public: Struct, search: Search, variance: float, out: Array
) -> None:
    """Spread the win by the expected final totals, as if all played equally well from here."""
    variance += (rules.rounds - public.round - 1) * search.round_variance
    slope, lowest, total = LOGISTIC_PER_NORMAL / math.sqrt(variance + 0.01), math.inf, 0.0
    for seat in range(rules.players):
        lowest = min(lowest, public.totals[seat] + out[SCORE + seat])
    for seat in range(rules.players):
        out[WIN + seat] = math.exp(slope * (lowest - public.totals[seat] - out[SCORE + seat]))
        total += out[WIN + seat]
    for seat in range(rules.players):
        out[WIN + seat] /= total


@compiled
def _twin(rules: Struct, public: Struct, work: Workspace, slot: int) -> int:
    """Return the first slot that has the same card as this one, in a column of the same type."""
    grid, wanted, found = public.grids[public.to_move], -1, slot
    for other in range(slot, -1, -1):
        if grid[other] == grid[slot]:
            kind = column_type(rules, work.column_types, grid, other % COLUMNS)
            if other == slot or kind == wanted:
                wanted, found = kind, other
    return found


@compiled
def _evaluate_placings(
    rules: Struct, public: Struct, held: int, search: Search, window: float, out: Array
) -> int:
    """Write a value for each use of the held card within the window, and return the best use."""
    seat, odds, gains = public.to_move, search.work.odds[0], search.gains
    weigh(rules, public, NO_CARD, odds)
    best_placement(rules, public, held, odds)
    gains[DISCARD_HELD], most = 0.0, 0.0 if public.phase == HOLD_STOCK else -EVERYTHING
    for slot in range(rules.slots):
        gains[FIRST_SLOT + slot] = odds.gains[slot]
        if open_slots(rules, public, seat) >> slot & 1:
            most = max(most, gains[FIRST_SLOT + slot])

    legal, best, best_appeal = legal_actions(rules, public), 0, -math.inf
    last_turn = public.turns + 1 == rules.max_turns * rules.players
    for action in range(DISCARD_HELD, FIRST_SLOT + rules.slots):
        slot = action - FIRST_SLOT
        closing = last_turn or slot < 0 or public.face_down[seat] == 1 << slot
        if not legal >> action & 1 or (gains[action] < most - window and not closing):
            continue
        twin = action if slot < 0 else FIRST_SLOT + _twin(rules, public, search.work, slot)
        if twin != action:
            _clear(out[action])
            _add(out[action], 1.0, out[twin])
            continue
        search.positions[1] = public
        after = search.positions[1]
        blind = turns_up_a_card(after, action)
        simulate(rules, after, action, held, 0)
        if blind:  # Any card will do for the move, as it is then put back among the unseen.
            after.unseen[0] += 1
            after.pile[after.pile_size - 1] = DOWN
        evaluate_position(rules, after, search, out[action])
        appeal = _appeal(rules, search, out[action], seat)
        if appeal > best_appeal:
            best, best_appeal = action, appeal
    return best


@compiled
def _evaluate_piles(rules: Struct, public: Struct, search: Search, out: Array) -> None:
    cards = 0
    for rank in range(rules.ranks):
        cards += drawable(public, rank)
    for action in (DRAW_STOCK, TAKE_DISCARD):
        search.positions[0] = public
        holding = search.positions[0]
        simulate(rules, holding, action, NO_CARD, NO_CARD)
        _clear(out[action])
        for rank in range(rules.ranks):
            drawn = drawable(public, rank) / cards
            chance = drawn if action == DRAW_STOCK else 1.0 * (rank == holding.held)
            if chance > 0:
                window = search.window if action == DRAW_STOCK else EVERYTHING
                best = _evaluate_placings(rules, holding, rank, search, window, search.placings)
                _add(out[action], chance, search.placings[best])


@compiled
def _evaluate_flips(rules: Struct, public: Struct, search: Search, out: Array) -> None:
    cards = 0
    for rank in range(rules.ranks):
        cards += public.unseen[rank]
    for slot in range(rules.slots):
        if public.grids[public.to_move, slot] != DOWN:
            continue
        value, twin = out[FIRST_SLOT + slot], _twin(rules, public, search.work, slot)
        _clear(value)
        if twin != slot:
            _add(value, 1.0, out[FIRST_SLOT + twin])
            continue
        for rank in range(rules.ranks):
            if public.unseen[rank]:
                search.positions[1] = public
                simulate(rules, search.positions[1], FIRST_SLOT + slot, NO_CARD, rank)
                evaluate_position(rules, search.positions[1], search, search.leaf)
                _add(value, public.unseen[rank] / cards, search.leaf)


@entry
def evaluate_actions(
    rules: Array, positions: Array, hands: Array, search: Search, out: Array
) -> None:
    """Write a value for each legal action in each position."""
    for row in range(positions.size):
        public = positions[row]
        if public.phase == DRAW:
            _evaluate_piles(rules[0], public, search, out[row])
        elif public.phase == HOLD_STOCK or public.phase == HOLD_DISCARD:
            _evaluate_placings(rules[0], public, widen(hands[row]), search, EVERYTHING, out[row])
        elif public.phase != OVER:
            _evaluate_flips(rules[0], public, search, out[row])


@entry
def evaluate_positions(
    rules: Array, positions: Array, hands: Array, search: Search, out: Array
) -> None:
    """Write a value for each position, searching no further than the held card's best use."""
    for row in range(positions.size):
        public, held = positions[row], widen(hands[row])
        if public.phase == HOLD_STOCK or public.phase == HOLD_DISCARD:
            best = _evaluate_placings(
                rules[0], public, held, search, search.window, search.placings
            )
            _clear(out[row])
            _add(out[row], 1.0, search.placings[best])
        else:
            evaluate_position(rules[0], public, search, out[row])
