"""A report as one HTML page. Its charts are drawn by its styles, so they fit any screen."""

import math
from typing import NamedTuple

from golf_agents.reports.document import HOW_TO_READ, Cell, Column, Document, Section
from golf_agents.reports.templating import fill
from golf_agents.reports.wrapping import name_parts
from golf_agents.statistics import Estimate


class _Mark(NamedTuple):
    """Where a figure, its interval and 0 lie on their column's scale, each in percent."""

    value: float
    low: float
    high: float
    zero: float


def to_html(document: Document) -> str:
    """Return a page that loads nothing and runs no script."""
    return fill(
        "page.html", document=document, charts=_charts, parts=name_parts, how_to_read=HOW_TO_READ
    )


def _charts(section: Section) -> dict[str, list[_Mark | None]]:
    """Return the marks of each charted column, by its key."""
    return {c.key: _marks(section, c) for c in section.columns if c.key in section.charts}


def _marks(section: Section, column: Column) -> list[_Mark | None]:
    """Place each row's figure on a scale that holds 0 and all intervals."""
    points = [_points(row.get(column.key)) for _, row in section.rows]
    ends = [0.0, 1.0 if column.percent else 0.0, *(x for row in points for x in row)]
    start, span = min(ends), max(ends) - min(ends)

    def place(number: float) -> float:
        return round(100 * (number - start) / span, 1) if span else 50.0

    return [_Mark(*map(place, (*row, 0.0))) if row else None for row in points]


def _points(cell: Cell) -> tuple[float, ...]:
    """Return a cell's value and the ends of its interval. Without one, both ends are the value."""
    if cell is None:
        return ()
    if not isinstance(cell, Estimate):
        return cell, cell, cell
    return tuple(cell) if math.isfinite(cell.half_width) else (cell.value,) * 3
