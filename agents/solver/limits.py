"""Which rules can be solved, and how far a solution holds."""

from functools import lru_cache

import numpy as np

from golf_env import Rules
from golf_env.core import RULE_NAMES
from golf_env.support import BadValue

MAX_RANKS = 8  # if face-up cards may be replaced; the values then take 2.3 GB
QUICK_RANKS = 6  # the same for rules that are solved unasked, in seconds and in 165 MB
FEWEST_TURNS = 20  # docs/solving.md has the length of optimal players' rounds
# The rules that the solver follows. Any other must be as in the base game.
_KNOWN = {"num_rounds", "max_turns", "initial_flips", "final_turn", "replace_face_up", "endless"}
_KNOWN |= {"decks", "jokers", "joker_value", "ranks", "card_values"}


@lru_cache(maxsize=256)  # Agents ask before every move.
def _obstacles(rules: Rules) -> list[str]:
    ranks = np.count_nonzero(rules.copies)
    too_many = (
        f"at most {MAX_RANKS} ranks, jokers included, where these rules have {ranks} "
        '(such as ranks="A 2 5 8 10 K"), or else replace_face_up=false'
    )
    fixed = {name: getattr(Rules(), name) for name in RULE_NAMES if name not in _KNOWN}
    needs = {f"{name}={str(x).lower()}": getattr(rules, name) == x for name, x in fixed.items()}
    needs["endless=true, as a deck that runs out has too many states"] = rules.endless
    needs[too_many] = bool(ranks <= MAX_RANKS or not rules.replace_face_up)
    return [need for need, met in needs.items() if not met]


def is_solvable(rules: Rules) -> bool:
    """Tell whether the solver takes these rules."""
    return not _obstacles(rules)


def solves_quickly(rules: Rules) -> bool:
    """Tell whether these rules are solvable, and small enough to be solved without being asked."""
    few_ranks = int(np.count_nonzero(rules.copies)) <= QUICK_RANKS
    return is_solvable(rules) and (few_ranks or not rules.replace_face_up)


def check_solvable(rules: Rules) -> None:
    """Raise with the reasons, unless the solver takes these rules."""
    if needs := _obstacles(rules):
        raise BadValue(f"these rules cannot be solved: optimal play needs {'; and '.join(needs)}")


def check_turn_cap(
    judge: str, rules: Rules, needed: int, instead: str = "measure by a match"
) -> None:
    """Raise if the rules allow fewer turns than a judge, who ignores the cap, needs to be right.

    `instead` is what the user can do under the cap as it is.
    """
    if rules.max_turns < needed:
        raise BadValue(
            f"{judge} does not see the turn cap coming, so its values are wrong with "
            f"max_turns={rules.max_turns}; allow more turns with --set rules.max_turns={needed}, "
            f"or {instead}"
        )
