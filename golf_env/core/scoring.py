"""Scores of grids and columns, as the kernel counts them."""

import numpy as np

from golf_env.core.cards import Grid, parse_grid
from golf_env.core.deck_checks import check_present
from golf_env.core.rule_packing import pack_rules
from golf_env.core.rules import BASE_RULES, Rules, resolve_rules
from golf_env.kernel import loops
from golf_env.kernel.scoring import matched_score
from golf_env.kernel.state import DOWN
from golf_env.support import BadValue, counted


def score(grid: Grid, rules: Rules = BASE_RULES) -> int:
    """Score a face-up grid, given row by row as ranks or as text."""
    rules = resolve_rules(rules, {})
    ranks = parse_grid(grid)
    if len(ranks) != rules.cards:
        raise BadValue(
            f"grid has {counted(len(ranks), 'card')}, but these rules have {rules.cards}"
        )
    if DOWN in ranks:
        raise BadValue(f"grid has a face-down card in slot {ranks.index(DOWN)}")
    check_present(rules, ranks, "grid has")
    return loops.score_one(pack_rules(rules), np.array(ranks, np.int8))


def matched_scores(rules: Rules) -> list[int]:
    """Return what a column scores whose cards all have one rank, for each of the 14."""
    packed = pack_rules(rules).view(np.recarray)[0]
    return [int(matched_score(packed, rank)) for rank in range(len(rules.points))]
