"""The chance to win when the last round has ended, and only face-down cards are left to turn.

A bell curve will not do here: it gives a lost game a few percent, and so would go out into one.
Columns are taken as independent, which ignores only that they draw on the same unseen cards.
"""

from golf_env.kernel.jit import compiled
from golf_env.kernel.odds import ANY, expected_column, with_card
from golf_env.kernel.state import COLUMNS, DOWN, Array, Struct


@compiled
def _add_column(
    rules: Struct, grid: Array, column: int, odds: Struct, before: Array, after: Array
) -> None:
    """Turn the distribution of a score into that of the score plus this column's."""
    low, high, ways = before.size, 0, 1
    for score in range(before.size):
        after[score] = 0.0
        if before[score] > 0:
            low, high = min(low, score), score
    for slot in range(column, rules.slots, COLUMNS):
        ways *= rules.num_ranks if grid[slot] == DOWN else 1
    for way in range(ways):
        summary, chance, drawn, digits, first, second = (0.0, 0, ANY), 1.0, 0, way, -1, -1
        for slot in range(column, rules.slots, COLUMNS):
            card = grid[slot] + 0
            if card == DOWN:
                digits, card = divmod(digits, rules.num_ranks)
                left = odds.unseen[card] - ((card == first) + (card == second)) * odds.used
                chance *= max(left, 0.0) / (odds.total - drawn * odds.used)
                drawn, first, second = drawn + 1, card, first
            summary = with_card(odds, summary, card)
        if chance > 0:
            points = round(expected_column(odds, summary))
            for score in range(low, high + 1):
                after[score + points] += chance * before[score]


@compiled
def final_win_chances(
    rules: Struct, public: Struct, odds: Struct, scratch: Array, out: Array
) -> None:
    """Write each seat's share of the win. `scratch` has a row for each seat and one to spare.

    A row holds the chance of each score, with a score of 0 in its middle.
    """
    width, spare = scratch.shape[1], scratch[rules.players]
    for seat in range(rules.players):
        for score in range(width):
            spare[score] = score == width // 2
        _add_column(rules, public.grids[seat], 0, odds, spare, scratch[seat])
        _add_column(rules, public.grids[seat], 1, odds, scratch[seat], spare)
        _add_column(rules, public.grids[seat], 2, odds, spare, scratch[seat])
        for score in range(width - 2, -1, -1):  # From here on: the chance of that score or more.
            scratch[seat, score] += scratch[seat, score + 1]

    total = 0.0
    for seat in range(rules.players):
        out[seat] = 0.0
        for score in range(width - 1):
            share = scratch[seat, score] - scratch[seat, score + 1]
            for other in range(rules.players):
                if other != seat and share > 0:
                    level = score + public.totals[seat] - public.totals[other]
                    tied, beaten = min(max(level, 0), width - 1), min(max(level + 1, 0), width - 1)
                    share *= (scratch[other, tied] + scratch[other, beaten]) / 2
            out[seat] += share
        total += out[seat]
    for seat in range(rules.players):
        out[seat] /= total
