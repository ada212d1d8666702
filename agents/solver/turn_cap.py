"""How many turns a round must be allowed, for a solution that leaves out the turn cap to hold."""

from dataclasses import replace

import numpy as np

from golf_agents.solver.limits import FEWEST_TURNS
from golf_agents.solver.solution import Solution
from golf_env.engine import StepResult, Tables
from golf_env.kernel import DRAW, MARGIN_REWARD

_ROUNDS = 2000
_HIGHEST_CAP = 10_000  # that `Rules` takes
_NEGLIGIBLE = 0.005  # points a round


def turns_to_finish(solution: Solution) -> int:
    """Return after how many turns each, optimal players have next to nothing left to gain or lose.

    That is `FEWEST_TURNS` for usual decks, and hundreds if a rare card is worth waiting for. It is
    found by playing rounds, always on the same deals.
    """
    rules = replace(solution.model.rules, max_turns=_HIGHEST_CAP)
    tables = Tables.dealt(rules, range(_ROUNDS), 0)
    playing, turns = tables.everyone, 0
    while playing.size:
        at = tables.decisions(playing)
        # Every turn is two decisions, so all rounds are at the same turn and phase.
        turns, second_mover = divmod(int(at.public["turns"][0]), 2)
        values = solution.action_values(at)
        if turns >= FEWEST_TURNS and not second_mover and at.public["phase"][0] == DRAW:
            at_stake = np.nanmax(values, axis=1) - solution.model.margins_as_they_lie(at)
            if np.abs(at_stake).sum() / _ROUNDS <= _NEGLIGIBLE:
                return turns
        result = StepResult.empty(playing.size, rules.num_players)
        tables.play(playing, np.nanargmax(values, axis=1), MARGIN_REWARD, result)
        playing = playing[~result.round_ended]
    return max(turns + 1, FEWEST_TURNS)
