"""Methods of training, each a group of runs, compared over training seeds as well as deals."""

import itertools
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from golf_agents.evaluation.arena import RESULTS, Lineup
from golf_agents.evaluation.comparison import (
    answer_against,
    candidates_per_deal,
    opponents_and_rules,
)
from golf_agents.evaluation.match import MAIN_COLUMNS, RESULT_COLUMNS, UNITS, Figures
from golf_agents.evaluation.options import Options, Progress
from golf_agents.evaluation.result import Result, Setup, plain_fields
from golf_agents.evaluation.runner import Tally, illegal_rate, match_jobs, run
from golf_agents.grading.grades import regrets_by_round
from golf_agents.methods.group_runs import Member, caveats, find_groups, refuse_repeats
from golf_agents.players.base import check_agents
from golf_agents.players.loading import AgentLike
from golf_agents.reports.document import Answer, Cell, Column, Section
from golf_agents.solver.limits import is_solvable
from golf_agents.statistics import (
    Estimate,
    Moments,
    Runs,
    chance_estimate,
    runs_estimate,
    share_estimate,
    unbounded,
)
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.support import Array, BadType, StrPath, printable

MAX_GROUPS_IN_PAIRS = 16
_ROUNDS_PER_GAME, _MOST_ROUNDS = 10, 100_000  # in which each run's exact regret is measured
_DEALS_TO_TELL_TWINS = 50  # On fewer, two runs may score alike by chance.
_CHANCE = (
    "A run's chance is that of a new run of the first method to get a higher margin than a new run "
    "of the second, on as many deals as here."
)


class _OverSeeds(Column):
    def texts(self, cell: Cell) -> tuple[str, str]:
        if isinstance(cell, Estimate) and not math.isfinite(cell.half_width):
            return self.number(cell.value), "no interval"
        return super().texts(cell)


_FIGURES = [_OverSeeds(*column) for column in RESULT_COLUMNS]
_FIGURES.append(_OverSeeds("margin_iqm", "interquartile mean margin"))
_REGRET = _OverSeeds("regret", "regret", digits=3)
_FIGURES.append(_REGRET)
_GROUP_COLUMNS = [Column("runs", "runs", digits=0), *_FIGURES]
_DIFFERENCE_COLUMNS = [*_FIGURES, Column("chance", "a run's chance", percent=True)]


@dataclass(frozen=True)
class RunFigures:
    """The means of one run. They have no intervals, which could be taken for the method's."""

    name: str
    win_rate: float
    score: float
    margin: float
    adjusted_margin: float | None = None
    regret: float | None = None
    illegal_rate: float = 0.0


@dataclass(frozen=True)
class _MethodFigures(Figures):
    margin_iqm: Estimate
    regret: Estimate | None = field(default=None, kw_only=True)  # exact, under solvable rules

    def estimates(self) -> dict[str, Estimate | None]:
        """Return the figures by name."""
        return super().estimates() | {"margin_iqm": self.margin_iqm, "regret": self.regret}


@dataclass(frozen=True)
class Group(_MethodFigures):
    """How a method did: the means over its runs, and the interquartile mean of their margins."""

    name: str
    runs: tuple[RunFigures, ...]


@dataclass(frozen=True)
class GroupDifference(_MethodFigures):
    """The figures of the method `first` minus those of `second`.

    Attributes:
        chance: That a new run of `first` gets a higher margin than a new run of `second`, on as
            many new deals. It is `None` where the difference has no interval.
    """

    first: str
    second: str
    chance: Estimate | None

    def estimates(self) -> dict[str, Estimate | None]:
        """Return the figures by name."""
        return super().estimates() | {"chance": self.chance}


