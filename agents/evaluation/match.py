"""A match of 2 to 4 agents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack, cast

from golf_agents.evaluation.arena import HABITS, RESULTS, Lineup
from golf_agents.evaluation.options import (
    MatchOptions,
    Progress,
    agent_list,
    check_keywords,
    rules_for,
)
from golf_agents.evaluation.result import Result, Setup, plain_fields
from golf_agents.evaluation.runner import Tally, event_counts, illegal_rate, match_jobs, run
from golf_agents.players.loading.loader import AgentLike, load_all, tell_apart
from golf_agents.reports.document import Answer, Column, Section, verdict
from golf_agents.statistics import Estimate, Moments, gap_estimate, share_estimate
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.kernel import MAX_PLAYERS
from golf_env.support import Array, StrPath, counted

RESULT_COLUMNS = [
    Column("win_rate", "games won", percent=True),
    Column("score", "score"),
    Column("margin", "margin"),
    Column("adjusted_margin", "luck-adjusted margin"),
]
MAIN_COLUMNS = [RESULT_COLUMNS[2], Column("adjusted_margin", "luck-adjusted"), RESULT_COLUMNS[0]]
_HABIT_COLUMNS = [
    Column("turns_per_round", "turns"),
    Column("pairs_per_round", "pairs"),
    Column("goes_out_rate", "goes out", percent=True),
    Column("goes_out_win_rate", "and then wins", percent=True),
    Column("capped_rate", "capped", percent=True),
]
UNITS = (
    "Scores and margins are points a round, each above its 95% interval.",
    "A margin is the others' mean score minus one's own.",
)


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
    """

    name: str
    seats: tuple[Figures, ...]
    habits: dict[str, float | None]
    illegal_rate: float | None = 0.0
    event_counts: dict[str, int] | None = None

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
        del plain["habits"]
        return plain | self.habits | {"seats": seats}


def standing(tally: Tally, position: int) -> Standing:
    """Sum up the agent at one position of a lineup."""
    agents, sums = tally.job.lineup.agents, tally.sums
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
    """Lay out several agents' results, habits and seats."""
    seats = [
        (f"{agent.name}, seat {number}", seat.estimates())
        for agent in standings
        for number, seat in enumerate(agent.seats)
    ]
    results = [(agent.name, agent.estimates()) for agent in standings]
    habits = [(agent.name, agent.habits) for agent in standings]
    charts = ("win_rate", "margin", "adjusted_margin")
    return [
        Section("results", "Results", RESULT_COLUMNS, results, charts),
        Section("play", "How they play, per round", _HABIT_COLUMNS, habits),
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

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        title = " vs ".join(agent.name for agent in self.agents)
        games, deals = counted(self.games, "game"), counted(self.setup.deals, "deal")
        played = f"{games}: {deals}, in every seating order."
        return title, [played, *UNITS], standing_sections(self.agents)

    def _answer(self) -> Answer:
        top = max(range(len(self.agents)), key=lambda n: self.agents[n].best_margin.value)
        first = self.agents[top]
        is_adjusted = first.best_margin is first.adjusted_margin
        margins = self.per_deal["adjusted_margin" if is_adjusted else "margin"]
        others = [n for n, agent in enumerate(self.agents) if agent.name != first.name] or [top]
        leads = [Moments.of(margins[:, top] - margins[:, n]) for n in others]
        gaps = [gap_estimate(lead, self.setup.rules) for lead in leads]
        claim = "leads with a margin of"
        if len(self.agents) == 2:
            claim = f"outscores {self.agents[1 - top].name} by"
        sentence = verdict(f"{first.name} {claim} {first.margin_in_words()}.", gaps)
        rows = [(agent.name, agent.estimates()) for agent in self.agents]
        played = f"{counted(self.games, 'game')}; 95% intervals."
        return Answer(sentence, MAIN_COLUMNS, rows, [played])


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
        rule_fields: Fields of `Rules` to change in that default.

    Raises:
        AgentError: An agent raised or played illegally. The game's record is saved.
        Interrupted: On Ctrl-C, with the result so far.
    """
    check_keywords(evaluate, rule_fields)
    options = MatchOptions(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    given = agent_list("agents", agents, 2, MAX_PLAYERS)
    players = tell_apart(load_all(given), given)
    game_rules = rules_for(players, len(players), rules, rule_fields)

    def conclude(tallies: list[Tally], setup: Setup) -> Match:
        standings = tuple(standing(tallies[0], position) for position in range(len(players)))
        return Match(tallies[0].games, standings, setup, tallies[0].kept())

    jobs = match_jobs([Lineup(tuple(players))], game_rules, options)
    return run(jobs, options, conclude, lambda match: match.agents)
