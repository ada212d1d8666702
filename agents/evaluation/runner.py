"""Schedules the deals of every evaluation: in pieces, to a count or a precision.

How deals are cut into pieces never depends on the number of cores, so neither does the result.
"""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from golf_agents.evaluation.arena import Job, Lineup, Outcome
from golf_agents.evaluation.options import MatchOptions
from golf_agents.evaluation.parallel import Player, open_cores
from golf_agents.evaluation.referee import (
    OTHER_CHOICE,
    FaultReport,
    Referee,
    failure_path,
    printable_lines,
)
from golf_agents.evaluation.result import Setup
from golf_agents.play.judges import luck_values
from golf_agents.players.base import Agent, AgentError, check_agents, without_pools
from golf_agents.solver import solution_of, solves_quickly
from golf_agents.statistics import MIN_DEALS_FOR_PRECISION, Moments, deals_needed
from golf_env import RecordError, Rules
from golf_env.rendering import describe_position
from golf_env.support import Array, BadValue, write_atomically

Result = TypeVar("Result")
# After each step of play: all tallies, and the deals to show as done.
_Steps: TypeAlias = Iterator[tuple[list["Tally"], int]]

_DEALS_APART = 8


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped an evaluation. `result` covers the deals that were finished, if any were."""

    result: Any = None


@dataclass(frozen=True)
class Tally:
    """All that is kept of a job's deals."""

    job: Job
    deals: int = 0
    sums: dict[str, Moments] = field(default_factory=dict)
    pieces: tuple[dict[str, Array], ...] = ()
    counts: dict[int, Counter[str]] = field(default_factory=dict)  # as an `Outcome` has them
    first_faults: dict[int, FaultReport] = field(default_factory=dict)

    @property
    def games(self) -> int:
        """How many games were played."""
        return self.deals * self.job.size[0]

    def kept(self) -> dict[str, Array]:
        """Return what the outcomes kept, for all deals."""
        first = self.pieces[0]
        return {
            n: np.concatenate([p[n] for p in self.pieces], dtype=x.dtype) for n, x in first.items()
        }

    def plus(self, outcome: Outcome) -> "Tally":
        """Return this tally with more deals."""
        sums = {n: self.sums.get(n, Moments()) + Moments.of(x) for n, x in outcome.summed.items()}
        counts = {key: Counter(self.counts.get(key)) for key in outcome.counts}
        for key, more in outcome.counts.items():
            counts[key].update(more)
        deals = next(iter(sums.values())).count
        first_faults = {**outcome.first_faults, **self.first_faults}
        return Tally(self.job, deals, sums, (*self.pieces, outcome.kept), counts, first_faults)

    @property
    def void(self) -> bool:
        """Whether these games count for nobody, because one of their agents is withdrawn."""
        referee = self.job.referee
        return referee is not None and referee.is_void(self.job.lineup.agents)


def event_counts(agent: Agent, tallies: Sequence[Tally]) -> Counter[str]:
    """Return the sums of what an agent has counted, in all the jobs that it played."""
    total: Counter[str] = Counter()
    for tally in tallies:
        for key, counts in tally.counts.items():
            if tally.job.lineup.agents[key] is agent:
                total.update(counts)
    return total


def illegal_rate(agent: Agent, tallies: Sequence[Tally]) -> float | None:
    """Return the share of an agent's replies that had no legal move, or `None` if it is unknown.

    It is unknown for an agent that keeps no counts, which may read replies by itself.
    """
    if any(member.event_counts is None for member in without_pools([agent])):
        return None
    return _illegal_share(event_counts(agent, tallies))


def _illegal_share(counts: Counter[str]) -> float:
    return counts["illegal_replies"] / max(counts["replies"], 1)


def match_jobs(
    lineups: Sequence[Lineup], rules: Rules, options: MatchOptions, referee: Referee | None = None
) -> list[Job]:
    """Return a job for each lineup, which has no deals yet."""
    value = luck_values(rules)[1] if options.luck else None
    record = None if options.record is None else Path(options.record)
    job = Job(lineups[0], rules, options.seed, range(0), value, record, referee=referee)
    if len(lineups) == 1:
        return [job]
    return [replace(job, lineup=lineup, match=number) for number, lineup in enumerate(lineups)]


