"""A result laid out as titled tables, which each written form then draws in its own way."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from golf_agents.statistics import Estimate

Cell: TypeAlias = Estimate | float | None

HOW_TO_READ = (
    "The range with a figure is its 95% interval, which very likely holds the true value. "
    "A deal is one order of the cards, and all agents get the same deals."
)


class Column(NamedTuple):
    """A figure's key in a row, its heading, how it is written, and what the heading means."""

    key: str
    heading: str
    percent: bool = False
    digits: int = 2
    meaning: str = ""

    def number(self, value: float) -> str:
        """Write one number."""
        return f"{value:z.1%}" if self.percent else f"{value:z.{self.digits}f}"

    def texts(self, cell: Cell) -> tuple[str, str]:
        """Write a cell's value, and its interval if it has one."""
        if not isinstance(cell, Estimate):
            return "-" if cell is None else self.number(cell), ""
        if not math.isfinite(cell.half_width):
            return self.number(cell.value), "too few deals"
        low = self.number(cell.low).removesuffix("%")
        return self.number(cell.value), f"{low} to {self.number(cell.high)}"

    def in_line(self, cell: Cell) -> str:
        """Write a cell's value with its interval beside it: as ± x, if that is true of it."""
        value, interval = self.texts(cell)
        if isinstance(cell, Estimate) and math.isfinite(half := cell.half_width):
            even = not self.percent and math.isclose(cell.value - cell.low, half, abs_tol=1e-9)
            return f"{value} ± {self.number(half)}" if even else f"{value} ({interval})"
        return f"{value} ({interval})" if interval else value


class Section(NamedTuple):
    """A table, with the best row first.

    Attributes:
        charts: The keys of the columns that a page charts. These come first, and the first of
            them is the main figure, which stays beside the name on a phone.
        compact: Whether it is a cross table, of which a terminal leaves out the intervals.
        groups: The group of each row, if the rows are runs.
        note: What the table shows, if its title and its columns do not say that.
        terms: The meanings of words in the rows' labels.
        row_heading: What the rows are.
        details: Texts of several lines by their titles. They follow the table, folded on a page.
    """

    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[tuple[str, Mapping[str, Cell]]]
    charts: Sequence[str] = ()
    compact: bool = False
    groups: Sequence[str] = ()
    note: str = ""
    terms: Mapping[str, str] = {}
    row_heading: str = "agent"
    details: Mapping[str, str] = {}

    def filled_columns(self) -> list[Column]:
        """Return the columns that have anything in them, the charted ones first."""
        by_key = dict.fromkeys(self.charts) | {column.key: column for column in self.columns}
        return [
            column
            for key, column in by_key.items()
            if column and any(row.get(key) is not None for _, row in self.rows)
        ]

    def meanings(self) -> dict[str, str]:
        """Return what its headings and the terms in its labels mean."""
        headings = {c.heading: c.meaning for c in self.filled_columns() if c.meaning}
        return headings | dict(self.terms)


def numbered(names: Sequence[str]) -> list[str]:
    """Tell equal names apart by their order: `greedy-v0 #1`, `greedy-v0 #2`."""
    taken, counts, labels = set(names), Counter(names), []
    for name in names:
        label, number = name, 0
        while counts[name] > 1 and label in taken:
            number += 1
            label = f"{name} #{number}"
        taken.add(label)
        labels.append(label)
    return labels


def verdict(sentence: str, gaps: Iterable[Estimate]) -> str:
    """Put a warning before a sentence about a leader, unless all its gaps to others leave out 0."""
    clear = all(gap.low > 0 or gap.high < 0 for gap in gaps)
    return sentence if clear else f"No clear winner. {sentence}"


class Answer(NamedTuple):
    """What a result comes to: a sentence, a table of the main figures, and what qualifies them."""

    sentence: str
    columns: Sequence[Column]
    rows: Sequence[tuple[str, Mapping[str, Cell]]]
    remarks: Sequence[str]

    def table(self) -> Section:
        """Return its main figures as a table."""
        return Section("answer", "", self.columns, self.rows)


class Diagram(NamedTuple):
    """A decision at a table, drawn with the move that was played and a better one.

    Each place is a card's name and its mark: `"played"`, `"better"` or nothing.
    """

    agent: str
    title: str
    cost: float
    grids: Mapping[str, Sequence[Sequence[tuple[str, str]]]]  # rows of places, by their owner
    piles: Mapping[str, tuple[str, str]]
    played: str
    better: str

    def in_words(self) -> str:
        """Say on one line all that the drawing shows."""
        grids = [
            f"{owner} [{' / '.join(' '.join(card for card, _ in row) for row in rows)}]"
            for owner, rows in self.grids.items()
        ]
        cards = ", ".join([*grids, *(f"{name} {card}" for name, (card, _) in self.piles.items())])
        return f"{self.title}. Position: {cards}. Played: {self.played}. Better: {self.better}."


class Picture(NamedTuple):
    """Drawings that only a page shows. They hold no names: the page writes those in the legend.

    Attributes:
        legend: Each line's label, with its marker and its colour.
        panels: The data URL of each drawing, by its description.
    """

    title: str
    caption: str
    legend: Sequence[tuple[str, str, str]]
    panels: Mapping[str, str]


class Document(NamedTuple):
    """A whole report.

    Attributes:
        facts: All that decides the result.
        answer: The sentence that it opens with.
        command: The command that gives the result again, if there is one.
        command_note: What that command needs, or why there is none.
    """

    title: str
    remarks: Sequence[str]
    sections: Sequence[Section]
    facts: Mapping[str, str]
    diagrams: Sequence[Diagram] = ()
    pictures: Sequence[Picture] = ()
    answer: str = ""
    command: str = ""
    command_note: str = ""

    def explained_sections(self) -> Iterator[tuple[Section, dict[str, str]]]:
        """Yield each section with the meanings of its terms that no earlier one has explained."""
        explained: set[tuple[str, str]] = set()
        for section in self.sections:
            new = [pair for pair in section.meanings().items() if pair not in explained]
            explained.update(new)
            yield section, dict(new)

    def reproduction(self) -> dict[str, str]:
        """Return the command, its note and the facts as one list."""
        command = {"command": self.command, "to reproduce this": self.command_note}
        return {name: text for name, text in command.items() if text} | dict(self.facts)
