"""The result of a tournament, and how it is written."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from golf_agents.evaluation.conduct import (
    FAULTS,
    Conduct,
    fault_cells,
    fault_remarks,
    fault_sections,
)
from golf_agents.evaluation.referee import FaultReport
from golf_agents.evaluation.result import Result, Setup, bounds
from golf_agents.reports.document import Answer, Cell, Column, Section, verdict
from golf_agents.statistics import (
    Estimate,
)
from golf_env.support import counted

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
            pairings=tuple(sorted(pairings, key=by_pair)),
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


def by_pair(pairing: Pairing) -> tuple[list[int], int]:
    """Return a key that sorts the two sides of each pair together."""
    return sorted((pairing.first, pairing.second)), pairing.first
