"""What the tables of matches, comparisons and groups share: their columns and their rows' order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from golf_agents.reports.document import Column, numbered

_WINS = Column(
    "win_rate", "games won", percent=True, meaning="the share of games won; a tie is split"
)
_SCORE = Column("score", "score", meaning="points a round; lower is better")
_MARGIN = Column(
    "margin",
    "margin",
    meaning="the points a round that it scores below the others; higher is better",
)
_ADJUSTED = Column(
    "adjusted_margin",
    "luck-adjusted margin",
    meaning="the margin without the measured luck of the cards. Both estimate the same, so go by "
    "the narrower interval",
)
RESULT_COLUMNS = [_WINS, _SCORE, _MARGIN, _ADJUSTED]
MAIN_COLUMNS = [_MARGIN, _ADJUSTED._replace(heading="luck-adjusted"), _WINS]
HABIT_COLUMNS = [
    Column("turns_per_round", "turns", meaning="turns that it takes in a round"),
    Column("pairs_per_round", "pairs", meaning="its columns of equal cards, which cancel"),
    Column(
        "goes_out_rate",
        "goes out",
        percent=True,
        meaning="the share of rounds in which it is the first to have all its cards face up",
    ),
    Column(
        "goes_out_win_rate",
        "and then wins",
        percent=True,
        meaning="the share of those rounds in which it has the lowest score",
    ),
    Column(
        "capped_rate",
        "capped",
        percent=True,
        meaning="the share of rounds that were ended by the limit on turns, max_turns",
    ),
]
DIFFERENCES_NOTE = "Each is taken on the same deals. One is clear if its interval leaves out 0."


def best_first(entrants: Sequence[Any]) -> list[Any]:
    """Order agents or methods by the margin that an answer leads with."""
    return sorted(entrants, key=lambda entrant: -entrant.best_margin.value)


def margins_by_precision(leader: Any) -> tuple[str, str]:
    """Return the keys of both margins. The first is the one that the answer gives."""
    if leader.best_margin is leader.adjusted_margin:
        return "adjusted_margin", "margin"
    return "margin", "adjusted_margin"


def named_apart(agents: Sequence[Any]) -> list[Any]:
    """Return the results of agents, with numbers after the names that are equal."""
    labels = numbered([agent.name for agent in agents])
    return [replace(agent, name=label) for agent, label in zip(agents, labels, strict=True)]


def pairs_named_apart(agents: Sequence[Any], differences: Sequence[Any]) -> list[Any]:
    """Give the names of `named_apart` to differences, which are in the order of their agents."""
    names = [agent.name for agent in agents]
    labels, pairs, renamed = numbered(names), combinations(range(len(names)), 2), []
    for gap in differences:
        a, b = next((a, b) for a, b in pairs if (names[a], names[b]) == (gap.first, gap.second))
        renamed.append(replace(gap, first=labels[a], second=labels[b]))
    return renamed
