"""Plays a run of deals, each in every distinct seating order, as one batch of tables."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from golf_agents.evaluation.referee import FaultReport, Referee, Refereed, Seat
from golf_agents.play.turns import play_out
from golf_agents.players.base import Agent, without_pools
from golf_env import Rules
from golf_env.engine import Tables, ValueFunction, margins
from golf_env.kernel import COLUMNS, NOBODY
from golf_env.recording import Recorder
from golf_env.support import Array

# Each is a mean per round, but for the share of the game's win.
RESULTS = ("win_rate", "score", "margin", "adjusted_margin")
HABITS = ("turns", "pairs", "went_out", "went_out_and_won", "capped")


@dataclass(frozen=True)
class Lineup:
    """The agents at a table. An agent that is there twice is the same object twice."""

    agents: tuple[Agent, ...]

    @cached_property
    def keys(self) -> tuple[int, ...]:
        """For each agent, the first position at which it stands."""
        identities = [id(agent) for agent in self.agents]  # Agents that compare equal may differ.
        return tuple(map(identities.index, identities))

    @cached_property
    def orders(self) -> Array:
        """Every distinct seating, as a key for each seat."""
        return np.array(sorted(set(itertools.permutations(self.keys))))


class Outcome(NamedTuple):
    """What a job found: figures of each deal that are only summed, and arrays that are kept."""

    summed: dict[str, Array]
    kept: dict[str, Array]
    counts: Mapping[int, Counter[str]] = {}  # what each agent counted, by its key
    first_faults: Mapping[int, FaultReport] = {}  # of each agent that had any, by its key


def counts_by_key(agents: Mapping[int, Agent]) -> dict[int, Counter[str]]:
    """Return what the agents that have played a job counted. A pool sums up its members."""
    counts: dict[int, Counter[str]] = {key: Counter() for key in agents}
    for key, agent in agents.items():
        if isinstance(agent, Refereed):
            counts[key].update(agent.log.counts)
        for member in without_pools([agent]):
            counts[key].update(member.event_counts)
    return counts


@dataclass(frozen=True)
class Job:
    """Some deals to play. Their outcome depends on these fields alone.

    `match` is the lineup's number, if an evaluation has several.
    """

    lineup: Lineup
    rules: Rules
    seed: int
    deals: range = range(0)
    value: ValueFunction | None = None
    record_dir: Path | None = None
    match: int | None = None
    referee: Referee | None = None

    @property
    def size(self) -> tuple[int, int]:
        """How many games a deal has, and how many rounds of each are played."""
        return len(self.lineup.orders), self.rules.num_rounds

    def play(self) -> Outcome:
        """Play the deals. Figures are by deal and agent, and as `NAME by seat` by seat too."""
        agents = {key: self._refereed(key) for key in set(self.lineup.keys)}
        figures = play_deals(self, agents)
        means = {name: values.mean(axis=2) for name, values in figures.items()}
        results = [name for name in RESULTS if name in figures]
        by_seat = {f"{name} by seat": figures[name] for name in results}
        kept = {name: means[name].astype(np.float32) for name in results}
        logs = {key: agent.log for key, agent in agents.items() if isinstance(agent, Refereed)}
        reports = {key: log.first for key, log in logs.items() if log.first}
        return Outcome(means | by_seat, kept, counts_by_key(agents), reports)

    def seated(self, position: int) -> Agent:
        """Return a copy of one of the lineup's agents, with randomness of its own for this job."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(self.deals.start, position))
        move_time = self.referee.move_time if self.referee else None
        agent = self.lineup.agents[position].for_match(self.match, move_time)
        return agent.seeded(int(sequence.generate_state(1, np.uint64)[0]))

    def _refereed(self, position: int) -> Agent:
        agent, seat = self.seated(position), Seat(self.lineup.agents[position], self.lineup.agents)
        stand_ins = np.random.SeedSequence(self.seed, spawn_key=(self.deals.start, position, 1))
        return self.referee.watch(agent, seat, stand_ins) if self.referee else agent


