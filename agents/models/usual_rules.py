"""The usual rules: the range that a champion's shared weights are trained on, and trusted in.

Every flag may have any value, and so may the rounds and the turn cap. The deck has all 13 ranks.
"""

from dataclasses import replace

import numpy as np

from golf_env import Rules

# Each range includes both of its ends.
DECKS = (1, 4)
JOKERS = (0, 4)
JOKER_VALUES = (-20, 0)
OPENING_FLIPS = (0, 3)
CHANGED_RANKS = (0, 3)
CARD_VALUES = (-5, 13)

_ALL_RANKS = Rules().ranks
_RANKS = str(_ALL_RANKS).split()
_LOW_RANKS, _HIGH_RANKS = ("A", "2", "K"), ("10", "J", "Q")
# Other points for one of the few low cards change the game most, so those are drawn more often.
_RANK_WEIGHTS = np.array([3 if name in _LOW_RANKS else 1 for name in _RANKS])
_CORNERS = 0.25  # the share of draws in which every number is at an end of its range


def beyond_usual(rules: Rules) -> str | None:
    """Return the limit of the usual rules that these exceed, or `None` if they are usual."""
    if rules.ranks != _ALL_RANKS:
        return "all 13 ranks"
    numbers = [
        ("decks", DECKS, rules.decks),
        ("jokers", JOKERS, rules.jokers),
        ("opening flips", OPENING_FLIPS, rules.initial_flips),
        ("ranks with other points", CHANGED_RANKS, len(rules.card_values)),
        *(("points for a rank", CARD_VALUES, points) for points in rules.card_values.values()),
    ]
    if rules.jokers:
        numbers.append(("points for a joker", JOKER_VALUES, rules.joker_value))
    for what, (low, high), number in numbers:
        if not low <= number <= high:
            return f"{low} to {high} {what}"
    # With so many prizes in the deck, only the smallest table has learned to judge well.
    below_zero = np.dot(np.minimum(rules.points, 0), rules.copies)
    if (rules.num_players, rules.cards) != (2, 6) and below_zero < -sum(rules.copies):
        return f"the negative cards to add up to {-sum(rules.copies)} or more, not {below_zero}"
    return None


def draw_rules(table: Rules, rng: np.random.Generator) -> Rules:
    """Return random rules from the ranges, with the players, cards, rounds and cap of `table`.

    Their negative cards may add up to any sum, so that training reaches beyond that limit.
    """
    corner = rng.random() < _CORNERS

    def number(limits: tuple[int, int], *common: int) -> int:
        """Draw from a range. Outside the corners, half of the draws are among any common values."""
        if corner:
            return int(rng.choice(limits))
        if common and rng.random() < 0.5:
            return int(rng.choice(common))
        return int(rng.integers(*limits, endpoint=True))

    def flag(chance: float) -> bool:
        return bool(rng.random() < chance)

    shares = _RANK_WEIGHTS / _RANK_WEIGHTS.sum()
    changed = rng.choice(_RANKS, number(CHANGED_RANKS), replace=False, p=shares)
    values = {str(name): number(CARD_VALUES, *CARD_VALUES, -2, 0, 2, 10) for name in changed}
    if corner and flag(0.6):  # The most lopsided decks have all of them at one end.
        points = number(CARD_VALUES)
        farthest = _LOW_RANKS if points == CARD_VALUES[1] else _HIGH_RANKS
        values = dict.fromkeys(farthest if flag(0.5) else values, points)
    return replace(
        table,
        ranks=_ALL_RANKS,
        card_values=values,
        decks=number(DECKS, 1, 2),
        jokers=number(JOKERS, 0, 2),
        joker_value=number(JOKER_VALUES, -20, -5, -2),
        initial_flips=number(OPENING_FLIPS),
        final_turn=flag(0.5),
        flip_on_discard=False if flag(0.55) else True if flag(0.5) else "optional",
        flip_as_turn=flag(0.3),
        replace_face_up=flag(0.75),
        endless=flag(0.25),
    )
