"""Methods of training, each a group of runs, compared over training seeds as well as deals."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.arena import RESULTS, Lineup
from golf_agents.evaluation.command import Word, agent_words, match_words, rule_words
from golf_agents.evaluation.comparison import (
    against_words,
    candidates_per_deal,
    opponents_and_rules,
)
from golf_agents.evaluation.options import MatchOptions, Progress, check_keywords
from golf_agents.evaluation.result import Setup
from golf_agents.evaluation.runner import Tally, illegal_rate, match_jobs, run
from golf_agents.grading.grades import regrets_by_round
from golf_agents.methods.group_runs import Member, members_of
from golf_agents.methods.result import Group, GroupComparison, GroupDifference, RunFigures
from golf_agents.methods.seeds import mixtures, refuse_repeats
from golf_agents.play.judges import choose_judge
from golf_agents.players.base import check_agents
from golf_agents.players.loading.loader import AgentLike
from golf_agents.reports.document import numbered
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
from golf_env.support import Array, BadType, BadValue, StrPath, flag

MAX_GROUPS_IN_PAIRS = 16
_ROUNDS_PER_GAME, _MOST_ROUNDS = 10, 100_000  # in which each run's exact regret is measured
_DEALS_TO_TELL_COPIES = 50  # On fewer, two runs may score alike by chance.


def compare_groups(
    groups: Mapping[str, AgentLike | Sequence[AgentLike]],
    against: AgentLike | Sequence[AgentLike] = "greedy-v0",
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    allow_mixed: bool = False,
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

    A group that has one run twice is refused. So is one whose runs are not finished, independent
    seeds of one method, unless `allow_mixed` is set; then the result's `notes` say what they are.
    """
    if "precision" in rule_fields:
        raise BadType("compare_groups takes no precision, as games cannot make up for few seeds")
    check_keywords(compare_groups, rule_fields)
    options = MatchOptions(
        games, seed, luck=luck, workers=workers, threads=threads, record=record, progress=progress
    )
    members, allow_mixed = members_of(groups), flag("allow_mixed", allow_mixed)
    agents = [member.agent for group in members.values() for member in group]
    others, game_rules = opponents_and_rules(agents, against, rules, rule_fields)
    notes = []
    for name, group in members.items():
        refuse_repeats(name, group, game_rules)
        notes += mixtures(name, group, game_rules)
    if notes and not allow_mixed:
        raise BadValue(
            f"{notes[0]} Give finished, independent seeds of one method, or add --allow-mixed "
            "(allow_mixed=True)"
        )
    command = ["eval", *_group_words(members), *against_words(against, others)]
    command += [*match_words(options), *rule_words(game_rules, [*agents, *others])]
    if allow_mixed:
        command.append("--allow-mixed")
    return compare_members(
        members, against, game_rules, options, lambda setup: setup.made_by(command), notes
    )


def _group_words(members: Mapping[str, Sequence[Member]]) -> Iterator[Word]:
    """Name each run, as a pattern may match more of them later."""
    # On a command line, a group's name is not empty, and ends at the first "=".
    names = numbered([name.replace("=", " ") or "group" for name in members])
    for name, group in zip(names, members.values(), strict=True):
        given, agents = [run.given for run in group], [run.agent for run in group]
        yield from agent_words(given, agents, f"--group={name}=")


def compare_members(
    members: Mapping[str, Sequence[Member]],
    against: AgentLike | Sequence[AgentLike],
    game_rules: Rules,
    options: MatchOptions,
    with_command: Callable[[Setup], Setup],
    notes: Sequence[str] = (),
    incomplete: Collection[str] = (),
    identical: Sequence[Collection[str]] = (),
) -> GroupComparison:
    """Compare groups that have been checked.

    Args:
        with_command: It adds the command that gives the result again.
        incomplete: The groups that have lost runs, and so get no intervals.
        identical: Sets of groups that have the same weights, and so are not set against each other.
    """
    agents = [member.agent for group in members.values() for member in group]
    others = opponents_and_rules(agents, against, game_rules, {})[0]
    marks = {n: {x for m in group for x in m.marks(game_rules)} for n, group in members.items()}
    pairs = {
        (first, second): marks[first].isdisjoint(marks[second])
        for first, second in _pairs(list(members))
        if not any(first in same and second in same for same in identical)
    }
    notes = list(notes)
    notes += [
        f"{name} has no interval, as some of its runs failed: the others alone would flatter it."
        for name in members
        if name in incomplete
    ]
    notes += [
        f"{first} and {second} share a run, or its weights, so their difference has no interval."
        for (first, second), independent in pairs.items()
        if not independent
    ]

    regrets: dict[str, Array] = {}
    if choose_judge(game_rules).exact:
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
        copies = {name: _copies(per_deal[name]["score"], members[name]) for name in members}
        sound = {name: not copies[name] and name not in incomplete for name in members}
        return GroupComparison(
            games=tallies[0].games,
            groups=tuple(_group(n, members[n], per_deal[n], sound[n], tallies) for n in members),
            against=tuple(agent.name for agent in others),
            differences=tuple(
                _difference(a, b, per_deal, independent and sound[a] and sound[b])
                for (a, b), independent in pairs.items()
            ),
            notes=(*_limits(members, copies), *notes),
            setup=with_command(setup),
            per_deal=per_deal,
        )

    lineups = [Lineup((agent, *others)) for agent in agents]
    return run(match_jobs(lineups, game_rules, options), options, conclude)


def _pairs(names: list[str]) -> list[tuple[str, str]]:
    if len(names) > MAX_GROUPS_IN_PAIRS:
        return [(names[0], name) for name in names[1:]]
    return list(itertools.combinations(names, 2))


def _copies(scores: Array, members: Sequence[Member]) -> str:
    """Name two runs that scored alike on every deal: one model may come in two wrappings."""
    seen: dict[bytes, Member] = {}
    for member, column in zip(members, scores.T, strict=True):
        earlier = seen.setdefault(column.tobytes(), member)
        if earlier is not member and len(scores) >= _DEALS_TO_TELL_COPIES:
            return f"{earlier.agent.name} and {member.agent.name}"
    return ""


def _limits(members: Mapping[str, Sequence[Member]], copies: Mapping[str, str]) -> Iterator[str]:
    for name, group in members.items():
        if len(group) == 1:
            yield (
                f"{name} has one run, so nothing can be concluded about the method: another seed "
                "may do far better or worse. Train at least three."
            )
        if copies[name]:
            yield (
                f"In {name}, {copies[name]} scored alike on every deal. They cannot count as two "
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