def play_deals(job: Job, agents: Mapping[int, Agent] | None = None) -> dict[str, Array]:
    """Return each result and habit, as an array over deals, agents and seats.

    Seats count from the one that goes first in the first round. An agent that is at the table
    several times gets the mean of its copies. `agents` are the job's, by key, if they are seated.
    """
    lineup, players = job.lineup, job.rules.num_players
    # All deals come in one seating order before the next. So an agent that plays one game after
    # another never goes from one side of a deal to the other, with those cards fresh in its memory.
    tables = Tables.for_measuring(job.rules, np.tile(job.deals, len(lineup.orders)), job.seed)
    seated = lineup.orders.repeat(len(job.deals), axis=0)
    by_turn = (tables.public["to_move"][:, None] + np.arange(players)) % players
    agents = agents or {key: job.seated(key) for key in set(lineup.keys)}
    figures = _figures(job, agents, tables, seated, by_turn)

    shape = len(lineup.orders), len(job.deals), players
    keys = np.take_along_axis(seated, by_turn, axis=1).reshape(shape)
    theirs = np.equal.outer(lineup.keys, keys).astype(np.float64)  # agent, order, deal, seat
    theirs /= theirs.sum(axis=1, keepdims=True)
    return {
        name: np.einsum("aods,ods->das", theirs, np.take_along_axis(f, by_turn, 1).reshape(shape))
        for name, f in figures.items()
    }


def _figures(
    job: Job, agents: Mapping[int, Agent], tables: Tables, seated: Array, by_turn: Array
) -> dict[str, Array]:
    rules, recorder = job.rules, Recorder(tables)
    habits = {name: np.zeros(seated.shape) for name in HABITS}
    luck = np.zeros(seated.shape)
    value = job.value if len(agents) > 1 else None  # Against itself, every margin is exactly 0.
    for index, result, found in play_out(tables, seated, agents, value=value, recorder=recorder):
        if found is not None:
            luck[index] += found
        if result.round_ended.any():
            ended = index[result.round_ended]
            scores = result.round_scores[result.round_ended]
            for name, counts in _habits(rules, tables.public[ended], scores, by_turn[ended, 0]):
                habits[name][ended] += counts

    for agent in agents.values():
        if isinstance(agent, Refereed) and agent.log.first:
            players = [agents[key].name for key in seated[agent.log.table]]
            agent.log.add_record(recorder, players)
    if job.record_dir is not None:
        prefix = "" if job.match is None else f"match{job.match}_"
        for table in range(len(seated)):
            order, deal = divmod(table, len(job.deals))
            name = f"{prefix}deal{job.deals[deal]:06}_order{order}.json"
            players = [agents[key].name for key in seated[table]]
            recorder.current(table).record(players).save(job.record_dir / name)

    totals = tables.public["totals"][:, : rules.num_players]
    best = totals == totals.min(axis=1, keepdims=True)
    per_game = {"score": totals, "margin": margins(totals), **habits}
    if job.value is not None:
        per_game["adjusted_margin"] = margins(totals) - luck
    figures = {name: values / rules.num_rounds for name, values in per_game.items()}
    return {"win_rate": best / best.sum(axis=1, keepdims=True), **figures}


def _habits(rules: Rules, public: Array, scores: Array, opener: Array) -> list[tuple[str, Array]]:
    """Describe, by seat, the round that has just ended at each of these tables."""
    players = rules.num_players
    seats = np.arange(players)
    place = (seats - (opener + public["round"] - 1)[:, None]) % players
    grids = public["last_grids"][:, :players, : rules.cards]
    grids = grids.reshape(len(public), players, -1, COLUMNS)
    out, lowest = public["last_out"][:, None] == seats, scores == scores.min(axis=1, keepdims=True)
    return [
        ("turns", (public["last_turns"][:, None] + players - 1 - place) // players),
        ("pairs", (grids == grids[:, :, :1]).all(axis=2).sum(axis=2)),
        ("went_out", out),
        ("went_out_and_won", out * lowest / lowest.sum(axis=1, keepdims=True)),
        ("capped", public["last_out"][:, None] == NOBODY),
    ]
