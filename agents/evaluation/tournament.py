"""A round robin, with Bradley-Terry ratings."""

import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.evaluation.command import Word, agent_words, match_words, rule_words
from golf_agents.evaluation.comparison import MAX_AGENTS
from golf_agents.evaluation.conduct import (
    conduct_of,
)
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.ratings import fit_ratings
from golf_agents.evaluation.referee import Referee
from golf_agents.evaluation.result import Setup
from golf_agents.evaluation.runner import Tally, illegal_rate, match_jobs, run
from golf_agents.evaluation.standings import Pairing, Tournament, by_pair
from golf_agents.players.base import Agent
from golf_agents.players.loading.loader import AgentLike, load, load_each, parse_name
from golf_agents.run_folders import run_checkpoints
from golf_agents.statistics import (
    CONFIDENCE,
    Moments,
    gap_estimate,
    gap_variance,
    share_estimate,
)
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.support import Array, BadValue, StrPath, whole_number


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
            pairings=tuple(sorted(pairings, key=by_pair)),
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
