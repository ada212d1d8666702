"""`grade`: plays the rounds in pieces, and sums up each agent's regret."""

import warnings
from collections.abc import Sequence
from itertools import combinations
from typing import Unpack

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.comparison import MAX_AGENTS
from golf_agents.evaluation.options import Options, Progress, agent_list, check_keywords, rules_for
from golf_agents.evaluation.result import Setup
from golf_agents.evaluation.runner import Interrupted, Tally, illegal_rate, run
from golf_agents.grading.kinds import KINDS
from golf_agents.grading.mistakes import Mistake
from golf_agents.grading.report import JUDGES_ERROR, Grade, Grading, RegretDifference
from golf_agents.grading.rounds import PHASES, GradingJob, costliest
from golf_agents.play.judges import load_judge, playing_judge, warn_of_cap
from golf_agents.players.base import Agent
from golf_agents.players.loading import AgentLike, load_each
from golf_agents.players.optimal import Optimal
from golf_agents.statistics import Estimate, Moments, mean_estimate
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.support import Array, printable, whole_number

MAX_ROUNDS = 10_000_000
MAX_WORST = 100
_FEW_CAPPED = 0.001  # a share of the rounds


def grade(
    agents: Sequence[AgentLike],
    rounds: int = 4000,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    judge: AgentLike | None = None,
    worst: int = 5,
    workers: int = 1,
    threads: int = 1,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Grading:
    """Measure the margin that each of up to 64 agents gives up against a judge's decisions.

    Each plays the same rounds at a table of the judge, who plays for margin. A round is the first
    of a game, so an agent that plays to win has no reason to gamble, unless `num_rounds` is 1.

    Args:
        agents: A list of anything that `load` takes.
        rounds: How many each plays, up to 10,000,000.
        judge: A champion that knows the rules. By default `optimal`, whose regret is exact, if
            the rules can be solved, and else the shipped champion.
        worst: How many of each agent's costliest positions to keep, up to 100.

    The other arguments, and the errors, are those of `evaluate`.
    """
    check_keywords(grade, rule_fields)
    rounds = whole_number("rounds", rounds, 1, MAX_ROUNDS)
    worst = whole_number("worst", worst, 0, MAX_WORST)
    options = Options(rounds, seed, luck=False, workers=workers, threads=threads, progress=progress)
    graded = load_each(agent_list("agents", agents, 1, MAX_AGENTS))
    given = None if judge is None else load_judge(judge)
    game_rules = rules_for([*graded, *filter(None, [given])], None, rules, rule_fields)
    rater = playing_judge(given, game_rules)
    low_cap = warn_of_cap(rater, game_rules)

    def conclude(tallies: list[Tally], setup: Setup) -> Grading:
        regrets = _per_deal(tallies)
        grades = tuple(_grade(tally, worst) for tally in tallies)
        caveats = list(filter(None, map(_disagreement, grades, tallies)))
        for caveat in caveats:
            warnings.warn(printable(caveat), stacklevel=5)
        capped = low_cap or _warn_of_capped_rounds(tallies)
        pairs = combinations(zip(graded, regrets.T, strict=True), 2)
        differences = tuple(
            RegretDifference(first.name, second.name, mean_estimate(Moments.of(ours - theirs)))
            for (first, ours), (second, theirs) in pairs
        )
        found = len(regrets), grades, rater.name, differences, setup, {"regret": regrets}
        return Grading(*found, (*capped, *caveats), isinstance(rater, Optimal) and not capped)

    jobs = [GradingJob(Lineup((a, rater)), game_rules, options.seed, worst=worst) for a in graded]
    return run(jobs, options, conclude)


def regret_of(agent: Agent, rounds: int, seed: int, rules: Rules) -> Estimate:
    """Return only the regret that `grade` finds, for a run's `eval/regret`."""
    options, prefix = Options(rounds, seed, luck=False), "eval/regret means little here: "
    return _regret(Moments.of(regrets_by_round([agent], rules, options, prefix)[0][:, 0]))


def regrets_by_round(
    agents: Sequence[Agent], rules: Rules, options: Options, prefix: str = ""
) -> tuple[Array, list[str]]:
    """Return the regrets by the best judge as (rounds, agents), and any caveats.

    A game of the options counts as a round. `prefix` begins a warning of the turn cap.
    """
    low_cap = warn_of_cap(judge := playing_judge(None, rules), rules, prefix)
    jobs = [GradingJob(Lineup((agent, judge)), rules, options.seed) for agent in agents]
    try:
        tallies = run(jobs, options, lambda found, _: found)
    except Interrupted:  # These alone are no result.
        raise Interrupted from None
    return _per_deal(tallies), low_cap or _warn_of_capped_rounds(tallies)


def _warn_of_capped_rounds(tallies: Sequence[Tally]) -> list[str]:
    """With a rare card worth waiting for, even a high cap cuts optimal play short."""
    job, share = tallies[0].job, max(tally.sums["capped"].mean for tally in tallies)
    if not isinstance(job.lineup.agents[1], Optimal) or share <= _FEW_CAPPED:
        return []
    warning = (
        f"max_turns={job.rules.max_turns} ended {share:.1%} of the graded rounds, and optimal does "
        "not see that coming, so the regret is not exact; allow more turns"
    )
    warnings.warn(warning, stacklevel=2)
    return [warning]


def _per_deal(tallies: Sequence[Tally]) -> Array:
    return np.stack([tally.kept()["regret"] for tally in tallies], axis=1)


def _grade(tally: Tally, worst: int) -> Grade:
    kept, mistakes, job = tally.kept(), tally.sums["mistakes"].total, tally.job
    parts = {key: _regret(tally.sums["parts"][n]) for n, key in enumerate((*PHASES, *KINDS))}
    return Grade(
        job.lineup.agents[0].name,
        _regret(Moments.of(kept["regret"])),
        float(1 - mistakes.sum() / max(tally.sums["choices"].total, 1)),
        {key: parts[key].value for key in PHASES},
        {key: parts[key].value for key in KINDS},
        parts,
        dict(zip(KINDS, (mistakes / tally.deals).tolist(), strict=True)),
        tuple(Mistake.of(job.rules, row) for row in costliest(kept["worst"], worst)),
        illegal_rate(job.lineup.agents[0], [tally]),
    )


def _disagreement(found: Grade, tally: Tally) -> str | None:
    """Say so if the agent did not lose by its regret, as it would to a judge who is right."""
    regret, surplus = found.regret.value, mean_estimate(tally.sums["margin and regret"])
    # Twice the interval's width is seldom chance, and large regrets are less exact.
    if abs(surplus.value) <= 2 * surplus.half_width + JUDGES_ERROR + regret / 10:
        return None
    return (
        f"{found.name} has a regret of {regret:.2f}, but its margin in those rounds was "
        f"{surplus.value - regret:+.2f}, so the judge is wrong about it; measure it by a match"
    )


def _regret(moments: Moments) -> Estimate:
    """Return Student's interval, without the part below 0, where no regret lies."""
    value, low, high = mean_estimate(moments)
    return Estimate(value, max(low, 0.0), high)
