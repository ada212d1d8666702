"""A round robin, with Bradley-Terry ratings."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.command import Word, agent_words, match_words, rule_words
from golf_agents.evaluation.comparison import MAX_AGENTS
from golf_agents.evaluation.conduct import (
    FAULTS,
    Conduct,
    conduct_of,
    fault_cells,
    fault_remarks,
    fault_sections,
)
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.ratings import fit_ratings
from golf_agents.evaluation.referee import FaultReport, Referee
from golf_agents.evaluation.result import Result, Setup, bounds
from golf_agents.evaluation.runner import Tally, illegal_rate, match_jobs, run
from golf_agents.players.base import Agent
from golf_agents.players.loading.loader import AgentLike, load, load_each, parse_name
from golf_agents.reports.document import Answer, Cell, Column, Section, verdict
from golf_agents.run_folders import run_checkpoints
from golf_agents.statistics import (
    CONFIDENCE,
    Estimate,
    Moments,
    gap_estimate,
    gap_variance,
    share_estimate,
)
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.support import Array, BadValue, StrPath, counted, whole_number

_RATING = Column(
    "rating",
    "rating (Elo scale)",
    digits=0,
    meaning="strength, fitted to all games. The mean is 0, and 100 more wins 64% of the games",
)
_CROSS_NOTES = {
    "win_rate": "A column is the agent with that number. A tie is split.",
    "margin": "A margin is the other's score minus one's own. Higher is better.",
}


@dataclass(frozen=True)
class Pairing:
    """How the agent at index `first` did against the one at `second`."""

    first: int
    second: int
    win_rate: Estimate
    margin: Estimate
    adjusted_margin: Estimate | None


@dataclass(frozen=True)
class Tournament(Result):
    """The result of `tournament`.

    Attributes:
        games: How many each pair played.
        names: The agents, in the order given; a run's checkpoints, oldest first.
        ratings: On the Elo scale, with a mean of 0. A withdrawn agent has `None`, and so has one
            whose opponents were all withdrawn.
        pairings: One for each ordered pair of agents with a rating.
        setbacks: For a run, each (earlier, later) pair in which the earlier checkpoint is clearly
            the better. `None` for a list of agents.
        setup: The rules, the seed, the number of deals and more.
        illegal_rates: For each agent, as in a match.
        conducts: What `faults`, `withdrawn` and `first_faults` give.

    The written forms list the agents best first, and their indexes are into that list.
    """

    games: int
    names: tuple[str, ...]
    ratings: tuple[Estimate | None, ...]
    pairings: tuple[Pairing, ...]
    setbacks: tuple[tuple[int, int], ...] | None
    setup: Setup
    illegal_rates: tuple[float | None, ...] = field(default=(), compare=False)
    conducts: tuple[Conduct, ...] = field(default=(), compare=False)

    @property
    def faults(self) -> tuple[Counter[str], ...]:
        """For each agent, how many faults of each kind it had."""
        return tuple(conduct.faults for _, conduct in self._entries())

    @property
    def withdrawn(self) -> tuple[bool, ...]:
        """For each agent, whether it could not start, or had to be started again too often."""
        return tuple(conduct.withdrawn for _, conduct in self._entries())

    @property
    def first_faults(self) -> tuple[FaultReport | None, ...]:
        """For each agent, the report of its first fault, if it had any."""
        return tuple(conduct.first_fault for _, conduct in self._entries())

    def _entries(self) -> list[tuple[str, Conduct]]:
        return list(zip(self.names, self.conducts or [Conduct()] * len(self.names), strict=True))

    def _best_first(self) -> "Tournament":
        """Return the same result with its agents by rating, and those without one last."""

        def place(number: int) -> tuple[float, str]:
            rating = self.ratings[number]
            return math.inf if rating is None else -rating.value, self.names[number]

        order, entries = sorted(range(len(self.names)), key=place), self._entries()
        rates, new = self.illegal_rates or [0.0] * len(order), order.index
        pairings = [replace(x, first=new(x.first), second=new(x.second)) for x in self.pairings]
        return replace(
            self,
            names=tuple(self.names[number] for number in order),
            ratings=tuple(self.ratings[number] for number in order),
            pairings=tuple(sorted(pairings, key=_by_pair)),
            setbacks=self.setbacks and tuple((new(a), new(b)) for a, b in self.setbacks),
            illegal_rates=tuple(rates[number] for number in order),
            conducts=tuple(entries[number][1] for number in order),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the setup as plain values."""
        ranked = self._best_first()
        plain = Result.to_dict(ranked)
        del plain["names"], plain["ratings"]
        agents = []
        for number, (name, conduct) in enumerate(ranked._entries()):
            agent: dict[str, Any] = {"name": name, "rank": None, "rating": None, "rating_ci": None}
            if rating := ranked.ratings[number]:
                agent |= {"rank": number + 1, "rating": rating.value, "rating_ci": bounds(rating)}
            agent["illegal_rate"] = ranked.illegal_rates[number]
            agents.append(agent | conduct.to_dict())
        return {"agents": agents} | plain | {"setbacks": ranked.setbacks}

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        ranked = self._best_first()
        rated, entries = ranked._standings(), ranked._entries()
        labels = [label for label, _ in rated]

        def cross(key: str, title: str) -> Section:
            columns = [
                Column(f"vs_{n}", str(n), key == "win_rate") for n in range(1, len(labels) + 1)
            ]
            rows: list[tuple[str, dict[str, Estimate]]] = [(label, {}) for label in labels]
            for pairing in ranked.pairings:
                rows[pairing.first][1][f"vs_{pairing.second + 1}"] = getattr(pairing, key)
            return Section(key, title, columns, rows, compact=True, note=_CROSS_NOTES[key])

        fault_notes = fault_remarks(entries)
        if not rated:
            return "Round robin", fault_notes, fault_sections(entries)
        games, deals = counted(self.games, "game"), counted(self.setup.deals, "deal")
        return (
            "Round robin",
            [f"{games} a pair, on the same {deals}.", *ranked._setback_remarks(), *fault_notes],
            [
                Section("ratings", "Bradley-Terry ratings", [_RATING, FAULTS], rated, ("rating",)),
                *fault_sections(entries),
                cross("win_rate", "Games won by the row against the column"),
                cross("margin", "Margin of the row over the column, in points a round"),
            ],
        )

    def _standings(self) -> list[tuple[str, dict[str, Cell]]]:
        """Return a numbered row for each agent with a rating."""
        entries = self._entries()
        return [
            (f"{number + 1} {name}", {"rating": rating, **fault_cells(conduct, entries)})
            for number, (name, conduct) in enumerate(entries)
            if (rating := self.ratings[number])
        ]

    def _setback_remarks(self) -> list[str]:
        if self.setbacks:
            pairs = ", ".join(f"{a + 1} beats {b + 1}" for a, b in self.setbacks)
            return [f"Training went back or in circles: {pairs}."]
        return [] if self.setbacks is None else ["No checkpoint clearly beats a later one."]

    def _answer(self) -> Answer:
        ranked = self._best_first()
        fault_notes = fault_remarks(ranked._entries())
        if ranked.ratings[0] is None:
            return Answer("No standings: fewer than two agents are left.", [], [], fault_notes)
        rating = _RATING.in_line(ranked.ratings[0])
        sentence = f"{ranked.names[0]} has the highest rating: {rating}, on the Elo scale."
        shares = [pairing.win_rate for pairing in ranked.pairings if pairing.first == 0]
        sentence = verdict(sentence, [Estimate(*(x - 0.5 for x in share)) for share in shares])
        played = f"{counted(self.games, 'game')} a pair; 95% intervals."
        remarks = [played, *ranked._setback_remarks(), *fault_notes]
        columns = [_RATING._replace(heading="rating"), FAULTS]
        return Answer(sentence, columns, ranked._standings(), remarks)