def run(
    jobs: Sequence[Job],
    options: MatchOptions,
    conclude: Callable[[list[Tally], Setup], Result],
    rows: Callable[[Result], Iterable[Any]] = lambda _: (),
    apart: bool = False,
) -> Result:
    """Play the same deals with every job, and return what `conclude` makes of them.

    `rows` gives the parts of a result whose margins a precision applies to. With `apart`, a job is
    cut into pieces by its own agents alone, so that its outcome does not depend on the other jobs.
    After Ctrl-C, some tallies may then have more deals than the setup says.
    """
    by_seat = itertools.chain(*zip(*(job.lineup.agents for job in jobs), strict=True))
    agents, rules = list({id(agent): agent for agent in by_seat}.values()), jobs[0].rules
    check_agents(agents, rules)
    size = max(job.size for job in jobs)
    limit = math.ceil(options.game_limit / size[0])
    fewest = _fewest_deals(agents)

    def within_limit(deals: int) -> int:
        return limit if deals + fewest > limit else deals  # so that no piece is too small

    goal = limit if options.precision is None else within_limit(MIN_DEALS_FOR_PRECISION)
    tallies = [Tally(job) for job in jobs]
    _prepare_records(options.record)
    threads = max(options.workers, options.threads)
    for agent in without_pools(agents):
        agent.prepare_for(rules, threads)
    if options.luck and solves_quickly(rules):
        solution_of(rules, threads)  # once, and not in each worker

    def concluded(stopped: str) -> Result:
        setup = Setup.of(rules, options, agents, _deals_in(tallies), stopped)
        counts = {agent.name: event_counts(agent, tallies) for agent in agents}
        rates = {name: _illegal_share(found) for name, found in counts.items() if found["replies"]}
        return conclude(tallies, replace(setup, illegal_rates=tuple(rates.items())))

    order = _in_turn if any(agent.has_process for agent in agents) else _side_by_side
    try:
        with open_cores(agents, options) as play, ExitStack() as stack:
            stack.callback(_end_matches, agents)
            while True:
                deals = range(_deals_in(tallies), goal)
                cuts = [_cut(deals, size, job.lineup.agents if apart else agents) for job in jobs]
                for newer, done in order(tallies, cuts, play):
                    tallies = newer
                    if options.progress:
                        options.progress(done, goal)
                if options.precision is None or all(tally.void for tally in tallies):
                    return concluded("games")
                result = concluded("precision")
                widest = max(getattr(row, options.precision_of).half_width for row in rows(result))
                if (needed := deals_needed(goal, widest, options.precision)) == goal:
                    return result
                if goal == limit:
                    return concluded("limit")
                goal = within_limit(max(needed, goal + fewest))
    except KeyboardInterrupt:
        stop = Interrupted()
        stop.result = concluded("interrupted") if _deals_in(tallies) else None
        raise stop from None
    except AgentError as error:
        _document_failure(error, options, OTHER_CHOICE if jobs[0].referee else "")
        raise


def _deals_in(tallies: Sequence[Tally]) -> int:
    """Return how many deals all the matches that count have finished."""
    return min((tally.deals for tally in tallies if not tally.void), default=0)


def _side_by_side(tallies: list[Tally], cuts: Sequence[Iterator[range]], play: Player) -> _Steps:
    """Keep all jobs at about the same deal, so that Ctrl-C leaves a result."""
    numbered = (zip(cut, itertools.repeat(number)) for number, cut in enumerate(cuts))
    to_play, to_add = itertools.tee(heapq.merge(*numbered, key=lambda pair: pair[0].stop))
    jobs, tallies = [tally.job for tally in tallies], list(tallies)
    outcomes = play(replace(jobs[number], deals=piece) for piece, number in to_play)
    for _, pieces in itertools.groupby(to_add, lambda pair: pair[0].stop):
        for _, number in pieces:
            tallies[number] = tallies[number].plus(next(outcomes))
        yield list(tallies), _deals_in(tallies)


def _in_turn(tallies: list[Tally], cuts: Sequence[Iterator[range]], play: Player) -> _Steps:
    """Finish each job before the next, so that only one match's processes are alive.

    Several jobs have the same deals again only at the end. Until then, the earlier tallies stand.
    """
    earlier, tallies, first = tallies, list(tallies), _deals_in(tallies)
    for number, cut in enumerate(cuts):
        job, pieces = tallies[number].job, list(cut)
        for piece in pieces:
            if tallies[number].void:
                break
            tallies[number] = tallies[number].plus(next(play([replace(job, deals=piece)])))
            played = number * (pieces[-1].stop - first) + piece.stop - first
            yield list(tallies) if len(tallies) == 1 else earlier, first + played // len(tallies)
        if len(tallies) > 1:
            _end_matches(job.lineup.agents)
    if len(tallies) > 1:
        yield tallies, _deals_in(tallies)


def _end_matches(agents: Sequence[Agent]) -> None:
    for agent in without_pools(agents):
        agent.end_matches()


def _cut(deals: range, size: tuple[int, int], agents: Sequence[Agent]) -> Iterator[range]:
    """Cut deals into pieces that start small, so that even a slow agent soon has a result."""
    games, rounds = size
    is_slow = not all(agent.takes_batches for agent in without_pools(agents))
    tables, most = (4, 128) if is_slow else (256, 2048)
    most = max(4, min(most, most * 16 // rounds))
    fewest = _fewest_deals(agents)
    while deals:
        count = max(fewest, min(tables, most) // games)
        if len(deals) < count + fewest:
            count = len(deals)
        yield deals[:count]
        deals, tables = deals[count:], min(2 * tables, most)


def _fewest_deals(agents: Sequence[Agent]) -> int:
    """Return the fewest deals of a piece, unless the whole evaluation has fewer.

    An object that outlives a game must not find the cards of one side of a deal still in its
    attributes when it plays the other. So other deals come between.
    """
    return _DEALS_APART if any(agent.one_game_at_a_time for agent in agents) else 1


def _prepare_records(folder: Any) -> None:
    if folder is not None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        if any(Path(folder).glob("*deal*_order*.json")):
            raise BadValue(f"record: {folder} already holds records; choose another folder")


def _document_failure(error: AgentError, options: MatchOptions, advice: str) -> None:
    """Save the failed game, and add the position and the file's name to the message."""
    if error.view is None or error.record is None:
        return
    errors = error.standard_error
    try:
        error.record.save(path := failure_path(options.record))
        error.record_path, saved = path, f"The game is saved in {path}"
        if errors:
            write_atomically(text := path.with_suffix(".txt"), printable_lines(errors).encode())
            saved += f" and the end of its standard error in {text}"
    except (OSError, RecordError) as problem:  # The agent's failure is still the news.
        saved = f"The game could not be saved: {problem}"
    error.args = (f"{error}. Position: {describe_position(error.view)}. {saved}{advice}",)
