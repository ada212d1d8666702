"""Turns `Rules` into the struct that the kernel reads."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from golf_env.core.rules import Rules
from golf_env.kernel.state import STOCK_DEPTH, SUITS
from golf_env.support import Array


@lru_cache(maxsize=256)
def pack_rules(rules: Rules) -> Array:
    """Return the rules as the kernel reads them: each field by its name, and what they imply."""
    given = asdict(rules) | {"flip_on_discard": bool(rules.flip_on_discard)}
    values: dict[str, Any] = {k: x for k, x in given.items() if isinstance(x, int)}
    values["flip_is_optional"] = rules.flip_on_discard == "optional"
    values |= {name: getattr(rules, name) for name in ("points", "copies", "num_ranks")}
    values |= {"players": rules.num_players, "rounds": rules.num_rounds, "slots": rules.cards}
    size, dealt = sum(rules.copies), rules.num_players * rules.cards
    values |= {"rows": rules.num_rows, "per_rank": SUITS * rules.decks, "deck_size": size}
    values |= {"dealt": dealt, "laid_out": dealt + 1 + STOCK_DEPTH if rules.endless else size}
    kinds = [(name, np.asarray(value).dtype, np.shape(value)) for name, value in values.items()]
    return np.array([tuple(values.values())], np.dtype(kinds, align=True))
