"""A match of 2 to 4 agents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack, cast

from golf_agents.evaluation.arena import HABITS, RESULTS, Lineup
from golf_agents.evaluation.command import agent_words, match_words, rule_words
from golf_agents.evaluation.conduct import (
    FAULTS,
    Conduct,
    conduct_of,
    fault_cells,
    fault_remarks,
    fault_sections,
)
from golf_agents.evaluation.layout import (
    HABIT_COLUMNS,
    MAIN_COLUMNS,
    RESULT_COLUMNS,
    best_first,
    margins_by_precision,
    named_apart,
)
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.referee import FaultReport, Referee
from golf_agents.evaluation.result import Result, Setup, plain_fields
from golf_agents.evaluation.runner import Tally, event_counts, illegal_rate, match_jobs, run
from golf_agents.players.loading.loader import AgentLike, load_all, name_by_paths, tell_apart
from golf_agents.reports.document import Answer, Column, Section, verdict
from golf_agents.statistics import Estimate, Moments, gap_estimate, share_estimate
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.kernel import MAX_PLAYERS
from golf_env.support import Array, StrPath, counted

_NO_FAULTS = Conduct()


@dataclass(frozen=True)
class Figures:
    """A share of the wins, and points a round, each with its interval."""

    win_rate: Estimate
    score: Estimate
    margin: Estimate
    adjusted_margin: Estimate | None

    def estimates(self) -> dict[str, Estimate | None]:
        """Return the four figures by name."""
        return {name: getattr(self, name) for name in RESULTS}

    @property
    def best_margin(self) -> Estimate:
        """The margin with the narrower interval, which is mostly the luck-adjusted one.

        Both have one expectation, and the choice looks only at the widths, never at the values.
        """
        adjusted = self.adjusted_margin
        if adjusted is not None and adjusted.half_width <= self.margin.half_width:
            return adjusted
        return self.margin

    def margin_in_words(self, column: Column = RESULT_COLUMNS[2]) -> str:
        """Write `best_margin`, with its interval and its unit."""
        kind = ", luck-adjusted" if self.best_margin is self.adjusted_margin else ""
        return f"{column.in_line(self.best_margin)} points a round{kind}"


@dataclass(frozen=True)
class Standing(Figures):
    """How one agent did.

    Attributes:
        name: Its full name.
        seats: Its figures from each seat, counted from the one that goes first in round one.
        habits: The five figures below of how it plays, by their names.
        illegal_rate: The share of its replies that had no legal move. It is `None` for a user's
            own agent, which may hide an agent from text.
        event_counts: The sums of what the agent counted, or `None` if that is nothing.
        conduct: What `faults`, `withdrawn` and `first_fault` give. If any agent of a match is
            withdrawn, no game counts, and all the figures are `None`.
    """

    name: str
    seats: tuple[Figures, ...]
    habits: dict[str, float | None]
    illegal_rate: float | None = 0.0
    event_counts: dict[str, int] | None = None
    conduct: Conduct = _NO_FAULTS

    @property
    def faults(self) -> Counter[str]:
        """How many faults of each kind it had."""
        return self.conduct.faults

    @property
    def withdrawn(self) -> bool:
        """Whether it could not start, or had to be started again too often."""
        return self.conduct.withdrawn

    @property
    def first_fault(self) -> FaultReport | None:
        """The report of its first fault, if it had any."""
        return self.conduct.first_fault

    @property
    def turns_per_round(self) -> float:
        """How many turns it takes in a round."""
        return cast(float, self.habits["turns_per_round"])

    @property
    def pairs_per_round(self) -> float:
        """How many of its columns cancel in a round."""
        return cast(float, self.habits["pairs_per_round"])

    @property
    def goes_out_rate(self) -> float:
        """The share of rounds in which it has all cards up first."""
        return cast(float, self.habits["goes_out_rate"])

    @property
    def goes_out_win_rate(self) -> float | None:
        """The share of those rounds in which it scores lowest; `None` if it never goes out."""
        return self.habits["goes_out_win_rate"]

    @property
    def capped_rate(self) -> float:
        """The share of rounds that `max_turns` ends."""
        return cast(float, self.habits["capped_rate"])

    def to_dict(self) -> dict[str, Any]:
        """Return the standing as plain values."""
        plain = plain_fields(self)
        seats = [{"seat": number} | seat for number, seat in enumerate(plain.pop("seats"))]
        del plain["habits"], plain["conduct"]
        return plain | self.habits | self.conduct.to_dict() | {"seats": seats}


def standing(tally: Tally, position: int) -> Standing:
    """Sum up the agent at one position of a lineup."""
    agents, sums = tally.job.lineup.agents, tally.sums
    conduct = conduct_of(agents[position], [tally])
    if tally.void:
        nothing: dict[str, Any] = dict.fromkeys(RESULTS)
        return Standing(
            **nothing,
            name=agents[position].name,
            seats=(),
            habits={},
            illegal_rate=None,
            conduct=conduct,
        )
    alone = tally.games == tally.deals  # Its copies split every win, and their margins cancel.

    def estimates(kind: str, key: Any, exact: bool) -> dict[str, Any]:
        found: dict[str, Estimate | None] = dict.fromkeys(RESULTS)
        for name in sums.keys() & RESULTS:
            moments = sums[name + kind][key]
            if exact and name != "score":
                found[name] = Estimate(moments.mean, moments.mean, moments.mean)
            elif name == "win_rate":
                found[name] = share_estimate(moments)
            else:
                found[name] = gap_estimate(moments, tally.job.rules)
        return found

    mean = {name: sums[name][position].mean for name in HABITS}
    out = mean["went_out"]
    return Standing(
        **estimates("", position, alone),
        name=agents[position].name,
        illegal_rate=illegal_rate(agents[position], [tally]),
        event_counts=dict(event_counts(agents[position], [tally])) or None,
        conduct=conduct,
        seats=tuple(
            Figures(**estimates(" by seat", (position, n), False)) for n in range(len(agents))
        ),
        habits={
            "turns_per_round": mean["turns"],
            "pairs_per_round": mean["pairs"],
            "goes_out_rate": out,
            "goes_out_win_rate": mean["went_out_and_won"] / out if out else None,
            "capped_rate": mean["capped"],
        },
    )


def standing_sections(standings: Sequence[Standing]) -> list[Section]:
    """Lay out several agents' results, habits and seats, the best agent first."""
    standings = best_first(named_apart(standings))
    seats = [
        (f"{agent.name}, seat {number}", seat.estimates())
        for agent in standings
        for number, seat in enumerate(agent.seats)
    ]
    results = [(agent.name, agent.estimates()) for agent in standings]
    habits = [(agent.name, agent.habits) for agent in standings]
    charts = (*margins_by_precision(standings[0]), "win_rate")
    return [
        Section("results", "Results", RESULT_COLUMNS, results, charts),
        Section("play", "How they play, per round", HABIT_COLUMNS, habits),
        Section("seats", "By seat (seat 0 goes first)", RESULT_COLUMNS[:3], seats, ("margin",)),
    ]


