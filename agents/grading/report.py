"""The result of grading, and its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from golf_agents.evaluation.layout import DIFFERENCES_NOTE, named_apart, pairs_named_apart
from golf_agents.evaluation.result import Result, Setup, bounds, plain_fields
from golf_agents.grading.mistakes import Mistake
from golf_agents.players.built_in.shipped import champions_error
from golf_agents.reports.document import Answer, Cell, Column, Document, Section
from golf_agents.statistics import Estimate
from golf_env.support import Array, counted

_EXACT = "The regret is exact, as the judge plays optimally. Only the deals widen its interval."
_ROUGH = (
    "The judge's own error is about {} points a round, or more for a briefly trained judge. "
    "Only a match can rank agents that are closer."
)
_RELATIVE = "Under these house rules, a regret can also be off by up to {:.0%} of its size."
_REGRET = Column(
    "regret",
    "regret",
    digits=3,
    meaning="the points a round that its moves give up, against the judge's moves",
)
_SHARE = Column("share", "of its regret", percent=True)
_BEST_MOVES = Column(
    "best_move_rate",
    "best moves",
    percent=True,
    meaning="the share of its choices that were as good as the judge's",
)
_TIMES = Column("mistakes_per_round", "times a round", meaning="how often it makes that mistake")
_MAIN_KINDS = 3
_PHASE_WORDS = {
    "opening": "opening",
    "draw": "choosing a pile",
    "hold_stock": "using a stock card",
    "hold_discard": "placing the discard",
    "flip": "flipping",
}
# What a phase or a kind of mistake is.
PART_MEANINGS = {
    "opening": "turning up the first cards of a round",
    "draw": "how a turn begins: with a card from the face-down stock, or from the discard pile",
    "hold_stock": "placing a card that was drawn from the stock, or throwing it away",
    "hold_discard": "deciding which of its cards the one from the discard pile replaces",
    "flip": "turning a card up after throwing one away",
    "took_the_discard": "it took the discard, where another move was better",
    "passed_up_the_discard": "it left the discard, where taking that was better",
    "turned_up_the_wrong_card": "another of its face-down cards was the one to turn up",
    "went_out_too_early": "it showed its last card and so ended the round; waiting was better",
    "went_out_too_late": "it played on, where ending the round was better",
    "flipped_needlessly": "it chose to turn a card up, where another move was better",
    "passed_up_a_flip": "it should have chosen to turn a card up",
    "fed_the_next_player": "it discarded a card that the next player wants",
    "threw_a_good_card": "it threw away a stock card that it should have placed",
    "kept_a_bad_card": "it placed a stock card that it should have thrown away",
    "covered_the_wrong_slot": "it should have put the card in the place of another one",
}


def _words(part: str) -> str:
    return _PHASE_WORDS.get(part, part.replace("_", " "))


@dataclass(frozen=True)
class Grade:
    """How well one agent decides.

    Attributes:
        name: Its full name.
        regret: The expected margin that its decisions give up, in points a round.
        best_move_rate: The share of its choices that were as good as the judge's.
        by_phase: The regret in each phase. These add up to `regret`.
        by_kind: The regret from each kind of mistake. These add up to it too.
        parts: The figures of `by_phase` and `by_kind`, with their intervals.
        mistakes_per_round: How often it makes each kind.
        worst: Its costliest mistakes, each from another round.
        illegal_rate: For an agent from text, the share of its replies that had no legal move.
            It is `None` for an agent of your own, which may read replies by itself.
    """

    name: str
    regret: Estimate
    best_move_rate: float
    by_phase: dict[str, float]
    by_kind: dict[str, float]
    parts: dict[str, Estimate] = field(repr=False)
    mistakes_per_round: dict[str, float] = field(repr=False)
    worst: tuple[Mistake, ...] = field(repr=False)
    illegal_rate: float | None = 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return the grade as plain values."""
        plain = plain_fields(self)
        for name in ("by_phase", "by_kind"):
            plain[f"{name}_ci"] = {key: bounds(self.parts[key]) for key in plain[name]}
        return {key: value for key, value in plain.items() if key != "parts"}

    def rows(self, parts: Mapping[str, float], label: str) -> list[tuple[str, dict[str, Cell]]]:
        """Return a table's row for each of these parts that cost anything, the costliest first."""
        return [
            (
                label + _words(key),
                {
                    "regret": self.parts[key],
                    "share": parts[key] / self.regret.value,
                    "mistakes_per_round": self.mistakes_per_round.get(key),
                },
            )
            for key in sorted(parts, key=lambda key: -parts[key])
            if parts[key]
        ]


@dataclass(frozen=True)
class RegretDifference:
    """The regret of `first` minus that of `second`, deal by deal."""

    first: str
    second: str
    regret: Estimate


