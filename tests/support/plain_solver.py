"""Solves a tiny endless deck by stepping the AEC environment. It shares nothing with the solver.

A position is reached by replaying a stacked deck, and each card that an action shows is put into
that deck in turn. Positions that differ only in the order of rows and columns count as one.
"""

import numpy as np
from expectations import expected_score, placed
from referee import DRAW, SLOT

from golf_env import DOWN, Phase, golf_v0


def key(view):
    grids = view.grids[view.seat], view.grids[1 - view.seat]
    shapes = [tuple(sorted(tuple(sorted(grid[c::3])) for c in range(3))) for grid in grids]
    return *shapes, view.phase, view.discards if view.held is None else view.held


def explore(rules):
    """Return a view of each position, and all that each action can lead to."""
    env, size = golf_v0.env(rules=rules), sum(rules.copies)
    chances = {rank: copies / size for rank, copies in enumerate(rules.copies) if copies}
    numbers, found, outcomes = {}, [], []

    def replay(deck, actions):
        env.reset(options={"dealer": 1, "deals": [deck]})
        for action in actions:
            env.step(action)
        return env.view(env.agent_selection)

    def number(view, deck, actions):
        if key(view) not in numbers:
            numbers[key(view)] = len(found)
            found.append((view, deck, actions))
        return numbers[key(view)]

    for upcard in chances:
        number(replay([upcard] * 13, []), [upcard] * 13, [])
    for n, (view, deck, actions) in enumerate(found):
        own, other = view.grids[view.seat], view.grids[1 - view.seat]
        for action in view.legal_actions:
            slot = action - SLOT
            shows = action == DRAW or (slot >= 0 and own[slot] == DOWN)
            for card, chance in chances.items() if shows else [(None, 1.0)]:
                place = len(deck) if action == DRAW else view.seat * 6 + slot
                stacked = placed(deck, place, card) if shows else deck
                after = replay(stacked, [*actions, action])
                if after.phase is Phase.OVER:
                    grid = placed(own, slot, view.held) if slot >= 0 else own
                    scores = [expected_score(g, rules.copies, rules) for g in (other, grid)]
                    outcomes.append((n, action, chance, 0, 0, scores[0] - scores[1]))
                else:
                    sign = 1 if after.seat == view.seat else -1
                    following = number(after, stacked, [*actions, action])
                    outcomes.append((n, action, chance, following, sign, 0))
    return [view for view, _, _ in found], outcomes


def action_values(rules):
    """Return a view of each position, and the mover's margin after each action."""
    views, outcomes = explore(rules)
    position, action, chance, following, sign, margin = map(np.array, zip(*outcomes, strict=True))
    cells, values, change = position * 9 + action, np.zeros(len(views)), 1.0
    legal = np.bincount(cells, minlength=len(views) * 9).reshape(-1, 9) > 0
    while change > 1e-9:
        sums = np.bincount(cells, chance * (margin + sign * values[following]), legal.size)
        table = np.where(legal, sums.reshape(-1, 9), np.nan)
        best = np.nanmax(table, axis=1)
        change, values = abs(best - values).max(), best
    return views, table
