"""`grade`: plays the rounds in pieces, and sums up each agent's regret."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Unpack

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.command import agent_words, rule_words
from golf_agents.evaluation.comparison import MAX_AGENTS
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.result import Setup, source_of_rules
from golf_agents.evaluation.runner import Interrupted, Tally, illegal_rate, run
from golf_agents.grading.mistake_kinds import MISTAKE_KINDS
from golf_agents.grading.mistakes import Mistake
from golf_agents.grading.report import Grade, Grading, RegretDifference
from golf_agents.grading.rounds import PHASES, GradingJob, costliest, judge_of
from golf_agents.play.judges import choose_judge, match_instead
from golf_agents.players.base import Agent, without_pools
from golf_agents.players.built_in.judge import refuse_sampling
from golf_agents.players.built_in.shipped import (
    champions_error,
    champions_relative_error,
    is_shipped_champion,
    real_agent,
)
from golf_agents.players.loading.loader import AgentLike, load, load_each
from golf_agents.statistics import Estimate, Moments, gap_estimate, mean_estimate
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.support import Array, BadValue, whole_number

MAX_ROUNDS = 10_000_000
MAX_WORST = 100
_FEW_CAPPED = 0.001  # a share of the rounds
_ENOUGH_ROUNDS = 100  # for their mean margin to tell whether a judge is wrong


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

    The other arguments are those of `evaluate`.

    Raises:
        ValueError: The judge's values would be wrong: the turn cap is too low, or the judge is a
            best response. Or an agent's margin in the graded rounds shows that they are.
        AgentError: An agent raised or played illegally.
    """
    check_keywords(grade, rule_fields)
    rounds = whole_number("rounds", rounds, 1, MAX_ROUNDS)
    worst = whole_number("worst", worst, 0, MAX_WORST)
    options = MatchOptions(
        rounds, seed, luck=False, workers=workers, threads=threads, progress=progress
    )
    graded = load_each(agent_list("agents", agents, 1, MAX_AGENTS))
    given = [] if judge is None else [load(judge)]
    game_rules = rules_for(graded, None, rules, rule_fields, others=given)
    rater = _rater(graded, given[0] if given else None, game_rules, options)
    command = ["grade", *agent_words(agents, graded)]
    if given:
        command += agent_words([judge], given, "--judge=")
    command += ["--rounds", str(rounds), "--seed", str(options.seed), "--worst", str(worst)]
    command += rule_words(game_rules, [*graded, *given])

    def conclude(tallies: list[Tally], setup: Setup) -> Grading:
        notes = _capped_rounds(tallies)
        exact = judge_of(tallies[0].job).exact and not notes
        if not exact:
            for tally in tallies:
                _check_against_margin(tally)
        # A judge that was chosen for the rules has not brought them.
        setup = replace(
            setup, rules_from=source_of_rules(game_rules, without_pools([*graded, *given]))
        )
        by_shipped = not judge_of(tallies[0].job).exact and all(map(is_shipped_champion, given))
        regrets = _per_deal(tallies)
        pairs = combinations(zip(graded, regrets.T, strict=True), 2)
        differences = tuple(
            RegretDifference(
                first.name, second.name, gap_estimate(Moments.of(ours - theirs), game_rules)
            )
            for (first, ours), (second, theirs) in pairs
        )
        return Grading(
            rounds=len(regrets),
            agents=tuple(_grade(tally, worst) for tally in tallies),
            judge=rater.name,
            differences=differences,
            setup=setup.made_by(command),
            per_deal={"regret": regrets},
            notes=tuple(notes),
            exact=exact,
            relative_error=champions_relative_error(game_rules) if by_shipped else 0.0,
        )

    jobs = [GradingJob(Lineup((a, rater)), game_rules, options.seed, worst=worst) for a in graded]
    return run(jobs, options, conclude)


def regret_of(agent: Agent, rounds: int, seed: int, rules: Rules) -> Estimate:
    """Return only the regret that `grade` finds, for a run's `eval/regret`."""
    (tally,) = _play([agent], rules, MatchOptions(rounds, seed, luck=False))
    return _regret(tally)