@dataclass(frozen=True)
class Grading(Result):
    """The result of `grade`.

    Attributes:
        rounds: How many each agent played.
        agents: A grade for each agent, in the order given.
        judge: The name of the agent that rated the moves.
        differences: One for each pair of agents.
        setup: The rules, the seed and more.
        per_deal: `regret`, as a (rounds, agents) array.
        notes: Anything else that the reader must know of the regret, in words.
        exact: Whether the judge is `optimal`, and no turn cap spoils its values.
        relative_error: The share of a regret by which it can be off, on top of `judges_error`.
    """

    rounds: int
    agents: tuple[Grade, ...]
    judge: str
    differences: tuple[RegretDifference, ...]
    setup: Setup
    per_deal: dict[str, Array] = field(repr=False, compare=False)
    notes: tuple[str, ...] = ()
    exact: bool = False
    relative_error: float = 0.0

    @property
    def judges_error(self) -> float:
        """About how far the judge's regrets are off, in points a round. Less names no winner."""
        return 0.0 if self.exact else champions_error(self.setup.rules)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the setup as plain values."""
        return super().to_dict() | {"judges_error": self.judges_error}

    def document(self) -> Document:
        """Return the result laid out for people, with the worst positions."""
        diagrams = [x.diagram(agent.name) for agent in self._best_first() for x in agent.worst]
        return super().document()._replace(diagrams=diagrams)

    def _best_first(self) -> list[Grade]:
        return sorted(named_apart(self.agents), key=lambda agent: agent.regret.value)

    def _error_remarks(self) -> list[str]:
        if self.exact:
            return []
        relative = [_RELATIVE.format(self.relative_error)] if self.relative_error else []
        return [_ROUGH.format(self.judges_error), *relative]

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        remarks = [
            f"{counted(self.rounds, 'round')} each, on the same deals, at a table of the judge.",
            f"The judge, {self.judge}, rates each move by the points that it is expected to cost.",
            *(self._error_remarks() or [_EXACT]),
            *self.notes,
        ]
        agents, chart = self._best_first(), ("regret",)
        overall: list[tuple[str, dict[str, Cell]]] = [
            (agent.name, {"regret": agent.regret, "best_move_rate": agent.best_move_rate})
            for agent in agents
        ]
        pairs = [
            (f"{gap.first} minus {gap.second}", {"regret": gap.regret})
            for gap in pairs_named_apart(self.agents, self.differences)
        ]

        def split(key: str, title: str) -> Section:
            """Lay out the parts of each agent's regret, which its attribute `key` has."""
            rows = [row for a in agents for row in a.rows(getattr(a, key), f"{a.name}, ")]
            costly = {part for a in agents for part, cost in getattr(a, key).items() if cost}
            terms = {_words(part): text for part, text in PART_MEANINGS.items() if part in costly}
            note = "An agent's rows add up to its regret."
            columns = [_REGRET, _SHARE, _TIMES]
            return Section(key, title, columns, rows, chart, note=note, terms=terms)

        paired = Section("differences", "Paired differences", [_REGRET], pairs, chart)
        sections = [
            Section("results", "Results", [_REGRET, _BEST_MOVES], overall, chart),
            paired._replace(note=DIFFERENCES_NOTE, row_heading="agents"),
            split("by_phase", "By phase"),
            split("by_kind", "By kind of mistake"),
        ]
        return f"Graded by {self.judge}", remarks, [s for s in sections if s.rows]

    def _answer(self) -> Answer:
        agents = self._best_first()
        best, differences = agents[0], pairs_named_apart(self.agents, self.differences)
        rows: list[tuple[str, dict[str, Cell]]] = []
        for agent in agents:
            rows += [
                (agent.name, {"regret": agent.regret}),
                *agent.rows(agent.by_kind, "  ")[:_MAIN_KINDS],
            ]
        gaps = [gap for gap in differences if best.name in (gap.first, gap.second)]
        rows += [(f"{gap.first} minus {gap.second}", {"regret": gap.regret}) for gap in gaps]
        judged = "judged exactly" if self.exact else "judged"
        remarks = [f"{counted(self.rounds, 'round')}, {judged} by {self.judge}; 95% intervals."]
        remarks += self._error_remarks()
        columns = [_REGRET._replace(meaning=""), _SHARE]  # The sentence says what a regret is.
        return Answer(self._sentence(best, gaps), columns, rows, [*remarks, *self.notes])

    def _sentence(self, best: Grade, gaps: Sequence[RegretDifference]) -> str:
        """Name the best agent, unless a gap to another may be chance or the judge's own error."""
        regret = _REGRET.in_line(best.regret)
        # Any agent that is close has about the regret of the best one.
        error = self.judges_error + self.relative_error * best.regret.value
        close = [gap for gap in gaps if gap.regret.low <= error and gap.regret.high >= -error]
        if not close:
            which = "the lowest regret," if gaps else "a regret of"
            return f"{best.name} has {which} {regret}: the points a round that it gives up."
        closest = min(close, key=lambda gap: abs(gap.regret.value))
        judges_part = f" and the judge's own error of about {round(error, 2)}"
        cause = "chance" if self.exact else f"chance{judges_part}"
        apart = _REGRET.number(abs(closest.regret.value))
        return (
            f"No clear winner. The regrets of {closest.first} and {closest.second} differ by "
            f"{apart} points a round, which {cause} can explain. Regret is the points a round that "
            "an agent gives up."
        )