@dataclass(frozen=True)
class GroupComparison(Result):
    """The result of `compare_groups`.

    Attributes:
        games: How many each run played.
        groups: One for each method, in the order given.
        against: The opponents' names.
        differences: One for each pair of groups. Of more than 16, each meets only the first.
        notes: All that limits what can be concluded, in words.
        setup: The rules, the seed, the number of deals and more.
        per_deal: For each group, each figure as a (deals, runs) array. `regret` has rounds.
    """

    games: int
    groups: tuple[Group, ...]
    against: tuple[str, ...]
    differences: tuple[GroupDifference, ...]
    notes: tuple[str, ...]
    setup: Setup
    per_deal: dict[str, dict[str, Array]] = field(repr=False, compare=False)

    _intervals: ClassVar[str] = "95%, over training seeds and deals, each taken by itself."

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        charts = ("margin", "adjusted_margin", "regret")
        groups = [(g.name, {"runs": len(g.runs), **g.estimates()}) for g in self.groups]
        sections = [Section("groups", "Methods", _GROUP_COLUMNS, groups, ("win_rate", *charts))]
        played = f"{self.games:,} games for each run, on the same {self.setup.deals:,} deals."
        remarks = [played, *UNITS, "The intervals cover training seeds as well as deals."]
        if (regrets := self.per_deal[self.groups[0].name].get("regret")) is not None:
            remarks += [
                f"Regret is what a run gives up to optimal play, in {len(regrets):,} rounds."
            ]
        if gaps := [(f"{d.first} minus {d.second}", d.estimates()) for d in self.differences]:
            sections += [Section("differences", "Differences", _DIFFERENCE_COLUMNS, gaps, charts)]
            remarks += [_CHANCE] * any(d.chance for d in self.differences)
        runs = [(_label(g.name, r.name), plain_fields(r)) for g in self.groups for r in g.runs]
        names = [group.name for group in self.groups for _ in group.runs]
        sections.append(Section("runs", "Runs", [*RESULT_COLUMNS, _REGRET], runs, groups=names))
        return f"Methods against {', '.join(self.against)}", [*remarks, *self.notes], sections

    def _answer(self) -> Answer:
        third = _REGRET if self.groups[0].regret else MAIN_COLUMNS[2]
        columns = [_OverSeeds(*column) for column in (*MAIN_COLUMNS[:2], third)]
        runs = sum(len(group.runs) for group in self.groups)
        played = f"{self.games:,} games each for {runs:,} run{'s' * (runs > 1)}"
        remarks = [f"{played}; 95% intervals, over training seeds and deals.", *self.notes]
        return answer_against(self.against, self.groups, self.differences, columns, remarks)


