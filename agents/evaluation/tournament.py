"""A round robin, with Bradley-Terry ratings."""

import itertools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.comparison import MAX_AGENTS, candidates_per_deal
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.ratings import fit_ratings
from golf_agents.evaluation.result import Result, Setup, bounds
from golf_agents.evaluation.runner import Tally, illegal_rate, match_jobs, run
from golf_agents.players.base import Agent
from golf_agents.players.loading.loader import AgentLike, load, load_each, parse_name
from golf_agents.reports.document import Answer, Column, Section, verdict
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

_RATING = Column("rating", "rating (Elo scale)", digits=0)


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
        ratings: On the Elo scale, with a mean of 0.
        pairings: One for each ordered pair.
        setbacks: For a run, each (earlier, later) pair in which the earlier checkpoint is clearly
            the better. `None` for a list of agents.
        setup: The rules, the seed, the number of deals and more.
        illegal_rates: For each agent, as in a match.
    """

    games: int
    names: tuple[str, ...]
    ratings: tuple[Estimate, ...]
    pairings: tuple[Pairing, ...]
    setbacks: tuple[tuple[int, int], ...] | None
    setup: Setup
    illegal_rates: tuple[float | None, ...] = field(default=(), compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the setup as plain values."""
        plain = super().to_dict()
        del plain["names"], plain["ratings"]
        rates = self.illegal_rates or [0.0] * len(self.names)
        agents = [
            {"name": name, "rating": x.value, "rating_ci": bounds(x), "illegal_rate": rate}
            for name, x, rate in zip(self.names, self.ratings, rates, strict=True)
        ]
        return {"agents": agents} | plain | {"setbacks": self.setbacks}

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        labels = [f"{number} {name}" for number, name in enumerate(self.names, 1)]

        def cross(key: str, title: str) -> Section:
            columns = [
                Column(f"vs_{n}", str(n), key == "win_rate") for n in range(1, len(labels) + 1)
            ]
            rows: list[tuple[str, dict[str, Estimate]]] = [(label, {}) for label in labels]
            for pairing in self.pairings:
                rows[pairing.first][1][f"vs_{pairing.second + 1}"] = getattr(pairing, key)
            return Section(key, title, columns, rows, compact=True)

        rated = [(label, {"rating": r}) for label, r in zip(labels, self.ratings, strict=True)]
        games, deals = counted(self.games, "game"), counted(self.setup.deals, "deal")
        remarks = [f"{games} a pair, on the same {deals}."]
        if self.setbacks:
            pairs = ", ".join(f"{a + 1} beats {b + 1}" for a, b in self.setbacks)
            remarks.append(f"Training went back or in circles: {pairs}.")
        elif self.setbacks is not None:
            remarks.append("No checkpoint clearly beats a later one.")
        return (
            "Round robin",
            remarks,
            [
                Section("ratings", "Bradley-Terry ratings", [_RATING], rated, ("rating",)),
                cross("win_rate", "Games won by the row against the column"),
                cross("margin", "Margin of the row over the column, in points a round"),
            ],
        )

    def _answer(self) -> Answer:
        _, remarks, sections = self._contents()
        top = max(range(len(self.names)), key=lambda number: self.ratings[number].value)
        rating = _RATING.in_line(self.ratings[top])
        sentence = f"{self.names[top]} has the highest rating: {rating}, on the Elo scale."
        shares = [pairing.win_rate for pairing in self.pairings if pairing.first == top]
        sentence = verdict(sentence, [Estimate(*(x - 0.5 for x in share)) for share in shares])
        remarks[0] = f"{counted(self.games, 'game')} a pair; 95% intervals."
        return Answer(sentence, [_RATING._replace(heading="rating")], sections[0].rows, remarks)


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
    **rule_fields: Unpack[RuleFields],
) -> Tournament:
    """Play every pair of 2 to 64 agents on the same deals, and rate them.

    Given a run's folder, it rates up to `checkpoints` of its checkpoints, evenly spaced. At a
    table of three or four, each of a pair plays alone against a table of the other. The other
    arguments are those of `evaluate`, but `luck` is off unless asked for.
    """
    check_keywords(tournament, rule_fields)
    options = MatchOptions(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    is_run = isinstance(agents, str | os.PathLike)
    if isinstance(agents, str | os.PathLike):
        players = _checkpoints(agents, whole_number("checkpoints", checkpoints, 2, MAX_AGENTS))
    else:
        players = load_each(agent_list("agents", agents, 2, MAX_AGENTS))
    game_rules = rules_for(players, None, rules, rule_fields)
    pairs = list(itertools.combinations(range(len(players)), 2))
    sides = pairs if game_rules.num_players == 2 else pairs + [(b, a) for a, b in pairs]
    lineups = [Lineup((players[a], *[players[b]] * (game_rules.num_players - 1))) for a, b in sides]

    def conclude(tallies: list[Tally], setup: Setup) -> Tournament:
        per_deal = {
            n: _head_to_head(x, n, len(pairs)) for n, x in candidates_per_deal(tallies).items()
        }
        games_a_deal = game_rules.num_players * len(sides) // len(pairs)
        pairings = [
            pairing
            for column, pair in enumerate(pairs)
            for pairing in _pairings(per_deal, column, *pair, game_rules)
        ]
        return Tournament(
            games=tallies[0].deals * games_a_deal,
            names=tuple(agent.name for agent in players),
            ratings=fit_ratings(
                per_deal["win_rate"], pairs, len(players), games_a_deal, options.seed
            ),
            pairings=tuple(pairings),
            setbacks=_setbacks(per_deal["margin"], pairs, game_rules) if is_run else None,
            setup=setup,
            illegal_rates=tuple(illegal_rate(agent, tallies) for agent in players),
        )

    jobs = match_jobs(lineups, game_rules, options)
    return run(jobs, options, conclude, lambda result: result.pairings)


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
