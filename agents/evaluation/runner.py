"""Schedules the deals of matches: in pieces, to a count or a precision.

How deals are cut into pieces never depends on the number of cores, so neither does the result.
"""

import math
import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from golf_agents.evaluation.arena import RESULTS, Job, Lineup
from golf_agents.evaluation.options import Options
from golf_agents.evaluation.parallel import Piece, open_cores, play_in_order
from golf_agents.play.luck import best_value_function
from golf_agents.players.adapters import ViewAgent
from golf_agents.players.base import Agent, AgentError
from golf_agents.statistics import MIN_DEALS_FOR_PRECISION, Moments, deals_needed
from golf_env import RecordError, Rules
from golf_env.rendering import describe_position
from golf_env.support import Array

Result = TypeVar("Result")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped an evaluation. `result` covers the deals that were finished, if any were."""

    result: Any = None


@dataclass(frozen=True)
class Tally:
    """All that is kept of a lineup's deals."""

    lineup: Lineup
    overall: dict[str, Moments] = field(default_factory=dict)  # over agents
    by_seat: dict[str, Moments] = field(default_factory=dict)  # over agents and seats
    pieces: tuple[dict[str, Array], ...] = ()  # results over deals and agents

    @property
    def deals(self) -> int:
        """How many deals were played."""
        return self.overall["score"].count if self.overall else 0

    def per_deal(self, name: str) -> Array:
        """Return a result as an array over deals and agents."""
        return np.concatenate([piece[name] for piece in self.pieces])

    def plus(self, figures: dict[str, Array]) -> "Tally":
        """Return this tally with more deals."""
        means = {name: values.mean(axis=2) for name, values in figures.items()}
        kept = [name for name in RESULTS if name in figures]
        return Tally(
            self.lineup,
            {n: self.overall.get(n, Moments()) + Moments.of(means[n]) for n in figures},
            {n: self.by_seat.get(n, Moments()) + Moments.of(figures[n]) for n in kept},
            (*self.pieces, {name: means[name].astype(np.float32) for name in kept}),
        )


def run(
    lineups: Sequence[Lineup],
    rules: Rules,
    options: Options,
    conclude: Callable[[list[Tally], str], Result],
    half_width: Callable[[Result], float],
) -> Result:
    """Play the same deals with every lineup, and return `conclude(tallies, why it stopped)`."""
    agents = list({id(agent): agent for lineup in lineups for agent in lineup.agents}.values())
    for agent in agents:
        agent.check(rules)
    limit = math.ceil(options.game_limit / max(len(lineup.orders) for lineup in lineups))
    goal = limit if options.precision is None else min(limit, MIN_DEALS_FOR_PRECISION)
    tallies = [Tally(lineup) for lineup in lineups]
    _prepare_records(options.record)
    try:
        with open_cores(agents, options) as submit:
            while True:
                pieces = _pieces(lineups, rules, options, range(tallies[0].deals, goal))
                for figures in play_in_order(pieces, submit, options):
                    tallies = [t.plus(f) for t, f in zip(tallies, figures, strict=True)]
                    if options.progress:
                        options.progress(tallies[0].deals, goal)
                if options.precision is None:
                    return conclude(tallies, "games")
                result = conclude(tallies, "precision")
                needed = deals_needed(goal, half_width(result), options.precision)
                if needed == goal:
                    return result
                if goal == limit:
                    return conclude(tallies, "limit")
                goal = min(limit, needed)
    except KeyboardInterrupt:
        stop = Interrupted()
        stop.result = conclude(tallies, "interrupted") if tallies[0].deals else None
        raise stop from None
    except AgentError as error:
        document_failure(error, options)
        raise


def cut_deals(deals: range, agents: Sequence[Agent], rounds: int, orders: int) -> Iterator[range]:
    """Cut deals into pieces that start small, so that even a slow agent soon has a result."""
    one_by_one = any(isinstance(agent, ViewAgent) for agent in agents)
    tables, most = (4, 64) if one_by_one else (256, 2048)
    most = max(4, min(most, most * 16 // rounds))
    while deals:
        count = max(1, min(tables, most) // orders)
        yield deals[:count]
        deals, tables = deals[count:], min(2 * tables, most)


def _pieces(
    lineups: Sequence[Lineup], rules: Rules, options: Options, deals: range
) -> Iterator[Piece]:
    agents = [agent for lineup in lineups for agent in lineup.agents]
    orders = max(len(lineup.orders) for lineup in lineups)
    value = best_value_function(rules) if options.luck else None
    record = None if options.record is None else Path(options.record)
    prefixes = [f"match{n}_" * (len(lineups) > 1) for n in range(len(lineups))]
    for piece in cut_deals(deals, agents, rules.num_rounds, orders):
        yield [
            Job(lineup, rules, options.seed, piece, value, record, prefix)
            for lineup, prefix in zip(lineups, prefixes, strict=True)
        ]


def _prepare_records(folder: Any) -> None:
    if folder is not None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        if any(Path(folder).glob("*deal*_order*.json")):
            raise ValueError(f"record: {folder} already holds records; choose another folder")


def document_failure(error: AgentError, options: Options) -> None:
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
