"""Which rules can be solved, and how far a solution holds."""

from functools import lru_cache

import numpy as np

from golf_env import Rules
from golf_env.support import BadValue

MAX_RANKS = 8  # if face-up cards may be replaced; the values then take 2.3 GB
FEWEST_TURNS = 20  # docs/solving.md has the length of optimal players' rounds


@lru_cache(maxsize=256)  # Agents ask before every move.
def _obstacles(rules: Rules) -> list[str]:
    ranks = np.count_nonzero(rules.copies)
    too_many = (
        f"at most {MAX_RANKS} ranks, jokers included, where these rules have {ranks} "
        '(such as ranks="A 2 5 8 10 K"), or else replace_face_up=false'
    )
    needs = {
        "num_players=2": rules.num_players == 2,
        "cards=6": rules.cards == 6,
        "endless=true, as a deck that runs out has too many states": rules.endless,
        "flip_on_discard=false": not rules.flip_on_discard,
        too_many: ranks <= MAX_RANKS or not rules.replace_face_up,
    }
    return [need for need, met in needs.items() if not met]


def is_solvable(rules: Rules) -> bool:
    """Tell whether the solver takes these rules."""
    return not _obstacles(rules)


def check_solvable(rules: Rules) -> None:
    """Raise with the reasons, unless the solver takes these rules."""
    if needs := _obstacles(rules):
        raise BadValue(f"these rules cannot be solved: optimal play needs {'; and '.join(needs)}")


def cap_warning(rules: Rules) -> str | None:
    """Say so if the turn cap, which the solver leaves out, is low enough to matter."""
    if rules.max_turns >= FEWEST_TURNS:
        return None
    return (
        f"optimal does not see the turn cap coming, so with max_turns={rules.max_turns} its play, "
        f"its values and any regret are not exact; allow {FEWEST_TURNS} turns or more"
    )
