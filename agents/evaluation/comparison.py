"""Several agents against the same opponents on the same deals, with paired differences."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.arena import RESULTS, Lineup
from golf_agents.evaluation.match import (
    RESULT_COLUMNS,
    UNITS,
    Figures,
    Standing,
    standing,
    standing_sections,
)
from golf_agents.evaluation.options import Options, Progress, agent_list, rules_for
from golf_agents.evaluation.result import Result, Setup, figures
from golf_agents.evaluation.runner import Tally, run
from golf_agents.players.loading import AgentLike, load, load_all, tell_apart
from golf_agents.reports.document import Section
from golf_agents.statistics import Estimate, Moments, mean_estimate, share_estimate
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.kernel import MAX_PLAYERS
from golf_env.support import Array, StrPath

MAX_AGENTS = 64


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

    def _fields(self) -> dict[str, Any]:
        return {
            "games": self.games,
            "agents": [agent.to_dict() for agent in self.agents],
            "against": list(self.against),
            "differences": [
                {"first": d.first, "second": d.second, **figures(**d.estimates())}
                for d in self.differences
            ],
        }

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        sections = standing_sections(self.agents)
        if rows := [(f"{d.first} minus {d.second}", d.estimates()) for d in self.differences]:
            charts = ("margin", "adjusted_margin")
            paired = Section("differences", "Paired differences", RESULT_COLUMNS, rows, charts)
            sections.insert(1, paired)
        played = f"{self.games:,} games each, on the same {self.setup.deals:,} deals."
        return f"Against {', '.join(self.against)}", [played, *UNITS], sections


def compare(
    agents: Sequence[AgentLike],
    against: AgentLike | Sequence[AgentLike] = "greedy",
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
    """
    options = Options(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    given = agent_list("agents", agents, 1, MAX_AGENTS)
    candidates = tell_apart([load(agent).seeded(0) for agent in given], given)
    listed = isinstance(against, list | tuple)
    rivals = agent_list("against", against, 1, MAX_PLAYERS - 1) if listed else [against]
    others = tell_apart(load_all(rivals), rivals)
    game_rules = rules_for(
        candidates + others, len(others) + 1 if listed else None, rules, rule_fields
    )
    others = others if listed else others * (game_rules.num_players - 1)

    def conclude(tallies: list[Tally], stopped: str) -> Comparison:
        per_deal = {
            name: np.stack([tally.per_deal(name)[:, 0] for tally in tallies], axis=1)
            for name in tallies[0].by_seat
        }
        return Comparison(
            games=tallies[0].deals * len(tallies[0].lineup.orders),
            agents=tuple(standing(tally, 0) for tally in tallies),
            against=tuple(agent.name for agent in others),
            differences=tuple(
                Difference(
                    **{name: _difference(per_deal, name, a, b) for name in RESULTS},
                    first=candidates[a].name,
                    second=candidates[b].name,
                )
                for a, b in itertools.combinations(range(len(candidates)), 2)
            ),
            setup=Setup.of(game_rules, options, candidates + others, tallies[0].deals, stopped),
            per_deal=per_deal,
        )

    def half_width(result: Comparison) -> float:
        rows = (*result.agents, *result.differences)
        return float(max(getattr(row, options.precision_of).half_width for row in rows))

    lineups = [Lineup((candidate, *others)) for candidate in candidates]
    return run(lineups, game_rules, options, conclude, half_width)


def _difference(per_deal: dict[str, Array], name: str, a: int, b: int) -> Any:
    if name not in per_deal:
        return None
    gaps = per_deal[name][:, a].astype(np.float64) - per_deal[name][:, b]
    if name != "win_rate":
        return mean_estimate(Moments.of(gaps))
    return Estimate(*(2 * x - 1 for x in share_estimate(Moments.of((gaps + 1) / 2))))