def regrets_by_round(
    agents: Sequence[Agent], rules: Rules, options: MatchOptions
) -> tuple[Array, list[str]]:
    """Return the regrets by the best judge as (rounds, agents), and any notes on them.

    A game of the options counts as a round.
    """
    tallies = _play(agents, rules, options)
    return _per_deal(tallies), _capped_rounds(tallies)


def _play(agents: Sequence[Agent], rules: Rules, options: MatchOptions) -> list[Tally]:
    rater = _rater(agents, None, rules, options)
    jobs = [GradingJob(Lineup((agent, rater)), rules, options.seed) for agent in agents]
    try:
        return run(jobs, options, lambda found, _: found)
    except Interrupted:  # These alone are no result.
        raise Interrupted from None


def _rater(
    graded: Sequence[Agent], given: Agent | None, rules: Rules, options: MatchOptions
) -> Agent:
    """Return the judge as it plays for margin, or raise if it cannot grade under these rules."""
    threads = max(options.workers, options.threads)
    instead = match_instead(graded, rules)
    judge = choose_judge(rules, given, required=True, instead=instead, threads=threads)
    refuse_sampling(judge)
    assert isinstance(judge, Agent)
    return judge.for_margin()


def _check_against_margin(tally: Tally) -> None:
    """Raise if the agent did not lose by its regret, as it would to a judge who is right."""
    (agent, judge), rules = tally.job.lineup.agents, tally.job.rules
    regret = float(tally.kept()["regret"].mean())
    surplus = mean_estimate(tally.sums["margin and regret"])
    # Twice the interval's width is seldom chance, and large regrets are less exact.
    allowed = 2 * surplus.half_width + champions_error(rules) + regret / 10
    if tally.deals >= _ENOUGH_ROUNDS and abs(surplus.value) > allowed:
        raise BadValue(
            f"{judge.name} is wrong about {agent.name}: it finds a regret of {regret:.2f}, but in "
            f"those {tally.deals:,} rounds that agent's margin over it was "
            f"{surplus.value - regret:+.2f} ± {surplus.half_width:.2f}; give a better --judge, or "
            + match_instead([agent], rules)
        )


def _capped_rounds(tallies: Sequence[Tally]) -> list[str]:
    """Note it if an agent drew out more than a few of its rounds against `optimal` to the cap."""
    job, share = tallies[0].job, max(tally.sums["capped"].mean for tally in tallies)
    if not judge_of(job).exact or share <= _FEW_CAPPED:
        return []
    return [
        f"max_turns={job.rules.max_turns} ended up to {share:.1%} of an agent's graded rounds. "
        "The regret is that of its moves until then, in rounds with no cap."
    ]


def _per_deal(tallies: Sequence[Tally]) -> Array:
    return np.stack([tally.kept()["regret"] for tally in tallies], axis=1)


def _grade(tally: Tally, worst: int) -> Grade:
    kept, mistakes, job = tally.kept(), tally.sums["mistakes"].total, tally.job
    parts = {
        key: _from_zero(mean_estimate(tally.sums["parts"][n]))
        for n, key in enumerate((*PHASES, *MISTAKE_KINDS))
    }
    return Grade(
        job.lineup.agents[0].name,
        _regret(tally),
        float(1 - mistakes.sum() / max(tally.sums["choices"].total, 1)),
        {key: parts[key].value for key in PHASES},
        {key: parts[key].value for key in MISTAKE_KINDS},
        parts,
        dict(zip(MISTAKE_KINDS, (mistakes / tally.deals).tolist(), strict=True)),
        tuple(Mistake.of(job.rules, row) for row in costliest(kept["worst"], worst)),
        illegal_rate(job.lineup.agents[0], [tally]),
    )


def _regret(tally: Tally) -> Estimate:
    """Return an agent's regret. Its interval allows for mistakes too rare to have been seen."""
    agent, rules = tally.job.lineup.agents[0], tally.job.rules
    if judge_of(tally.job).plays_as(real_agent(agent, rules)):  # It can make no mistake.
        return Estimate(0.0, 0.0, 0.0)
    return _from_zero(gap_estimate(Moments.of(tally.kept()["regret"]), rules))


def _from_zero(regret: Estimate) -> Estimate:
    """Cut off the part of an interval below 0, where no regret lies."""
    return regret._replace(low=max(regret.low, 0.0))
