"""What a face-up grid scores, and what a finished round pays."""

from typing import Any

from golf_env.kernel.jit import compiled
from golf_env.kernel.state import COLUMNS, MARGIN_REWARD, OVER, SCORE_REWARD, Array, Struct

POINTS_PER_REWARD = 10


@compiled
def matched_score(rules: Struct, rank: int) -> int:
    """Return what a column scores whose cards all have this rank. The odds follow from it too."""
    return 0


@compiled
def score_grid(rules: Struct, grid: Array) -> int:
    """Add up the columns."""
    score = 0
    for column in range(COLUMNS):
        points, matched = 0, True
        for slot in range(column, rules.slots, COLUMNS):
            points += rules.points[grid[slot]]
            matched &= grid[slot] == grid[column]
        score += matched_score(rules, grid[column]) if matched else points
    return score


@compiled
def margin(own: Any, total: Any, players: int, unit: int = 1) -> Any:
    """Return the others' mean score minus one's own, given the sum of all. Arrays will do too."""
    return (total - players * own) / ((players - 1) * unit)


@compiled
def win_share(rules: Struct, totals: Array, seat: int) -> float:
    """Return a seat's part of the win, which those with the lowest total share equally."""
    winners = 0
    for other in range(rules.players):
        if totals[other] < totals[seat]:
            return 0.0
        winners += totals[other] == totals[seat]
    return 1.0 / winners


@compiled
def round_reward(rules: Struct, kind: int, public: Struct, scores: Array, seat: int) -> float:
    """Return what a seat earns for the round that has just ended with these scores."""
    others: int = rules.players - 1
    if kind == MARGIN_REWARD:
        total = 0
        for other in range(rules.players):
            total += scores[other]
        return float(margin(scores[seat], total, rules.players, POINTS_PER_REWARD))
    if kind == SCORE_REWARD:
        return float(-scores[seat] / POINTS_PER_REWARD)
    if public.phase != OVER:
        return 0.0
    return (win_share(rules, public.totals, seat) * (others + 1) - 1) / others
