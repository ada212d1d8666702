"""`solve`: finds a solution in this process or in the cache, or works it out."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Unpack

from golf_agents.solver.cache import read_values, write_values
from golf_agents.solver.iteration import work_out
from golf_agents.solver.limits import FEWEST_TURNS, check_solvable, check_turn_cap
from golf_agents.solver.model import Model
from golf_agents.solver.solution import Solution
from golf_agents.solver.turn_cap import turns_to_finish
from golf_env import Decisions, Rules
from golf_env.core import RuleFields, resolve_rules
from golf_env.support import MAX_THREADS, Array, flag, whole_number

_MOST_HELD = 7 * 10**8  # values, in all the solutions that a process holds
_held: dict[str, Array] = {}  # by digest, oldest first. Decks with the same points have one.
_turns: dict[Rules, int] = {}  # what `turns_needed` has found
_solving = threading.RLock()


@dataclass(frozen=True)
class Solved:
    """The result of `solve`.

    Attributes:
        rules: Those that were solved.
        first_margin: What moving first is worth between optimal players, in points a round.
        positions: How many were solved: pairs of grids, but for their order, and top discards.
    """

    rules: Rules
    first_margin: float
    positions: int


def solve(
    rules: Rules | None = None,
    *,
    threads: int = 1,
    progress: bool | Callable[[int, int], None] = True,
    **rule_fields: Unpack[RuleFields],
) -> Solved:
    """Work out optimal play, unless the user's cache has it. Whatever needs it does so too.

    Args:
        rules: A `Rules`; or give its fields as keywords. Those that cannot be solved are refused,
            and so is a turn cap that would change optimal play.
        threads: How many work on it. The result does not depend on it.
        progress: Show a bar on standard error, or call this with the work done and planned.
    """
    rules = resolve_rules(rules, rule_fields)
    model = model_of(rules)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    progress = progress if callable(progress) else flag("progress", progress)
    check_turn_cap("the solver", rules, FEWEST_TURNS)
    with _solving:
        _held.pop(model.digest, None)  # So that a cache that lacks it gets it again.
        solution = solution_of(rules, threads, progress)
    check_turn_cap("the solver", rules, turns_needed(rules))
    grids = sum(map(len, model.layers[1:]))
    return Solved(rules, solution.first_margin, grids**2 * model.ranks.size)


@lru_cache(maxsize=32)
def model_of(rules: Rules) -> Model:
    """Return the model of solvable rules, which is the same for any rounds and turn cap."""
    check_solvable(rules)
    plain = replace(rules, num_rounds=1, max_turns=Rules.max_turns)
    return Model(rules) if plain == rules else model_of(plain)


def solution_of(
    rules: Rules, threads: int = 1, progress: bool | Callable[[int, int], None] = True
) -> Solution:
    """Return the solution that this process holds, or else read it, or else work it out."""
    model = model_of(rules)
    with _solving:
        if model.digest not in _held:
            while sum(x.size for x in _held.values()) > _MOST_HELD - math.prod(model.shape):
                del _held[next(iter(_held))]
            if (values := read_values(model)) is None:
                from golf_agents.progress import counter

                with counter("pairs of grids solved", progress is True) as bar:
                    values = work_out(model, threads, progress if callable(progress) else bar)
                write_values(model, values)
            _held[model.digest] = values
        return Solution(model, _held[model.digest])


def turns_needed(rules: Rules, threads: int = 1) -> int:
    """Return the lowest `max_turns` under which the solution of these rules holds.

    If theirs is too low for any deck, this returns `FEWEST_TURNS` and solves nothing.
    """
    if rules.max_turns < FEWEST_TURNS:
        return FEWEST_TURNS
    if (model := model_of(rules)).rules not in _turns:
        _turns[model.rules] = turns_to_finish(solution_of(rules, threads))
    return _turns[model.rules]


def exact_margins(at: Decisions, actions: Array) -> tuple[Array, Array]:
    """Value cards as optimal players do. This is a `ValueFunction` for solvable rules."""
    return solution_of(at.rules).card_margins(at, actions)
