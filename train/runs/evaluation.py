"""The evaluations that draw a run's learning curve."""

import math

from golf_agents import evaluate
from golf_agents.grading import regret_of
from golf_agents.models import Checkpoint
from golf_agents.play import choose_judge
from golf_train.runs.logs import Row, columns
from golf_train.runs.setup import Setup

# Rounds graded for each game of the match, so that grading costs about as much as the match.
_ROUNDS_FOR_OPTIMAL, _ROUNDS_FOR_A_CHAMPION = 10, 0.25
_MOST_GRADED_ROUNDS = 4000


def evaluate_policy(setup: Setup, policy: Checkpoint) -> Row:
    """Return the `eval/` part of a row: a match, and the regret where a judge knows the rules."""
    config, rules = setup.config, setup.config.game_rules
    games, seed = config.eval.games, config.eval.seed
    learner = setup.player(policy, "learner")
    opponents = [setup.agents[config.eval.against]] * (rules.num_players - 1)
    match = evaluate([learner, *opponents], games, seed, rules, luck=False, threads=config.threads)
    found = match.agents[0]
    row = columns("eval/margin", found.margin) | columns("eval/win_rate", found.win_rate)
    row["eval/score"] = found.score.value
    if judge := choose_judge(rules):
        a_game = _ROUNDS_FOR_OPTIMAL if judge.exact else _ROUNDS_FOR_A_CHAMPION
        rounds = min(math.ceil(games * a_game), _MOST_GRADED_ROUNDS)
        row |= columns("eval/regret", regret_of(learner, rounds, seed, rules))
    return row
