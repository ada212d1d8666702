"""Lists the positions that an action can lead to, and values positions by expected scores."""

from golf_agents.compiled.bots import best_placement, weigh
from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.moves import count_bits, move, recycle_discards, turns_up_a_card
from golf_env.kernel.odds import drawable, expected_with, partners, privately_seen
from golf_env.kernel.state import (
    COLUMNS,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    FLIP,
    HOLD_STOCK,
    OPENING,
    OVER,
    RANKS,
    Array,
    Struct,
    widen,
)

# Only the share of the luck that is removed depends on these, never the estimate's mean.
MENDED_PER_FACE_DOWN = 0.22  # how fast a bad column stops mattering, as more of the round remains
GOOD_COLUMN = 2.0  # points that nobody bothers to mend
USUAL_DRAW = 2.5  # points that a stock card gains


@compiled
def simulate(rules: Struct, public: Struct, action: int, held: int, uncovered: int) -> None:
    """Play an action on a copy of a public state. A round that ends is left unscored, as OVER."""
    if move(rules, public, action, held, uncovered):
        public.phase = OVER
    elif public.stock_size == 0 and public.phase == DRAW:
        recycle_discards(public)


@compiled
def _could_show(public: Struct, drawing: bool, seen: int, rank: int) -> int:
    return (drawable(public, rank) if drawing else widen(public.unseen[rank])) - (rank == seen)


@entry
def list_successors(
    rules: Array,
    public: Array,
    hands: Array,
    index: Array,
    actions: Array,
    certain_too: bool,
    rows: Array,
    cards: Array,
    chances: Array,
    positions: Array,
    new_hands: Array,
) -> int:
    """Fill in the arrays of `golf_agents.models.successors.Successors`, and return their length."""
    count = 0
    for row in range(index.size):
        position, held, action = public[index[row]], widen(hands[index[row]]), actions[row]
        drawing = action == DRAW_STOCK
        shows = drawing or turns_up_a_card(position, action)
        seen, total = privately_seen(position, held), 0
        for rank in range(RANKS):
            total += _could_show(position, drawing, seen, rank)
        for rank in range(RANKS if shows else 1):
            chance = _could_show(position, drawing, seen, rank) / total if shows else 1.0
            if chance > 0:
                positions[count] = position
                simulate(rules[0], positions[count], action, held, rank)
                rows[count], cards[count], chances[count] = row, rank, chance
                new_hands[count] = rank if drawing else positions[count].held
                count += shows or certain_too or positions[count].phase == OVER
    return count


@entry
def shown_cards(public: Array, hands: Array, index: Array, actions: Array, out: Array) -> None:
    """Write the card that each action showed. `out` comes in with its seat if it was a flip."""
    for row in range(index.size):
        position = public[index[row]]
        if actions[row] == DRAW_STOCK:
            out[row] = hands[index[row]]
        elif out[row] >= 0:
            out[row] = position.grids[out[row], actions[row] - FIRST_SLOT]
        else:
            out[row] = position.pile[max(position.pile_size - 1, 0)]


@compiled
def expected_column_score(rules: Struct, grid: Array, column: int, odds: Struct) -> float:
    """Return what a column is expected to score as it lies."""
    if rules.rows == 2:
        return expected_with(odds, partners(odds, 2, grid, 0, column), grid[column])
    return expected_with(odds, partners(odds, 3, grid, 0, column), grid[column])


@entry
def estimate_scores(rules: Array, positions: Array, hands: Array, odds: Array, out: Array) -> None:
    """Guess each seat's score for the round, up to a constant. It is exact in the phase OVER."""
    game, known = rules[0], odds[0]
    for row in range(positions.size):
        public = positions[row]
        weigh(game, public, privately_seen(public, hands[row]), known)
        lasting = 1.0
        if public.phase != OVER:
            nearest = game.slots - game.initial_flips
            for seat in range(game.players):
                nearest = min(nearest, count_bits(public.face_down[seat]))
            lasting = 1.0 / (1.0 + MENDED_PER_FACE_DOWN * nearest)
        for seat in range(game.players):
            score = 0.0
            for column in range(COLUMNS):
                points = expected_column_score(game, public.grids[seat], column, known)
                score += min(points, GOOD_COLUMN + (points - GOOD_COLUMN) * lasting)
            out[row, seat] = score
        if public.phase != OVER and public.phase != OPENING and public.phase != FLIP:
            card = public.pile[public.pile_size - 1] if public.phase == DRAW else hands[row]
            _, gain = best_placement(game, public, public.to_move, card, known)
            least = 0.0 if public.phase == HOLD_STOCK else USUAL_DRAW
            out[row, public.to_move] -= max(gain, least) * lasting