def tournament(
    agents: Sequence[AgentLike] | StrPath,
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    checkpoints: int = 8,
    precision: float | None = None,
    precision_of: str = "margin",
    luck: bool = False,
    workers: int = 1,
    threads: int = 1,
    record: StrPath | None = None,
    progress: Progress | None = None,
    move_time: float | None = None,
    on_fault: str = "stop",
    **rule_fields: Unpack[RuleFields],
) -> Tournament:
    """Play every pair of 2 to 64 agents on the same deals, and rate them.

    Given a run's folder, it rates up to `checkpoints` of its checkpoints, evenly spaced. At a
    table of three or four, each of a pair plays alone against a table of the other. The other
    arguments are those of `evaluate`, but `luck` is off unless asked for.

    What a pair plays depends neither on the other agents nor on the order in which they are given.
    """
    check_keywords(tournament, rule_fields)
    options = MatchOptions(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    referee = Referee(move_time, on_fault, record)
    is_run = isinstance(agents, str | os.PathLike)
    if isinstance(agents, str | os.PathLike):
        players = _checkpoints(agents, whole_number("checkpoints", checkpoints, 2, MAX_AGENTS))
        order = list(range(len(players)))
        field_words: list[Word] = [os.fspath(agents), "--checkpoints", str(checkpoints)]
    else:
        players = load_each(given := agent_list("agents", agents, 2, MAX_AGENTS), referee.hosting)
        order = _order_of_play(given, players)
        field_words = agent_words(given, players)
    game_rules = rules_for(players, None, rules, rule_fields)
    command = [
        "tournament",
        *field_words,
        *match_words(options),
        *referee.words(),
        *rule_words(game_rules, players),
    ]
    sides = list(itertools.combinations(order, 2))
    games_a_deal = game_rules.num_players
    if game_rules.num_players > 2:
        sides, games_a_deal = sides + [(b, a) for a, b in sides], 2 * games_a_deal
    lineups = [Lineup((players[a], *[players[b]] * (game_rules.num_players - 1))) for a, b in sides]

    def conclude(tallies: list[Tally], setup: Setup) -> Tournament:
        left = [number for number in order if not referee.why_withdrawn(players[number])]
        pairs = list(itertools.combinations(left, 2))
        per_deal = _per_deal(
            [tally for tally in tallies if not tally.void], setup.deals, len(pairs)
        )
        ratings = {}
        if pairs:
            places = list(itertools.combinations(range(len(left)), 2))
            fitted = fit_ratings(
                per_deal["win_rate"], places, len(left), games_a_deal, options.seed
            )
            ratings = dict(zip(left, fitted, strict=True))
        pairings = [
            pairing
            for column, pair in enumerate(pairs)
            for pairing in _pairings(per_deal, column, *pair, game_rules)
        ]
        return Tournament(
            games=setup.deals * games_a_deal,
            names=tuple(agent.name for agent in players),
            ratings=tuple(map(ratings.get, range(len(players)))),
            pairings=tuple(sorted(pairings, key=_by_pair)),
            setbacks=_setbacks(per_deal["margin"], pairs, game_rules) if is_run else None,
            setup=setup.made_by(command),
            illegal_rates=tuple(illegal_rate(agent, tallies) for agent in players),
            conducts=tuple(conduct_of(agent, tallies) for agent in players),
        )

    jobs = match_jobs(lineups, game_rules, options, referee)
    return run(jobs, options, conclude, lambda result: result.pairings, apart=True)


def _order_of_play(given: Sequence[AgentLike], players: Sequence[Agent]) -> list[int]:
    """Sort the agents' numbers. A pair's seats and seeds go by this, and not by the order given."""
    spellings = [
        os.fspath(thing) if isinstance(thing, str | os.PathLike) else agent.name
        for thing, agent in zip(given, players, strict=True)
    ]
    return sorted(range(len(players)), key=spellings.__getitem__)


def _by_pair(pairing: Pairing) -> tuple[list[int], int]:
    return sorted((pairing.first, pairing.second)), pairing.first


def _per_deal(tallies: Sequence[Tally], deals: int, pairs: int) -> dict[str, Array]:
    """Return each result of the first agent of every pair, as a (deals, pairs) array."""
    kept = [tally.kept() for tally in tallies]
    return {
        name: _head_to_head(np.stack([x[name][:deals, 0] for x in kept], axis=1), name, pairs)
        for name in (kept[0] if kept else ())
    }


def _checkpoints(given: StrPath, most: int) -> list[Agent]:
    name = parse_name(Path(given) if os.path.isdir(given) else os.fspath(given))
    paths = list(run_checkpoints(name.path).values())
    if len(paths) < 2:
        raise BadValue(
            f"a tournament needs two agents or more, or a run's folder with two checkpoints or "
            f"more; {str(name.path)!r} has {len(paths)}"
        )
    chosen = np.unique(np.linspace(0, len(paths) - 1, most).round().astype(int))
    players = [load(name.at(paths[number])) for number in chosen]
    for agent in players:
        agent.name = parse_name(agent.name).path.stem
    return players


def _head_to_head(alone: Array, name: str, pairs: int) -> Array:
    """Return the first agent's result in each pair, as an array over deals and pairs."""
    if (alone := alone.astype(np.float64)).shape[1] == pairs:
        return alone
    both_ways: Array = (alone[:, :pairs] + (name == "win_rate") - alone[:, pairs:]) / 2
    return both_ways


def _pairings(
    per_deal: dict[str, Array], column: int, a: int, b: int, rules: Rules
) -> list[Pairing]:
    def estimate(name: str, sign: int) -> Any:
        if name not in per_deal:
            return None
        return gap_estimate(Moments.of(sign * per_deal[name][:, column]), rules)

    def side(first: int, second: int, won: Array, sign: int) -> Pairing:
        margins = estimate("margin", sign), estimate("adjusted_margin", sign)
        return Pairing(first, second, share_estimate(Moments.of(won)), *margins)

    wins = per_deal["win_rate"][:, column]
    return [side(a, b, wins, 1), side(b, a, 1 - wins, -1)]


def _setbacks(
    margins: Array, pairs: list[tuple[int, int]], rules: Rules
) -> tuple[tuple[int, int], ...]:
    """Find earlier checkpoints that beat later ones, allowing for the number of pairs tested."""
    from scipy.special import stdtrit

    moments = Moments.of(margins)
    bar = stdtrit(max(moments.count - 1, 1), 1 - (1 - CONFIDENCE) / len(pairs))
    errors = [math.sqrt(gap_variance(moments[n], rules) / moments.count) for n in range(len(pairs))]
    return tuple(pair for n, pair in enumerate(pairs) if moments[n].mean > bar * errors[n])
