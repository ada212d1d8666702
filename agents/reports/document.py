"""A result laid out as titled tables, which each written form then draws in its own way."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from golf_agents.statistics import Estimate

Cell: TypeAlias = Estimate | float | None


class Column(NamedTuple):
    """A figure's key in a row, its heading, and how it is written."""

    key: str
    heading: str
    percent: bool = False
    digits: int = 2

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
    """A table. A page charts the columns in `charts`; a terminal drops intervals if `compact`.

    `groups` has the group of each row, if the rows are runs.
    """

    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[tuple[str, Mapping[str, Cell]]]
    charts: Sequence[str] = ()
    compact: bool = False
    groups: Sequence[str] = ()

    def filled_columns(self) -> list[Column]:
        """Return the columns that have anything in them."""
        return [c for c in self.columns if any(row.get(c.key) is not None for _, row in self.rows)]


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
    """A drawing that only a page shows. `url` is a data URL."""

    title: str
    caption: str
    url: str


class Document(NamedTuple):
    """A whole report. `facts` says how to reproduce it."""

    title: str
    remarks: Sequence[str]
    sections: Sequence[Section]
    facts: Mapping[str, str]
    diagrams: Sequence[Diagram] = ()
    pictures: Sequence[Picture] = ()
