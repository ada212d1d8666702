"""`grade`: plays the rounds in pieces, and sums up each agent's regret."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.comparison import MAX_AGENTS
from golf_agents.evaluation.options import Options, Progress, agent_list, rules_for
from golf_agents.evaluation.parallel import Piece, open_cores, play_in_order
from golf_agents.evaluation.result import Setup
from golf_agents.evaluation.runner import Interrupted, cut_deals, document_failure
from golf_agents.grading.judges import load_judge, ready_judge
from golf_agents.grading.kinds import KINDS
from golf_agents.grading.mistakes import Mistake
from golf_agents.grading.report import JUDGES_ERROR, Grade, Grading, RegretDifference
from golf_agents.grading.rounds import MISTAKE, PHASES, GradingJob, costliest
from golf_agents.play.review import cap_warning, warn_of_cap
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.loading import AgentLike, load, tell_apart
from golf_agents.players.shipped import has_weights
from golf_agents.statistics import Estimate, Moments, mean_estimate
from golf_env import Rules
from golf_env.core import RULE_NAMES, RuleFields
from golf_env.support import Array, brief, printable, suggestion, whole_number

MAX_ROUNDS = 10_000_000
MAX_WORST = 100
_OPTIONS = ("rounds", "seed", "rules", "judge", "worst", "workers", "threads", "progress")


@dataclass(frozen=True)
class _Tally:
    """All that is kept of an agent's rounds."""

    parts: Moments = field(default_factory=Moments)  # over phases, and then kinds
    regrets: tuple[Array, ...] = ()
    mistakes: Array = field(default_factory=lambda: np.zeros(len(KINDS)))
    choices: int = 0
    surplus: Moments = field(default_factory=Moments)  # the margin plus the regret
    worst: Array = field(default_factory=lambda: np.zeros(0, MISTAKE))

    def plus(self, figures: dict[str, Array], worst: int) -> "_Tally":
        return _Tally(
            self.parts + Moments.of(np.hstack([figures["by_phase"], figures["by_kind"]])),
            (*self.regrets, figures["by_phase"].sum(axis=1)),
            self.mistakes + figures["mistakes"],
            self.choices + int(figures["choices"]),
            self.surplus + Moments.of(figures["margin"] + figures["by_phase"].sum(axis=1)),
            costliest(np.concatenate([self.worst, figures["worst"]], dtype=MISTAKE), worst),
        )

    def disagreement(self, name: str) -> str | None:
        """Say so if the agent did not lose by its regret, as it would to a judge who is right."""
        regret, surplus = float(np.concatenate(self.regrets).mean()), mean_estimate(self.surplus)
        # Twice the interval's width is seldom chance, and large regrets are less exact.
        if abs(surplus.value) <= 2 * surplus.half_width + JUDGES_ERROR + regret / 10:
            return None
        return (
            f"{name} has a regret of {regret:.2f}, but its margin in those rounds was "
            f"{surplus.value - regret:+.2f}, so the judge is wrong about it; measure it by a match"
        )

    def grade(self, name: str, rules: Rules) -> Grade:
        parts = {key: _regret(self.parts[n]) for n, key in enumerate((*PHASES, *KINDS))}
        return Grade(
            name,
            _regret(Moments.of(np.concatenate(self.regrets))),
            float(1 - self.mistakes.sum() / max(self.choices, 1)),
            {key: parts[key].value for key in PHASES},
            {key: parts[key].value for key in KINDS},
            parts,
            dict(zip(KINDS, (self.mistakes / self.parts.count).tolist(), strict=True)),
            tuple(Mistake.of(rules, row) for row in self.worst),
        )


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
    """Measure the margin that each of up to 64 agents gives up against a champion's decisions.

    Each plays the same rounds at a table of the judge, who plays for margin. A round is the first
    of a game, so an agent that plays to win has no reason to gamble, unless `num_rounds` is 1.

    Args:
        agents: A list of anything that `load` takes.
        rounds: How many each plays, up to 10,000,000.
        judge: A champion that knows the rules. By default the shipped one.
        worst: How many of each agent's costliest positions to keep, up to 100.

    The other arguments, and the errors, are those of `evaluate`.
    """
    for key in rule_fields.keys() - RULE_NAMES:
        hint = suggestion(key, [*_OPTIONS, *RULE_NAMES])
        raise TypeError(f"there is no option or rule {brief(key)}; {hint}")
    rounds = whole_number("rounds", rounds, 1, MAX_ROUNDS)
    worst = whole_number("worst", worst, 0, MAX_WORST)
    options = Options(rounds, seed, luck=False, workers=workers, threads=threads, progress=progress)
    given = agent_list("agents", agents, 1, MAX_AGENTS)
    graded, analyst = tell_apart([load(a).seeded(0) for a in given], given), load_judge(judge)
    game_rules = rules_for([*graded, analyst], None, rules, rule_fields)
    champion = ready_judge(analyst, game_rules)
    for agent in graded:
        agent.check(game_rules)
    warn_of_cap(champion, game_rules)

    def piece(deals: range) -> Piece:
        lineups = [Lineup((agent, champion)) for agent in graded]
        return [GradingJob(x, game_rules, options.seed, deals, None, worst=worst) for x in lineups]

    def conclude(stopped: str) -> Grading:
        regrets = np.stack([np.concatenate(tally.regrets) for tally in tallies], axis=1)
        doubts = [t.disagreement(a.name) for t, a in zip(tallies, graded, strict=True)]
        for doubt in filter(None, doubts):
            warnings.warn(printable(doubt), stacklevel=3)
        return Grading(
            len(regrets),
            tuple(t.grade(a.name, game_rules) for t, a in zip(tallies, graded, strict=True)),
            champion.name,
            tuple(
                RegretDifference(first.name, second.name, mean_estimate(Moments.of(ours - theirs)))
                for (first, ours), (second, theirs) in itertools.combinations(
                    zip(graded, regrets.T, strict=True), 2
                )
            ),
            Setup.of(game_rules, options, [*graded, champion], len(regrets), stopped),
            {"regret": regrets},
            tuple(filter(None, [cap_warning(champion.name, game_rules), *doubts])),
        )

    tallies = [_Tally() for _ in graded]
    pieces = map(piece, cut_deals(range(rounds), graded, rounds=1, orders=1))
    try:
        with open_cores([*graded, champion], options) as submit:
            for figures in play_in_order(pieces, submit, options):
                tallies = [t.plus(f, worst) for t, f in zip(tallies, figures, strict=True)]
                if progress:
                    progress(tallies[0].parts.count, rounds)
            return conclude("games")
    except KeyboardInterrupt:
        stop = Interrupted()
        stop.result = conclude("interrupted") if tallies[0].regrets else None
        raise stop from None
    except AgentError as error:
        document_failure(error, options)
        raise


def quick_regret(agent: Agent, rules: Rules, rounds: int, seed: int) -> Estimate | None:
    """Return only the regret, from one batch of rounds, or `None` if no shipped judge fits."""
    if not has_weights(rules):
        return None
    lineup = Lineup((agent, load_judge(None).for_margin(rules)))
    if warning := cap_warning(lineup.agents[1].name, rules):
        warnings.warn(f"eval/regret means little here: {warning}", stacklevel=1)
    with open_cores(lineup.agents, Options()):
        mistakes, *_ = GradingJob(lineup, rules, seed, range(rounds), None).find_mistakes()
    return _regret(Moments.of(np.bincount(mistakes["deal"], mistakes["cost"], rounds)))


def _regret(moments: Moments) -> Estimate:
    """Return Student's interval, without the part below 0, where no regret lies."""
    value, low, high = mean_estimate(moments)
    return Estimate(value, max(low, 0.0), high)