@dataclass(frozen=True)
class Match(Result):
    """The result of `evaluate`.

    Attributes:
        games: How many were played.
        agents: A standing for each agent, in the order given.
        setup: The rules, the seed, the number of deals and more.
        per_deal: `win_rate`, `score`, `margin` and `adjusted_margin`, as (deals, agents) arrays.
    """

    games: int
    agents: tuple[Standing, ...]
    setup: Setup
    per_deal: dict[str, Array] = field(repr=False, compare=False)

    def _entries(self) -> list[tuple[str, Conduct]]:
        """Return each agent's name and conduct, once even if it has several seats."""
        return list({agent.name: agent.conduct for agent in self.agents}.items())

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        title = " vs ".join(agent.name for agent in named_apart(self.agents))
        games, deals = counted(self.games, "game"), counted(self.setup.deals, "deal")
        played = f"{games}: {deals}, in every seating order."
        remarks = fault_remarks(entries := self._entries())
        if not self.games:
            return title, remarks, fault_sections(entries)
        return (
            title,
            [played, *remarks],
            standing_sections(self.agents) + fault_sections(entries),
        )

    def _answer(self) -> Answer:
        entries = self._entries()
        if not self.games:
            sentence = "No result: the games of a withdrawn agent count for nobody."
            return Answer(sentence, [], [], fault_remarks(entries))
        top = max(range(len(self.agents)), key=lambda n: self.agents[n].best_margin.value)
        labelled = named_apart(self.agents)
        first, name = self.agents[top], labelled[top].name
        is_adjusted = first.best_margin is first.adjusted_margin
        margins = self.per_deal["adjusted_margin" if is_adjusted else "margin"]
        others = [n for n, agent in enumerate(self.agents) if agent.name != first.name] or [top]
        leads = [Moments.of(margins[:, top] - margins[:, n]) for n in others]
        gaps = [gap_estimate(lead, self.setup.rules) for lead in leads]
        claim = "leads with a margin of"
        if len(self.agents) == 2:
            claim = f"beats {labelled[1 - top].name} by"
        sentence = verdict(f"{name} {claim} {first.margin_in_words()}.", gaps)
        rows = [
            (agent.name, {**agent.estimates(), **fault_cells(agent.conduct, entries)})
            for agent in best_first(labelled)
        ]
        played = f"{counted(self.games, 'game')}; 95% intervals."
        return Answer(sentence, [*MAIN_COLUMNS, FAULTS], rows, [played, *fault_remarks(entries)])


