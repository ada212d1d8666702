"""Schedules the deals of every evaluation: in pieces, to a count or a precision.

How deals are cut into pieces never depends on the number of cores, so neither does the result.
"""

import itertools
import math
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from golf_agents.evaluation.arena import Job, Lineup, Outcome, text_agents
from golf_agents.evaluation.options import Options
from golf_agents.evaluation.parallel import open_cores
from golf_agents.evaluation.result import Setup
from golf_agents.play.judges import luck_values
from golf_agents.players.base import Agent, AgentError, CheckedAgent, check_agents, without_pools
from golf_agents.players.built_in.optimal import Optimal
from golf_agents.players.own.plain import ViewAgent, plays_one_game_at_a_time
from golf_agents.solver import solution_of, solves_quickly
from golf_agents.statistics import MIN_DEALS_FOR_PRECISION, Moments, deals_needed
from golf_env import RecordError, Rules
from golf_env.rendering import describe_position
from golf_env.support import Array, BadValue

Result = TypeVar("Result")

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
    replies: dict[int, Array] = field(default_factory=dict)  # as an `Outcome` has them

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
        replies = {
            key: self.replies.get(key, 0) + np.array(x) for key, x in outcome.replies.items()
        }
        deals = next(iter(sums.values())).count
        return Tally(self.job, deals, sums, (*self.pieces, outcome.kept), replies)


def illegal_rate(agent: Agent, tallies: Sequence[Tally]) -> float | None:
    """Return the share of an agent's replies that had no legal move, or `None` if it is unknown.

    It is unknown for a user's own agent, which may ask a text agent or read replies by itself.
    """
    for player in without_pools([agent]):
        if isinstance(player, ViewAgent) or not isinstance(player, CheckedAgent):
            return None
    return _illegal_share(agent, tallies)


def _illegal_share(agent: Agent, tallies: Sequence[Tally]) -> float:
    counts = [
        x for t in tallies for key, x in t.replies.items() if t.job.lineup.agents[key] is agent
    ]
    replies, illegal = sum(counts, np.zeros(2))
    return float(illegal / max(replies, 1))


def match_jobs(lineups: Sequence[Lineup], rules: Rules, options: Options) -> list[Job]:
    """Return a job for each lineup, which has no deals yet."""
    value = luck_values(rules)[1] if options.luck else None
    record = None if options.record is None else Path(options.record)
    prefixes = [f"match{n}_" for n in range(len(lineups))] if len(lineups) > 1 else [""]
    return [
        Job(lineup, rules, options.seed, range(0), value, record, prefix)
        for lineup, prefix in zip(lineups, prefixes, strict=True)
    ]


def run(
    jobs: Sequence[Job],
    options: Options,
    conclude: Callable[[list[Tally], Setup], Result],
    rows: Callable[[Result], Iterable[Any]] = lambda _: (),
) -> Result:
    """Play the same deals with every job, and return what `conclude` makes of them.

    `rows` gives the parts of a result whose margins a precision applies to.
    """
    by_seat = itertools.chain(*zip(*(job.lineup.agents for job in jobs), strict=True))
    agents, rules = list({id(agent): agent for agent in by_seat}.values()), jobs[0].rules
    check_agents(agents, rules)
    limit = math.ceil(options.game_limit / max(job.size[0] for job in jobs))
    goal = limit if options.precision is None else min(limit, MIN_DEALS_FOR_PRECISION)
    tallies = [Tally(job) for job in jobs]
    _prepare_records(options.record)
    has_optimal = any(isinstance(agent, Optimal) for agent in without_pools(agents))
    if has_optimal or (options.luck and solves_quickly(rules)):
        solution_of(rules, max(options.workers, options.threads))  # once, and not in each worker

    def concluded(stopped: str) -> Result:
        setup = Setup.of(rules, options, agents, tallies[0].deals, stopped)
        rates = {
            agent.name: _illegal_share(agent, tallies) for agent in agents if text_agents(agent)
        }
        return conclude(tallies, replace(setup, illegal_rates=tuple(rates.items())))

    try:
        with open_cores(agents, options) as play:
            while True:
                pieces = _cut(range(tallies[0].deals, goal), jobs, agents)
                outcomes = play(replace(job, deals=piece) for piece in pieces for job in jobs)
                while tallies[0].deals < goal:
                    tallies = [tally.plus(next(outcomes)) for tally in tallies]
                    if options.progress:
                        options.progress(tallies[0].deals, goal)
                if options.precision is None:
                    return concluded("games")
                result = concluded("precision")
                widest = max(getattr(row, options.precision_of).half_width for row in rows(result))
                if (needed := deals_needed(goal, widest, options.precision)) == goal:
                    return result
                if goal == limit:
                    return concluded("limit")
                goal = min(limit, needed)
    except KeyboardInterrupt:
        stop = Interrupted()
        stop.result = concluded("interrupted") if tallies[0].deals else None
        raise stop from None
    except AgentError as error:
        _document_failure(error, options)
        raise


def _cut(deals: range, jobs: Sequence[Job], agents: Sequence[Agent]) -> Iterator[range]:
    """Cut deals into pieces that start small, so that even a slow agent soon has a result."""
    games, rounds = max(job.size for job in jobs)
    is_slow = any(isinstance(agent, ViewAgent) for agent in without_pools(agents))
    tables, most = (4, 128) if is_slow else (256, 2048)
    most = max(4, min(most, most * 16 // rounds))
    # An object that outlives a game must not find the cards of one side of a deal still in its
    # attributes when it plays the other. So other deals come between, in the last piece too.
    fewest = _DEALS_APART if any(map(plays_one_game_at_a_time, agents)) else 1
    while deals:
        count = max(fewest, min(tables, most) // games)
        if len(deals) < count + fewest:
            count = len(deals)
        yield deals[:count]
        deals, tables = deals[count:], min(2 * tables, most)


def _prepare_records(folder: Any) -> None:
    if folder is not None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        if any(Path(folder).glob("*deal*_order*.json")):
            raise BadValue(f"record: {folder} already holds records; choose another folder")


def _document_failure(error: AgentError, options: Options) -> None:
    """Save the failed game, and add the position and the file's name to the message."""
    if error.view is None or error.record is None:
        return
    try:
        folder = tempfile.gettempdir() if options.record is None else options.record
        error.record.save(path := Path(folder, f"golf-failure-{secrets.token_hex(6)}.json"))
        error.record_path, saved = path, f"The game is saved in {path}"
    except (OSError, RecordError) as problem:  # The agent's failure is still the news.
        saved = f"The game could not be saved: {problem}"
    error.args = (f"{error}. Position: {describe_position(error.view)}. {saved}",)