def compare_groups(
    groups: Mapping[str, AgentLike | Sequence[AgentLike]],
    against: AgentLike | Sequence[AgentLike] = "greedy",
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    luck: bool = True,
    workers: int = 1,
    threads: int = 1,
    record: StrPath | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> GroupComparison:
    """Compare methods of training, with intervals that cover training seeds as well as deals.

    `groups` gives each method's runs by its name, one for each training seed and up to 1,000 in
    all: a pattern such as `"runs/base_*"`, or a list of patterns and of agents that `load` takes.
    Every run plays `games` games on the same deals. The other arguments are those of `compare`.
    Under rules that can be solved, each run's exact regret is measured too, in ten rounds a game.

    A group that has one run twice is refused. Lesser caveats, such as an unfinished run, are
    warnings, and stand in the result's `notes`.
    """
    if "precision" in rule_fields:
        raise BadType("compare_groups takes no precision, as games cannot make up for few seeds")
    options = Options.of(compare_groups, locals())
    members = find_groups(groups)
    agents = [member.agent for group in members.values() for member in group]
    others, game_rules = opponents_and_rules(agents, against, rules, rule_fields)
    for name, group in members.items():
        refuse_repeats(name, group, game_rules)
    marks = {n: {x for m in group for x in m.marks(game_rules)} for n, group in members.items()}
    pairs = {(a, b): marks[a].isdisjoint(marks[b]) for a, b in _pairs(list(members))}
    notes = [note for name, group in members.items() for note in caveats(name, group, game_rules)]
    notes += [
        f"{first} and {second} share a run, or its weights, so their difference has no interval."
        for (first, second), independent in pairs.items()
        if not independent
    ]
    for note in notes:
        warnings.warn(printable(note), stacklevel=2)

    regrets: dict[str, Array] = {}
    if is_solvable(game_rules):
        check_agents(others, game_rules)
        rounds = min(options.game_limit * _ROUNDS_PER_GAME, _MOST_ROUNDS)
        in_rounds = replace(options, games=rounds, record=None)
        found, capped = regrets_by_round(agents, game_rules, in_rounds)
        notes += capped
        ends = np.cumsum([len(group) for group in members.values()])
        regrets = dict(zip(members, np.hsplit(found, ends), strict=False))

    def conclude(tallies: list[Tally], setup: Setup) -> GroupComparison:
        remaining = iter(tallies)
        per_deal = {
            name: candidates_per_deal(list(itertools.islice(remaining, len(group))))
            for name, group in members.items()
        }
        for name, columns in regrets.items():
            per_deal[name]["regret"] = columns
        twins = {name: _twins(per_deal[name]["score"], members[name]) for name in members}
        return GroupComparison(
            games=tallies[0].games,
            groups=tuple(
                _group(n, members[n], per_deal[n], not twins[n], tallies) for n in members
            ),
            against=tuple(agent.name for agent in others),
            differences=tuple(
                _difference(a, b, per_deal, independent and not twins[a] and not twins[b])
                for (a, b), independent in pairs.items()
            ),
            notes=(*_limits(members, twins), *notes),
            setup=setup,
            per_deal=per_deal,
        )

    lineups = [Lineup((agent, *others)) for agent in agents]
    return run(match_jobs(lineups, game_rules, options), options, conclude)


def _pairs(names: list[str]) -> list[tuple[str, str]]:
    if len(names) > MAX_GROUPS_IN_PAIRS:
        return [(names[0], name) for name in names[1:]]
    return list(itertools.combinations(names, 2))


def _twins(scores: Array, members: Sequence[Member]) -> str:
    """Name two runs that scored alike on every deal: one model may come in two wrappings."""
    seen: dict[bytes, Member] = {}
    for member, column in zip(members, scores.T, strict=True):
        earlier = seen.setdefault(column.tobytes(), member)
        if earlier is not member and len(scores) >= _DEALS_TO_TELL_TWINS:
            return f"{earlier.agent.name} and {member.agent.name}"
    return ""


def _limits(members: Mapping[str, Sequence[Member]], twins: Mapping[str, str]) -> Iterator[str]:
    for name, group in members.items():
        if len(group) == 1:
            yield (
                f"{name} has one run, so nothing can be concluded about the method: another seed "
                "may do far better or worse. Train at least three."
            )
        if twins[name]:
            yield (
                f"In {name}, {twins[name]} scored alike on every deal. They cannot count as two "
                "seeds, so the group has no intervals."
            )
    if len(members) > 2:
        yield "Among many differences, expect 1 in 20 to leave out 0 by chance alone."


def _group(
    name: str,
    members: Sequence[Member],
    per_deal: dict[str, Array],
    sound: bool,
    tallies: list[Tally],
) -> Group:
    means = {key: Moments.of(values) for key, values in per_deal.items()}
    runs = tuple(
        RunFigures(
            member.agent.name,
            **{key: means[key][number].mean for key in means},
            illegal_rate=illegal_rate(member.agent, tallies),
        )
        for number, member in enumerate(members)
    )
    return Group(**_estimates([per_deal], sound), name=name, runs=runs)


def _difference(
    first: str, second: str, per_deal: Mapping[str, dict[str, Array]], sound: bool
) -> GroupDifference:
    sides = [per_deal[first], per_deal[second]]
    found, chance = _estimates(sides, sound), None
    if math.isfinite(found["margin"].half_width):
        chance = chance_estimate(*(Runs.of(side["margin"]) for side in sides))
    return GroupDifference(**found, first=first, second=second, chance=chance)


def _estimates(sides: Sequence[dict[str, Array]], sound: bool) -> dict[str, Any]:
    """Return the figures of one group, or those of a first minus those of a second."""
    found = {key: runs_estimate(*(Runs.of(side[key]) for side in sides)) for key in sides[0]}
    found["margin_iqm"] = runs_estimate(*(Runs.of(side["margin"], True) for side in sides))
    found["win_rate"] = _as_share(found["win_rate"], len(sides[0]["win_rate"]), len(sides) > 1)
    if "regret" in found and len(sides) == 1 and math.isfinite(found["regret"].low):
        found["regret"] = found["regret"]._replace(low=max(found["regret"].low, 0.0))
    if not sound:
        found = {key: unbounded(estimate.value) for key, estimate in found.items()}
    return dict.fromkeys(RESULTS) | found


def _as_share(found: Estimate, deals: int, is_gap: bool) -> Estimate:
    """Keep a share within its range, and allow for a kind of deal too rare to have come up."""
    if not math.isfinite(found.half_width):
        return found
    half = max(found.half_width, share_estimate(Moments(deals)).high)
    low, high = np.clip([found.value - half, found.value + half], -1.0 if is_gap else 0.0, 1.0)
    return Estimate(found.value, float(low), float(high))


def _label(group: str, run: str) -> str:
    return run if run.startswith(f"{group}/") else f"{group}: {run}"
