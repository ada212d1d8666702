"""Expected scores and observations, worked out from a `View` by plain enumeration."""

from functools import lru_cache

from referee import card_points, column_score, whole_deck

from golf_env import DOWN, Phase


def without(counts, rank, rules):
    return tuple(n - (r == rank and not rules.endless) for r, n in enumerate(counts))


@lru_cache(maxsize=100_000)
def expected_column(column, unseen, rules):
    if DOWN not in column:
        return column_score(column, rules)
    known = list(column)
    known.remove(DOWN)
    return sum(
        count / sum(unseen) * expected_column((*known, rank), without(unseen, rank, rules), rules)
        for rank, count in enumerate(unseen)
        if count
    )


def expected_score(grid, unseen, rules):
    return sum(expected_column(tuple(sorted(grid[c::3])), unseen, rules) for c in range(3))


def placed(grid, slot, card):
    return (*grid[:slot], card, *grid[slot + 1 :])


def one_hot(place, size):
    return [float(position == place) for position in range(size)]


def plain_observation(view):
    """Return each block of the full observation by name, as the docs describe it."""
    rules, players = view.rules, view.rules.num_players
    ranks, copies = 14 if rules.jokers else 13, 4 * rules.decks
    seats = [(view.seat + place) % players for place in range(players)]
    grids = [view.grids[seat] for seat in seats]
    slots = [(grid, slot) for grid in grids for slot in range(rules.cards)]
    top = view.discards[-1] if view.discards else None
    rounds_left = max(rules.num_rounds - len(view.round_scores) - 1, 0)
    turns_left = 0 if view.phase is Phase.OVER else rules.max_turns - view.turns / players

    def symbol(card):
        return one_hot(ranks if card == DOWN else card, ranks + 1)

    def expected(grid):
        return expected_score(grid, view.unseen, rules)

    def value(card):
        if card != DOWN:
            return card_points(card, rules)
        return sum(n * card_points(r, rules) for r, n in enumerate(view.unseen)) / sum(view.unseen)

    def paired(grid, slot):
        return grid[slot] != DOWN and set(grid[slot % 3 :: 3]) == {grid[slot]}

    def outs(grid, slot):
        return 0 if grid[slot] == DOWN or paired(grid, slot) else view.unseen[grid[slot]]

    def matches(grid, slot, card):
        return set(placed(grid, slot, DOWN)[slot % 3 :: 3]) - {DOWN} == {card}

    def gain(grid, slot, card):
        return 0 if card in (None, DOWN) else expected(grid) - expected(placed(grid, slot, card))

    return {
        "grids": [bit for grid, slot in slots for bit in symbol(grid[slot])],
        "held": symbol(view.held),
        "top_discard": one_hot(top, ranks),
        "phase": one_hot(view.phase, len(Phase)),
        "to_move": [seat == view.to_move for seat in seats],
        "dealer": [seat == view.dealer for seat in seats],
        "unseen": [n / copies for n in view.unseen[:ranks]],
        "stock_odds": list(view.stock_odds[:ranks]),
        "stock_size": [view.stock_size / sum(whole_deck(rules))],
        "totals": [view.totals[seat] / 100 for seat in seats],
        "rounds_left": [rounds_left / (rounds_left + 8)],
        "turns_left": [1 / (turns_left + 1)],
        "slot_value": [value(grid[slot]) / 10 for grid, slot in slots],
        "slot_paired": [paired(grid, slot) for grid, slot in slots],
        "slot_outs": [outs(grid, slot) / copies for grid, slot in slots],
        "held_matches": [matches(grid, slot, view.held) for grid, slot in slots],
        "held_gain": [gain(grid, slot, view.held) / 10 for grid, slot in slots],
        "top_matches": [matches(grid, slot, top) for grid, slot in slots],
        "top_gain": [gain(grid, slot, top) / 10 for grid, slot in slots],
        "expected_score": [expected(grid) / 10 for grid in grids],
        "face_down": [grid.count(DOWN) / rules.cards for grid in grids],
    }
