"""The result of comparing methods of training, and its tables."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

from golf_agents.evaluation.comparison import answer_against, with_differences
from golf_agents.evaluation.layout import (
    DIFFERENCES_NOTE,
    MAIN_COLUMNS,
    RESULT_COLUMNS,
    best_first,
    margins_by_precision,
)
from golf_agents.evaluation.match import Figures
from golf_agents.evaluation.result import Result, Setup, plain_fields
from golf_agents.reports.document import Answer, Cell, Column, Section
from golf_agents.statistics import Estimate
from golf_env.support import Array, counted


class _OverSeeds(Column):
    def texts(self, cell: Cell) -> tuple[str, str]:
        if isinstance(cell, Estimate) and not math.isfinite(cell.half_width):
            return self.number(cell.value), "no interval"
        return super().texts(cell)


_REGRET = _OverSeeds(
    "regret", "regret", digits=3, meaning="the points a round that a run gives up to optimal play"
)
_IQM = _OverSeeds(
    "margin_iqm",
    "interquartile mean margin",
    meaning="the mean margin without the best and the worst quarter of the runs",
)
_RUNS = Column("runs", "runs", digits=0, meaning="how often it was trained, each from another seed")
_CHANCE = Column(
    "chance",
    "a run's chance",
    percent=True,
    meaning="that a new run of the first method gets a higher margin than a new run of the second, "
    "on as many deals as here",
)
_FIGURES = [*(_OverSeeds(*column) for column in RESULT_COLUMNS), _IQM, _REGRET]


@dataclass(frozen=True)
class RunFigures:
    """The means of one run. They have no intervals, which could be taken for the method's."""

    name: str
    win_rate: float
    score: float
    margin: float
    adjusted_margin: float | None = None
    regret: float | None = None
    illegal_rate: float | None = 0.0


@dataclass(frozen=True)
class _MethodFigures(Figures):
    margin_iqm: Estimate
    regret: Estimate | None = field(default=None, kw_only=True)  # exact, under solvable rules

    def estimates(self) -> dict[str, Estimate | None]:
        """Return the figures by name."""
        return super().estimates() | {"margin_iqm": self.margin_iqm, "regret": self.regret}


@dataclass(frozen=True)
class Group(_MethodFigures):
    """How a method did: the means over its runs, and the interquartile mean of their margins."""

    name: str
    runs: tuple[RunFigures, ...]


@dataclass(frozen=True)
class GroupDifference(_MethodFigures):
    """The figures of the method `first` minus those of `second`.

    Attributes:
        chance: That a new run of `first` gets a higher margin than a new run of `second`, on as
            many new deals. It is `None` where the difference has no interval.
    """

    first: str
    second: str
    chance: Estimate | None

    def estimates(self) -> dict[str, Estimate | None]:
        """Return the figures by name."""
        return super().estimates() | {"chance": self.chance}


@dataclass(frozen=True)
class GroupComparison(Result):
    """The result of `compare_groups`.

    Attributes:
        games: How many each run played.
        groups: One for each method, in the order given.
        against: The opponents' names.
        differences: One for each pair of groups. Of more than 16, each meets only the first.
        notes: All that limits what can be concluded, in words.
        setup: The rules, the seed, the number of deals and more.
        per_deal: For each group, each figure as a (deals, runs) array. `regret` has rounds.
    """

    games: int
    groups: tuple[Group, ...]
    against: tuple[str, ...]
    differences: tuple[GroupDifference, ...]
    notes: tuple[str, ...]
    setup: Setup
    per_deal: dict[str, dict[str, Array]] = field(repr=False, compare=False)

    _intervals: ClassVar[str] = "95%, over training seeds and deals, each taken by itself."

    def _best_first(self) -> list[Group]:
        """Order the methods by their exact regret if that is known, and otherwise by margin."""
        regrets = {group: group.regret.value for group in self.groups if group.regret}
        return sorted(regrets, key=regrets.__getitem__) if regrets else best_first(self.groups)

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        groups = self._best_first()
        charts = ("regret", *margins_by_precision(groups[0]))
        games, deals = counted(self.games, "game"), counted(self.setup.deals, "deal")
        played = f"{games} for each run, on the same {deals}."
        remarks = [played, "The intervals cover training seeds as well as deals."]
        if (regrets := self.per_deal[self.groups[0].name].get("regret")) is not None:
            remarks.append(f"Each run's regret is measured in {len(regrets):,} rounds.")

        means = [(group.name, {"runs": len(group.runs), **group.estimates()}) for group in groups]
        gaps = [(f"{d.first} minus {d.second}", d.estimates()) for d in self.differences]
        runs = [(_label(g.name, r.name), plain_fields(r)) for g in groups for r in g.runs]
        sections = [
            Section("groups", "Methods", [_RUNS, *_FIGURES], means, charts, row_heading="method"),
            Section(
                "differences",
                "Differences",
                [*_FIGURES, _CHANCE],
                gaps,
                charts,
                note=DIFFERENCES_NOTE,
                row_heading="methods",
            ),
            Section(
                "runs",
                "Runs",
                [*RESULT_COLUMNS, _REGRET],
                runs,
                charts,
                groups=[group.name for group in groups for _ in group.runs],
                row_heading="run",
            ),
        ]
        title = f"Methods against {', '.join(self.against)}"
        return title, [*remarks, *self.notes], [section for section in sections if section.rows]

    def _answer(self) -> Answer:
        columns = [_OverSeeds(*column) for column in MAIN_COLUMNS]
        runs = sum(len(group.runs) for group in self.groups)
        played = f"{counted(self.games, 'game')} each for {counted(runs, 'run')}"
        remarks = [f"{played}; 95% intervals, over training seeds and deals.", *self.notes]
        groups = self._best_first()
        best = groups[0]
        if best.regret is None:
            return answer_against(self.against, self.groups, self.differences, columns, remarks)

        which = "the lowest regret," if len(self.groups) > 1 else "a regret of"
        sentence = (
            f"{best.name} has {which} {_REGRET.in_line(best.regret)}: the points a round that it "
            "gives up to optimal play."
        )
        sentence, rows = with_differences(sentence, "regret", groups, self.differences)
        remarks.insert(1, f"Margins are against {' and '.join(self.against)}.")
        return Answer(sentence, [_REGRET._replace(meaning=""), *columns[:2]], rows, remarks)


def _label(group: str, run: str) -> str:
    """Put a run's group before its name, unless it lies in a sweep's folder for that group."""
    return run if run.startswith(f"{group.replace(' ', ',')}/") else f"{group}: {run}"