def evaluate(
    agents: Sequence[AgentLike],
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    precision: float | None = None,
    precision_of: str = "margin",
    luck: bool = True,
    workers: int = 1,
    threads: int = 1,
    record: StrPath | None = None,
    progress: Progress | None = None,
    move_time: float | None = None,
    on_fault: str = "stop",
    **rule_fields: Unpack[RuleFields],
) -> Match:
    """Play 2 to 4 agents against each other, each deal in every distinct seating order.

    Args:
        agents: Anything that `load` takes, one for each seat.
        games: Rounded up to whole deals. By default 2,000. With `precision` it is the limit, by
            default 1,000,000.
        seed: With the rules, it decides the deals. It also seeds the agents.
        rules: By default, nine rounds of the rules that the agents were trained on.
        precision: Play until every margin's 95% interval is within this many points each way.
        precision_of: The margin that `precision` applies to: `"margin"` or `"adjusted_margin"`.
        luck: Also measure the luck-adjusted margin.
        workers: Processes to play on. A user's own agent must be `worker_safe` and picklable.
        threads: Threads to play on, if all agents are thread-safe, as built-in ones are.
        record: A folder in which to save the record of every game.
        progress: Called with the deals finished and the deals planned.
        move_time: The seconds that a bot may take for a move. Agents from Python files then play
            in processes of their own. A plain object is timed too, but cannot be stopped.
        on_fault: If an agent raises, exits, is late, or gives no legal action: `"stop"`, or
            `"random"` to count the fault and play a random move.
        rule_fields: Fields of `Rules` to change in that default.

    Raises:
        AgentError: An agent had a fault, and `on_fault` is `"stop"`. The game's record is saved.
        Interrupted: On Ctrl-C, with the result so far.
    """
    check_keywords(evaluate, rule_fields)
    options = MatchOptions(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    given = agent_list("agents", agents, 2, MAX_PLAYERS)
    referee = Referee(move_time, on_fault, record)
    players = tell_apart(name_by_paths(load_all(given, referee.hosting), given), given)
    game_rules = rules_for(players, len(players), rules, rule_fields)
    command = ["eval", *agent_words(given, players), *match_words(options), *referee.words()]
    command += rule_words(game_rules, players)

    def conclude(tallies: list[Tally], setup: Setup) -> Match:
        setup = setup.made_by(command)
        standings = tuple(standing(tallies[0], position) for position in range(len(players)))
        if tallies[0].void:
            return Match(0, standings, setup, {})
        return Match(tallies[0].games, standings, setup, tallies[0].kept())

    jobs = match_jobs([Lineup(tuple(players))], game_rules, options, referee)
    return run(jobs, options, conclude, lambda match: match.agents)
