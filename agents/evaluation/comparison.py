"""Several agents against the same opponents on the same deals, with paired differences."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.arena import RESULTS, Lineup
from golf_agents.evaluation.command import Word, agent_words, match_words, rule_words
from golf_agents.evaluation.layout import (
    DIFFERENCES_NOTE,
    MAIN_COLUMNS,
    RESULT_COLUMNS,
    best_first,
    margins_by_precision,
    named_apart,
    pairs_named_apart,
)
from golf_agents.evaluation.match import Figures, Standing, standing, standing_sections
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.result import Result, Setup
from golf_agents.evaluation.runner import Tally, match_jobs, run
from golf_agents.players.base import Agent
from golf_agents.players.loading.loader import AgentLike, load_all, load_each, tell_apart
from golf_agents.reports.document import Answer, Column, Section, verdict
from golf_agents.statistics import Estimate, Moments, gap_estimate, share_estimate, unbounded
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.kernel import MAX_PLAYERS
from golf_env.support import Array, StrPath, counted

MAX_AGENTS = 64
_ONLY_THESE_RUNS = (
    "A difference here is between these runs, and two seeds of one method can differ by more. "
    "To compare methods, train several seeds of each, and use golf eval --group or compare_groups."
)


@dataclass(frozen=True)
class Difference(Figures):
    """The figures of `first` minus those of `second`, deal by deal."""

    first: str
    second: str


@dataclass(frozen=True)
class Comparison(Result):
    """The result of `compare`.

    Attributes:
        games: How many each agent played.
        agents: A standing for each agent, in the order given.
        against: The opponents' names.
        differences: One for each pair of agents.
        setup: The rules, the seed, the number of deals and more.
        per_deal: `win_rate`, `score`, `margin` and `adjusted_margin`, as (deals, agents) arrays.
    """

    games: int
    agents: tuple[Standing, ...]
    against: tuple[str, ...]
    differences: tuple[Difference, ...]
    setup: Setup
    per_deal: dict[str, Array] = field(repr=False, compare=False)

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        sections = standing_sections(self.agents)
        differences = pairs_named_apart(self.agents, self.differences)
        if rows := [(f"{d.first} minus {d.second}", d.estimates()) for d in differences]:
            charts = margins_by_precision(best_first(self.agents)[0])
            paired = Section("differences", "Paired differences", RESULT_COLUMNS, rows, charts)
            sections.insert(1, paired._replace(note=DIFFERENCES_NOTE, row_heading="agents"))
        games, deals = counted(self.games, "game"), counted(self.setup.deals, "deal")
        played = f"{games} each, on the same {deals}."
        return f"Against {', '.join(self.against)}", [played, *self._caveats()], sections

    def _answer(self) -> Answer:
        remarks = [f"{counted(self.games, 'game')} each; 95% intervals.", *self._caveats()]
        agents = named_apart(self.agents)
        differences = pairs_named_apart(self.agents, self.differences)
        return answer_against(self.against, agents, differences, MAIN_COLUMNS, remarks)

    def _caveats(self) -> list[str]:
        trained = sum(agent.name in self.setup.checkpoints for agent in self.agents)
        return [_ONLY_THESE_RUNS] if trained > 1 else []


def answer_against(
    against: Sequence[str],
    entrants: Sequence[Any],
    differences: Sequence[Any],
    columns: Sequence[Column],
    remarks: Sequence[str],
) -> Answer:
    """Name the agent or method with the highest margin, and list its differences from the rest."""
    entrants = best_first(entrants)
    best = entrants[0]
    which = "the highest margin:" if len(entrants) > 1 else "a margin of"
    rivals, margin = " and ".join(dict.fromkeys(against)), best.margin_in_words(columns[0])
    sentence = f"Against {rivals}, {best.name} has {which} {margin}."
    sentence, rows = with_differences(sentence, "best_margin", entrants, differences)
    return Answer(sentence, columns, rows, remarks)


def with_differences(
    sentence: str, figure: str, entrants: Sequence[Any], differences: Sequence[Any]
) -> tuple[str, list[tuple[str, Any]]]:
    """Return the verdict on a sentence about the first entrant, and the rows that show its lead."""
    best = entrants[0]
    rows = [(entrant.name, entrant.estimates()) for entrant in entrants]
    gaps = [gap for gap in differences if best.name in (gap.first, gap.second)]
    rows += [(f"{gap.first} minus {gap.second}", gap.estimates()) for gap in gaps]
    unmeasured = [unbounded(0)] * (len(entrants) - 1 - len(gaps))  # as among very many groups
    return verdict(sentence, [*(getattr(gap, figure) for gap in gaps), *unmeasured]), rows


def compare(
    agents: Sequence[AgentLike],
    against: AgentLike | Sequence[AgentLike] = "greedy-v0",
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    precision: float | None = None,
    precision_of: str = "margin",
    luck: bool = True,
    workers: int = 1,
    threads: int = 1,
    record: StrPath | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Comparison:
    """Play each of up to 64 agents against the same opponents, on the same deals.

    `against` is an agent that fills all other seats, or a list with one for each. The other
    arguments are those of `evaluate`; `precision` applies to the differences too.

    The intervals are about these very agents. `compare_groups` compares methods of training.
    """
    check_keywords(compare, rule_fields)
    options = MatchOptions(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    given = agent_list("agents", agents, 1, MAX_AGENTS)
    candidates = load_each(given)
    others, game_rules = opponents_and_rules(candidates, against, rules, rule_fields)
    command = ["eval", *agent_words(given, candidates), *against_words(against, others)]
    command += [*match_words(options), *rule_words(game_rules, [*candidates, *others])]

    def conclude(tallies: list[Tally], setup: Setup) -> Comparison:
        per_deal = candidates_per_deal(tallies)
        return Comparison(
            games=tallies[0].games,
            agents=tuple(standing(tally, 0) for tally in tallies),
            against=tuple(agent.name for agent in others),
            differences=tuple(
                Difference(
                    **{name: _difference(per_deal, name, a, b, game_rules) for name in RESULTS},
                    first=candidates[a].name,
                    second=candidates[b].name,
                )
                for a, b in itertools.combinations(range(len(candidates)), 2)
            ),
            setup=setup.made_by(command),
            per_deal=per_deal,
        )

    jobs = match_jobs([Lineup((agent, *others)) for agent in candidates], game_rules, options)
    return run(jobs, options, conclude, lambda result: (*result.agents, *result.differences))


def opponents_and_rules(
    candidates: list[Agent], against: AgentLike, rules: Rules | None, overrides: Mapping[str, Any]
) -> tuple[list[Agent], Rules]:
    """Return an opponent for each other seat, and the rules that all play by."""
    listed = isinstance(against, list | tuple)
    rivals = agent_list("against", against, 1, MAX_PLAYERS - 1) if listed else [against]
    others = tell_apart(load_all(rivals), rivals)
    players = len(others) + 1 if listed else None
    game_rules = rules_for(candidates, players, rules, overrides, others)
    return others if listed else others * (game_rules.num_players - 1), game_rules


def against_words(against: AgentLike, others: Sequence[Agent]) -> list[Word]:
    """Return the options of a command that give the opponents of `opponents_and_rules`."""
    given = against if isinstance(against, list | tuple) else [against]
    return agent_words(given, others[: len(given)], "--against=")


def candidates_per_deal(tallies: Sequence[Tally]) -> dict[str, Array]:
    """Return each result of the first agent of every lineup, as a (deals, lineups) array."""
    kept = [tally.kept() for tally in tallies]
    return {name: np.stack([results[name][:, 0] for results in kept], axis=1) for name in kept[0]}


def _difference(per_deal: dict[str, Array], name: str, a: int, b: int, rules: Rules) -> Any:
    if name not in per_deal:
        return None
    gaps = per_deal[name][:, a].astype(np.float64) - per_deal[name][:, b]
    if name != "win_rate":
        return gap_estimate(Moments.of(gaps), rules)
    return Estimate(*(2 * x - 1 for x in share_estimate(Moments.of((gaps + 1) / 2))))
